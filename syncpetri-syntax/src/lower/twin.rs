//! `blocking op name = base;` is a copy of the async `base` that cannot be cancelled.
//!
//! Its states have the names of the base's, so the two count together and share one queue.

use proc_macro2::Ident;
use syncpetri_model::StateId;

use super::Lowerer;
use crate::ast::{self, MemberKind, OpKind, RuleKind, Twin};
use crate::errors::Checked;

impl Lowerer<'_> {
    pub(super) fn twin_op(&mut self, Twin { name, base }: &Twin) -> Checked<ast::Op> {
        let mut op = match self.op_member(base)? {
            MemberKind::Op(op) if matches!(op.kind, OpKind::Async) => op.clone(),
            MemberKind::Waits(it) if matches!(it.kind, OpKind::Async) => self.waiting_op(it)?,
            _ => {
                let message = format!(
                    "`{base}` is not an `async op`; to wait out a case of a plain `op`, \
                     write `blocking op {name} = … waits Case;`"
                );
                return self.fail(base.span(), message);
            }
        };
        if (op.rules.iter()).any(|rule| matches!(rule.kind, RuleKind::Create)) {
            let message = format!(
                "`{base}` has a `create`, which a `blocking op` cannot have; \
                 give `{name}` a body of its own, with a `step` in its place"
            );
            return self.fail(base.span(), message);
        }
        (op.rules).retain(|rule| !matches!(rule.kind, RuleKind::Cancel));
        op.name = name.clone();
        op.kind = OpKind::Blocking;
        Ok(op)
    }

    /// The states called `state` in the blocking twins of `op`, which `op::state` includes.
    pub(super) fn twin_states(&self, op: &Ident, state: &Ident) -> Vec<StateId> {
        let members = self.flat.members.iter();
        let twins = members.filter_map(|member| match &member.kind {
            MemberKind::Twin(twin) if twin.base == *op => self.net.op_named(&twin.name.to_string()),
            _ => None,
        });
        let states = twins.filter_map(|twin| self.state_of(twin, &state.to_string()));
        states.collect()
    }
}
