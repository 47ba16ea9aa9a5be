//! Runs a scenario that has passed again, with a waker or a message that turns on the library.

use syncpetri_model::scenario::{Action, Task};

use super::executor::Executor;
use crate::engine::Abilities;
use crate::oracle::{Mismatch, Signature};
use crate::record::hostility::{Chances, Hostility};
use crate::report::Report;
use crate::trial::{Depth, Trial};

/// At most so many callbacks are made to panic, and in a long scenario only as many as make so many
/// events. A quarter are the first, and the rest the last, as a crowd's are.
const PANICS: usize = 64;
const PANIC_EVENTS: usize = 6_400;
/// Of a race's callbacks, so many get a guest.
const REENTRIES: usize = 4;
/// Exploration runs one drawn scenario in so many with a panic, if the engine has calls in sequence.
const PANIC_ODDS: u32 = 2;
/// Otherwise each run is a whole search, so one in so many gets any at all.
const SEARCH_ODDS: u32 = 4;

/// Which of the hostile runs are made.
pub(super) enum Share<'a> {
    All,
    /// A few, by these dice.
    Some(&'a mut fastrand::Rng),
    None,
}

/// Runs a trial in all its schedules, and then with hostile callbacks. Gives the first that fails.
pub(super) fn run(executor: &Executor, trial: &Trial, share: Share<'_>) -> Report {
    let mut report = executor.run(trial);
    if report.finding.is_some() || report.abandoned {
        return report;
    }
    let abilities = executor.choice.abilities();
    for hostility in share.of(&abilities, hostilities(&abilities, trial, report.chances)) {
        let hostile = executor.run(&with(&abilities, trial, report.chances, hostility));
        if hostile.finding.is_some() || hostile.abandoned {
            return hostile;
        }
        report.executions += hostile.executions;
        report.operations += hostile.operations;
        report.time += hostile.time;
    }
    report
}

impl Share<'_> {
    /// Those that could show this failure again. Of a death, nothing more is known.
    pub(super) fn for_repeating(signature: &Signature) -> Self {
        if signature.is_hostile() || signature.symptom.mismatch == Mismatch::Death {
            Self::All
        } else {
            Self::None
        }
    }

    fn of(self, abilities: &Abilities, mut all: Vec<Hostility>) -> Vec<Hostility> {
        let dice = match self {
            Self::Some(dice) if !all.is_empty() => dice,
            Self::All => return all,
            _ => return Vec::new(),
        };
        let odds = if abilities.runs_sequences {
            PANIC_ODDS
        } else {
            SEARCH_ODDS
        };
        let is_sure = |it: &Hostility| matches!(it, Hostility::Destructors | Hostility::AnyGuest);
        let mut chosen = Vec::from_iter(all.extract_if(.., |it| is_sure(it)));
        if !all.is_empty() && dice.u32(..odds) == 0 {
            chosen.push(all[dice.u32(..all.len() as u32) as usize]);
        }
        chosen
    }
}

fn hostilities(abilities: &Abilities, trial: &Trial, chances: Chances) -> Vec<Hostility> {
    let net = trial.model.net();
    let scenario = &*trial.scenario;
    let mut all = Vec::new();
    let must_survive = |event| trial.checks.must_survive_unwinding(net, scenario, event);
    if abilities.runs_sequences && scenario.events.indices().any(must_survive) {
        all.push(Hostility::Destructors);
    }
    // What was to release a blocking call might not happen, or be held up behind it.
    if chances.panics + chances.reentries == 0 || scenario.blocking_op_or_drop(net).is_some() {
        return all;
    }
    if chances.reentries > 0 && abilities.chooses_guests {
        all.push(Hostility::AnyGuest);
    } else {
        // The first task has the scenario's own thread, and what cannot leave that.
        for guest in scenario.tasks().skip(1).filter(|it| !waits(trial, *it)) {
            let callbacks = 0..chances.reentries.min(REENTRIES);
            all.extend(callbacks.map(|callback| Hostility::Guest { guest, callback }));
        }
    }
    let panics = if abilities.runs_sequences {
        0..chances.panics
    } else {
        chances.panics_at_fork..chances.panics_at_join
    };
    let quarter = (PANIC_EVENTS / scenario.events.len().max(1)).clamp(4, PANICS) / 4;
    let is_tried = |it: &usize| it - panics.start < quarter || panics.end - it <= 3 * quarter;
    all.extend(panics.clone().filter(is_tried).map(Hostility::Panic));
    all
}

fn waits(trial: &Trial, task: Task) -> bool {
    let mut events = trial.scenario.events_of(task);
    events.any(|event| match trial.scenario.events[event].action {
        Action::Call(op, _) => trial.model.net().ops[op].can_wait(),
        Action::Await(_) => true,
        _ => false,
    })
}

/// One schedule does for what happens outside the race.
fn with(abilities: &Abilities, trial: &Trial, chances: Chances, hostility: Hostility) -> Trial {
    let in_race = chances.panics_at_fork..chances.panics_at_join;
    let mut trial = trial.clone();
    trial.limit = match hostility {
        Hostility::Destructors => 1,
        Hostility::Panic(number) if !in_race.contains(&number) => 1,
        Hostility::AnyGuest => trial.limit,
        _ => abilities.drawn_limit,
    };
    trial.depth = Depth::BySize;
    trial.soaks = false;
    trial.checks.hostility = hostility;
    trial.unsuccessful.clear();
    trial
}
