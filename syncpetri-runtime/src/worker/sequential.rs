//! For a suite with no model: runs a scenario in each order of its race, and then judges its schedules by those runs.

use std::sync::Arc;

use syncpetri_model::EventId;
use syncpetri_model::scenario::Scenario;
use syncpetri_suite::EngineName;
use syncpetri_synthesis::shaping::Variant;

use super::executor::Executor;
use crate::engine::EngineChoice;
use crate::oracle::{Mismatch, SequentialRuns};
use crate::record::log::Crash;
use crate::record::promises::PromiseChecks;
use crate::report::Granularity;
use crate::trial::{Body, NoModel, Role, Tally, Trial};

/// A race with more orders is `Inconclusive`. The largest that synthesis draws has 630.
const MAX_ORDERS: usize = 20_000;
/// Off the machine, the sequential runs are repeated this many times before a `NoOrder` is
/// reported, in case the answers are random. An answer that is a coin toss then goes unnoticed once
/// in a million.
const REPEATS: usize = 20;

impl Executor {
    pub(super) fn run_without_model(
        &self,
        trial: &Trial,
        no_model: &NoModel,
        defers_leaks: bool,
    ) -> Tally {
        let engine = self.choice.engine();
        let overlaps = !trial.scenario.race().is_empty()
            && !matches!(
                engine.granularity(trial),
                Granularity::Steps | Granularity::LoomCalls
            );
        if !overlaps && no_model.reference.is_none() {
            return self.run_on(engine, trial, defers_leaks);
        }
        let mut recorded = self.record(trial, no_model);
        if recorded.report.finding.is_some() {
            // The totals are kept by engine, whichever has made the sequential runs.
            recorded.report.granularity = engine.granularity(trial);
            return recorded;
        }
        let runs = Arc::new(recorded.sequential_runs);
        let judged = trial.in_role(Role::Judged(Arc::clone(&runs)));
        let mut tally = self.run_on(engine, &judged, defers_leaks);
        tally.report.executions += recorded.report.executions;
        if let Some(finding) = &mut tally.report.finding
            && finding.mismatch() == Mismatch::NoOrder
            && self.machine.is_none()
            && (0..REPEATS).any(|_| self.record(trial, no_model).sequential_runs != *runs)
        {
            finding.withdraw(
                "the answers change from run to run even when no calls overlap, so there is \
                 nothing to judge by; return only what the order of the calls decides",
            );
        }
        tally
    }

    /// Makes the sequential runs. The tally has them all, unless it has a finding.
    fn record(&self, trial: &Trial, no_model: &NoModel) -> Tally {
        // A waker that calls the library would make two calls overlap.
        let trial = &Trial {
            checks: PromiseChecks::default(),
            soaks: false,
            ..trial.clone()
        };
        let Some(reference) = &no_model.reference else {
            return self.record_library(trial);
        };
        let trial = Trial {
            body: Body::Interpreted(Arc::clone(reference)),
            limit: MAX_ORDERS,
            ..trial.in_role(Role::RecordsReference)
        };
        // One thread makes all the calls, so the reference need not be `Sync`.
        let mut tally = self.record_on(EngineName::Steps, &trial);
        if let Some(finding) = &mut tally.report.finding {
            finding.withdraw("this happened in the `reference`, not in the library");
        } else if !tally.report.complete {
            tally.conclude_with(too_many_orders());
        }
        tally
    }

    /// Each task keeps its own thread, since a library may answer by the thread that asks.
    fn record_library(&self, trial: &Trial) -> Tally {
        // On the machine, `steps` runs the default schedule and no other.
        let name = match self.machine {
            Some(_) => EngineName::Steps,
            None => self.choice.name,
        };
        let mut runs = SequentialRuns::default();
        let mut order: Vec<_> = trial
            .scenario
            .race()
            .map(|event| trial.scenario.events[EventId::new(event)].task.0)
            .collect();
        let mut executions = 0;
        loop {
            let trial = Trial {
                limit: 1,
                ..trial.in_role(Role::RecordsLibrary(edges(&trial.scenario, &order)))
            };
            let mut tally = self.record_on(name, &trial);
            executions += 1;
            if executions > MAX_ORDERS {
                tally.conclude_with(too_many_orders());
            }
            runs.append(&mut tally.sequential_runs);
            if tally.report.finding.is_some() || !next_permutation(&mut order) {
                tally.report.executions = executions;
                tally.sequential_runs = runs;
                return tally;
            }
        }
    }

    fn record_on(&self, name: EngineName, trial: &Trial) -> Tally {
        let choice = EngineChoice {
            name,
            ..self.choice
        };
        // Off the machine, a leak takes many runs to prove. That is left to the concurrent
        // executions that follow.
        self.run_on(choice.engine(), trial, self.machine.is_none())
    }
}

fn too_many_orders() -> Crash {
    Crash::Engine(format!("its race has more than {MAX_ORDERS} orders"))
}

/// The edges that make the tasks take turns as `order` says, one event in each turn.
///
/// Each event waits for all before it, since the one just before may be skipped.
fn edges(scenario: &Scenario, order: &[u8]) -> Variant {
    let mut events: Vec<_> = scenario
        .tasks()
        .map(|task| scenario.events_of(task))
        .collect();
    let mut earlier: Vec<EventId> = Vec::new();
    let mut variant = Variant::default();
    for task in order {
        let event = events[usize::from(*task) - 1].next();
        let event = event.expect("a task has a turn for each of its events");
        let rivals = earlier
            .iter()
            .filter(|first| scenario.events[**first].task.0 != *task);
        variant.edges.extend(rivals.map(|first| (*first, event)));
        earlier.push(event);
    }
    variant
}

/// Rearranges `items` into the next order, lexicographically. False if this was the last.
fn next_permutation(items: &mut [u8]) -> bool {
    let Some(pivot) = items.windows(2).rposition(|pair| pair[0] < pair[1]) else {
        return false;
    };
    let larger = items.iter().rposition(|item| *item > items[pivot]);
    items.swap(pivot, larger.expect("the item after the pivot is larger"));
    items[pivot + 1..].reverse();
    true
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    #[test]
    fn each_interleaving_comes_once() {
        let mut order = [1, 1, 2, 2, 3, 3, 4];
        let mut seen = BTreeSet::from([order]);
        while next_permutation(&mut order) {
            assert!(seen.insert(order));
        }
        assert_eq!(seen.len(), 630);
    }
}
