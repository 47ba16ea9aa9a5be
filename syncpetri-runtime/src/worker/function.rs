//! A worker that explores one plain function of `#[syncpetri::test]`.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;
use std::time::Duration;

use super::channel;
use super::protocol::{Limits, Reply};
use crate::engine::function::{Failure, Request, Verdict};
use crate::engine::preempt;
use crate::platform;

const TICK: Duration = Duration::from_millis(20);

static EXECUTIONS: AtomicUsize = AtomicUsize::new(0);

pub(crate) fn serve(body: fn(), canary: fn()) -> ! {
    platform::forgo_core_dumps();
    let lines = channel::connect().expect("a worker has its pipes");
    channel::send(&Reply::Started);
    let job = lines.recv().expect("the process ends with its input");
    let (request, limits): (Request, Limits) =
        serde_json::from_str(&job).expect("the driver has the same version");
    // On this thread, the test's own frames would end each fiber's backtrace.
    let builder = thread::Builder::new().stack_size(platform::stack_bytes());
    if let Err(error) = builder.spawn(move || work(body, canary, &request)) {
        channel::finish(&Reply::Error(format!("cannot start a thread: {error}")));
    }
    supervise(limits)
}

fn work(body: fn(), canary: fn(), request: &Request) {
    match preempt::check(canary) {
        Ok(None) => {}
        Ok(Some(limit)) => channel::send(&Reply::Note(limit.to_owned())),
        Err(why) => {
            let why = format!("the `preempt` engine cannot run: {why}");
            channel::finish(&Reply::Error(why));
        }
    }
    let verdict = preempt::explore_function(body, request, &EXECUTIONS);
    channel::finish(&Reply::Tested(verdict))
}

/// Ends the worker if one execution takes too long, or too much memory.
fn supervise(limits: Limits) -> ! {
    let mut last = 0;
    let mut idle = Duration::ZERO;
    let mut memory_before = platform::resident_bytes();
    loop {
        thread::sleep(TICK);
        let executions = EXECUTIONS.load(Ordering::Relaxed);
        let memory = platform::resident_bytes();
        idle += TICK;
        if std::mem::replace(&mut last, executions) != executions {
            idle = Duration::ZERO;
            memory_before = memory;
        }
        let summary = if idle >= limits.timeout {
            format!(
                "one execution has not ended after {:?}; if it is only slow, raise `SYNCPETRI_TIMEOUT`",
                limits.timeout
            )
        } else if memory.saturating_sub(memory_before) > limits.memory {
            format!(
                "one execution has taken more than {} MiB; if it needs that, raise `SYNCPETRI_MEMORY`",
                limits.memory >> 20
            )
        } else {
            continue;
        };
        let outcome = Err(Failure {
            summary,
            notes: Vec::new(),
            is_certain: false,
            is_exact: true,
        });
        channel::finish(&Reply::Tested(Verdict {
            executions,
            outcome,
        }));
    }
}
