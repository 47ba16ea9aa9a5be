//! A scenario as a program of the machine: each execution gets a session, and the tally judges its log.

use std::sync::{Arc, Mutex};

use syncpetri_machine::FaultKind::{
    DoubleFree, Leak, OutOfBounds, Race, RacingFree, UseAfterFree, UseAfterReturn,
};
use syncpetri_machine::search::{Program, Replay};
use syncpetri_machine::{
    Access, Chooser, Config, Ending, FaultReport, Machine, Outcome, ThreadName, task,
};
use syncpetri_model::scenario::Task;
use syncpetri_synthesis::Discovery;
use syncpetri_synthesis::shaping::Variant;
use syncpetri_sys::Unhooked;
use syncpetri_worker::{execution, panics};

use super::scheduler::{OnMachine, accessor};
use super::soak;
use crate::interpret::Schedule;
use crate::oracle::{CallbackMisuse, PreemptionWindow, accessor_name};
use crate::record::fault::{Accessor, FaultKind, MemoryFault, Site};
use crate::record::injection::Injection;
use crate::record::log::{Crash, Mark};
use crate::record::session::{Plan, Session};
use crate::record::{Thread, lock};
use crate::report::Finding;
use crate::trial::{Tally, Trial};

/// A scenario with more events than this resets the machine's coverage, so that code which is new
/// within that scenario also counts as a discovery.
const LONG_SCENARIO: usize = 64;

pub(super) struct ScenarioProgram<'a> {
    pub(super) trial: &'a Trial,
    pub(super) tally: &'a Mutex<Tally>,
    plan: Arc<Plan>,
    /// The order of the calls, if one thread steps through them.
    pub(super) order: Option<Schedule>,
    /// The session of the latest execution, followed by one for each further round of its soak.
    sessions: Vec<Arc<Session>>,
    /// The execution that has left the most in the library's statics.
    soak_candidate: Option<SoakCandidate>,
    /// `Some` during the soak, with whether it looks for a growing heap.
    soak: Option<bool>,
    has_run: bool,
}

/// An execution that has left messages or heap blocks in the library's statics.
struct SoakCandidate {
    replay: Replay,
    order: Option<Schedule>,
    /// Whether it left a message, and how many blocks it left.
    amount: (bool, usize),
}

impl<'a> ScenarioProgram<'a> {
    pub(super) fn new(trial: &'a Trial, tally: &'a Mutex<Tally>, order: Option<Schedule>) -> Self {
        Self {
            trial,
            tally,
            plan: trial.plan(Variant::default()),
            order: order.filter(|_| trial.fixed_order().is_none()),
            sessions: Vec::new(),
            soak_candidate: None,
            soak: None,
            has_run: false,
        }
    }

    /// The execution to repeat as a [soak], if any has called for one.
    pub(super) fn begin_soak(&mut self) -> Option<Replay> {
        let SoakCandidate {
            replay,
            order,
            amount,
        } = self.soak_candidate.take()?;
        self.order = order;
        self.soak = Some(amount.1 > 0);
        Some(replay)
    }

    fn note_soak_candidate(&mut self, outcome: &Outcome, config: &Config, keeps_message: bool) {
        // A library may keep some blocks for each thread that it meets, so each round must have the same one.
        let has_one_thread = self.order.is_some() || self.trial.scenario.race().is_empty();
        let may_grow = has_one_thread && !outcome.leaves_threads;
        let blocks = if may_grow { outcome.retained_blocks } else { 0 };
        let amount = (keeps_message, blocks);
        let most = self
            .soak_candidate
            .as_ref()
            .map(|soak_candidate| soak_candidate.amount);
        if self.trial.soaks && self.soak.is_none() && amount > most.unwrap_or_default() {
            self.soak_candidate = Some(SoakCandidate {
                replay: Replay::of_outcome(outcome, config.clone()),
                order: self.order.clone(),
                amount,
            });
        }
    }

