//! Checks a scenario against its net, and derives what each event may do.
//!
//! Replay interleaves calls move by move, as finely as any engine does, so a scenario that
//! replays is valid on every engine.

mod error;
mod interleave;
mod ownership;
mod tasks;
mod teardown;

use std::ops::Range;

use index_vec::IndexVec;
use smallvec::SmallVec;

pub use self::error::{Refusal, ReplayError};
pub use self::interleave::{Played, Probes};
pub use self::ownership::Ownership;
pub use self::tasks::{claim, may_leave_task, needs_only_send};
use crate::net::Passing;
use crate::scenario::{Action, Event, Expected, Printer, Scenario, Task};
use crate::{EventId, Marking, Model, Outcome, VarId};

/// What the net says about one event.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Facts {
    /// Whether any run gets this far.
    pub reached: bool,
    /// The outcomes with which it may end its call, sorted.
    pub outcomes: Vec<Outcome>,
    /// Whether it is a `poll` that may leave its call pending.
    pub may_pend: bool,
    /// Whether the run may end here, with a call that waits for ever or panics.
    pub may_stop: bool,
    /// Whether it may return a handle of a kind that already has its `max`.
    pub may_exceed_max: bool,
    /// The inputs that may be absent, so that it is skipped.
    pub absent: Vec<VarId>,
}

/// A scenario, replayed up to some event.
#[derive(Clone, Debug)]
pub struct Replay {
    /// What is known about each event so far.
    pub facts: IndexVec<EventId, Facts>,
    /// The markings that are possible now.
    pub markings: Vec<Marking>,
    /// Which variables are alive and borrowed now.
    pub ownership: Ownership,
    /// The variables that their event may leave empty.
    uncertain: Vec<VarId>,
    probes: Probes,
}

/// An earlier state of a [`Replay`].
#[derive(Clone)]
pub struct Checkpoint {
    events: usize,
    uncertain: usize,
    markings: Vec<Marking>,
    ownership: Ownership,
}

/// Replays all of `scenario`, and checks its `?` marks, bindings, expectations and teardown.
pub fn replay(model: &Model, scenario: &Scenario) -> Result<Replay, ReplayError> {
    let mut replay = Replay::new(model);
    replay.advance(model, scenario)?;
    for id in scenario.events.indices() {
        replay
            .check_marks(model, scenario, id)
            .map_err(|reason| reason.at(id))?;
    }
    if let Some(last) = scenario.events.indices().next_back() {
        replay
            .check_teardown(model, scenario)
            .map_err(|reason| reason.at(last))?;
    }
    Ok(replay)
}

impl Replay {
    /// The state after the constructor.
    pub fn new(model: &Model) -> Self {
        Self {
            facts: IndexVec::new(),
            markings: vec![model.initial().clone()],
            ownership: Ownership::new(model.net()),
            uncertain: Vec::new(),
            probes: Probes::Evaluate,
        }
    }

    /// Like [`Self::new`], with [`Probes::Skip`].
    pub fn skipping_probes(model: &Model) -> Self {
        Self {
            probes: Probes::Skip,
            ..Self::new(model)
        }
    }

    /// The state now, for [`Self::restore`].
    pub fn checkpoint(&self) -> Checkpoint {
        Checkpoint {
            events: self.facts.len(),
            uncertain: self.uncertain.len(),
            markings: self.markings.clone(),
            ownership: self.ownership.clone(),
        }
    }

    /// Forgets the events since `checkpoint`, and any error among them.
    pub fn restore(&mut self, checkpoint: &Checkpoint) {
        self.facts.truncate(checkpoint.events);
        self.uncertain.truncate(checkpoint.uncertain);
        self.markings.clone_from(&checkpoint.markings);
        self.ownership.clone_from(&checkpoint.ownership);
    }

    /// Whether `var` is sure to be filled, once its event is over.
    pub fn is_certain(&self, var: VarId) -> bool {
        !self.uncertain.contains(&var)
    }

