//! tokio's broadcast channel.

#[syncpetri::scenarios(model = syncpetri::nets::broadcast<{1, 2, 3}>)]
mod tokio_broadcast {}
