//! tokio's channel for one message.

#[syncpetri::scenarios(model = syncpetri::nets::oneshot)]
mod tokio_oneshot {}