    /// Whether the event is a `poll` after which its future has surely ended.
    pub fn ends_future(&self, scenario: &Scenario, id: EventId) -> bool {
        matches!(scenario.events[id].action, Action::Poll(..)) && !self.facts[id].may_pend
    }

    /// The variables that a concretization can still refer to. The rest of those alive are
    /// borrowed mutably by these.
    pub fn survivors(&self) -> impl Iterator<Item = VarId> {
        self.ownership
            .alive()
            .filter(|var| self.ownership.allows(*var, Passing::Shared))
    }

    /// What the next event, outside the race, would do. It ignores ownership and changes nothing.
    pub fn preview(&self, model: &Model, scenario: &Scenario) -> Result<Played, ReplayError> {
        let next = self.facts.len()..self.facts.len() + 1;
        interleave::play(model, scenario, &[next], &self.markings, self.probes)
    }

    /// Replays the events that `scenario` has gained, without checking their marks. The race must
    /// come whole. After an error the state is meaningless.
    pub fn advance(&mut self, model: &Model, scenario: &Scenario) -> Result<(), ReplayError> {
        while let Some(event) = scenario.events.get(self.facts.next_idx()) {
            let first = self.facts.next_idx();
            let played = if event.task == Task::MAIN {
                self.ownership.apply(model.net(), scenario, first)?;
                self.preview(model, scenario)?
            } else {
                self.ownership.apply_race(model.net(), scenario)?;
                interleave::play(
                    model,
                    scenario,
                    &lanes(scenario),
                    &self.markings,
                    self.probes,
                )?
            };
            self.absorb(model, scenario, played)?;
        }
        Ok(())
    }

    /// Like [`Self::preview`], but refuses all that [`Self::advance`] would, bar a broken invariant.
    pub fn attempt(&self, model: &Model, scenario: &Scenario) -> Result<Played, ReplayError> {
        let id = self.facts.next_idx();
        self.ownership.check_inputs(model.net(), scenario, id)?;
        let op = &model.net().ops[scenario.op_of(id)];
        let mut played = if self.probes == Probes::Skip && op.is_probe() && op.requires.is_none() {
            let facts = Facts {
                reached: !self.markings.is_empty(),
                ..Facts::default()
            };
            Played {
                markings: self.markings.clone(),
                facts: SmallVec::from_buf([facts]),
            }
        } else {
            self.preview(model, scenario)?
        };
        self.complete(model, scenario, &mut played.facts[0])
            .map_err(|reason| reason.at(id))?;
        Ok(played)
    }

    /// Advances over the next event with what [`Self::attempt`] found for it.
    pub fn accept(
        &mut self,
        model: &Model,
        scenario: &Scenario,
        played: Played,
    ) -> Result<(), ReplayError> {
        self.ownership
            .apply_unchecked(model.net(), scenario, self.facts.next_idx());
        self.absorb(model, scenario, played)
    }

    fn absorb(
        &mut self,
        model: &Model,
        scenario: &Scenario,
        played: Played,
    ) -> Result<(), ReplayError> {
        // The initial marking has not been checked yet.
        let checked = model.net().invariants.is_empty()
            || !self.facts.is_empty() && self.markings == played.markings;
        self.markings = played.markings;
        for mut facts in played.facts {
            self.complete(model, scenario, &mut facts)
                .map_err(|reason| reason.at(self.facts.next_idx()))?;
            self.record(model, scenario, facts);
        }
        if checked {
            return Ok(());
        }
        self.check_invariants(model)
            .map_err(|reason| reason.at(self.facts.last_idx()))
    }

    /// Adds the next event's uncertain inputs to its facts, and checks that it can be written.
    fn complete(
        &self,
        model: &Model,
        scenario: &Scenario,
        facts: &mut Facts,
    ) -> Result<(), Refusal> {
        let event = &scenario.events[self.facts.next_idx()];
        if !facts.reached {
            return Err(Refusal::Unreachable);
        }
        if self.uncertain.is_empty() && facts.absent.is_empty() {
            return Ok(());
        }
        for (var, _) in event.inputs(model.net()) {
            if !self.is_certain(var) && !facts.absent.contains(&var) {
                facts.absent.push(var);
            }
        }
        let mut moved = event
            .inputs(model.net())
            .filter(|(_, how)| *how == Passing::Moved);
        if let Some((lost, _)) =
            moved.find(|(var, _)| facts.absent.iter().any(|other| other != var))
        {
            return Err(Refusal::SkipLoses(scenario.vars[lost].name.clone()));
        }
        Ok(())
    }

