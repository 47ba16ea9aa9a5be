//! futures-intrusive's locks and channels, whose waiters are linked into lists.

#[syncpetri::scenarios]
mod mutex {
    type Mutex = futures_intrusive::sync::Mutex<u8>;
    type Guard<'a> = futures_intrusive::sync::MutexGuard<'a, u8>;

    fn new() -> Mutex {
        Mutex::new(0, false)
    }
    async fn lock(mutex: &Mutex) -> Guard<'_> {
        mutex.lock().await
    }
    fn try_lock(mutex: &Mutex) -> Option<Guard<'_>> {
        mutex.try_lock()
    }
    fn is_locked(mutex: &Mutex) -> bool {
        mutex.is_locked()
    }
    fn replace(guard: &mut Guard<'_>, value: u8) -> u8 {
        std::mem::replace(guard, value)
    }
}

#[syncpetri::scenarios]
mod fair_semaphore {
    type Semaphore = futures_intrusive::sync::Semaphore;
    type Permit<'a> = futures_intrusive::sync::SemaphoreReleaser<'a>;

    fn new() -> Semaphore {
        Semaphore::new(true, 1)
    }
    async fn acquire(semaphore: &Semaphore, count: usize) -> Permit<'_> {
        semaphore.acquire(count).await
    }
    fn try_acquire(semaphore: &Semaphore, count: usize) -> Option<Permit<'_>> {
        semaphore.try_acquire(count)
    }
    fn release(semaphore: &Semaphore, count: usize) {
        semaphore.release(count)
    }
    fn permits(semaphore: &Semaphore) -> usize {
        semaphore.permits()
    }
    fn disarm(permit: &mut Permit<'_>) -> usize {
        permit.disarm()
    }
}

#[syncpetri::scenarios]
mod event {
    type Event = futures_intrusive::sync::ManualResetEvent;

    fn new() -> Event {
        Event::new(false)
    }
    fn set(event: &Event) {
        event.set()
    }
    fn reset(event: &Event) {
        event.reset()
    }
    fn is_set(event: &Event) -> bool {
        event.is_set()
    }
    async fn wait(event: &Event) {
        event.wait().await
    }
}

#[syncpetri::scenarios]
mod channel {
    use futures_intrusive::channel::{ChannelSendError, TryReceiveError, TrySendError, shared};

    type Sender = shared::Sender<Msg>;
    type Receiver = shared::Receiver<Msg>;

    fn new() -> (Sender, Receiver) {
        shared::channel(1)
    }
    fn clone(tx: &Sender) -> Sender {
        tx.clone()
    }
    fn rx_clone(rx: &Receiver) -> Receiver {
        rx.clone()
    }
    fn try_send(tx: &Sender, m: Msg) -> Result<(), TrySendError<Msg>> {
        tx.try_send(m)
    }
    async fn send(tx: &Sender, m: Msg) -> Result<(), ChannelSendError<Msg>> {
        tx.send(m).await
    }
    fn close(tx: &Sender) -> bool {
        tx.close().is_newly_closed()
    }
    fn try_receive(rx: &Receiver) -> Result<Msg, TryReceiveError> {
        rx.try_receive()
    }
    async fn receive(rx: &Receiver) -> Option<Msg> {
        rx.receive().await
    }
}

#[syncpetri::scenarios(reference = documented_broadcast)]
mod oneshot_broadcast {
    use futures_intrusive::channel::{ChannelSendError, shared};

    type Sender = shared::OneshotBroadcastSender<Msg>;
    type Receiver = shared::OneshotBroadcastReceiver<Msg>;

    fn new() -> (Sender, Receiver) {
        shared::oneshot_broadcast_channel()
    }
    fn rx_clone(rx: &Receiver) -> Receiver {
        rx.clone()
    }
    fn send(tx: &Sender, m: Msg) -> Result<(), ChannelSendError<Msg>> {
        tx.send(m)
    }
    async fn receive(rx: &Receiver) -> Option<Msg> {
        rx.receive().await
    }

    syncpetri::accept! {
        "the drop of any receiver closes the channel";
        scenario then_send {
            let receiver2 = rx_clone(receiver); drop receiver; send(sender, m1);
        }
        scenario then_receive {
            let receiver2 = rx_clone(receiver); drop receiver2; receive(receiver).await;
        }
    }
}

/// The docs say that the channel closes when the sender or all the receivers have gone.
mod documented_broadcast {
    use std::cell::RefCell;
    use std::future::poll_fn;
    use std::rc::Rc;
    use std::task::Poll;

    use futures_intrusive::channel::ChannelSendError;
    use syncpetri::Message;

    /// `None` until the channel is used or closed.
    type Outcome = Rc<RefCell<Option<Option<Message>>>>;

    pub struct Sender(Outcome);
    pub struct Receiver(Outcome);

    impl Drop for Sender {
        fn drop(&mut self) {
            self.0.borrow_mut().get_or_insert(None);
        }
    }

    pub fn new() -> (Sender, Receiver) {
        let outcome = Outcome::default();
        (Sender(outcome.clone()), Receiver(outcome))
    }
    pub fn rx_clone(rx: &Receiver) -> Receiver {
        Receiver(rx.0.clone())
    }
    pub fn send(tx: &Sender, m: Message) -> Result<(), ChannelSendError<Message>> {
        if Rc::strong_count(&tx.0) == 1 || tx.0.borrow().is_some() {
            return Err(ChannelSendError(m));
        }
        tx.0.replace(Some(Some(m)));
        Ok(())
    }
    pub async fn receive(rx: &Receiver) -> Option<Message> {
        poll_fn(|_| rx.0.borrow().clone().map_or(Poll::Pending, Poll::Ready)).await
    }
}

mod plain {
    #[test]
    #[ignore = "it fails, and shows a fault of futures-intrusive's without SyncPetri"]
    fn a_oneshot_broadcast_is_open_while_it_has_a_receiver() {
        let (tx, rx) = futures_intrusive::channel::shared::oneshot_broadcast_channel();
        drop(rx.clone());
        assert_eq!(tx.send(1), Ok(()));
    }
}
