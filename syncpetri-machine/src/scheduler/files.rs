//! Threads that wait for descriptors. The kernel says when one is ready.

use syncpetri_sys::backend::{Timeout, Watched};
use syncpetri_sys::io;

use super::{Scheduler, WaitCause};

impl Scheduler {
    pub(crate) fn await_files(&mut self, files: &[Watched], timeout: Option<Timeout>) {
        self.watched.retain(|(thread, _)| *thread != self.current);
        self.watched.push((self.current, files.to_vec()));
        self.block(WaitCause::Files(self.current), timeout);
    }

    /// Wakes each thread that has a descriptor ready, or else `all`.
    pub(crate) fn check_files(&mut self, all: bool) {
        let mut watched = std::mem::take(&mut self.watched);
        watched.retain_mut(|(thread, files)| {
            let cause = WaitCause::Files(*thread);
            let is_waiting = self.has_waiter(cause);
            let wakes = is_waiting && (all || io::is_ready(files));
            self.release(wakes.into(), cause, |_| {});
            is_waiting && !wakes
        });
        self.watched = watched;
    }

    /// No thread can run. A child process may yet change that, and it takes real time.
    pub(super) fn await_outside(&mut self) {
        self.check_files(false);
        if self.runnable > 0 || self.watched.is_empty() || self.is_settling() {
            return;
        }
        let files = self.watched.iter().flat_map(|(_, files)| files);
        let timeout = self
            .next_deadline()
            .map(|deadline| deadline.saturating_sub(self.now()));
        io::await_children(&mut files.copied().collect::<Vec<_>>(), timeout);
        self.check_files(false);
    }
}
