//! Events that bring about a state: handles that a call needs, or a place that is used up.

use syncpetri_model::firing::Fault;
use syncpetri_model::net::Passing;
use syncpetri_model::scenario::{Action, VarKind, Waker};
use syncpetri_model::{HandleId, OpId, VarId};

use crate::context::Context;
use crate::operations::{ActionKind, takes};
use crate::walk::Walk;

/// The longest chain of handles that is made to get one handle, where each is made from the one
/// before.
const MAKER_DEPTH: usize = 4;
/// How many calls are tried to make one handle.
const MAKER_DRAWS: usize = 4;
/// How many events a scenario may gain so that it can end.
const MAX_TEARDOWN_EVENTS: usize = 12;

impl<'m> Walk<'m> {
    /// Makes the handles that are missing for `calls` calls of `op` at once. False if it cannot.
    pub(crate) fn supply(
        &mut self,
        cx: &mut Context<'m>,
        op: OpId,
        calls: usize,
    ) -> Result<bool, Fault> {
        self.supply_within(cx, op, calls, MAKER_DEPTH)
    }

    /// Makes one more handle of this kind. False if it cannot.
    pub(crate) fn make(&mut self, cx: &mut Context<'m>, kind: HandleId) -> Result<bool, Fault> {
        self.make_within(cx, kind, MAKER_DEPTH)
    }

    fn supply_within(
        &mut self,
        cx: &mut Context<'m>,
        op: OpId,
        calls: usize,
        depth: usize,
    ) -> Result<bool, Fault> {
        let net = cx.model.net();
        for (_, kind, _) in net.ops[op].handle_params() {
            let mut shared = 0;
            let mut sole = 0;
            for (_, _, passing) in net.ops[op].handle_params().filter(|param| param.1 == kind) {
                if passing == Passing::Shared {
                    shared = if net.handles[kind].sync { 1 } else { calls };
                } else {
                    sole += calls;
                }
            }
            while self.handles(kind).count() < shared + sole {
                // Once all handles of a kind that the constructor made are gone, another can seldom
                // be made.
                let is_lost =
                    !net.handles[kind].initial.is_empty() && self.handles(kind).next().is_none();
                if depth == 0
                    || is_lost && depth < MAKER_DEPTH
                    || !self.make_within(cx, kind, depth - 1)?
                {
                    return Ok(false);
                }
            }
        }
        Ok(true)
    }

    fn make_within(
        &mut self,
        cx: &mut Context<'m>,
        kind: HandleId,
        depth: usize,
    ) -> Result<bool, Fault> {
        let before = self.handles(kind).count();
        for _ in 0..MAKER_DRAWS {
            let makers = cx.ops.makers[kind].iter().copied();
            let usable = makers.filter(|op| before > 0 || !takes(&cx.model.net().ops[*op], kind));
            let Some(maker) = cx.random.pick_from(usable) else {
                break;
            };
            // Make a chain of other handles only for the first handle of this kind.
            let depth = if before == 0 { depth } else { 0 };
            let checkpoint = self.draft.checkpoint();
            if self.supply_within(cx, maker, 1, depth)? {
                self.perform_any(cx, ActionKind::Call(maker))?;
            }
            if self.handles(kind).count() > before {
                return Ok(true);
            }
            self.draft.restore(&checkpoint);
        }
        Ok(false)
    }

    /// Calls `op` up to `most` times, until it changes nothing. False if it stops because a call is
    /// not possible, as when it would wait.
    pub(crate) fn saturate(
        &mut self,
        cx: &mut Context<'m>,
        op: OpId,
        most: usize,
    ) -> Result<bool, Fault> {
        for _ in 0..most {
            match self.perform_any(cx, ActionKind::Call(op))? {
                Some(true) => {}
                Some(false) => break,
                None => return Ok(false),
            }
        }
        Ok(true)
    }

    /// Creates a future of `op` and polls it once. False if it cannot be created.
    pub(crate) fn start(&mut self, cx: &mut Context<'m>, op: OpId) -> Result<bool, Fault> {
        if self.room() < 2 || self.perform_any(cx, ActionKind::Create(op))?.is_none() {
            return Ok(false);
        }
        let future = self.draft.scenario.vars.last_idx();
        self.perform(Action::Poll(future, Waker::Same))?;
        Ok(true)
    }

    /// Repeats a call until no blocking drop would wait for ever at teardown. False if none does that.
    pub(crate) fn prepare_teardown(&mut self, cx: &mut Context<'m>) -> Result<bool, Fault> {
        if self.draft.can_end() {
            return Ok(true);
        }
        let net = cx.model.net();
        let mut helpers = cx.ops.calls.clone();
        helpers.retain(|op| {
            net.blocking_drops()
                .any(|drop| cx.conflicts.affects(*op, drop))
        });
        cx.random.shuffle(&mut helpers);
        self.max_events = self.draft.len() + MAX_TEARDOWN_EVENTS;
        let checkpoint = self.draft.checkpoint();
        for op in helpers {
            while self.supply(cx, op, 1)?
                && self.perform_any(cx, ActionKind::Call(op))? == Some(true)
            {
                if self.draft.can_end() {
                    return Ok(true);
                }
            }
            self.draft.restore(&checkpoint);
        }
        Ok(false)
    }

    /// Drops the handles among `vars` that it can, borrowers first.
    pub(crate) fn drop_all(&mut self, vars: &[VarId]) -> Result<(), Fault> {
        for &var in vars.iter().rev() {
            if matches!(self.draft.scenario.vars[var].kind, VarKind::Handle(_)) {
                self.perform(self.draft.drop_of(var))?;
            }
        }
        Ok(())
    }
}
