//! thingbuf's queue and channel. Its slots need a default, so they hold an `Option`.

syncpetri::petri_net! {
    // A slot that is being written or read is neither free nor full.
    net ring<const CAP: usize> extends syncpetri::nets::queue<CAP> {
        op push(&Queue, m: Msg) {
            Pushed { when Buf < CAP; put Buf(m); }
            Full(m) { otherwise; }
            contended Full(m) {}
        }
        op pop(&Queue) { Got(m) { take Buf(m); } Empty { otherwise; } contended Empty {} }
    }

    net channel<const CAP: usize> {
        color Msg: fresh;
        handle Sender as tx = 1;
        handle Receiver as rx = 1;
        place Room = CAP;
        place Buf: fifo<Msg>;

        clone clone(Sender);
        op try_send(&Sender, m: Msg) {
            Sent { when Receiver > 0; take Room; put Buf(m); }
            Closed(m) { when Receiver == 0; }
            Full(m) { otherwise; }
            contended Full(m) {}
        }
        async op send = try_send waits Full;
        op try_recv(&mut Receiver) {
            Got(m) { take Buf(m); put Room; }
            Empty { when Buf == 0 && Sender > 0; }
            Closed { otherwise; }
            contended Empty {}
        }
        async op recv = try_recv waits Empty;
    }
}

#[syncpetri::scenarios(model = ring<{1, 2, 3}>)]
mod thingbuf_queue {
    type Queue = thingbuf::ThingBuf<Option<Msg>>;

    fn new(cap: usize) -> Queue {
        Queue::new(cap)
    }
    fn push(q: &Queue, m: Msg) -> Push {
        q.push(Some(m)).map_or_else(
            |full| Push::Full(full.into_inner().unwrap()),
            |()| Push::Pushed,
        )
    }
    fn pop(q: &Queue) -> Pop {
        q.pop().map_or(Pop::Empty, |m| Pop::Got(m.unwrap()))
    }
    fn len(q: &Queue) -> usize {
        q.len()
    }

    syncpetri::accept! {
        "a `push` that meets a slot while it is read skips it, and it is not free afterwards";
        scenario too_long for ring<2> {
            push(q, m1); push(q, m2); par { { push(q, m3); } { pop(q); } } len(q);
        }
        scenario full_with_room for ring<2> {
            push(q, m1); push(q, m2); par { { pop(q); } { push(q, m3); } } push(q, m4);
        }
    }
    syncpetri::accept! {
        "a `pop` takes a slot for a skipped one from a stale look at it, and passes over its value";
        scenario loses_a_value for ring<1> {
            push(q, m1); par { { pop(q); } { push(q, m2); } { pop(q); } } len(q);
        }
    }
}

#[syncpetri::scenarios(model = channel<{1, 2}>)]
mod thingbuf_channel {
    use thingbuf::mpsc::{self, errors};

    type Sender = mpsc::Sender<Option<Msg>>;
    type Receiver = mpsc::Receiver<Option<Msg>>;

    fn new(cap: usize) -> (Sender, Receiver) {
        mpsc::channel(cap)
    }
    fn clone(tx: &Sender) -> Sender {
        tx.clone()
    }
    fn try_send(tx: &Sender, m: Msg) -> TrySend {
        match tx.try_send(Some(m)) {
            Ok(()) => TrySend::Sent,
            Err(errors::TrySendError::Full(m)) => TrySend::Full(m.unwrap()),
            Err(error) => TrySend::Closed(error.into_inner().unwrap()),
        }
    }
    fn send(tx: &Sender, m: Msg) -> impl Future<Output = Send> {
        tx.send(Some(m)).outcome(|sent| {
            sent.map_or_else(|it| Send::Closed(it.into_inner().unwrap()), |()| Send::Sent)
        })
    }
    fn try_recv(rx: &Receiver) -> TryRecv {
        match rx.try_recv() {
            Ok(m) => TryRecv::Got(m.unwrap()),
            Err(errors::TryRecvError::Empty) => TryRecv::Empty,
            Err(_) => TryRecv::Closed,
        }
    }
    fn recv(rx: &mut Receiver) -> impl Future<Output = Recv> {
        rx.recv()
            .outcome(|m| m.map_or(Recv::Closed, |m| Recv::Got(m.unwrap())))
    }

