//! async-ringbuf's ring buffer, which is built on ringbuf's. `close` is left out, as it is the same as a drop.

#[syncpetri::scenarios]
mod ring {
    use async_ringbuf::WaitError;
    use async_ringbuf::traits::{
        AsyncConsumer, AsyncProducer, Consumer, Observer, Producer, Split,
    };

    type Sender = async_ringbuf::AsyncHeapProd<Msg>;
    type Receiver = async_ringbuf::AsyncHeapCons<Msg>;

    fn new() -> (Sender, Receiver) {
        async_ringbuf::AsyncHeapRb::new(2).split()
    }
    fn try_push(tx: &mut Sender, m: Msg) -> Result<(), Msg> {
        tx.try_push(m)
    }
    async fn push(tx: &mut Sender, m: Msg) -> Result<(), Msg> {
        tx.push(m).await
    }
    async fn wait_vacant(tx: &mut Sender, count: usize) -> Result<(), WaitError> {
        tx.wait_vacant(count).await
    }
    fn vacant_len(tx: &Sender) -> usize {
        tx.vacant_len()
    }
    fn is_closed(tx: &Sender) -> bool {
        tx.is_closed()
    }
    fn try_pop(rx: &mut Receiver) -> Option<Msg> {
        rx.try_pop()
    }
    fn try_peek(rx: &mut Receiver) -> Option<Msg> {
        rx.try_peek().cloned()
    }
    async fn pop(rx: &mut Receiver) -> Option<Msg> {
        rx.pop().await
    }
    async fn wait_occupied(rx: &mut Receiver, count: usize) -> Result<(), WaitError> {
        rx.wait_occupied(count).await
    }
    // The docs say that these two leave the items that arrive after they have looked.
    #[not_atomic]
    fn skip(rx: &mut Receiver, count: usize) -> usize {
        rx.skip(count)
    }
    #[not_atomic]
    fn clear(rx: &mut Receiver) -> usize {
        rx.clear()
    }
    fn occupied_len(rx: &Receiver) -> usize {
        rx.occupied_len()
    }
}
