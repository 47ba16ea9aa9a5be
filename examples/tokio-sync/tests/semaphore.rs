//! tokio's semaphore.

#[syncpetri::scenarios(model = syncpetri::nets::semaphore<{0, 1, 2}>)]
mod tokio_semaphore {}
