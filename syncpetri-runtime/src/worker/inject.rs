//! Reruns a scenario that has passed, with a waker or a message that panics or calls the library.

use syncpetri_model::scenario::{Action, Task};

use super::executor::Executor;
use crate::engine::Abilities;
use crate::oracle::{Mismatch, Signature};
use crate::record::injection::{Injection, InjectionPoints};
use crate::report::Report;
use crate::trial::{Depth, Trial};

/// The most callbacks of one scenario that are made to panic, each in a run of its own. A quarter
/// of them are the scenario's first callbacks. The rest are its last, where a crowd is woken.
const PANICS: usize = 64;
/// A long scenario gets fewer panics, so that their runs have about this many events in all.
const PANIC_EVENTS: usize = 6_400;
/// How many of a race's first callbacks are each tried with a reentrant call.
const REENTRIES: usize = 4;
/// On an engine that runs sequences, one drawn scenario in this many gets a randomly chosen
/// injection.
const PANIC_ODDS: u32 = 2;
/// The same for other engines. It is rarer there, because each injection costs a whole search of
/// the schedules.
const SEARCH_ODDS: u32 = 4;

/// Which of a scenario's possible injections are run.
pub(super) enum Selection<'a> {
    All,
    /// `DestructorPanic` and `AnyReentrantCall` where possible, and sometimes one other at random.
    Some(&'a mut fastrand::Rng),
    None,
}

/// Runs a trial in all its schedules, and then with each selected injection. Returns the first
/// report that fails, or else that of the plain run.
pub(super) fn run(executor: &Executor, trial: &Trial, selection: Selection<'_>) -> Report {
    let mut report = executor.run(trial);
    if report.finding.is_some() || report.abandoned {
        return report;
    }
    let abilities = executor.choice.abilities();
    for injection in selection.of(
        &abilities,
        possible_injections(&abilities, trial, report.injection_points),
    ) {
        let injected = executor.run(&with_injection(
            &abilities,
            trial,
            report.injection_points,
            injection,
        ));
        if injected.finding.is_some() || injected.abandoned {
            return injected;
        }
        report.executions += injected.executions;
        report.operations += injected.operations;
        report.time += injected.time;
    }
    report
}

impl Selection<'_> {
    /// The injections that could reproduce this failure. When a worker has died, we do not know
    /// whether an injection was running, so all are tried.
    pub(super) fn for_repeating(signature: &Signature) -> Self {
        if signature.needs_injection() || signature.symptom.mismatch == Mismatch::Death {
            Self::All
        } else {
            Self::None
        }
    }

    fn of(self, abilities: &Abilities, mut all: Vec<Injection>) -> Vec<Injection> {
        let rng = match self {
            Self::Some(rng) if !all.is_empty() => rng,
            Self::All => return all,
            _ => return Vec::new(),
        };
        let odds = if abilities.runs_sequences {
            PANIC_ODDS
        } else {
            SEARCH_ODDS
        };
        let is_always_run = |injection: &Injection| {
            matches!(
                injection,
                Injection::DestructorPanic | Injection::AnyReentrantCall
            )
        };
        let mut chosen: Vec<_> = all
            .extract_if(.., |injection| is_always_run(injection))
            .collect();
        if !all.is_empty() && rng.u32(..odds) == 0 {
            chosen.push(all[rng.u32(..all.len() as u32) as usize]);
        }
        chosen
    }
}

fn possible_injections(
    abilities: &Abilities,
    trial: &Trial,
    injection_points: InjectionPoints,
) -> Vec<Injection> {
    let net = trial.model.net();
    let scenario = &*trial.scenario;
    let mut all = Vec::new();
    let must_survive = |event| trial.checks.must_survive_unwinding(net, scenario, event);
    if abilities.runs_sequences && scenario.events.indices().any(must_survive) {
        all.push(Injection::DestructorPanic);
    }
    // A scenario with a blocking call gets no more injections. A panic could skip the call that
    // releases it, and a reentrant call could block ahead of that call.
    if injection_points.panics + injection_points.reentries == 0
        || scenario.blocking_op_or_drop(net).is_some()
    {
        return all;
    }
    if injection_points.reentries > 0 && abilities.chooses_reentrant_calls {
        all.push(Injection::AnyReentrantCall);
    } else {
        // The first task cannot be nested: it runs on the scenario's own thread, with the values
        // that cannot leave that thread.
        for nested in scenario
            .tasks()
            .skip(1)
            .filter(|task| !may_wait(trial, *task))
        {
            let callbacks = 0..injection_points.reentries.min(REENTRIES);
            all.extend(callbacks.map(|callback| Injection::ReentrantCall { nested, callback }));
        }
    }
    let panics = if abilities.runs_sequences {
        0..injection_points.panics
    } else {
        injection_points.panics_at_fork..injection_points.panics_at_join
    };
    let quarter = (PANIC_EVENTS / scenario.events.len().max(1)).clamp(4, PANICS) / 4;
    let is_tried =
        |number: &usize| number - panics.start < quarter || panics.end - number <= 3 * quarter;
    all.extend(
        panics
            .clone()
            .filter(is_tried)
            .map(Injection::CallbackPanic),
    );
    all
}

fn may_wait(trial: &Trial, task: Task) -> bool {
    let mut events = trial.scenario.events_of(task);
    events.any(|event| match trial.scenario.events[event].action {
        Action::Call(op, _) => trial.model.net().ops[op].can_wait(),
        Action::Await(_) => true,
        _ => false,
    })
}

/// A copy of `trial` with this injection. One schedule is enough for an injection outside the race.
fn with_injection(
    abilities: &Abilities,
    trial: &Trial,
    injection_points: InjectionPoints,
    injection: Injection,
) -> Trial {
    let in_race = injection_points.panics_at_fork..injection_points.panics_at_join;
    let mut trial = trial.clone();
    trial.limit = match injection {
        Injection::DestructorPanic => 1,
        Injection::CallbackPanic(number) if !in_race.contains(&number) => 1,
        Injection::AnyReentrantCall => trial.limit,
        _ => abilities.drawn_limit,
    };
    trial.depth = Depth::BySize;
    trial.soaks = false;
    trial.checks.injection = injection;
    trial.unsuccessful.clear();
    trial
}
