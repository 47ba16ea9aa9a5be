//! Runs a scenario on the machine: for `preempt` with a fiber for each task, and for `steps` with one.

use std::ops::ControlFlow;
use std::sync::{Arc, Mutex};

use syncpetri_hooks::sites;
use syncpetri_model::scenario::{MAX_TASKS, Scenario};
use syncpetri_synthesis::Settings;
use syncpetri_synthesis::shaping::Variant;

use super::canary::checks;
use super::machine::is_task;
use super::platform::{OnMachine, abandoned_fibers, execute};
use super::strategy::{Bound, Coverage, Failing, Hunt, Repeater, Subject};
use super::{Ending, Executed, Setup};
use crate::engine::{Abilities, Engine, Explored};
use crate::interpret::Schedule;
use crate::record::hostility::Hostility;
use crate::record::log::Crash;
use crate::record::session::{Plan, Session};
use crate::record::{Thread, lock};
use crate::report::{Finding, Granularity};
use crate::trial::{Depth, OPERATIONS_PER_EXECUTION, Tally, Trial};

/// Beyond the bound, each race gets this many random schedules.
const RANDOM_SCHEDULES: u64 = 12;
/// A `blocking op` may rightly never return. With this many such fibers, the worker asks to be replaced.
const WORN_OUT: usize = 1_000;
/// In a scenario with more events, what is new to that one alone counts too.
const LONG_SCENARIO: usize = 64;

pub(crate) struct Preempt;

struct Runs<'a> {
    trial: &'a Trial,
    tally: &'a Mutex<Tally>,
    plan: &'a Arc<Plan>,
    /// The order of the calls, if one thread steps through them.
    order: Option<&'a mut Schedule>,
    latest: Option<Arc<Session>>,
}

impl Depth {
    fn bound(self, scenario: &Scenario) -> Bound {
        let preemptions = self.preemptions(scenario);
        // Between two tasks, it costs little more to interrupt the same one again.
        let one_thread = preemptions == 1 && scenario.tasks().len() == 2;
        Bound {
            preemptions: preemptions + usize::from(one_thread),
            one_thread,
        }
    }
}

impl Engine for Preempt {
    fn abilities(&self) -> Abilities {
        Abilities {
            can_block: true,
            runs_sequences: false,
            chooses_guests: false,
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

    fn explore(&self, trial: &Trial, tally: &Arc<Mutex<Tally>>) -> Explored {
        lock(tally).report.variants += 1;
        let plan = &trial.plan(Variant::default());
        let mut hunt = Hunt {
            repeater: Runs::new(trial, tally, plan, None),
            setup: setup(trial).expect("the worker has checked the build"),
            bound: trial.depth.bound(&trial.scenario),
            limit: trial.limit,
            operations: trial.limit as u64 * OPERATIONS_PER_EXECUTION,
            deadline: None,
            seeds: 0..RANDOM_SCHEDULES,
        };
        let coverage = if trial.confirms {
            hunt.run()
        } else {
            hunt.explore()
        };
        let coverage = coverage.map_err(|failing| report(*failing, tally));
        let report = &mut lock(tally).report;
        report.abandoned |= abandoned_fibers() > WORN_OUT;
        report.diverged |= coverage == Ok(Coverage::Diverged);
        Ok(match coverage {
            Ok(Coverage::All | Coverage::Bounded) => ControlFlow::Continue(()),
            _ => ControlFlow::Break(()),
        })
    }
}

/// One execution of the `steps` engine. None if this build has no machine.
pub(crate) fn step_on_machine(
    trial: &Trial,
    tally: &Mutex<Tally>,
    plan: &Arc<Plan>,
    order: &mut Schedule,
) -> Option<ControlFlow<()>> {
    let setup = setup(trial)?;
    let Err(mut failing) = Runs::new(trial, tally, plan, Some(order)).run(&setup) else {
        return Some(ControlFlow::Continue(()));
    };
    // One thread has the same thread-locals throughout in any case. Only a fault has more to show.
    failing.is_exact |= failing.executed.fault().is_none();
    report(*failing, tally);
    Some(ControlFlow::Break(()))
}

fn setup(trial: &Trial) -> Option<Setup> {
    Some(Setup {
        may_leak: matches!(trial.checks.hostility, Hostility::Panic(_)),
        ..Setup::new(checks()?)
    })
}

fn report(failing: Failing<Finding>, tally: &Mutex<Tally>) {
    let mut finding = failing.failure;
    finding.unconfirmed = !failing.is_exact;
    finding.notes.extend(failing.executed.evidence.notes(name));
    let report = &mut lock(tally).report;
    report.abandoned |= failing.executed.is_abandoned();
    report.finding = Some(finding);
}

fn name(thread: Thread) -> String {
    if is_task(thread) {
        format!("task {}", thread.0 + 1)
    } else {
        format!("the library's thread {}", thread.0 - MAX_TASKS + 1)
    }
}

impl<'a> Runs<'a> {
    fn new(
        trial: &'a Trial,
        tally: &'a Mutex<Tally>,
        plan: &'a Arc<Plan>,
        order: Option<&'a mut Schedule>,
    ) -> Repeater<Self> {
        Repeater::new(Self {
            trial,
            tally,
            plan,
            order,
            latest: None,
        })
    }
}

impl Subject for Runs<'_> {
    type Failure = Finding;

    fn must_be_exact(&self) -> bool {
        let is_due = |from| lock(self.tally).report.executions + 1 >= from;
        self.trial.exact_from.is_some_and(is_due)
    }

    fn execute(&mut self, setup: Setup) -> Executed {
        let session = Session::new(Arc::clone(self.plan), Box::new(OnMachine));
        let session = &*self.latest.insert(Arc::new(session));
        let mut tally = lock(self.tally);
        if tally.report.executions == 0 && self.trial.scenario.events.len() > LONG_SCENARIO {
            sites::forget();
        }
        tally.begin(session);
        drop(tally);
        let mut order = self.order.as_deref_mut();
        if let Some(order) = &mut order {
            order.rewind();
        }
        let body = &self.trial.body;
        execute(setup, Box::new(move || body.execute(session, order)))
    }

    fn judge(&mut self, executed: &Executed) -> Option<Finding> {
        let session = self.latest.take()?;
        match &executed.ending {
            Ending::Finished | Ending::Halted => {}
            Ending::Stuck { tasks, for_certain } => {
                let crash = if *for_certain {
                    Crash::Deadlock
                } else {
                    Crash::Engine("a call waits on, while the library's timers keep firing".into())
                };
                session.note_blocked(tasks, crash);
            }
            Ending::Spinning => session.note_crash(None, Crash::Spin),
            Ending::Fault(fault) => {
                session.note_fault(executed.evidence.describe(fault, executed.number));
            }
            Ending::Crashed(crash) => session.note_crash(None, crash.clone()),
        }
        let mut tally = lock(self.tally);
        (tally.report.discoveries).get_or_insert_with(|| executed.discoveries.clone());
        tally.report.operations += executed.seen.atomics;
        tally.report.preemptible |= executed.trace.could_preempt;
        tally.has_stale_reads = executed.evidence.has_stale_reads();
        tally.conclude().break_value()?;
        tally.retract()
    }
}
