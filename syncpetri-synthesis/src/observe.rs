//! The end of a scenario: events that bring the library's state to light.

use smallvec::SmallVec;

use crate::Context;
use crate::menu::Gesture;
use crate::walk::Walk;
use syncpetri_model::firing::Fault;
use syncpetri_model::scenario::{Action, VarKind, Waker};
use syncpetri_model::{OpId, Value, VarId};

/// How often a call other than a receive is repeated to use up what it takes.
const REPEATS: usize = 3;

impl<'m> Walk<'m> {
    /// Polls the waiters, drops optional handles, probes and drains. It looks above all at what the
    /// operations in `focus` may have changed.
    pub(crate) fn observe(&mut self, cx: &mut Context<'m>, focus: &[OpId]) -> Result<(), Fault> {
        if !cx.settings.guided {
            let length = self.draft.len() + cx.dice.between(1, self.room());
            return self.wander(cx, length, |_, _| Ok(()));
        }
        let probes = (self.room() / 6).clamp(1, 4);
        let unsettled = self.futures().next().is_some() || self.optional_handles().next().is_some();
        if unsettled && cx.dice.percent(cx.settings.probe_percent) {
            self.probe(cx, probes, focus)?;
        }
        self.poll_waiters()?;
        if cx.dice.percent(75) {
            // What the winner of a race took goes back, so that all orders meet in one marking.
            self.drop_all(self.optional_handles().collect::<Vec<_>>().into_iter())?;
        }
        self.probe(cx, probes, focus)?;
        let observed = self.draft.len();
        if let Some(receive) = cx.dice.pick(&cx.menu.receives) {
            self.exhaust(cx, receive, self.room())?;
        }
        let affected =
            |op: &OpId| focus.is_empty() || focus.iter().any(|by| cx.conflicts.affects(*by, *op));
        let observers: SmallVec<[OpId; 32]> =
            cx.menu.observers.iter().copied().filter(affected).collect();
        if let Some(observer) = cx
            .dice
            .pick(&observers)
            .or_else(|| cx.dice.pick(&cx.menu.observers))
        {
            let times = cx.dice.between(1, REPEATS);
            self.exhaust(cx, observer, times)?;
        }
        if self.draft.len() > observed && cx.dice.percent(cx.settings.probe_percent) {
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
        let focus = if cx.dice.percent(50) { focus } else { &[] };
        let mut probes = cx.probes_of(focus);
        while count > 0 && !probes.is_empty() {
            let probe = probes.swap_remove(cx.dice.between(0, probes.len() - 1));
            count -= usize::from(self.perform_any(cx, Gesture::Call(probe))?.is_some());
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
                self.drop_all(given.map(VarId::new))?;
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

    /// Drops the handles among `vars`, borrowers first.
    fn drop_all(&mut self, vars: impl DoubleEndedIterator<Item = VarId>) -> Result<(), Fault> {
        for var in vars.rev() {
            if let VarKind::Handle(kind) = self.draft.scenario.vars[var].kind {
                let drop = self.draft.model.net().handles[kind].drop;
                self.perform(Action::Call(
                    drop,
                    [Value::Handle(var)].into_iter().collect(),
                ))?;
            }
        }
        Ok(())
    }

    /// Calls `op` until it changes nothing, or would wait. Then it is left pending.
    pub(crate) fn exhaust(
        &mut self,
        cx: &mut Context<'m>,
        op: OpId,
        most: usize,
    ) -> Result<(), Fault> {
        let mut changed = Some(true);
        for _ in 0..most {
            changed = self.perform_any(cx, Gesture::Call(op))?;
            if changed != Some(true) {
                break;
            }
        }
        let would_wait = changed.is_none() && cx.model.net().ops[op].has_future();
        if would_wait && self.room() >= 2 && self.perform_any(cx, Gesture::Create(op))?.is_some() {
            let future = self.draft.scenario.vars.last_idx();
            self.perform(Action::Poll(future, Waker::Same))?;
        }
        Ok(())
    }
}
