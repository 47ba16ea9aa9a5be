//! Programs on bare atomics.

use crate::sync::atomic::AtomicUsize;
use crate::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};
use crate::{on_threads, thread};

/// Threads take nodes from a Treiber stack and put them back. The faulty one has no tag against ABA.
pub fn stack(is_faulty: bool) {
    struct Stack {
        /// A node in the low byte, or 0, and a tag above that.
        head: AtomicUsize,
        next: [AtomicUsize; 4],
        is_taken: [std::sync::atomic::AtomicBool; 4],
        tag: usize,
    }
    fn swing(stack: &Stack, new: impl Fn(usize) -> usize) -> usize {
        let mut head = stack.head.load(Acquire);
        while let Err(found) = stack.head.compare_exchange(
            head,
            (head & !0xff) + stack.tag + new(head & 0xff),
            AcqRel,
            Acquire,
        ) {
            head = found;
        }
        head & 0xff
    }
    let stack = Stack {
        head: AtomicUsize::new(1),
        next: [0, 2, 3, 0].map(AtomicUsize::new),
        is_taken: Default::default(),
        tag: if is_faulty { 0 } else { 0x100 },
    };
    let stack = on_threads(3, stack, |stack, _| {
        let node = swing(stack, |top| stack.next[top].load(Relaxed));
        assert!(node != 0 && !stack.is_taken[node].swap(true, Relaxed));
        stack.is_taken[node].store(false, Relaxed);
        swing(stack, |top| {
            stack.next[node].store(top, Relaxed);
            node
        });
    });
    let next = |node: &usize| Some(stack.next[*node].load(Relaxed));
    let nodes = std::iter::successors(Some(stack.head.load(Relaxed) & 0xff), next);
    assert_eq!(nodes.take(5).take_while(|node| *node != 0).count(), 3);
}

/// Two threads count under a ticket lock. The faulty one draws its ticket in two steps.
pub fn ticket_lock(is_faulty: bool) {
    let words = [0; 3].map(AtomicUsize::new);
    let state = on_threads(
        2,
        (words, is_faulty),
        |([next, serving, count], is_faulty), _| {
            for _ in 0..3 {
                let ticket = if *is_faulty {
                    next.swap(next.load(Relaxed) + 1, Relaxed)
                } else {
                    next.fetch_add(1, Relaxed)
                };
                while serving.load(Acquire) < ticket {
                    thread::yield_now();
                }
                count.store(count.load(Relaxed) + 1, Relaxed);
                serving.fetch_add(1, Release);
            }
        },
    );
    assert_eq!(state.0[2].load(Relaxed), 6);
}
