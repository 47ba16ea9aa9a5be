//! Runs a plain function of `#[syncpetri::test]` on the machine, with the threads that it starts.

use std::panic::{self, PanicHookInfo};
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Instant;

use syncpetri_hooks::Unhooked;
use syncpetri_model::scenario::MAX_TASKS;

use super::canary::checks;
use super::machine::is_task;
use super::platform::{OnMachine, execute};
use super::strategy::{Bound, Coverage, Hunt, Repeater, Subject};
use super::{Ending, Executed, Setup};
use crate::engine::function::{Failure, Request, Searched, Verdict};
use crate::record::fault::Party;
use crate::record::log::Crash;
use crate::record::{Purpose, Scheduler, Thread, lock};

/// After the schedules within the bound come random ones: one for each so many of those, and at least so many.
const RANDOM_SHARE: usize = 50;
const MIN_RANDOM: usize = 12;

/// The panics of the running execution, oldest first.
static PANICS: Mutex<Vec<(Thread, String)>> = Mutex::new(Vec::new());

struct Runs<'a> {
    body: fn(),
    exact_from: Option<usize>,
    executions: &'a AtomicUsize,
}

/// Explores `body`, and counts each execution as it begins.
pub(crate) fn explore(body: fn(), request: &Request, executions: &AtomicUsize) -> Verdict {
    panic::set_hook(Box::new(remember));
    let first_seed = request.seed.wrapping_mul(0x9e37_79b9) % (1 << 62);
    let random = (request.limit / RANDOM_SHARE).max(MIN_RANDOM);
    let mut hunt = Hunt {
        repeater: Repeater::new(Runs {
            body,
            exact_from: request.exact_from,
            executions,
        }),
        setup: Setup {
            threads_are_tasks: true,
            renews_thread_locals: true,
            ..Setup::new(checks().expect("the worker has checked the build"))
        },
        bound: Bound {
            preemptions: request.preemptions,
            one_thread: false,
        },
        limit: request.limit,
        operations: u64::MAX,
        deadline: request.time.map(|time| Instant::now() + time),
        seeds: first_seed..first_seed + random as u64,
    };
    let outcome = match hunt.run() {
        Ok(Coverage::All) => Ok(Searched::All),
        Ok(Coverage::Bounded) => Ok(Searched::Bounded),
        Ok(Coverage::TooLarge { preemptions }) => Ok(Searched::CutShort { preemptions }),
        Ok(Coverage::Diverged) => Ok(Searched::Diverged),
        Err(failing) => {
            let mut failure = failing.failure;
            failure.notes.extend(failing.executed.evidence.notes(name));
            failure.is_exact = failing.is_exact;
            Err(failure)
        }
    };
    Verdict {
        executions: executions.load(Ordering::Relaxed),
        outcome,
    }
}

fn remember(info: &PanicHookInfo<'_>) {
    let _unhooked = Unhooked::begin();
    let payload = info.payload();
    let owned = payload.downcast_ref::<String>().map(String::as_str);
    let message = owned.or(payload.downcast_ref::<&str>().copied());
    let message = message.unwrap_or("a panic without a message");
    let place = info.location().map(|it| format!(" (at {it})"));
    let text = format!("{message}{}", place.unwrap_or_default());
    if let Some(thread) = OnMachine.note_panic() {
        lock(&PANICS).push((thread, text));
    }
    // If it cannot unwind, this is all that the driver will learn.
    if std::env::args_os().any(|it| it == crate::engine::function::LOUD) {
        eprintln!("{info}");
    }
}

fn name(thread: Thread) -> String {
    if is_task(thread) {
        "the main thread".to_owned()
    } else {
        format!("thread {}", thread.0 - MAX_TASKS + 1)
    }
}

fn party_name(party: Party) -> String {
    match party {
        Party::Thread(number) => format!("thread {number}"),
        Party::Earlier => "code that ran earlier".to_owned(),
        _ => name(Thread::MAIN),
    }
}

impl Subject for Runs<'_> {
    type Failure = Failure;

    fn must_be_exact(&self) -> bool {
        let next = self.executions.load(Ordering::Relaxed) + 1;
        self.exact_from.is_some_and(|from| next >= from)
    }

    fn execute(&mut self, setup: Setup) -> Executed {
        self.executions.fetch_add(1, Ordering::Relaxed);
        lock(&PANICS).clear();
        let body = self.body;
        let main = move || {
            body();
            OnMachine.settle(Purpose::Ending);
        };
        execute(setup, Box::new(main))
    }

    fn judge(&mut self, executed: &Executed) -> Option<Failure> {
        let panics = lock(&PANICS);
        let mut notes = Vec::from_iter(
            (panics.iter()).map(|(thread, text)| format!("{} panicked: {text}", name(*thread))),
        );
        let mut is_certain = true;
        let summary = match &executed.ending {
            Ending::Finished | Ending::Halted => {
                let thread = executed.unheard_panic?;
                let position = panics.iter().rposition(|(own, _)| *own == thread)?;
                notes.remove(position)
            }
            Ending::Crashed(Crash::Panic(message)) => notes
                .pop()
                .unwrap_or_else(|| format!("the test panicked: {message}")),
            Ending::Stuck {
                for_certain: true, ..
            } => "a deadlock: every thread is blocked".to_owned(),
            Ending::Spinning => "a livelock: the threads go round and round".to_owned(),
            Ending::Fault(fault) => {
                let fault = executed.evidence.describe(fault, executed.number);
                notes.extend(fault.notes(party_name));
                fault.kind.to_string()
            }
            Ending::Stuck { .. } => {
                is_certain = false;
                "the main thread waits on, while timers keep firing".to_owned()
            }
            Ending::Crashed(crash) => {
                is_certain = false;
                match crash {
                    Crash::Engine(why) => format!("the engine cannot run this test: {why}"),
                    other => format!("{other:?}"),
                }
            }
        };
        Some(Failure {
            summary,
            notes,
            is_certain,
            is_exact: false,
        })
    }
}
