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
}
