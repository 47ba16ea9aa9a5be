//! Shrinks a failing scenario to a short witness, by delta debugging.
//!
//! A pass edits the list of events with no regard for validity. Each edit is then repaired into a
//! scenario that replays on the net, and kept if that is simpler and still fails.

mod races;
mod removal;
mod simplify;

use rustc_hash::FxHashSet;

use crate::copy::{Copier, Orphans};
use crate::draft::Draft;
use crate::fingerprint::{fingerprint, fingerprint_of_edit};
use crate::key::Key;
use syncpetri_model::firing::Fault;
use syncpetri_model::scenario::{Action, Event, Family, Scenario, Task, Waker};
use syncpetri_model::{Model, OpId, Value};

/// The most times that one call of [`shrink`] asks whether a candidate still fails.
pub const MAX_CANDIDATES: usize = 2_000;

struct Shrinker<'a> {
    model: &'a Model,
    best: Scenario,
    still_fails: &'a mut dyn FnMut(&Scenario) -> bool,
    asked: FxHashSet<Key>,
    max_candidates: usize,
    /// Fingerprints of the edits tried so far. In a long cycle, most edits differ only in the names
    /// of their variables.
    offered: FxHashSet<Key>,
}

/// What makes a scenario hard to read, the worst first.
#[derive(Default, PartialEq, Eq, PartialOrd, Ord)]
struct Cost {
    events: usize,
    racing_events: usize,
    tasks: usize,
    new_wakers: usize,
    numbers: i128,
    late_variables: usize,
}

/// The simplest scenario found for which `still_fails` holds; `scenario` itself if there is none.
///
/// `scenario` must replay on `model`. So does every candidate, and none has a new operation.
pub fn shrink(
    model: &Model,
    scenario: &Scenario,
    still_fails: impl FnMut(&Scenario) -> bool,
) -> Scenario {
    shrink_within(model, scenario, MAX_CANDIDATES, still_fails)
}

/// Like [`shrink`], but it stops once it has asked about so many candidates.
pub fn shrink_within(
    model: &Model,
    scenario: &Scenario,
    max_candidates: usize,
    mut still_fails: impl FnMut(&Scenario) -> bool,
) -> Scenario {
    let mut shrinker = Shrinker {
        model,
        best: scenario.clone(),
        still_fails: &mut still_fails,
        asked: FxHashSet::default(),
        max_candidates,
        offered: FxHashSet::default(),
    };
    loop {
        let before = Cost::of(model, &shrinker.best);
        shrinker.cut_tail();
        shrinker.remove_idle_events();
        shrinker.remove_operations();
        shrinker.sequence_race();
        shrinker.remove_rounds();
        shrinker.remove_chunks();
        shrinker.narrow_race();
        shrinker.merge_polls();
        shrinker.reuse_handles();
        shrinker.lower_numbers();
        shrinker.keep_wakers();
        shrinker.remove_pairs();
        if Cost::of(model, &shrinker.best) == before {
            return shrinker.best;
        }
    }
}

/// The scenario without the operations that are `missing`, and without what depended on them.
pub fn without_ops(
    model: &Model,
    scenario: &Scenario,
    missing: impl Fn(OpId) -> bool,
) -> Result<Scenario, Fault> {
    let events = events_but(scenario, |position| {
        missing(scenario.op_of(position.into()))
    });
    Ok(repair(model, scenario, &events, Orphans::Remove)?.scenario)
}

/// The part of the scenario that replays on `model`, after leaving out the event at `omitted`, if
/// any.
pub fn without_event(
    model: &Model,
    scenario: &Scenario,
    omitted: Option<usize>,
) -> Result<Scenario, Fault> {
    let events = events_but(scenario, |position| Some(position) == omitted);
    Ok(repair(model, scenario, &events, Orphans::Remove)?.scenario)
}

