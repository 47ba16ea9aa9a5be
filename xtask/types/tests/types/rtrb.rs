//! rtrb's ring buffer.

#[syncpetri::scenarios]
mod ring {
    use rtrb::{PopError, PushError};

    type Producer = rtrb::Producer<Msg>;
    type Consumer = rtrb::Consumer<Msg>;

    fn new() -> (Producer, Consumer) {
        rtrb::RingBuffer::new(2)
    }
    fn push(tx: &mut Producer, m: Msg) -> Result<(), PushError<Msg>> {
        tx.push(m)
    }
    fn write_chunk(tx: &mut Producer, count: usize, m: Msg) -> Option<usize> {
        Some(
            tx.write_chunk_uninit(count)
                .ok()?
                .fill_from_iter(std::iter::repeat(m)),
        )
    }
    fn slots(tx: &Producer) -> usize {
        tx.slots()
    }
    fn is_abandoned(tx: &Producer) -> bool {
        tx.is_abandoned()
    }
    fn pop(rx: &mut Consumer) -> Result<Msg, PopError> {
        rx.pop()
    }
    fn peek(rx: &Consumer) -> Option<Msg> {
        rx.peek().ok().cloned()
    }
    fn read_chunk(rx: &mut Consumer, count: usize) -> Option<Vec<Msg>> {
        Some(rx.read_chunk(count).ok()?.into_iter().collect())
    }
    fn skip(rx: &mut Consumer, count: usize) -> bool {
        rx.read_chunk(count).map(|chunk| chunk.commit_all()).is_ok()
    }
    fn rx_slots(rx: &Consumer) -> usize {
        rx.slots()
    }
    fn rx_is_abandoned(rx: &Consumer) -> bool {
        rx.is_abandoned()
    }
}