    fn note_ending(&self, session: &Session, outcome: &Outcome) {
        let threads = |tasks: &[syncpetri_machine::ThreadId]| -> Vec<Thread> {
            tasks.iter().map(|task| Thread(task.0)).collect()
        };
        let rounds = self.sessions.len();
        if let Some(report) = outcome.fault_report().filter(|report| report.kind != Leak) {
            let mut fault = self.memory_fault(&report);
            if rounds > 1 {
                let note =
                    format!("it shows once the scenario has run {rounds} times in one process");
                fault.notes.push(note);
            }
            return session.note_fault(fault);
        }
        match &outcome.ending {
            // A library may count on being set up only once, so a soak's further rounds are not judged.
            _ if rounds > 1 => {}
            Ending::Finished | Ending::Fault(_)
                if self.trial.checks.injection == Injection::None =>
            {
                if let Some(panic) = outcome.unjoined_panics.first() {
                    let placed = panics::find(&panic.message).map(|panic| panic.with_place());
                    let message = placed.unwrap_or_else(|| panic.message.clone());
                    session
                        .note_crash(None, Crash::ThreadPanic(thread_name(panic.thread), message));
                }
            }
            Ending::Finished | Ending::Halted | Ending::Fault(_) => {}
            Ending::Deadlock(tasks) if tasks.is_empty() => {
                session.note_crash(None, Crash::ThreadDeadlock);
            }
            Ending::Deadlock(tasks) => session.note_blocked(&threads(tasks), Crash::Deadlock),
            Ending::Stalled(tasks) => {
                let why = "a call waits on, while the library's timers keep firing";
                session.note_blocked(&threads(tasks), Crash::Engine(why.to_owned()));
            }
            Ending::Livelock => session.note_crash(None, Crash::Spin),
            Ending::Panicked(message) => session.note_crash(None, Crash::Panic(message.clone())),
            Ending::Crashed(_) => unreachable!("a suite's worker ends with its crash"),
            Ending::Unsupported(why) => session.note_crash(None, Crash::Engine(why.clone())),
        }
    }

    fn memory_fault(&self, report: &FaultReport) -> MemoryFault {
        let accessor_of = |access: &Access| match access.thread {
            ThreadName::Task(_) => accessor(access.label),
            ThreadName::Spawned(number) => Accessor::Thread(number),
            ThreadName::Startup => Accessor::Startup,
        };
        let Plan {
            model, scenario, ..
        } = &*self.plan;
        MemoryFault {
            kind: match report.kind {
                Race | RacingFree => FaultKind::Race,
                UseAfterFree | UseAfterReturn => FaultKind::UseAfterFree,
                DoubleFree => FaultKind::DoubleFree,
                OutOfBounds => FaultKind::InvalidAccess,
                Leak => FaultKind::Leak,
            },
            description: report.kind.to_string(),
            accessors: report.accesses.iter().map(accessor_of).collect(),
            notes: report.notes(|access| accessor_name(model.net(), scenario, accessor_of(access))),
            sites: report
                .sites
                .iter()
                .map(|site| site.map_or(Site::Message, Site::Code))
                .collect(),
        }
    }
}

pub(super) fn thread_name(thread: ThreadName) -> String {
    match thread {
        ThreadName::Task(position) => format!("task {}", position + 1),
        ThreadName::Spawned(number) => format!("the library's thread {number}"),
        ThreadName::Startup => "code that ran before `main`".to_owned(),
    }
}

