//! tokio's channel for one message.

#[syncpetri::scenarios(
    model = syncpetri::nets::oneshot,
    frees_wakers = [Receiver],
    unwind_safe = [Receiver],
    reentrant_wakers = [wake, drop],
    panicking_wakers = [wake, clone, drop],
    panicking_messages = [drop]
)]
mod tokio_oneshot {}
