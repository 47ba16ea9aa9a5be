//! Nothing is freed while a pinned thread can reach it. Each execution has a collector of its own.

use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};

use crossbeam_epoch::{Atomic, Collector, LocalHandle, Owned, Shared};
use field::race;

/// Moves the epoch on far enough to free what this thread has retired, if no other holds it back.
fn collect(handle: &LocalHandle) {
    (0..3).for_each(|_| handle.pin().flush());
}

#[syncpetri::test]
fn a_replaced_value_outlives_its_reader() {
    let collector = Collector::new();
    let cell = Atomic::new(Box::new(1));
    let read = || {
        let handle = collector.register();
        let guard = handle.pin();
        // SAFETY: the cell is never null, and the guard keeps its value alive.
        **unsafe { cell.load(Acquire, &guard).deref() }
    };
    let replace = || {
        let handle = collector.register();
        let guard = handle.pin();
        let old = cell.swap(Owned::new(Box::new(2)), AcqRel, &guard);
        // SAFETY: it has been unlinked.
        unsafe { guard.defer_destroy(old) };
        drop(guard);
        collect(&handle);
    };
    let (seen, ()) = race(read, replace);
    assert!(seen == 1 || seen == 2);
    // SAFETY: both threads have ended.
    drop(unsafe { cell.into_owned() });
}

struct Node {
    value: usize,
    next: Atomic<Node>,
}

/// Treiber's stack.
#[derive(Default)]
struct Stack(Atomic<Node>);

impl Stack {
    fn push(&self, value: usize, handle: &LocalHandle) {
        let guard = &handle.pin();
        let next = Atomic::null();
        let mut node = Owned::new(Node { value, next });
        loop {
            let head = self.0.load(Relaxed, guard);
            node.next.store(head, Relaxed);
            match self.0.compare_exchange(head, node, Release, Relaxed, guard) {
                Ok(_) => return,
                Err(lost) => node = lost.new,
            }
        }
    }

    fn pop(&self, handle: &LocalHandle) -> Option<usize> {
        let guard = &handle.pin();
        loop {
            let head: Shared<'_, Node> = self.0.load(Acquire, guard);
            // SAFETY: the guard keeps alive whatever was linked when it was made.
            let node = unsafe { head.as_ref() }?;
            let next = node.next.load(Relaxed, guard);
            if (self.0.compare_exchange(head, next, Relaxed, Relaxed, guard)).is_ok() {
                // SAFETY: this thread has unlinked it.
                unsafe { guard.defer_destroy(head) };
                return Some(node.value);
            }
        }
    }
}

#[syncpetri::test]
fn a_stack_frees_its_nodes_late_enough() {
    let collector = Collector::new();
    let stack = Stack::default();
    let push_and_pop = |value| {
        let handle = collector.register();
        stack.push(value, &handle);
        let popped = stack.pop(&handle).unwrap();
        collect(&handle);
        popped
    };
    let (first, second) = race(|| push_and_pop(1), || push_and_pop(2));
    assert_eq!(first + second, 3);
}
