//! Cases that a call may take only once its time limit has passed.

use proc_macro2::Ident;
use syncpetri_model::OpId;

use super::Lowerer;
use super::types::Ty;
use crate::ast;
use crate::errors::Checked;

/// The case in which `waits Class for limit` gives up.
const TIMEOUT: &str = "Timeout";

/// The timed copy of a case that is waited out.
pub(super) fn giving_up(waited: &ast::Rule, limit: &Ident) -> ast::Rule {
    ast::Rule {
        head: Ident::new(TIMEOUT, limit.span()),
        after: Some(limit.clone()),
        stale: false,
        ..waited.clone()
    }
}

impl Lowerer<'_> {
    /// Takes `name`, which follows an `after`, as the time limit of `op`.
    pub(super) fn set_time_limit(&mut self, op: OpId, name: &Ident) -> Checked<()> {
        let params = &self.slots[self.net.ops[op].start];
        let is_named = |it: &Option<String>| it.as_ref().is_some_and(|it| name == it);
        let Some(position) = params.iter().position(|slot| is_named(&slot.name)) else {
            let known = params.iter().filter_map(|it| it.name.clone()).collect();
            return Err(self.unknown("parameter", name, known));
        };
        if params[position].ty.clone()? != Ty::INT {
            let message = format!("a time limit is a number of milliseconds: `{name}: 0..=20`");
            return self.fail(name.span(), message);
        }
        if *self.net.ops[op].time_limit.get_or_insert(position) != position {
            return self.fail(name.span(), "an operation has one time limit");
        }
        Ok(())
    }
}
