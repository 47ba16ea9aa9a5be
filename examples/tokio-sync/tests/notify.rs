//! tokio's `Notify`.

#[syncpetri::scenarios(model = syncpetri::nets::notify)]
mod tokio_notify {}
