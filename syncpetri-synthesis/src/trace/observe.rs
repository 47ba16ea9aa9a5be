//! The end of a scenario: events that reveal the library's state.

use crate::context::Context;
use crate::operations::ActionKind;
use crate::walk::Walk;
use syncpetri_model::firing::Fault;
use syncpetri_model::scenario::{Action, Waker};
use syncpetri_model::{OpId, VarId};

/// How often a call other than a receive is repeated to use up what it takes.
const REPEATS: usize = 3;

impl<'m> Walk<'m> {
    /// Polls the waiters, drops optional handles, probes and drains. It looks above all at what the
    /// operations in `focus` may have changed.
    pub(crate) fn observe(&mut self, cx: &mut Context<'m>, focus: &[OpId]) -> Result<(), Fault> {
        let probes = (self.room() / 6).clamp(1, 4);
        let unsettled = self.futures().next().is_some() || self.optional_handles().next().is_some();
        if unsettled && cx.random.percent(cx.settings.probe_percent) {
            self.probe(cx, probes, focus)?;
        }
        self.poll_waiters()?;
        if cx.random.percent(75) {
            // Drop the handles that exist only in some orders of the race, so that all orders end
            // in the same marking.
            self.drop_all(&self.optional_handles().collect::<Vec<_>>())?;
        }
        self.probe(cx, probes, focus)?;
        let observed = self.draft.len();
        if let Some(receive) = cx.random.pick(&cx.ops.receives) {
            self.exhaust(cx, receive, self.room())?;
        }
        let affected =
            |op: &OpId| focus.is_empty() || focus.iter().any(|by| cx.conflicts.affects(*by, *op));
        let observers = cx.ops.observers.iter().copied().filter(affected);
        if let Some(observer) = cx
            .random
            .pick_from(observers)
            .or_else(|| cx.random.pick(&cx.ops.observers))
        {
            let times = cx.random.between(1, REPEATS);
            self.exhaust(cx, observer, times)?;
        }
        if self.draft.len() > observed && cx.random.percent(cx.settings.probe_percent) {
            self.probe(cx, probes, focus)?;
        }
        Ok(())
    }

    /// Adds up to `count` different probes, half the time only those that read what `focus` writes.
    pub(crate) fn probe(
        &mut self,
        cx: &mut Context<'m>,
        mut count: usize,
        focus: &[OpId],
    ) -> Result<(), Fault> {
        let focus = if cx.random.percent(50) { focus } else { &[] };
        let mut probes = cx.probes_of(focus);
        while count > 0 && !probes.is_empty() {
            let probe = probes.swap_remove(cx.random.between(0, probes.len() - 1));
            count -= usize::from(self.perform_any(cx, ActionKind::Call(probe))?.is_some());
        }
        Ok(())
    }

    /// Polls each future once. If `max` is in the way, it drops the handles that earlier polls gave.
    fn poll_waiters(&mut self) -> Result<(), Fault> {
        let mut unspent = self.draft.scenario.vars.len();
        for future in self.futures().collect::<Vec<_>>() {
            if self.perform(Action::Poll(future, Waker::Same))?.is_none() {
                let given = unspent..self.draft.scenario.vars.len();
                unspent = given.end;
                self.drop_all(&given.map(VarId::new).collect::<Vec<_>>())?;
                self.perform(Action::Poll(future, Waker::Same))?;
            }
        }
        Ok(())
    }

    fn optional_handles(&self) -> impl Iterator<Item = VarId> {
        let replay = &self.draft.replay;
        replay
            .ownership
            .alive()
            .filter(|var| !replay.is_certain(*var))
    }

    /// Calls `op` up to `most` times, until it changes nothing. If a call would wait, its future is
    /// left pending.
    pub(crate) fn exhaust(
        &mut self,
        cx: &mut Context<'m>,
        op: OpId,
        most: usize,
    ) -> Result<(), Fault> {
        if !self.saturate(cx, op, most)? && cx.model.net().ops[op].has_future() {
            self.start(cx, op)?;
        }
        Ok(())
    }
}

impl Context<'_> {
    /// The probes that read what one of `ops` writes, or else all.
    pub(super) fn probes_of(&self, ops: &[OpId]) -> Vec<OpId> {
        let mut readers = self.ops.probes.clone();
        if !ops.is_empty() {
            readers.retain(|probe| ops.iter().any(|op| self.conflicts.affects(*op, *probe)));
        }
        if readers.is_empty() {
            readers.extend(&self.ops.probes);
        }
        readers
    }
}
