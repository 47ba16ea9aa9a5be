//! Recognises the reference counts of std's `Arc`, whose updates need not be tried in every order.
//!
//! `Arc`'s code is inlined, so it is known by what it does. A block is an `Arc`'s if it starts with
//! two words of 1 at the first time that its first word is counted up or down as `Arc` does that.
//!
//! To start a thread, std clones two new `Arc`s, of the thread's handle and of its result. In a scope
//! it then counts the thread in a third. Those are std's own, and no program cares who drops them last.

use std::cell::Cell;

use super::dispatch::read_word;
use super::heap::{self, BlockKind};
use super::hooked::is_hooked;

/// A scope's counter is within this distance of the start of its block.
const SCOPE_BYTES: usize = 48;

thread_local! {
    /// The last two `Arc`s that this thread was the first to count, the older first.
    static NEWEST: Cell<[usize; 2]> = const { Cell::new([0; 2]) };
    /// The last other word of the heap that it has counted up, and how many of those `Arc`s came after.
    static COUNTED: Cell<(usize, u8)> = const { Cell::new((0, u8::MAX)) };
}

/// What an `Arc` holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Held {
    /// A value of the program's.
    Value,
    /// std's own state of a thread, or of a scope.
    Thread,
}

/// If this is the strong count of an `Arc`, or the weak count of one that holds a thread, what that holds.
#[inline]
pub fn held_at(address: usize) -> Option<Held> {
    match heap::kind_of(address & !8)? {
        BlockKind::Arc if address & 8 == 0 => Some(Held::Value),
        BlockKind::ThreadArc => Some(Held::Thread),
        BlockKind::Arc | BlockKind::Unknown | BlockKind::Other => None,
    }
}

/// This word is about to be counted up with `Relaxed`, or else down with `Release`.
#[inline]
pub(super) fn note_count(address: usize, is_up: bool) {
    match heap::kind_of(address) {
        Some(BlockKind::Unknown) => classify(address),
        None if is_up && heap::contains(address) && is_hooked() => COUNTED.set((address, 0)),
        _ => {}
    }
}

#[inline(never)]
fn classify(block: usize) {
    if heap::is_invalid(block, 16) || [block, block + 8].map(read_word) != [1, 1] {
        return heap::set_kind(block, BlockKind::Other);
    }
    heap::set_kind(block, BlockKind::Arc);
    NEWEST.set([NEWEST.get()[1], block]);
    let (word, later) = COUNTED.get();
    COUNTED.set((word, later.saturating_add(1)));
}

/// std is about to start a thread. Gives the address of its scope's count of running threads, if it has a scope.
pub(super) fn note_spawn() -> Option<usize> {
    let (word, later) = COUNTED.replace((0, u8::MAX));
    let counter = Some(word).filter(|_| later < 2);
    let starts = counter.map(|word| {
        (0..SCOPE_BYTES)
            .step_by(16)
            .map(move |back| (word & !15) - back)
    });
    let is_arc = |block: &usize| held_at(*block).is_some();
    let scope = starts.and_then(|mut starts| starts.find(is_arc));
    for block in NEWEST.take().into_iter().filter(is_arc).chain(scope) {
        heap::set_kind(block, BlockKind::ThreadArc);
    }
    scope.and(counter)
}
