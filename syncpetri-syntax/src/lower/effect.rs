//! Named statements, which are copied into each rule that uses them.

use std::collections::BTreeMap;
use std::mem::take;

use proc_macro2::Ident;
use syncpetri_model::net::Stmt;

use super::Lowerer;
use super::scope::Scope;
use crate::ast::MemberKind;
use crate::errors::Checked;

impl Lowerer<'_> {
    /// Checks each on its own, so that a mistake is reported once, however often it is used.
    pub(super) fn declare_effects(&mut self) {
        let mut effects = BTreeMap::new();
        for member in &self.flat.members {
            if let MemberKind::Effect(name, body) = &member.kind {
                self.scope = Scope::marking();
                let checked = self.statements(body).map(|_| body.as_slice());
                effects.insert(name.to_string(), checked);
            }
        }
        self.effects = effects;
    }

    pub(super) fn use_effect(&mut self, name: &Ident) -> Checked<Vec<Stmt>> {
        if self.scope.state.is_none() {
            return self.fail(name.span(), "an `effect` cannot use another");
        }
        let Some(body) = self.effects.get(&name.to_string()).cloned() else {
            return Err(self.unknown("effect", name, self.effects.keys().cloned().collect()));
        };
        let hidden = take(&mut self.scope.bindings);
        let lowered = body.and_then(|body| self.statements(body));
        self.scope.bindings = hidden;
        lowered
    }
}