    syncpetri::accept! {
        "a `send` that meets a slot while it is read skips it, and it is not free afterwards";
        scenario waits_with_room for channel<2> {
            send(tx, m1).await; send(tx, m2).await; par { { recv(rx).await; } { send(tx, m3).await; } }
        }
    }
    syncpetri::accept! {
        "a waiter is marked as woken before it is unlinked, and `notify` expects one that may have gone";
        scenario dropped_as_it_is_woken for channel<1> {
            try_send(tx, m1); let f = send(tx, m2); poll f; par { { drop f; } { recv(rx).await; } }
        }
        scenario woken_as_it_is_dropped for channel<1> {
            send(tx, m1).await; let f = send(tx, m2); poll f; par { { recv(rx).await; } { drop f; } }
        }
        scenario polled_as_it_is_woken for channel<1> {
            try_send(tx, m1); let f = send(tx, m2); poll f; par { { poll f; } { recv(rx).await; } }
        }
        scenario dropped_as_it_closes for channel<1> {
            try_send(tx, m1); let f = send(tx, m2); poll f; par { { drop f; } { drop rx; } }
        }
    }
    syncpetri::accept! {
        "a cancelled `send` does not pass its wake-up on";
        scenario cancelled for channel<1> {
            send(tx, m1).await; let f = send(tx, m2); poll f;
            par { { recv(rx).await; drop f; } { send(tx, m3).await; } }
        }
    }
}

#[test]
#[ignore = "it fails, and shows a fault of thingbuf's without SyncPetri"]
fn plain_a_slot_that_has_been_read_is_free() {
    let queue = thingbuf::ThingBuf::new(2);
    (1..=2).for_each(|it| queue.push(it).unwrap());
    let reading = queue.pop_ref();
    assert!(queue.push(3).is_err());
    drop(reading);
    assert_eq!((queue.len(), queue.push(4).is_ok()), (1, true));
}

/// One `pop` must stall for both other calls, which ordinary threads seldom do.
#[syncpetri::test]
#[ignore = "it fails, and shows a fault of thingbuf's"]
fn plain_a_value_that_is_pushed_beside_two_pops_is_kept() {
    let queue = thingbuf::ThingBuf::<u8>::new(1);
    queue.push(1).unwrap();
    let (first, is_pushed, second) =
        field::race3(|| queue.pop(), || queue.push(2).is_ok(), || queue.pop());
    let popped = [first, second, queue.pop()].into_iter().flatten().count();
    assert_eq!(popped, 1 + usize::from(is_pushed), "a value is lost");
}

#[test]
#[ignore = "it fails, and shows a fault of thingbuf's without SyncPetri"]
fn plain_a_cancelled_send_passes_its_wake_up_on() {
    let (tx, rx) = thingbuf::mpsc::channel(1);
    tx.try_send(1).unwrap();
    let mut sends = [2, 3].map(|it| Box::pin(tx.send(it)));
    let [_, second] = sends.each_mut().map(|it| field::poll_pending(it.as_mut()));
    rx.try_recv().unwrap();
    let [first, _waiting] = sends;
    drop(first);
    assert!(second.is_woken(), "it sleeps beside a free slot");
}

/// `notify` sees that there is a waiter before it takes the lock, and then asserts that there still is.
#[test]
#[ignore = "it fails, and shows a fault of thingbuf's without SyncPetri"]
fn plain_the_only_send_can_be_cancelled_during_a_try_recv() {
    field::repeat_race(
        || {
            let (tx, rx) = thingbuf::mpsc::channel(1);
            tx.try_send(1).unwrap();
            let mut send = Box::pin(async move { tx.send(2).await });
            field::poll_pending(send.as_mut());
            (rx, Some(send))
        },
        |rx| assert_eq!(rx.try_recv(), Ok(1)),
        |send| *send = None,
        |_, _| (),
    );
}

/// `dequeue` marks the waiter as woken before it has unlinked it, so the drop takes no lock and frees it.
/// A second `send` waits too, so that the assertion in `notify` holds.
#[syncpetri::test]
#[ignore = "it fails, and shows a use after free in thingbuf"]
fn plain_a_send_can_be_cancelled_while_it_is_woken() {
    let (tx, rx) = thingbuf::mpsc::channel(1);
    tx.try_send(1).unwrap();
    let [mut first, mut second] = [2, 3].map(|value| Box::pin(tx.send(value)));
    field::poll_pending(first.as_mut());
    field::poll_pending(second.as_mut());
    field::race(|| rx.try_recv().unwrap(), move || drop(first));
}
