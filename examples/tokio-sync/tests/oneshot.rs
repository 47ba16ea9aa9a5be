//! tokio's channel for one message.

#[syncpetri::scenarios(
    model = syncpetri::nets::oneshot,
    frees_wakers = [Receiver],
    unwind_safe = [Receiver]
)]
mod tokio_oneshot {}
