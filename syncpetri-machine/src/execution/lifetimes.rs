//! What an execution does when memory begins or ends: a block of the heap, a mapping, or a frame of a stack.
//!
//! An allocation and each end count as writes, so an access by another thread must be ordered with them.

use std::ops::Range;

use syncpetri_sys::{Origin, heap};

use super::Execution;
use crate::fault::Misuse;
use crate::memory::{Action, Channel};
use crate::thread::ThreadId;

impl Execution {
    pub(crate) fn allocated(&mut self, block: Range<usize>) -> Origin {
        let is_ours = heap::contains(block.start);
        self.counts.blocks += u64::from(is_ours);
        self.note_in_digest(block.start, true);
        let event = self.event(Action::Allocate(block.len()));
        if self.tracks() && (self.reuses_blocks || !is_ours) {
            self.recent.forget_read();
            // An allocator hands a block on only after it has been freed, which code without hooks may have done.
            self.memory.acquire(self.active, Channel::Allocator);
            let _ = self.memory.free(block.clone(), event);
        }
        if self.tracks() && is_ours {
            self.memory.allocate(block, event);
        }
        event.actor.into()
    }

    pub(crate) fn mapped(&mut self, pages: Range<usize>) {
        if self.tracks() {
            let event = self.event(Action::Allocate(pages.len()));
            let _ = self.memory.free(pages, event);
        }
        // The words that it has noted may have been unmapped.
        self.give_up_look();
    }

    pub(crate) fn freeing(&mut self, block: Range<usize>) -> Origin {
        let action = Action::Free(block.len());
        if heap::is_freed(block.start) {
            let event = self.placed_event(action);
            self.fail(Misuse::Heap(
                event,
                heap::block_at(block.start),
                block.start,
            ));
            return Origin::default();
        }
        let event = self.event(action);
        let is_ours = heap::contains(block.start);
        if self.tracks() {
            self.recent.forget_read();
            let result = self.memory.free(block, event);
            self.check(result);
            if self.reuses_blocks || !is_ours {
                self.memory.release(self.active, Channel::Allocator);
            }
        }
        if !is_ours {
            self.give_up_look();
        }
        event.actor.into()
    }

    /// Notes an access that may be to another thread's stack. False if it is to a frame that has ended.
    #[inline(never)]
    pub(super) fn check_foreign_stack(&mut self, range: &Range<usize>, action: Action) -> bool {
        let mut stacks = self.threads.iter().map(|thread| &thread.stack);
        let owner = stacks.position(|stack| stack.contains(&range.start));
        let Some(owner) = owner.filter(|owner| self.checks_races && *owner != self.active.0) else {
            return true;
        };
        let state = &mut self.threads[owner];
        if state.suspended_at.is_some_and(|top| range.start < top) {
            let event = self.placed_event(action);
            self.fail(Misuse::DeadFrame(event));
            return false;
        }
        state.lowest_reached = Some(range.start.min(state.lowest_reached.unwrap_or(usize::MAX)));
        self.shared_stacks
            .share(ThreadId(owner), &state.stack, range);
        true
    }

    /// Ends the frames of the active thread that have returned, if another thread has reached them.
    ///
    /// No hook runs at a return. But a thread learns of what others did only when it synchronises,
    /// so it is enough to call this before each operation that may.
    #[inline(always)]
    pub(super) fn end_dead_frames(&mut self) {
        let Some(lowest) = self.threads[self.active.0].lowest_reached else {
            return;
        };
        // The machine's frames lie below all of the program's that are live.
        let top = (&raw const lowest).addr();
        if lowest < top {
            self.end_frames(lowest..top);
        }
    }

    #[cold]
    fn end_frames(&mut self, frames: Range<usize>) {
        self.threads[self.active.0].lowest_reached = Some(frames.end);
        if self.tracks() {
            let event = self.event(Action::Return);
            let result = self.memory.free(frames, event);
            self.check(result);
        }
    }
}
