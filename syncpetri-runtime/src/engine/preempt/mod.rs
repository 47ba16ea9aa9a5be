//! Runs scenarios on the machine: for the `preempt` engine with a thread for each task, and for `steps` with one.

mod program;
mod scheduler;
mod soak;

use std::ops::ControlFlow;
use std::sync::{Arc, Mutex};

use syncpetri_machine::search::{Bound, Coverage, Explorer, Failing, Replay, Sampler, Sampling};
use syncpetri_machine::{Config, Machine, Rare};
use syncpetri_model::scenario::Scenario;
use syncpetri_synthesis::Settings;
use syncpetri_synthesis::shaping::Variant;

use self::program::{ScenarioProgram, thread_name};
use super::{Abilities, Engine, Explored};
use crate::interpret::Schedule;
use crate::record::injection::Injection;
use crate::record::lock;
use crate::report::{Finding, Granularity};
use crate::trial::{Depth, OPERATIONS_PER_EXECUTION, Tally, Trial};

/// Beyond the bound, each race gets this many random schedules.
const RANDOM_SCHEDULES: usize = 12;
/// Rare behaviours that only the random schedules try. A suite has thousands of races, and adding
/// these to each systematic search would cost more than it is likely to find.
const SAMPLED: [Rare; 5] = [
    Rare::StaleExchange,
    Rare::LateStore,
    Rare::KeptTurn,
    Rare::SpuriousWake,
    Rare::SpuriousFailure,
];

pub(crate) struct Preempt;

impl Engine for Preempt {
    fn abilities(&self) -> Abilities {
        Abilities {
            can_block: true,
            runs_sequences: false,
            chooses_reentrant_calls: false,
            is_systematic: true,
            scenarios: 10_000,
            drawn_limit: 5_000,
            named_limit: 20_000,
            synthesis: Settings::at_atomics,
        }
    }

    fn granularity(&self, trial: &Trial) -> Granularity {
        let preemptions = trial.depth.preemptions(&trial.scenario);
        Granularity::Preempt { preemptions }
    }

    fn explore(
        &self,
        trial: &Trial,
        tally: &Arc<Mutex<Tally>>,
        machine: Option<&mut Machine>,
    ) -> Explored {
        let machine = machine.expect("a worker for `preempt` has booted one");
        lock(tally).report.variants += 1;
        let mut program = ScenarioProgram::new(trial, tally, None);
        let explorer = Explorer {
            config: config(trial),
            bound: bound(trial.depth, &trial.scenario),
            limit: trial.limit,
            goes_deeper: false,
            work: trial.limit as u64 * OPERATIONS_PER_EXECUTION,
            enough: None,
            deadline: None,
            sampling: Sampling {
                seed: 0,
                samplers: &[Sampler::Pct],
                period: usize::MAX,
                minimum: RANDOM_SCHEDULES,
                alone_try: SAMPLED.into_iter().collect(),
            },
            // The worker's audit repeats a few whole scenarios, which costs less than one more
            // execution of each.
            checks_determinism: false,
        };
        let coverage = match explorer.explore(machine, &mut program) {
            Ok(coverage) => coverage,
            Err(mut failing) => {
                if trial.is_for_report {
                    failing = explorer.shorten(machine, &mut program, failing);
                }
                report(failing, machine, &mut program);
                return Ok(ControlFlow::Break(()));
            }
        };
        lock(tally).report.diverged |= coverage == Coverage::Diverged;
        let has_passed = soak(machine, &mut program).is_continue();
        Ok(match coverage {
            Coverage::All | Coverage::Bounded { .. } if has_passed => ControlFlow::Continue(()),
            _ => ControlFlow::Break(()),
        })
    }
}

/// Runs the orders of one variant for the `steps` engine. It continues if all have run and passed.
pub(crate) fn step_through(
    machine: &mut Machine,
    trial: &Trial,
    tally: &Mutex<Tally>,
    variant: Variant,
) -> ControlFlow<()> {
    let mut program = ScenarioProgram::new(trial, tally, Some(Schedule::first(variant)));
    let mut replay = Replay::of_defaults(config(trial));
    for _ in 0..trial.limit {
        if let Err(failing) = replay.run(machine, &mut program) {
            report(failing, machine, &mut program);
            return ControlFlow::Break(());
        }
        if !program.order.as_mut().is_some_and(Schedule::advance) {
            return soak(machine, &mut program);
        }
    }
    soak(machine, &mut program)?;
    ControlFlow::Break(())
}

fn bound(depth: Depth, scenario: &Scenario) -> Bound {
    let preemptions = depth.preemptions(scenario);
    // Between two tasks, it costs little more to interrupt the same one again.
    let one_thread = preemptions == 1 && scenario.tasks().len() == 2;
    Bound {
        preemptions: preemptions + usize::from(one_thread),
        one_thread,
    }
}

fn config(trial: &Trial) -> Config {
    let mut config = Config::default();
    config.prefers_tasks = true;
    // Each time limit of the scenario may run out while another task could run.
    let (net, scenario) = (trial.model.net(), &trial.scenario);
    let time_limit = |event| {
        let (started_by, op, args) = scenario.call_of(event);
        net.ops[op].patience(args).filter(|_| started_by == event)
    };
    config.hold_up = scenario.events.indices().filter_map(time_limit).sum();
    // To leak after a panic is sound.
    config.checks_leaks = !matches!(trial.checks.injection, Injection::CallbackPanic(_));
    config
}

/// Runs the soak that the executions so far have called for, if any.
fn soak(machine: &mut Machine, program: &mut ScenarioProgram<'_>) -> ControlFlow<()> {
    let Some(Err(failing)) = program
        .begin_soak()
        .map(|mut replay| replay.run(machine, program))
    else {
        return ControlFlow::Continue(());
    };
    report(failing, machine, program);
    ControlFlow::Break(())
}

/// Makes the failure the tally's finding. It first runs again, to show that it repeats, and if it is for
/// the report, to find its places in the source.
fn report(
    failing: Box<Failing<Finding>>,
    machine: &mut Machine,
    program: &mut ScenarioProgram<'_>,
) {
    // Reset the count, because the tally skips none of the oracle's checks in a first execution.
    let executions = std::mem::take(&mut lock(program.tally).report.executions);
    let again = if program.trial.is_for_report {
        failing.explain(machine, program)
    } else {
        failing.repeat(machine, program)
    };
    let again = again.filter(|again| {
        failing
            .failure
            .signature
            .is_reproduced_by(&again.failure.signature)
    });
    let repeats = again.is_some();
    let Failing {
        mut failure,
        outcome,
        ..
    } = *again.unwrap_or(failing);
    failure.notes.extend(outcome.schedule_notes(thread_name));
    if !repeats {
        failure.mark_unrepeated("the same schedule ran again");
    }
    let report = &mut lock(program.tally).report;
    report.executions = executions;
    report.finding = Some(failure);
}
