//! `async op name = base waits Class;` is a copy of `base` in which `Class` stays pending.

use proc_macro2::Ident;
use syncpetri_model::OpId;
use syncpetri_model::net::{HandOver, Passing, Stmt};

use super::Lowerer;
use super::timeout::giving_up;
use crate::ast::{self, MemberKind, OpKind, Origin, RuleKind, Waits};
use crate::errors::{Checked, unknown};

impl<'a> Lowerer<'a> {
    pub(super) fn waiting_op(&mut self, waits: &Waits) -> Checked<ast::Op> {
        let Waits { name, class, .. } = waits;
        let mut op = self.base_op(waits)?;
        let is_case = |rule: &&ast::Rule| matches!(rule.kind, RuleKind::Case(_));
        let cases = op.rules.iter().filter(is_case);
        let (waiting, others): (Vec<_>, Vec<_>) = cases.partition(|rule| rule.head == *class);
        if waiting.is_empty() {
            let known = others.iter().map(|rule| rule.head.to_string());
            return Err(self.errors.add(unknown("case", class, known)));
        }
        if others.is_empty() {
            let message = format!("`{name}` could never end: `{class}` is its only case");
            return self.fail(class.span(), message);
        }
        for mut rule in std::mem::take(&mut op.rules) {
            if is_case(&&rule) && rule.head == *class {
                let in_start = rule.state_name() == ast::START;
                if !in_start || ast::Stmt::first_effect(&rule.body).is_some() {
                    let message = format!(
                        "to be waited out, `{class}` must have no effects and be in the state `New`"
                    );
                    return self.fail(class.span(), message);
                }
                let limit = waits.time_limit.as_ref();
                op.rules
                    .extend(limit.map(|(limit, _)| giving_up(&rule, limit)));
                rule.kind = RuleKind::Pending;
                rule.stale = false;
            }
            op.rules.push(rule);
        }
        op.params
            .extend(waits.time_limit.clone().map(|(name, ty)| ast::Param {
                name: Some(name),
                passing: Passing::Moved,
                ty,
            }));
        op.name = name.clone();
        op.kind = waits.kind.clone();
        op.origin = Origin::Waits;
        Ok(op)
    }

    fn base_op(&mut self, Waits { base, .. }: &Waits) -> Checked<ast::Op> {
        match self.op_member(base)? {
            MemberKind::Op(op) if matches!(op.kind, OpKind::Sync) => Ok(op.clone()),
            _ => {
                let message =
                    format!("`waits` needs a plain `op`, but `{base}` is async or a probe");
                self.fail(base.span(), message)
            }
        }
    }

    /// The member that defines the operation `name`.
    pub(super) fn op_member(&mut self, name: &Ident) -> Checked<&'a MemberKind> {
        let members = self.flat.members.iter();
        let ops = members.filter(|it| matches!(it.key(), ast::Key::Op(_)));
        let Some(member) = ops.clone().find(|member| member.name() == name) else {
            let known = ops.map(|member| member.name().to_string()).collect();
            return Err(self.unknown("operation", name, known));
        };
        Ok(&member.kind)
    }

    /// The places that the rules of `op` take from.
    pub(super) fn hand_overs(&self, op: OpId) -> Vec<HandOver> {
        let mut hand_overs: Vec<HandOver> = Vec::new();
        for rule in self.net.rules_of(op) {
            let mut taken = Vec::new();
            for outer in &rule.body {
                let mut in_loop = false;
                outer.walk(&mut |stmt| match stmt {
                    Stmt::For(..) => in_loop = true,
                    Stmt::Take { place, weight, .. } => {
                        let again = taken.iter().any(|(earlier, _)| earlier == place);
                        taken.push((*place, weight.is_some() || in_loop || again));
                    }
                    _ => {}
                });
            }
            for (place, weighted) in taken {
                match hand_overs.iter_mut().find(|known| known.place == place) {
                    Some(known) => known.weighted |= weighted,
                    None => hand_overs.push(HandOver { place, weighted }),
                }
            }
        }
        hand_overs
    }
}