    fn record(&mut self, model: &Model, scenario: &Scenario, facts: Facts) {
        let event = &scenario.events[self.facts.next_idx()];
        let op = &model.net().ops[scenario.op_of(self.facts.next_idx())];
        let leaves_empty = |var: &VarId| {
            let panic = op.panic_class();
            let mut returned = facts
                .outcomes
                .iter()
                .filter(|outcome| Some(outcome.class) != panic);
            facts.may_pend
                || !facts.absent.is_empty()
                || returned.any(|o| !event.bound_by(o.class).contains(var))
        };
        self.uncertain.extend(event.outputs().filter(leaves_empty));
        let id = self.facts.push(facts);
        if let (Action::Poll(future, _), true) = (&event.action, self.ends_future(scenario, id)) {
            self.ownership.end(*future);
        }
    }

    fn check_invariants(&self, model: &Model) -> Result<(), Refusal> {
        for marking in &self.markings {
            if let Some(invariant) = model.broken_invariant(marking)? {
                return Err(Refusal::Invariant(invariant.name.clone()));
            }
        }
        Ok(())
    }

    fn check_marks(&self, model: &Model, scenario: &Scenario, id: EventId) -> Result<(), Refusal> {
        let event = &scenario.events[id];
        let facts = &self.facts[id];
        let op = scenario.op_of(id);
        if let Some(var) = facts
            .absent
            .iter()
            .find(|var| !event.optional.contains(var))
        {
            return Err(Refusal::MayBeAbsent(scenario.vars[*var].name.clone()));
        }
        if !event.expected.is_empty() && !meets_expectation(event, facts) {
            let printer = Printer {
                net: model.net(),
                scenario,
            };
            let outcomes = facts
                .outcomes
                .iter()
                .map(|outcome| printer.outcome(op, outcome));
            let allowed: Vec<_> = outcomes
                .chain(facts.may_pend.then(|| "Pending".to_owned()))
                .collect();
            return Err(Refusal::Mismatch(match allowed.len() {
                0 => "no outcome".to_owned(),
                _ => format!("`{}`", allowed.join(" | ")),
            }));
        }
        for outcome in &facts.outcomes {
            let class = &model.net().ops[op].classes[outcome.class];
            if class.handles().count() != event.bound_by(outcome.class).len() {
                return Err(Refusal::Unbound(class.name.clone()));
            }
        }
        Ok(())
    }
}

/// Whether the alternatives after `=>` cover what the net allows, and nothing else.
fn meets_expectation(event: &Event, facts: &Facts) -> bool {
    let fits = |expected: &Expected, outcome: &Outcome| match expected {
        Expected::Pending => false,
        Expected::Class(class, values) => {
            let mut pairs = values.iter().zip(&outcome.values);
            *class == outcome.class
                && pairs.all(|(want, got)| want.as_ref().is_none_or(|want| want == got))
        }
    };
    let possible = |expected: &Expected| {
        *expected == Expected::Pending
            || facts.outcomes.iter().any(|outcome| fits(expected, outcome))
    };
    event.expected.contains(&Expected::Pending) == facts.may_pend
        && event.expected.iter().all(possible)
        && facts
            .outcomes
            .iter()
            .all(|outcome| event.expected.iter().any(|e| fits(e, outcome)))
}

fn lanes(scenario: &Scenario) -> Vec<Range<usize>> {
    let mut start = scenario.race().start;
    let lane = |task| {
        let range = start..start + scenario.events_of(task).count();
        start = range.end;
        range
    };
    scenario.tasks().map(lane).collect()
}
