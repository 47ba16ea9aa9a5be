syncpetri::cached! {
    format 1;
    by "claude";
    digest "c6de8fb936c63b4c";
    adapter;
}

type Queue = crossbeam_queue::ArrayQueue<Msg>;

fn new(n: usize) -> Queue {
    crossbeam_queue::ArrayQueue::new(n)
}

fn push(q: &Queue, m: Msg) -> Push {
    match q.push(m) {
        Ok(()) => Push::Pushed,
        Err(m) => Push::Full(m),
    }
}

fn force_push(q: &Queue, m: Msg) -> ForcePush {
    match q.force_push(m) {
        None => ForcePush::Pushed,
        Some(oldest) => ForcePush::Replaced(oldest),
    }
}

fn pop(q: &Queue) -> Pop {
    match q.pop() {
        Some(m) => Pop::Got(m),
        None => Pop::Empty,
    }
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

fn capacity(q: &Queue) -> usize {
    q.capacity()
}

fn push_mut(q: &mut Queue, m: Msg) -> PushMut {
    match q.push_mut(m) {
        Ok(()) => PushMut::Pushed,
        Err(m) => PushMut::Full(m),
    }
}

fn pop_mut(q: &mut Queue) -> PopMut {
    match q.pop_mut() {
        Some(m) => PopMut::Got(m),
        None => PopMut::Empty,
    }
}
