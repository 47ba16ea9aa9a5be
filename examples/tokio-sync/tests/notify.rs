//! tokio's `Notify`.

#[syncpetri::scenarios(
    model = syncpetri::nets::notify,
    reentrant_wakers = [wake, drop],
    panicking_wakers = [wake, clone, drop],
    steady_memory = true
)]
mod tokio_notify {}
