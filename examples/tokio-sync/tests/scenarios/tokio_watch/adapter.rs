syncpetri::cached! {
    format 1;
    by "claude";
    digest "af38b1b163d440ec";
    adapter;
}

use tokio::sync::watch;
use tokio::sync::watch::error::SendError;

type Sender = watch::Sender<Msg>;
type Receiver = watch::Receiver<Msg>;

fn new(m0: Msg) -> (Sender, Receiver) {
    watch::channel(m0)
}

fn tx_new(tx: Sender, rx: Receiver, m: Msg) -> Sender {
    drop(tx);
    drop(rx);
    watch::Sender::new(m)
}

fn clone(original: &Sender) -> Sender {
    original.clone()
}

fn rx_clone(original: &Receiver) -> Receiver {
    original.clone()
}

fn subscribe(tx: &Sender) -> Receiver {
    tx.subscribe()
}

fn send(tx: &Sender, m: Msg) -> Send {
    match tx.send(m) {
        Ok(()) => Send::Sent,
        Err(SendError(m)) => Send::Closed(m),
    }
}

fn send_replace(tx: &Sender, m: Msg) -> Msg {
    tx.send_replace(m)
}

fn send_modify(tx: &Sender, m: Msg) -> Msg {
    let mut held = m;
    tx.send_modify(|value| std::mem::swap(value, &mut held));
    held
}

fn send_if_modified(tx: &Sender, m: Msg, modified: bool) -> (Msg, bool) {
    let mut held = m;
    let result = tx.send_if_modified(|value| {
        std::mem::swap(value, &mut held);
        modified
    });
    (held, result)
}

fn closed(tx: &Sender) -> impl Future<Output = ()> {
    tx.closed()
}

fn borrow(tx: &Sender) -> (Msg, bool) {
    let value = tx.borrow();
    ((*value).clone(), value.has_changed())
}

fn rx_borrow(rx: &Receiver) -> (Msg, bool) {
    let value = rx.borrow();
    ((*value).clone(), value.has_changed())
}

fn borrow_and_update(rx: &mut Receiver) -> (Msg, bool) {
    let value = rx.borrow_and_update();
    ((*value).clone(), value.has_changed())
}

fn mark_changed(rx: &mut Receiver) {
    rx.mark_changed()
}

fn mark_unchanged(rx: &mut Receiver) {
    rx.mark_unchanged()
}

fn has_changed(rx: &Receiver) -> HasChanged {
    match rx.has_changed() {
        Ok(unseen) => HasChanged::Open(unseen),
        Err(_) => HasChanged::Closed,
    }
}

fn changed(rx: &mut Receiver) -> impl Future<Output = Changed> {
    rx.changed().outcome(|result| match result {
        Ok(()) => Changed::Changed,
        Err(_) => Changed::Closed,
    })
}

fn wait_for(rx: &mut Receiver, skip: usize) -> impl Future<Output = WaitFor> {
    async move {
        let mut calls: usize = 0;
        let result = rx
            .wait_for(|_| {
                calls += 1;
                calls > skip
            })
            .await;
        match result {
            Ok(value) => WaitFor::Matched((*value).clone(), value.has_changed()),
            Err(_) => WaitFor::Closed(calls),
        }
    }
}

fn ref_deref(rx: &Receiver) -> Msg {
    (*rx.borrow()).clone()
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

fn same_channel(tx: &Sender, tx2: &Sender, foreign: bool) -> bool {
    if foreign {
        let value = (*tx.borrow()).clone();
        let (other, _rx) = watch::channel(value);
        tx.same_channel(&other)
    } else {
        tx.same_channel(tx2)
    }
}

fn rx_same_channel(rx: &Receiver, rx2: &Receiver, foreign: bool) -> bool {
    if foreign {
        let value = (*rx.borrow()).clone();
        let (_tx, other) = watch::channel(value);
        rx.same_channel(&other)
    } else {
        rx.same_channel(rx2)
    }
}
