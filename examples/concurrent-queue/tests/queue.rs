//! concurrent-queue's three queues: unbounded, with one slot, and with several.

#[syncpetri::scenarios(model = syncpetri::nets::queue<{0, 1, 2}>)]
mod concurrent_queue {
    use ::concurrent_queue::{ConcurrentQueue, PopError, PushError};

    type Queue = ConcurrentQueue<Msg>;

    fn new(cap: usize) -> Queue {
        match cap {
            0 => Queue::unbounded(),
            _ => Queue::bounded(cap),
        }
    }
    fn push(q: &Queue, m: Msg) -> Push {
        match q.push(m) {
            Ok(()) => Push::Pushed,
            Err(PushError::Closed(m)) => Push::Closed(m),
            Err(PushError::Full(m)) => Push::Full(m),
        }
    }
    fn force_push(q: &Queue, m: Msg) -> ForcePush {
        match q.force_push(m) {
            Ok(oldest) => oldest.map_or(ForcePush::Pushed, ForcePush::Replaced),
            Err(error) => ForcePush::Closed(error.0),
        }
    }
    fn pop(q: &Queue) -> Pop {
        match q.pop() {
            Ok(m) => Pop::Got(m),
            Err(PopError::Empty) => Pop::Empty,
            Err(PopError::Closed) => Pop::Closed,
        }
    }
    fn close(q: &Queue) -> bool {
        q.close()
    }
    fn len(q: &Queue) -> usize {
        q.len()
    }
    fn is_empty(q: &Queue) -> bool {
        q.is_empty()
    }
    fn is_full(q: &Queue) -> bool {
        q.is_full()
    }
    fn is_closed(q: &Queue) -> bool {
        q.is_closed()
    }
    fn capacity(q: &Queue) -> usize {
        q.capacity().unwrap_or(0)
    }

    syncpetri::accept! {
        "2.5.0 refuses a push to its one slot while a pop that has emptied it is still running";
        scenario empty_and_full_at_once for queue<1> {
            push(q, m1);
            par { { pop(q); } { pop(q); push(q, m2); } }
        }
    }
    syncpetri::accept! {
        "in 2.5.0 a `force_push` on a full queue overwrites the tail, and so undoes a racing `close`";
        scenario lost_close_then_is_closed for queue<2> {
            force_push(q, m1); force_push(q, m2);
            par { { force_push(q, m3); } { close(q); } }
            is_closed(q);
        }
    }
    #[cfg_attr(not(loom), ignore = "needs loom's model of memory")]
    syncpetri::accept! {
        "in the same race loom lets `close` undo the store to the tail, which no processor does";
        scenario lost_tail_then_len for queue<2> {
            force_push(q, m1); force_push(q, m2);
            par { { force_push(q, m3); } { close(q); } }
            len(q);
        }
        scenario lost_tail_then_is_full for queue<2> {
            force_push(q, m1); force_push(q, m2);
            par { { force_push(q, m3); } { close(q); } }
            is_full(q);
        }
        scenario lost_tail_then_pop for queue<2> {
            force_push(q, m1); force_push(q, m2);
            par { { force_push(q, m3); } { close(q); } }
            pop(q); pop(q); pop(q);
        }
        scenario lost_tail_then_leak for queue<2> {
            force_push(q, m1); force_push(q, m2);
            par { { force_push(q, m3); } { close(q); } }
            close(q);
        }
    }
}

/// The first two findings, without SyncPetri: `cargo test -p queue -- --ignored plain::`.
#[cfg(not(loom))]
mod plain {
    use std::sync::Arc;

    use concurrent_queue::ConcurrentQueue;
    use plain_threads::race_until;

    fn full(cap: usize) -> Arc<ConcurrentQueue<usize>> {
        let queue = ConcurrentQueue::bounded(cap);
        (0..cap).for_each(|m| queue.push(m).unwrap());
        Arc::new(queue)
    }

    #[test]
    #[ignore = "it repeats a race, and fails once the fault shows"]
    fn empty_and_full_at_once() {
        race_until(
            || {
                let queue = full(1);
                (Arc::clone(&queue), (queue, false))
            },
            |queue| _ = queue.pop(),
            |(queue, seen)| *seen = queue.pop().is_err() && queue.push(1).is_err(),
            |_, (_, seen)| seen,
        );
    }

    #[test]
    #[ignore = "it repeats a race, and fails once the fault shows"]
    fn lost_close() {
        race_until(
            || {
                let queue = full(2);
                (Arc::clone(&queue), queue)
            },
            |queue| _ = queue.force_push(2),
            |queue| assert!(queue.close()),
            |queue, _| !queue.is_closed(),
        );
    }
}
