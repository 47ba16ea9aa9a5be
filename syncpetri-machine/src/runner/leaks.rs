//! Finds the blocks that an execution has lost: those that no static and no thread points to at its end.

use std::ops::Range;

use syncpetri_sys::reachability::{Stride, unreachable_blocks};
use syncpetri_sys::{Block, heap};

use super::context::Shared;
use crate::ending::Ending;
use crate::fault::{Fault, Misuse};
use crate::memory::Actor;
use crate::outcome::Outcome;
use crate::thread::{Label, ThreadName};

/// A tool's setup may leak what it makes, to get a `'static` reference.
fn may_leak(block: &Block) -> bool {
    let maker = Actor::from(block.made);
    maker.label == Label::SETUP && !matches!(maker.name(), ThreadName::Spawned(_))
}

/// The thread-locals of a thread that has ended count too, since what they leak does not grow with the work.
fn roots(shared: &Shared, with_large_statics: bool) -> Vec<Range<usize>> {
    let execution = shared.execution.borrow();
    let snapshot = shared.snapshot.iter();
    let statics = snapshot.flat_map(|snapshot| snapshot.roots(with_large_statics));
    let threads = execution.started_threads();
    let thread_locals = threads.map(|thread| shared.thread_locals_of(thread).addresses());
    statics
        .chain(thread_locals)
        .chain(execution.live_stacks())
        .collect()
}

fn scan(roots: Vec<Range<usize>>, stride: Stride) -> Vec<Block> {
    // SAFETY: the roots are mapped, and no other fiber is running.
    unsafe { unreachable_blocks(roots, may_leak, stride, |_| {}) }
}

/// The live blocks that the setup neither made nor points to, oldest first.
pub(crate) fn retained_blocks(shared: &Shared) -> Vec<Block> {
    match &shared.snapshot {
        Some(snapshot) if heap::live_blocks() > snapshot.live_blocks() => {
            scan(Vec::new(), Stride::Word)
        }
        _ => Vec::new(),
    }
}

/// Ends a finished execution with a leak, if it has one.
pub(super) fn check(shared: &Shared, outcome: &mut Outcome) {
    outcome.retained_blocks = retained_blocks(shared).len();
    // The slow look is needed only to be sure of a leak.
    if outcome.retained_blocks == 0 || scan(roots(shared, false), Stride::Word).is_empty() {
        return;
    }
    let lost = scan(roots(shared, true), Stride::Byte).into_iter();
    if let Some(block) = lost.min_by_key(|block| Actor::from(block.made).label.0) {
        outcome.ending = Ending::Fault(Fault(Misuse::Leak(block)));
    }
}

/// Whether a static, a thread or a block that those reach holds this word.
pub(crate) fn is_word_reachable(shared: &Shared, wanted: u64) -> bool {
    [false, true].into_iter().any(|with_large_statics| {
        let mut is_found = false;
        let roots = roots(shared, with_large_statics);
        // SAFETY: the roots are mapped, and no other fiber is running.
        unsafe {
            unreachable_blocks(
                roots,
                |_| false,
                Stride::Word,
                |word| is_found |= word == wanted,
            )
        };
        is_found
    })
}
