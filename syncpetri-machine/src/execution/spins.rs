//! Proves that a thread only spins, so that the search need not preempt it in each round.
//!
//! If a thread comes back to the same registers and stack, and has changed nothing on the way, it
//! will go round so until another thread runs. Its further reads are then no steps. A loop that
//! counts its rounds never comes back, so all its rounds are searched, and so is its slow path.
//!
//! A stack holds garbage from earlier executions, which may delay a proof. So a proof only leaves
//! steps out, and never changes what an execution does or decides.

use smallvec::SmallVec;
use syncpetri_sys::dispatch;

use super::Execution;
use crate::scheduler::digest;

/// A thread is watched after so many idle operations, and at each yield.
const IDLE_OPERATIONS: u32 = 3;
/// Each look reads the whole stack, so there are only so many in a row, and none at a deeper stack.
const MAX_LOOKS: usize = 12;
const MAX_STACK: usize = 64 << 10;

/// What has been seen of a thread that may be spinning.
#[derive(Default)]
pub(super) struct Spin {
    pub(super) is_watched: bool,
    /// Digests of its registers and stack since it last changed anything, or got the turn.
    contexts: SmallVec<[u64; MAX_LOOKS]>,
    /// Whether the first of those is the one with which it got the turn.
    starts_turn: bool,
    pub(super) is_proven: bool,
}

impl Execution {
    fn context_digest(&self) -> Option<u64> {
        let stack = &self.threads[self.active.0].stack;
        let near = stack.start.max(stack.end.saturating_sub(MAX_STACK))..stack.end;
        dispatch::context(&near).map(|context| digest(0, context))
    }

    /// The active thread is about to make an operation, or to yield.
    #[inline]
    pub(super) fn look_at_spin(&mut self) {
        if self.spin.is_watched && !self.spin.is_proven {
            self.compare_contexts();
        }
    }

    #[inline(never)]
    fn compare_contexts(&mut self) {
        let context = self.context_digest();
        let Some(context) = context.filter(|_| self.spin.contexts.len() < MAX_LOOKS) else {
            return self.end_spin();
        };
        match self
            .spin
            .contexts
            .iter()
            .position(|other| *other == context)
        {
            None => self.spin.contexts.push(context),
            Some(position) => {
                self.spin.is_proven = true;
                if position == 0 && self.spin.starts_turn {
                    self.scheduler.note_stutter();
                }
            }
        }
    }

    /// The active thread has made an operation that has changed nothing.
    #[inline]
    pub(super) fn note_idle(&mut self) {
        if self.scheduler.idle_operations() == IDLE_OPERATIONS {
            self.watch_spin();
        }
    }

    pub(super) fn watch_spin(&mut self) {
        if self.scheduler.may_preempt() && self.tracks() {
            self.spin.is_watched = true;
            dispatch::keep_registers(true);
        }
    }

    /// The active thread has changed something, or has had an input that may differ next time.
    #[inline(always)]
    pub(super) fn end_spin(&mut self) {
        if self.spin.is_watched {
            self.spin = Spin::default();
            dispatch::keep_registers(self.detector.is_some());
        }
    }

    /// The active thread loses its turn. Others may change what it reads, so only where it stands is kept.
    pub(super) fn suspend_spin(&mut self) {
        if self.spin.is_watched {
            self.threads[self.active.0].spin = Some(self.context_digest());
            self.end_spin();
        }
    }

    pub(super) fn resume_spin(&mut self) {
        if let Some(context) = self.threads[self.active.0].spin.take() {
            self.spin.is_watched = true;
            self.spin.starts_turn = context.is_some();
            self.spin.contexts.extend(context);
        }
    }

    pub(crate) fn yield_now(&mut self) {
        self.look_at_spin();
        self.watch_spin();
        let first = self.scheduler.decisions();
        self.scheduler.yield_now();
        self.review_yield(first);
    }

    /// The decisions from this number on may have asked whether the active thread keeps its turn.
    #[inline]
    pub(super) fn review_yield(&mut self, first: usize) {
        if self.spin.is_proven {
            self.scheduler.mark_futile(first);
        }
    }
}
