//! tokio's channel for one message.

#[syncpetri::scenarios(
    model = syncpetri::nets::oneshot,
    frees_wakers = [Receiver],
    unwind_safe = [Receiver],
    reentrant_wakers = [wake, drop]
)]
mod tokio_oneshot {}
