//! Runs an exploration on another thread, so that nothing it does can take the test binary down.

use std::cell::RefCell;
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::time::Duration;

use crate::record::log::Crash;
use crate::record::panics;

const TICK: Duration = Duration::from_millis(100);
/// Counting ticks, not seconds, keeps a suspended process from looking like a hang.
const IDLE_TICKS: u32 = 100;
const STACK_BYTES: usize = 8 << 20;

/// A thread that runs what it is sent, and ends when this is dropped.
type Worker = Sender<Box<dyn FnOnce() + Send>>;

thread_local! {
    /// To start a thread takes longer than to run a scenario.
    static IDLE_WORKER: RefCell<Option<Worker>> = const { RefCell::new(None) };
}

/// Runs `work` until it returns or fails.
///
/// `progress` gives some value that changes while the work advances, or none while no code under
/// test is running. A thread that hangs or cannot unwind is left behind.
pub(crate) fn supervise<T: Send + 'static, P: PartialEq>(
    work: impl FnOnce() -> T + Send + 'static,
    progress: impl Fn() -> Option<P>,
) -> Result<T, Crash> {
    let worker = IDLE_WORKER.take().map_or_else(start_worker, Ok)?;
    let (report, result) = mpsc::sync_channel(1);
    // If this fails, the channel below is disconnected.
    drop(worker.send(Box::new(move || {
        let report_fatal = report.clone();
        panics::watch(move |crash| drop(report_fatal.send(Err(crash))));
        drop(report.send(panics::catch(work)));
    })));
    let (mut last, mut idle) = (None, 0);
    loop {
        match result.recv_timeout(TICK) {
            Ok(result) => return result.inspect(|_| IDLE_WORKER.set(Some(worker))),
            Err(RecvTimeoutError::Disconnected) => {
                return Err(Crash::Engine("the engine's thread vanished".into()));
            }
            Err(RecvTimeoutError::Timeout) => {}
        }
        let now = progress();
        idle = if now.is_some() && now == last {
            idle + 1
        } else {
            0
        };
        last = now;
        if idle == IDLE_TICKS {
            return Err(Crash::Hang);
        }
    }
}

/// Gives the next exploration a new thread, since a failure may have left thread-locals astray.
pub(crate) fn retire_worker() {
    IDLE_WORKER.take();
}

fn start_worker() -> Result<Worker, Crash> {
    let (worker, jobs): (Worker, _) = mpsc::channel();
    let builder = std::thread::Builder::new()
        .name("syncpetri".into())
        .stack_size(STACK_BYTES);
    match builder.spawn(move || jobs.into_iter().for_each(|job| job())) {
        Ok(_) => Ok(worker),
        Err(error) => Err(Crash::Engine(format!("cannot start a thread: {error}"))),
    }
}
