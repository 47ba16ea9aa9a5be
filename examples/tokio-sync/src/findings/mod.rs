//! Where tokio 1.55.1 does less than its docs say. Each finding is accepted against the stock net,
//! and has a test that fails without SyncPetri: `cargo test -p tokio-sync --lib -- --ignored`.

mod broadcast;
mod mpsc;
mod semaphore;
mod watch;
