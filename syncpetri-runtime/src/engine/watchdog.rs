//! Runs an exploration on a thread of its own, so that nothing it does can take the test binary down.

use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use super::panics;
use crate::log::Crash;

const TICK: Duration = Duration::from_millis(100);
/// Counting ticks, not seconds, keeps a suspended process from looking like a hang.
const IDLE_TICKS: u32 = 100;
const STACK_BYTES: usize = 8 << 20;

/// Runs `work` until it returns or fails.
///
/// `progress` gives some value that changes while the work advances, or none while no code under
/// test is running. A thread that hangs or cannot unwind is left behind.
pub(crate) fn supervise<T: Send + 'static, P: PartialEq>(
    work: impl FnOnce() -> T + Send + 'static,
    progress: impl Fn() -> Option<P>,
) -> Result<T, Crash> {
    let (report, result) = mpsc::channel();
    let worker = std::thread::Builder::new()
        .name("syncpetri".into())
        .stack_size(STACK_BYTES);
    let spawned = worker.spawn(move || {
        let report_fatal = report.clone();
        panics::watch(move |crash| drop(report_fatal.send(Err(crash))));
        drop(report.send(panics::catch(work)));
    });
    spawned.map_err(|error| Crash::Engine(format!("cannot start a thread: {error}")))?;
    let (mut last, mut idle) = (None, 0);
    loop {
        match result.recv_timeout(TICK) {
            Ok(result) => return result,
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
