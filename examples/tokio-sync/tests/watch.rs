//! tokio's watch channel.

#[syncpetri::scenarios(model = syncpetri::nets::watch)]
mod tokio_watch {}