impl Program for ScenarioProgram<'_> {
    type Failure = Finding;

    fn run(
        &mut self,
        machine: &mut Machine,
        chooser: Option<Box<dyn Chooser>>,
        config: &Config,
    ) -> Outcome {
        let Self {
            trial,
            plan,
            order,
            sessions,
            soak,
            ..
        } = self;
        let new_session = |sessions: &mut Vec<Arc<Session>>| {
            let _unhooked = Unhooked::begin();
            let session = Arc::new(Session::new(Arc::clone(plan), Box::new(OnMachine)));
            sessions.push(Arc::clone(&session));
            session
        };
        let session = &new_session(sessions);
        let mut tally = lock(self.tally);
        if tally.report.executions == 0 && trial.scenario.events.len() > LONG_SCENARIO {
            machine.forget_coverage();
        }
        tally.begin(session);
        drop(tally);
        let mut keeps_message = false;
        let main = || {
            let mut run = |session: &Arc<Session>| {
                order.iter_mut().for_each(Schedule::rewind);
                trial.body.run(session, order.as_mut());
                // A task that has made its last call may still be dropping its thread-locals.
                task::join_all();
            };
            run(session);
            if let Some(looks_for_growth) = *soak {
                soak::repeat(session, looks_for_growth, || run(&new_session(sessions)));
            }
            task::wind_down();
            keeps_message = soak.is_none() && session.messages.are_undropped_in(task::is_reachable);
            session.close(keeps_message);
        };
        let outcome = machine.run(main, chooser, config);
        execution::end();
        self.note_soak_candidate(&outcome, config, keeps_message);
        outcome
    }

    fn judge(&mut self, outcome: &Outcome) -> Option<Finding> {
        let session = self.sessions.first()?;
        self.note_ending(session, outcome);
        let mut tally = lock(self.tally);
        let report = &mut tally.report;
        report
            .discoveries
            .get_or_insert_with(|| discoveries(outcome));
        report.operations += outcome.operations();
        report.preemptible |= outcome.could_preempt();
        // On `preempt`, only the first execution enters the digest. The later schedules depend on
        // what the machine has learned about std's locks.
        if self.order.is_some() || !std::mem::replace(&mut self.has_run, true) {
            report.digest = report.digest.rotate_left(1) ^ outcome.digest;
        }
        tally.has_stale_reads = outcome.has_weak_behaviour();
        // Any other failure may well be the cause of a leak, and says more.
        if tally.conclude().is_continue()
            && let Some(leak) = outcome.fault_report()
        {
            session.note_fault(self.memory_fault(&leak));
            tally.blame(session);
            tally.note_output();
        }
        let mut finding = tally
            .conclude()
            .break_value()
            .and_then(|()| tally.retract());
        if let Some(finding) = &mut finding {
            locate(finding, session, outcome);
        }
        tally.forget_session();
        self.sessions.drain(..).for_each(Session::discard);
        finding
    }

    fn work(&self, outcome: &Outcome) -> u64 {
        outcome.operations()
    }
}

/// Adds source lines to the finding's signature: those of the callback to blame, and those of the
/// preemption. They are known only if the execution was rerun to be explained.
fn locate(finding: &mut Finding, session: &Session, outcome: &Outcome) {
    let backtrace = finding.signature.blame().and_then(|blame| match blame {
        CallbackMisuse::HoldsLock | CallbackMisuse::NotUnwindSafe => {
            session.backtrace_of_injection()
        }
        CallbackMisuse::KeepsOldWaker => session.backtrace_of_first_clone(Mark::of(finding.event?)),
    });
    if let Some(backtrace) = backtrace {
        finding.signature.locate(outcome.callers(backtrace));
    }
    // After a stale read, it may be chance where the tasks switched.
    if let [(ThreadName::Task(position), backtrace)] = outcome.preempted_threads()[..]
        && !outcome.has_weak_behaviour()
    {
        let task = Task(position as u8 + 1);
        let window =
            PreemptionWindow::new(&session.plan.scenario, task, outcome.callers(backtrace));
        finding.signature.note_window(window);
    }
}

fn discoveries(outcome: &Outcome) -> Vec<Discovery> {
    let discovery = |novelty: &syncpetri_machine::Novelty| match accessor(novelty.label) {
        Accessor::Event(mark) => Some(Discovery {
            event: syncpetri_model::EventId::new(mark.0 - 1),
            is_first: novelty.is_first,
        }),
        _ => None,
    };
    outcome.novelties.iter().filter_map(discovery).collect()
}
