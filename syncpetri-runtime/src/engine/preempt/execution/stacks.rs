//! How much of each thread's stack other threads have reached.

use std::ops::Range;

use smallvec::SmallVec;

use crate::record::Thread;

/// A depth is rounded up to this, since each new one takes another execution.
const GRAIN: usize = 256;

/// For each thread, so many bytes from the base of its stack. The frames that are deeper are its own.
#[derive(Clone, Default, PartialEq)]
pub(crate) struct SharedStacks(SmallVec<[usize; 8]>);

impl SharedStacks {
    pub(super) fn share(&mut self, owner: Thread, depth: usize) {
        if self.0.len() <= owner.0 {
            self.0.resize(owner.0 + 1, 0);
        }
        self.0[owner.0] = self.0[owner.0].max(depth.next_multiple_of(GRAIN));
    }

    pub(super) fn private_part(&self, owner: Thread, stack: Range<usize>) -> Range<usize> {
        stack.start..stack.end - self.0.get(owner.0).unwrap_or(&0)
    }
}
