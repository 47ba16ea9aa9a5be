//! Extends a draft one event at a time, within the limits. Every family is built on this.

use crate::arguments::Variables;
use crate::context::Context;
use crate::draft::{Attempt, Draft};
use crate::key::Key;
use crate::operations::ActionKind;
use syncpetri_model::firing::Fault;
use syncpetri_model::net::Class;
use syncpetri_model::scenario::{Action, VarKind};
use syncpetri_model::{HandleId, Marking, OpId, Outcome, VarId};

/// The most markings that an event may leave possible. Beyond that, little can be checked.
const MAX_MARKINGS: usize = 16;

/// A scenario that is being drawn, with the state that guides the choice of its next event.
#[derive(Clone)]
pub(crate) struct Walk<'m> {
    pub(crate) draft: Draft<'m>,
    pub(crate) swarm: Vec<ActionKind>,
    /// The length that the scenario must not pass.
    pub(crate) max_events: usize,
    pub(crate) max_futures: usize,
    /// Whether the engine can run a blocking call. Only a drop is ever drawn where it cannot.
    pub(crate) may_block: bool,
    /// Nothing irreversible happens before the scenario has this length.
    pub(crate) irreversible_from: usize,
    /// The Depth of the events so far.
    pub(crate) depth: f64,
    pub(crate) visited: Vec<Key>,
    pub(crate) lifecycle_changes: u32,
    /// The last event that was chosen for its Depth, with its case.
    pub(crate) previous: Option<(OpId, Key)>,
}

impl<'m> Walk<'m> {
    pub(crate) fn new(cx: &mut Context<'m>) -> Self {
        let swarm = cx.swarm();
        Self::with_swarm(cx, swarm)
    }

    pub(crate) fn with_swarm(cx: &Context<'m>, swarm: Vec<ActionKind>) -> Self {
        let draft = Draft::new(cx.model);
        Self {
            swarm,
            max_events: cx.settings.limits.events,
            max_futures: cx.settings.limits.futures,
            may_block: !cx.ops.blocking.is_empty(),
            irreversible_from: 0,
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

    /// One of the markings that are possible now.
    pub(crate) fn marking(&self) -> &Marking {
        &self.draft.replay.markings[0]
    }

    /// Allows any number of futures, and handles beyond `max` for those futures to use.
    pub(crate) fn allow_crowd(&mut self) {
        self.max_futures = usize::MAX;
        self.draft.beyond_limits = true;
    }

    /// The live handles of a kind, oldest first.
    pub(crate) fn handles(&self, kind: HandleId) -> impl DoubleEndedIterator<Item = VarId> {
        let is_of_kind =
            move |var: &VarId| self.draft.scenario.vars[*var].kind == VarKind::Handle(kind);
        self.draft.replay.ownership.alive().filter(is_of_kind)
    }

    /// The live futures, oldest first.
    pub(crate) fn futures(&self) -> impl Iterator<Item = VarId> {
        let is_future =
            |var: &VarId| matches!(self.draft.scenario.vars[*var].kind, VarKind::Future(_));
        self.draft.replay.ownership.alive().filter(is_future)
    }

    pub(crate) fn changes_marking(&self, attempt: &Attempt) -> bool {
        attempt.played.markings != self.draft.replay.markings
    }

    /// An action of this kind, with random arguments.
    pub(crate) fn fill(
        &self,
        cx: &mut Context<'_>,
        kind: ActionKind,
    ) -> Result<Option<Action>, Fault> {
        let variables = Variables {
            scenario: &self.draft.scenario,
            ownership: &self.draft.replay.ownership,
            is_usable: &|_, _| true,
        };
        cx.action(kind, &variables)
    }

    /// Attempts an action, and returns it if it is within the limits and cannot stall. Unlike
    /// [`Self::try_action`], this accepts a call that the net allows to panic.
    pub(crate) fn try_even_panic(&mut self, action: Action) -> Result<Option<Attempt>, Fault> {
        let too_many =
            matches!(action, Action::Create(..)) && self.futures().count() >= self.max_futures;
        if too_many || self.room() == 0 {
            return Ok(None);
        }
        let attempt = self.draft.attempt(action)?;
        Ok(attempt.filter(|attempt| self.is_acceptable(attempt)))
    }

    fn is_acceptable(&self, attempt: &Attempt) -> bool {
        let net = self.draft.model.net();
        let facts = attempt.facts();
        let op = &net.ops[attempt.op];
        let mut made = op.classes.iter().flat_map(Class::handles);
        let mut serves_crowd =
            || self.max_futures == usize::MAX && made.all(|kind| net.handles[kind].max > 1);
        let awaits = op.can_wait() && !matches!(attempt.action, Action::Poll(..));
        let is_panic = |outcome: &Outcome| Some(outcome.class) == op.panic_class();
        let only_panics = || !facts.outcomes.is_empty() && facts.outcomes.iter().all(is_panic);
        (!facts.may_exceed_max || serves_crowd())
            && (self.may_block || !op.is_blocking())
            && (!facts.may_stop || !awaits || only_panics())
            && attempt.played.markings.len() <= MAX_MARKINGS.max(self.draft.replay.markings.len())
    }

    /// Attempts an action after which the scenario surely goes on.
    pub(crate) fn try_action(&mut self, action: Action) -> Result<Option<Attempt>, Fault> {
        Ok(self
            .try_even_panic(action)?
            .filter(|attempt| !attempt.facts().may_stop))
    }

    /// Like [`Self::try_action`], with random arguments.
    pub(crate) fn try_any(
        &mut self,
        cx: &mut Context<'_>,
        kind: ActionKind,
    ) -> Result<Option<Attempt>, Fault> {
        match self.fill(cx, kind)? {
            Some(action) => self.try_action(action),
            None => Ok(None),
        }
    }

    /// Adds the action if it can. Tells whether it changed the marking.
    pub(crate) fn perform(&mut self, action: Action) -> Result<Option<bool>, Fault> {
        let Some(attempt) = self.try_action(action)? else {
            return Ok(None);
        };
        let changed = self.changes_marking(&attempt);
        self.draft.commit(attempt)?;
        Ok(Some(changed))
    }

    /// Like [`Self::perform`], with random arguments.
    pub(crate) fn perform_any(
        &mut self,
        cx: &mut Context<'_>,
        kind: ActionKind,
    ) -> Result<Option<bool>, Fault> {
        self.fill(cx, kind)?
            .map_or(Ok(None), |action| self.perform(action))
    }
}
