//! The life of a worker, from its job to its end.

use std::panic::{self, AssertUnwindSafe};
use std::{env, io, thread};

use syncpetri_protocol::{Limits, WORKER_ARGUMENT, Wire};

use crate::channel::{self, Inbox};
use crate::machine::{self, Machine};
use crate::panics::{self, Panic};
use crate::watchdog::{Exceeded, Watchdog};
use crate::{execution, platform};

/// What a worker runs.
pub trait Workload: Sync {
    /// What the driver asks for.
    type Job: Wire + Send;
    /// What the driver is told.
    type Reply: Wire;

    /// The machine that the job runs on, if it needs one.
    fn boot(&self, job: &Self::Job) -> Option<Boot>;

    /// Does the job, and [sends](channel::reply) its replies. It marks each [`execution`].
    fn run(&self, job: Self::Job, resources: Resources);

    /// The last reply, for an execution that has passed a limit. It is called while that goes on.
    fn give_up(&self, exceeded: Exceeded) -> Self::Reply;

    /// A panic begins. It may abort the process, so this is the last chance to tell the driver.
    fn on_panic(panic: &Panic);
}

/// What a workload needs of its machine.
pub struct Boot {
    /// The name of each task's thread.
    pub tasks: Vec<String>,
    /// Code of the test's own crate, which shows whether that is instrumented.
    pub canary: fn(),
}

/// What a job has at hand.
pub struct Resources {
    /// The machine that it has asked for.
    pub machine: Option<Machine>,
    /// The driver's further messages.
    pub inbox: Inbox,
}

/// Whether a driver has started this process.
pub fn is_worker() -> bool {
    env::args_os().any(|argument| argument == WORKER_ARGUMENT)
}

/// Does the driver's job, and ends the process.
pub fn serve<W: Workload>(workload: &W) -> ! {
    platform::forgo_core_dumps();
    let mut connection = channel::connect().expect("a worker has its pipes");
    let limits: Limits = connection.receive();
    let job = connection.receive();
    // Each file that the worker keeps must be open before the machine boots, and no thread started.
    let watchdog = or_fail("cannot watch itself", Watchdog::new(limits));
    or_fail("cannot keep its output", execution::keep_output());
    panics::watch(W::on_panic);
    let boot = |Boot { tasks, canary }| {
        or_fail(
            "cannot run the `preempt` engine",
            machine::boot(tasks, canary, limits.hold_up),
        )
    };
    let resources = Resources {
        machine: workload.boot(&job).map(boot),
        inbox: or_fail("cannot start a thread", connection.listen()),
    };
    let work = || {
        if panic::catch_unwind(AssertUnwindSafe(|| workload.run(job, resources))).is_err() {
            let panic = panics::all().pop().map(|panic| panic.with_place());
            channel::fail(format!(
                "a worker has failed: {}",
                panic.unwrap_or_default()
            ));
        }
        channel::end()
    };
    thread::scope(|scope| {
        // On this thread, the test harness's frames would end each backtrace.
        let builder = thread::Builder::new().name("syncpetri".to_owned());
        let builder = builder.stack_size(platform::stack_bytes());
        or_fail(
            "cannot start a thread",
            builder.spawn_scoped::<_, ()>(scope, work),
        );
        channel::finish(&workload.give_up(watchdog.await_excess()))
    })
}

fn or_fail<T>(what: &str, result: io::Result<T>) -> T {
    result.unwrap_or_else(|error| channel::fail(format!("a worker {what}: {error}")))
}
