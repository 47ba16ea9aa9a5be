//! thingbuf's queue and channel, on the stock nets. Its slots need a default, so they hold an `Option`.

#[syncpetri::scenarios(model = syncpetri::nets::queue<{1, 2, 3}>)]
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
}

#[syncpetri::scenarios(model = syncpetri::nets::mpmc<{1, 2}>)]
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
    fn len(tx: &Sender) -> usize {
        tx.len()
    }
}
