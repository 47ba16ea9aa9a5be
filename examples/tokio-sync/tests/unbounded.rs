//! tokio's unbounded channel.

#[syncpetri::scenarios(model = syncpetri::nets::unbounded)]
mod tokio_unbounded {}
