//! tokio's `Notify`.

#[syncpetri::scenarios(model = syncpetri::nets::notify, reentrant_wakers = [wake, drop])]
mod tokio_notify {}
