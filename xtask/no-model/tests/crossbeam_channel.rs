#[syncpetri::scenarios]
mod unbounded {
    type Sender = crossbeam_channel::Sender<Msg>;
    type Receiver = crossbeam_channel::Receiver<Msg>;

    fn new() -> (Sender, Receiver) { crossbeam_channel::unbounded() }
    fn clone(tx: &Sender) -> Sender { tx.clone() }
    fn send(tx: &Sender, m: Msg) -> bool { tx.send(m).is_ok() }
    fn try_recv(rx: &Receiver) -> Result<Msg, crossbeam_channel::TryRecvError> { rx.try_recv() }
    fn len(rx: &Receiver) -> usize { rx.len() }
}
