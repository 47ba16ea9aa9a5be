//! crossbeam's queues, on the stock net.

#[syncpetri::scenarios(model = syncpetri::nets::queue<{1, 2, 3}>)]
mod array_queue {
    type Queue = crossbeam_queue::ArrayQueue<Msg>;

    fn new(cap: usize) -> Queue {
        Queue::new(cap)
    }
    fn push(q: &Queue, m: Msg) -> Push {
        q.push(m).map_or_else(Push::Full, |()| Push::Pushed)
    }
    fn force_push(q: &Queue, m: Msg) -> ForcePush {
        q.force_push(m)
            .map_or(ForcePush::Pushed, ForcePush::Replaced)
    }
    fn pop(q: &Queue) -> Pop {
        q.pop().map_or(Pop::Empty, Pop::Got)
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
}

#[syncpetri::scenarios(model = syncpetri::nets::queue<0>)]
mod seg_queue {
    type Queue = crossbeam_queue::SegQueue<Msg>;

    fn new(_: usize) -> Queue {
        Queue::new()
    }
    fn push(q: &Queue, m: Msg) -> Push {
        q.push(m);
        Push::Pushed
    }
    fn pop(q: &Queue) -> Pop {
        q.pop().map_or(Pop::Empty, Pop::Got)
    }
    fn len(q: &Queue) -> usize {
        q.len()
    }
    fn is_empty(q: &Queue) -> bool {
        q.is_empty()
    }
}
