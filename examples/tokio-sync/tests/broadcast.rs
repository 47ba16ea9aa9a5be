//! tokio's broadcast channel.

syncpetri::petri_net! {
    /// `tokio::sync::broadcast::channel(CAP)`: the stock net, and the finding of `src/findings/broadcast.rs`.
    net broadcast<const CAP: usize> extends syncpetri::nets::broadcast<CAP> {
        /// It is true while the last sender is still closing the channel.
        exact is_closed(&Receiver) = Sender == Closing;
    }
}

#[syncpetri::scenarios(
    model = broadcast<{1, 2, 3}>,
    reentrant_wakers = [wake, drop],
    reentrant_messages = [drop],
    panicking_wakers = [wake, clone, drop],
    panicking_messages = [clone, drop],
    steady_memory = true
)]
mod tokio_broadcast {}