/// The scenario up to the event at this position, if it can end there.
pub fn cut_before(model: &Model, scenario: &Scenario, end: usize) -> Option<Scenario> {
    let events = events_but(scenario, |position| position >= end);
    let repaired = repair(model, scenario, &events, Orphans::Remove).ok()?;
    repaired.can_end.then_some(repaired.scenario)
}

fn events_but(scenario: &Scenario, removed: impl Fn(usize) -> bool) -> Vec<Event> {
    let kept = scenario
        .events
        .iter()
        .enumerate()
        .filter(|(position, _)| !removed(*position));
    kept.map(|(_, event)| event.clone()).collect()
}

/// A scenario that replays.
struct Repaired {
    scenario: Scenario,
    /// See [`Draft::can_end`].
    can_end: bool,
}

/// A valid scenario with as many of `events` as can stay. The events use the variables of `source`.
fn repair(
    model: &Model,
    source: &Scenario,
    events: &[Event],
    orphans: Orphans,
) -> Result<Repaired, Fault> {
    let mut draft = Draft::new(model);
    let mut copier = Copier::new(&draft, &source.vars, orphans);
    let mut raced = false;
    for stretch in events.chunk_by(|a, b| (a.task == Task::MAIN) == (b.task == Task::MAIN)) {
        if stretch[0].task != Task::MAIN && copier.race(&mut draft, stretch)? {
            raced = true;
        } else {
            copier.sequence(&mut draft, stretch)?;
        }
    }
    let family = match source.family {
        Family::Concurrent if !raced => Family::Legal,
        family => family,
    };
    Ok(Repaired {
        can_end: draft.can_end(),
        scenario: draft.finish(source.name.clone(), family, source.args.clone()),
    })
}

impl Shrinker<'_> {
    fn len(&self) -> usize {
        self.best.events.len()
    }

    /// Makes the repair of `events` the best scenario, if it is simpler and still fails.
    fn offer(&mut self, events: &[Event], orphans: Orphans) -> bool {
        let edit = || fingerprint_of_edit(self.model, events).with(orphans as usize);
        if self.asked.len() >= self.max_candidates || !self.offered.insert(edit()) {
            return false;
        }
        // Where the net itself is at fault, a candidate proves nothing about the library.
        let Ok(Repaired {
            scenario: candidate,
            can_end: true,
        }) = repair(self.model, &self.best, events, orphans)
        else {
            return false;
        };
        let better = Cost::of(self.model, &candidate) < Cost::of(self.model, &self.best)
            && self.asked.insert(fingerprint(self.model, &candidate))
            && (self.still_fails)(&candidate);
        if better {
            self.best = candidate;
        }
        better
    }

    /// Offers the edits that `edits` lists for the best scenario, and starts again after a success.
    fn offer_each(&mut self, edits: impl Fn(&Model, &Scenario) -> Vec<Vec<Event>>) {
        while edits(self.model, &self.best)
            .iter()
            .any(|events| self.offer(events, Orphans::Remove))
        {}
    }
}

impl Cost {
    fn of(model: &Model, scenario: &Scenario) -> Self {
        let mut cost = Self {
            events: scenario.events.len(),
            racing_events: scenario.race().len(),
            tasks: scenario.tasks().len(),
            ..Self::default()
        };
        for event in &scenario.events {
            match &event.action {
                Action::Call(_, args) | Action::Create(_, args, _) => cost.numbers += total(args),
                Action::Poll(_, Waker::New) => cost.new_wakers += 1,
                _ => {}
            }
            cost.late_variables += event
                .inputs(model.net())
                .map(|(var, _)| var.index())
                .sum::<usize>();
        }
        cost
    }
}

fn total(values: &[Value]) -> i128 {
    let size = |value: &Value| match value {
        Value::Int(number) => number.unsigned_abs().into(),
        Value::Tuple(parts) => total(parts),
        _ => 0,
    };
    values.iter().map(size).sum()
}
