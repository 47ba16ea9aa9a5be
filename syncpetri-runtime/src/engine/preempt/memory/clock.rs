//! Vector clocks.

use smallvec::SmallVec;

use crate::record::Thread;

/// For each thread, the time up to which its steps are known.
#[derive(Debug, Default)]
pub(super) struct Clock {
    times: SmallVec<[u32; 6]>,
    /// How many `SeqCst` fences there had been after the latest that is known.
    pub(super) fences: u32,
}

impl Clone for Clock {
    fn clone(&self) -> Self {
        Self {
            times: SmallVec::from_slice(&self.times),
            fences: self.fences,
        }
    }
}

impl Clock {
    pub(super) fn time(&self, thread: Thread) -> u32 {
        self.times.get(thread.0).copied().unwrap_or(0)
    }

    pub(super) fn times(&self) -> &[u32] {
        &self.times
    }

    pub(super) fn set(&mut self, thread: Thread, time: u32) {
        self.grow(thread.0 + 1);
        self.times[thread.0] = time;
    }

    pub(super) fn tick(&mut self, thread: Thread) {
        self.set(thread, self.time(thread).saturating_add(1));
    }

    pub(super) fn join(&mut self, other: &Self) {
        self.grow(other.times.len());
        for (ours, theirs) in self.times.iter_mut().zip(&other.times) {
            *ours = (*ours).max(*theirs);
        }
        self.fences = self.fences.max(other.fences);
    }

    /// Whether it knows any of the steps in `steps`, where time 0 stands for none.
    pub(super) fn knows_any(&self, steps: &Self) -> bool {
        let mut pairs = self.times.iter().zip(&steps.times);
        pairs.any(|(known, step)| *step != 0 && step <= known)
    }

    #[inline]
    fn grow(&mut self, length: usize) {
        while self.times.len() < length {
            self.times.push(0);
        }
    }
}
