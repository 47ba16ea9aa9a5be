//! tokio's watch channel.

#[syncpetri::scenarios(model = syncpetri::nets::watch)]
mod tokio_watch {
    use std::mem::swap;

    use tokio::sync::watch;

    type Sender = watch::Sender<Msg>;
    type Receiver = watch::Receiver<Msg>;

    fn new(m: Msg) -> (Sender, Receiver) {
        watch::channel(m)
    }
    fn tx_new(_: Sender, _: Receiver, m: Msg) -> Sender {
        Sender::new(m)
    }
    fn clone(tx: &Sender) -> Sender {
        Sender::clone(tx)
    }
    fn rx_clone(rx: &Receiver) -> Receiver {
        rx.clone()
    }
    fn subscribe(tx: &Sender) -> Receiver {
        tx.subscribe()
    }
    fn send(tx: &Sender, m: Msg) -> Send {
        tx.send(m)
            .map_or_else(|error| Send::Closed(error.0), |()| Send::Sent)
    }
    fn send_replace(tx: &Sender, m: Msg) -> Msg {
        tx.send_replace(m)
    }
    fn send_modify(tx: &Sender, mut m: Msg) -> Msg {
        tx.send_modify(|value| swap(value, &mut m));
        m
    }
    fn send_if_modified(tx: &Sender, mut m: Msg, modified: bool) -> (Msg, bool) {
        let sent = tx.send_if_modified(|value| {
            swap(value, &mut m);
            modified
        });
        (m, sent)
    }
    fn closed(tx: &Sender) -> impl Future<Output = ()> {
        tx.closed()
    }
    fn borrow(tx: &Sender) -> (Msg, bool) {
        let value = tx.borrow();
        (value.clone(), value.has_changed())
    }
    fn rx_borrow(rx: &Receiver) -> (Msg, bool) {
        let value = rx.borrow();
        (value.clone(), value.has_changed())
    }
    fn borrow_and_update(rx: &mut Receiver) -> (Msg, bool) {
        let value = rx.borrow_and_update();
        (value.clone(), value.has_changed())
    }
    fn mark_changed(rx: &mut Receiver) {
        rx.mark_changed()
    }
    fn mark_unchanged(rx: &mut Receiver) {
        rx.mark_unchanged()
    }
    fn has_changed(rx: &Receiver) -> HasChanged {
        rx.has_changed()
            .map_or(HasChanged::Closed, HasChanged::Open)
    }
    fn changed(rx: &mut Receiver) -> impl Future<Output = Changed> {
        rx.changed()
            .outcome(|seen| seen.map_or(Changed::Closed, |()| Changed::Changed))
    }
    fn wait_for(rx: &mut Receiver, skip: usize) -> impl Future<Output = WaitFor> {
        let mut calls = 0;
        async move {
            let accept = |_: &Msg| {
                calls += 1;
                calls > skip
            };
            match rx.wait_for(accept).await {
                Ok(value) => WaitFor::Matched(value.clone(), value.has_changed()),
                Err(_) => WaitFor::Closed(calls),
            }
        }
    }
    fn ref_deref(rx: &Receiver) -> Msg {
        rx.borrow().clone()
    }
    fn ref_has_changed(rx: &Receiver) -> bool {
        rx.borrow().has_changed()
    }
    fn is_closed(tx: &Sender) -> bool {
        tx.is_closed()
    }
    fn rx_is_closed(rx: &Receiver) -> bool {
        rx.is_closed()
    }
    fn receiver_count(tx: &Sender) -> usize {
        tx.receiver_count()
    }
    fn sender_count(tx: &Sender) -> usize {
        tx.sender_count()
    }
    fn same_channel(tx: &Sender, other: &Sender, foreign: bool) -> bool {
        let (stranger, _) = watch::channel(tx.borrow().clone());
        tx.same_channel(if foreign { &stranger } else { other })
    }
    fn rx_same_channel(rx: &Receiver, other: &Receiver, foreign: bool) -> bool {
        let (_, stranger) = watch::channel(rx.borrow().clone());
        rx.same_channel(if foreign { &stranger } else { other })
    }
}
