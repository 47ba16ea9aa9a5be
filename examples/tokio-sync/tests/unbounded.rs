//! tokio's unbounded channel.

#[syncpetri::scenarios(
    model = syncpetri::nets::unbounded,
    frees_wakers = [Receiver],
    unwind_safe = [Receiver]
)]
mod tokio_unbounded {}
