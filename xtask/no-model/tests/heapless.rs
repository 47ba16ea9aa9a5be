#[syncpetri::scenarios]
mod ring {
    type Queue = heapless::mpmc::Q2<u8>;

    fn new() -> Queue { Queue::new() }
    fn push(q: &Queue, value: u8) -> Result<(), u8> { q.enqueue(value) }
    fn pop(q: &Queue) -> Option<u8> { q.dequeue() }
}
