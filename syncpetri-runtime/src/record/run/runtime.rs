//! Runs tasks inside the suite's async runtime, if it has one.

use super::Run;
use crate::record::log::Crash;

impl Run {
    /// None if this engine cannot run it, which is then in the log.
    pub(crate) fn start_runtime(&mut self) -> Option<()> {
        let Some(start) = self.session.plan.runtime else {
            return Some(());
        };
        if !self.session.scheduler.runs_library_threads() {
            let crash = if syncpetri_sys::EXPORTED {
                Crash::OwnThreads
            } else {
                Crash::Engine("a suite with a `runtime` needs its twin".to_owned())
            };
            self.session.crash(self.task, crash);
            return None;
        }
        self.runtime = Some(self.guard(start)?.into());
        Some(())
    }

    /// Runs the whole of this task, and logs its panic.
    pub(crate) fn run_task(&self, body: impl FnOnce()) {
        let mut body = Some(body);
        let mut once = || body.take().into_iter().for_each(|body| body());
        self.guard(|| match &self.runtime {
            Some(runtime) => runtime.enter(&mut once),
            None => once(),
        });
    }
}
