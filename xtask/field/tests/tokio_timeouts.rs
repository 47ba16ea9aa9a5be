//! The one call of tokio's channels that needs its timers, on the stock net.

#[syncpetri::scenarios(model = syncpetri::nets::mpsc<1>, runtime = tokio)]
mod tokio_send_timeout {
    use tokio::sync::mpsc::{self, error::SendTimeoutError};

    type Sender = mpsc::Sender<Msg>;
    type Receiver = mpsc::Receiver<Msg>;

    fn new(cap: usize) -> (Sender, Receiver) {
        mpsc::channel(cap)
    }
    fn send_timeout(tx: &Sender, m: Msg, ms: usize) -> impl Future<Output = SendTimeout> {
        tx.send_timeout(m, std::time::Duration::from_millis(ms as u64))
            .outcome(|sent| match sent {
                Ok(()) => SendTimeout::Sent,
                Err(SendTimeoutError::Timeout(m)) => SendTimeout::Timeout(m),
                Err(SendTimeoutError::Closed(m)) => SendTimeout::Closed(m),
            })
    }
    fn recv(rx: &mut Receiver) -> impl Future<Output = Recv> {
        rx.recv()
            .outcome(|m| m.map_or(Recv::Disconnected, Recv::Got))
    }
    fn close(rx: &mut Receiver) {
        rx.close()
    }
}
