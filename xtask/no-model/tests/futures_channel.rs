#[syncpetri::scenarios(frees_messages = [Receiver])]
mod mpsc {
    type Sender = futures_channel::mpsc::UnboundedSender<Msg>;
    /// With whether it has ended, after which it must not be asked again.
    struct Receiver(futures_channel::mpsc::UnboundedReceiver<Msg>, bool);

    fn new() -> (Sender, Receiver) { let (tx, rx) = futures_channel::mpsc::unbounded(); (tx, Receiver(rx, false)) }
    fn clone(tx: &Sender) -> Sender { tx.clone() }
    fn close(rx: &mut Receiver) { rx.0.close() }
    fn send(tx: &Sender, m: Msg) -> bool { tx.unbounded_send(m).is_ok() }
    fn try_next(rx: &mut Receiver) -> Option<Option<Msg>> {
        let next = if rx.1 { Some(None) } else { rx.0.try_next().ok() };
        rx.1 = matches!(next, Some(None));
        next
    }
}
