//! The workload of a plain function with `#[syncpetri::test]`.

mod acceptances;
#[cfg(all(
    target_os = "linux",
    target_env = "gnu",
    any(target_arch = "x86_64", target_arch = "aarch64")
))]
pub(crate) mod on_machine;
mod panic_counts;
mod verdicts;

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::thread;

use syncpetri_protocol::function::{Coverage, Job, Pass, Reply};
use syncpetri_protocol::{Report, Verdict};

use self::verdicts::{Judge, Symptom};
use crate::panics::Panic;
use crate::serve::{Boot, Resources, Workload, serve};
use crate::watchdog::Exceeded;
use crate::{channel, execution, platform};

struct Function {
    name: &'static str,
    body: fn(),
    canary: fn(),
    executions: AtomicUsize,
}

/// Serves as the worker of the test with this name. `body` panics if the test fails.
pub fn serve_function(name: &'static str, body: fn(), canary: fn()) -> ! {
    serve(&Function {
        name,
        body,
        canary,
        executions: AtomicUsize::new(0),
    })
}

impl Workload for Function {
    type Job = Job;
    type Reply = Reply;

    fn boot(&self, job: &Job) -> Option<Boot> {
        job.search.map(|_| Boot {
            tasks: vec![self.name.to_owned()],
            canary: self.canary,
        })
    }

    fn run(&self, job: Job, resources: Resources) {
        let mut judge = Judge::new(&job);
        let coverage = match job.search.zip(resources.machine) {
            #[cfg(all(
                target_os = "linux",
                target_env = "gnu",
                any(target_arch = "x86_64", target_arch = "aarch64")
            ))]
            Some((search, mut machine)) => {
                let begin = || self.begin_execution();
                on_machine::explore(&mut machine, search, self.body, &begin, &mut judge)
            }
            _ => self.on_real_threads(&mut judge),
        };
        channel::reply(&self.reply(coverage.map(|coverage| Pass {
            coverage,
            expected: judge.expected,
            accepted: judge.acceptances.accepted,
            occasional_panics: panic_counts::occasional(&judge.job.acceptances),
            has_threads: judge.has_seen_threads,
            cpu_time: platform::cpu_time(),
        })));
    }

    fn give_up(&self, exceeded: Exceeded) -> Reply {
        let summary = match exceeded {
            Exceeded::Time(limit) => format!(
                "one execution has not ended after {limit:?}; if it is only slow, raise `SYNCPETRI_TIMEOUT`"
            ),
            Exceeded::Memory(limit) => format!(
                "one execution has taken more than {} MiB; if it needs that, raise `SYNCPETRI_MEMORY`",
                limit >> 20
            ),
        };
        let mut report = Report::new(Verdict::Inconclusive, summary);
        report.notes = verdicts::panic_notes();
        report.notes.extend(execution::printed());
        self.reply(Err(report))
    }

    fn on_panic(panic: &Panic) {
        verdicts::note_panic(panic);
        panic_counts::note(panic);
    }
}

impl Function {
    fn begin_execution(&self) {
        self.executions.fetch_add(1, Relaxed);
        verdicts::forget_panics();
        panic_counts::begin_execution();
        execution::begin();
    }

    fn on_real_threads(&self, judge: &mut Judge<'_>) -> Result<Coverage, Report> {
        self.begin_execution();
        let builder = thread::Builder::new().name(self.name.to_owned());
        let thread = builder.spawn(self.body).expect("a thread can start");
        let payload = thread.join().err();
        execution::end();
        let message = payload.as_deref().map(syncpetri_sys::panic_message);
        match judge.first_unexpected(message.map(Symptom::own_panic)) {
            Some(mut report) => {
                report.notes.extend(execution::printed());
                Err(report)
            }
            None => Ok(Coverage::RealThreads),
        }
    }

    fn reply(&self, result: Result<Pass, Report>) -> Reply {
        Reply {
            executions: self.executions.load(Relaxed),
            result,
        }
    }
}
