//! How much of each thread's stack other threads have reached.

use std::ops::Range;

use smallvec::SmallVec;

use crate::thread::ThreadId;

/// Depths are rounded outward to this, since each new one takes another execution.
const GRAIN: usize = 256;

/// For each thread, a range of distances from the base of its stack. The frames on either side are its own.
#[derive(Clone, Default, PartialEq)]
pub(crate) struct SharedStacks(SmallVec<[Range<u32>; 8]>);

impl SharedStacks {
    /// Notes that another thread has made `access` to the `stack` of `owner`.
    pub(crate) fn share(&mut self, owner: ThreadId, stack: &Range<usize>, access: &Range<usize>) {
        if self.0.len() <= owner.0 {
            self.0.resize(owner.0 + 1, 0..0);
        }
        let start = (stack.end.saturating_sub(access.end) / GRAIN * GRAIN) as u32;
        let end = (stack.end - access.start).next_multiple_of(GRAIN) as u32;
        let shared = &mut self.0[owner.0];
        *shared = match shared.clone() {
            known if known.is_empty() => start..end,
            known => known.start.min(start)..known.end.max(end),
        };
    }

    /// The addresses that no other thread has reached, below and above those that one has.
    pub(crate) fn private_parts(&self, owner: ThreadId, stack: &Range<usize>) -> [Range<usize>; 2] {
        let shared = self.0.get(owner.0).unwrap_or(&(0..0));
        // An earlier thread with this number may have had a larger stack.
        let address = |depth: u32| stack.end - stack.len().min(depth as usize);
        [
            stack.start..address(shared.end),
            address(shared.start)..stack.end,
        ]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_byte_that_another_thread_has_reached_is_shared() {
        let stack = 0x10_000..0x20_000;
        let owner = ThreadId(1);
        let mut stacks = SharedStacks::default();
        assert_eq!(stacks.private_parts(owner, &stack)[0], stack);

        stacks.share(owner, &stack, &(0x18_0f8..0x18_108));
        assert_eq!(
            stacks.private_parts(owner, &stack),
            [0x10_000..0x18_000, 0x18_200..0x20_000]
        );
        stacks.share(owner, &stack, &(0x19_000..0x19_001));
        stacks.share(owner, &stack, &(0x17_fff..0x18_000));
        assert_eq!(
            stacks.private_parts(owner, &stack),
            [0x10_000..0x17_f00, 0x19_100..0x20_000]
        );
        assert_eq!(stacks.private_parts(ThreadId::MAIN, &stack)[0], stack);
        let smaller = 0x1f_000..0x20_000;
        assert_eq!(stacks.private_parts(owner, &smaller)[1], smaller);
    }
}
