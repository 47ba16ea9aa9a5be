//! tokio's unbounded channel.

syncpetri::petri_net! {
    /// `tokio::sync::mpsc::unbounded_channel()`: the stock net, and a finding of `src/findings/mpsc.rs`.
    net unbounded extends syncpetri::nets::unbounded {
        /// `Receiver::is_closed`. It is true while the last sender is still closing the channel.
        exact rx_is_closed(&Receiver) = Open == 0 || Strong == 0;
    }
}

#[syncpetri::scenarios(
    model = unbounded,
    frees_wakers = [Receiver],
    unwind_safe = [Receiver],
    reentrant_wakers = [wake, drop],
    panicking_wakers = [wake, clone, drop],
    panicking_messages = [drop],
    steady_memory = true
)]
mod tokio_unbounded {}
