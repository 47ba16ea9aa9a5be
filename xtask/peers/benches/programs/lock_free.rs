//! Programs on bare atomics.

use crate::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release, SeqCst};
use crate::sync::atomic::{AtomicUsize, fence};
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

/// A producer and a consumer each try five times on a ring of two. The faulty consumer frees its slot before it reads it.
pub fn ring(is_faulty: bool) {
    let words = [0; 4].map(AtomicUsize::new);
    on_threads(
        2,
        (words, is_faulty),
        |([head, tail, slots @ ..], is_faulty), number| {
            let mut position = 0;
            for _ in 0..5 {
                if number == 0 && position - head.load(Acquire) < 2 {
                    slots[position % 2].store(position, Relaxed);
                    position += 1;
                    tail.store(position, Release);
                } else if number == 1 && position < tail.load(Acquire) {
                    if *is_faulty {
                        head.store(position + 1, Release);
                    }
                    assert_eq!(slots[position % 2].load(Relaxed), position);
                    position += 1;
                    head.store(position, Release);
                }
            }
        },
    );
}

/// The owner of a work-stealing deque pops three tasks while two thieves steal. The faulty owner does not race for the last.
pub fn deque(is_faulty: bool) {
    let ends = [1, 4].map(AtomicUsize::new);
    let runs: [std::sync::atomic::AtomicUsize; 4] = Default::default();
    on_threads(
        3,
        (ends, runs, is_faulty),
        |([top, bottom], runs, is_faulty), number| {
            let claim = |task: usize| {
                top.compare_exchange(task, task + 1, SeqCst, Relaxed)
                    .is_ok()
            };
            let pop = || {
                let task = bottom.load(Relaxed) - 1;
                bottom.store(task, Relaxed);
                fence(SeqCst);
                let first = top.load(Relaxed);
                let is_won = first < task || first == task && (claim(task) || *is_faulty);
                if first >= task {
                    bottom.store(task + 1, Relaxed);
                }
                is_won.then_some(task)
            };
            let steal = || {
                let task = top.load(Acquire);
                fence(SeqCst);
                (task < bottom.load(Acquire) && claim(task)).then_some(task)
            };
            let tasks = if number == 0 {
                vec![pop(), pop(), pop()]
            } else {
                vec![steal()]
            };
            for task in tasks.into_iter().flatten() {
                assert_eq!(runs[task].fetch_add(1, Relaxed), 0);
            }
        },
    );
}

/// An owner drops its reference, while three threads upgrade weak ones. The faulty ones check the count and then add to it.
pub fn upgrade(is_faulty: bool) {
    let words = [1, 0].map(AtomicUsize::new);
    let state = on_threads(
        4,
        (words, is_faulty),
        |([strong, frees], is_faulty), number| {
            let more = |count: usize| (count > 0).then_some(count + 1);
            let has_reference = match number {
                0 => true,
                _ if *is_faulty => {
                    let is_alive = strong.load(Acquire) > 0;
                    strong.fetch_add(is_alive.into(), AcqRel);
                    is_alive
                }
                _ => strong.fetch_update(AcqRel, Acquire, more).is_ok(),
            };
            if has_reference && strong.fetch_sub(1, AcqRel) == 1 {
                frees.fetch_add(1, Relaxed);
            }
        },
    );
    assert_eq!(state.0[1].load(Relaxed), 1);
}
