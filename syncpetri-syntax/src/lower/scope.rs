//! The names that are visible inside one rule.

use proc_macro2::Ident;
use syncpetri_model::net::Expr;
use syncpetri_model::{LocalId, StateId};

use super::types::Ty;
use crate::errors::Checked;

/// An argument of a call, or a field of its state.
#[derive(Clone)]
pub struct Slot {
    /// A handle parameter may have none.
    pub name: Option<String>,
    pub ty: Checked<Ty>,
    pub is_state_field: bool,
}

#[derive(Clone)]
pub struct Binding {
    pub name: String,
    pub expr: Expr,
    pub ty: Checked<Ty>,
    pub is_state_field: bool,
    /// Whether it is another call, which a `goto` may have taken out of its state.
    pub left_state: bool,
}

#[derive(Default)]
pub struct Scope {
    /// Whether only constants may be read.
    pub constant: bool,
    /// Whether it may ask if a call has been woken. Only a `Pending` may, since it never fires.
    pub sees_wake_ups: bool,
    /// The state whose rule this is.
    pub state: Option<StateId>,
    pub bindings: Vec<Binding>,
    locals: usize,
}

impl Scope {
    pub fn constant() -> Self {
        Self {
            constant: true,
            ..Self::default()
        }
    }

    pub fn marking() -> Self {
        Self::default()
    }

    pub fn call(state: StateId, slots: &[Slot]) -> Self {
        let bindings = slots.iter().enumerate().filter_map(|(position, slot)| {
            Some(Binding {
                name: slot.name.clone()?,
                expr: Expr::Slot(position),
                ty: slot.ty.clone(),
                is_state_field: slot.is_state_field,
                left_state: false,
            })
        });
        Self {
            state: Some(state),
            bindings: bindings.collect(),
            ..Self::default()
        }
    }

    /// A local that no other part of this rule uses.
    pub fn new_local(&mut self) -> LocalId {
        // Past the limit on a net's size, which is reported, any id will do.
        self.locals = (self.locals + 1).min(crate::limits::NODES);
        LocalId::new(self.locals - 1)
    }

    pub fn bind(&mut self, name: &Ident, local: LocalId, ty: Checked<Ty>) {
        self.bindings.push(Binding {
            name: name.to_string(),
            expr: Expr::Local(local),
            ty,
            is_state_field: false,
            left_state: false,
        });
    }

    pub fn get(&self, name: &Ident) -> Option<&Binding> {
        self.bindings.iter().rfind(|binding| *name == binding.name)
    }

    /// Notes a `goto` of another call.
    pub fn leave_state(&mut self, call: &Ident) {
        if let Some(binding) = self.bindings.iter_mut().rfind(|it| *call == it.name) {
            binding.left_state = true;
        }
    }

    /// Carries on after branches that ended with these bindings.
    pub fn join(&mut self, branches: &[Vec<Binding>]) {
        for branch in branches {
            for (binding, after) in self.bindings.iter_mut().zip(branch) {
                binding.left_state |= after.left_state;
            }
        }
    }
}
