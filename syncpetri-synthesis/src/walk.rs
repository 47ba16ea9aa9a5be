//! Extends a draft one event at a time, within the limits. Every family is built on this.

use crate::Context;
use crate::draft::{Draft, Trial};
use crate::key::Key;
use crate::menu::Gesture;
use syncpetri_model::firing::Fault;
use syncpetri_model::net::Class;
use syncpetri_model::scenario::{Action, VarKind};
use syncpetri_model::{OpId, VarId};

/// The most markings that an event may leave possible. Beyond that, little can be checked.
const MAX_MARKINGS: usize = 16;

/// One scenario on its way.
#[derive(Clone)]
pub(crate) struct Walk<'m> {
    pub(crate) draft: Draft<'m>,
    pub(crate) swarm: Vec<Gesture>,
    /// The length that the scenario must not pass.
    pub(crate) max_events: usize,
    pub(crate) max_futures: usize,
    /// Whether it gathers a crowd of waiters, who may need more handles than `max`.
    pub(crate) crowded: bool,
    /// Nothing irreversible happens before the scenario has this length.
    pub(crate) turning_point: usize,
    /// The Depth of the events so far.
    pub(crate) depth: f64,
    pub(crate) visited: Vec<Key>,
    pub(crate) lifecycle_changes: u32,
    /// The last event that was chosen for its Depth, with its case.
    pub(crate) previous: Option<(OpId, Key)>,
}

impl<'m> Walk<'m> {
    pub(crate) fn new(cx: &mut Context<'m>) -> Self {
        let draft = Draft::new(cx.model);
        Self {
            swarm: cx.swarm(),
            max_events: cx.settings.limits.events,
            max_futures: cx.settings.limits.futures,
            crowded: false,
            turning_point: 0,
            depth: 0.0,
            visited: vec![Key::of_markings(&draft.replay.markings)],
            lifecycle_changes: 0,
            previous: None,
            draft,
        }
    }

    /// How many more events fit.
    pub(crate) fn room(&self) -> usize {
        self.max_events.saturating_sub(self.draft.len())
    }

    /// The live futures, oldest first.
    pub(crate) fn futures(&self) -> impl Iterator<Item = VarId> {
        let is_future =
            |var: &VarId| matches!(self.draft.scenario.vars[*var].kind, VarKind::Future(_));
        self.draft.replay.ownership.alive().filter(is_future)
    }

    pub(crate) fn changes_marking(&self, trial: &Trial) -> bool {
        trial.played.markings != self.draft.replay.markings
    }

    /// The gesture with random arguments.
    pub(crate) fn fill(
        &self,
        cx: &mut Context<'_>,
        gesture: Gesture,
    ) -> Result<Option<Action>, Fault> {
        cx.action(
            gesture,
            &self.draft.scenario,
            &self.draft.replay.ownership,
            |_, _| true,
        )
    }

    /// Attempts an action, and accepts it if it is within the limits and cannot stall. It may panic.
    pub(crate) fn try_even_panic(&mut self, action: Action) -> Result<Option<Trial>, Fault> {
        let too_many =
            matches!(action, Action::Create(..)) && self.futures().count() >= self.max_futures;
        if too_many || self.room() == 0 {
            return Ok(None);
        }
        Ok(self.draft.attempt(action)?.filter(|trial| {
            let (facts, op) = (trial.facts(), &self.draft.model.net().ops[trial.op]);
            let awaits = op.can_wait() && !matches!(trial.action, Action::Poll(..));
            let only_panics = || {
                !facts.outcomes.is_empty()
                    && facts
                        .outcomes
                        .iter()
                        .all(|outcome| Some(outcome.class) == op.panic_class())
            };
            let mut made = op.classes.iter().flat_map(Class::handles);
            let handles = &self.draft.model.net().handles;
            (!facts.may_exceed_max || self.crowded && made.all(|kind| handles[kind].max > 1))
                && (!facts.may_stop || !awaits || only_panics())
                && trial.played.markings.len() <= MAX_MARKINGS.max(self.draft.replay.markings.len())
        }))
    }

    /// Attempts an action after which the scenario surely goes on.
    pub(crate) fn try_action(&mut self, action: Action) -> Result<Option<Trial>, Fault> {
        Ok(self
            .try_even_panic(action)?
            .filter(|trial| !trial.facts().may_stop))
    }

    /// Adds the action if it can. Tells whether it changed the marking.
    pub(crate) fn perform(&mut self, action: Action) -> Result<Option<bool>, Fault> {
        let Some(trial) = self.try_action(action)? else {
            return Ok(None);
        };
        let changed = self.changes_marking(&trial);
        self.draft.commit(trial)?;
        Ok(Some(changed))
    }

    /// Like [`Self::perform`], with random arguments.
    pub(crate) fn perform_any(
        &mut self,
        cx: &mut Context<'_>,
        gesture: Gesture,
    ) -> Result<Option<bool>, Fault> {
        self.fill(cx, gesture)?
            .map_or(Ok(None), |action| self.perform(action))
    }
}
