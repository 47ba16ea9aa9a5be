//! Suites with no net, a module for each crate.
//!
//! A module `plain` has the ignored tests that show the faults which its crate's suites accept.

mod append_only_vec;
mod async_cell;
mod async_event;
mod async_once_cell;
mod async_ringbuf;
mod async_weighted_semaphore;
mod awaitgroup;
mod boxcar;
mod catty;
mod diatomic_waker;
mod futures_intrusive;
mod futures_locks;
mod lasso;
mod leaky_bucket;
mod left_right;
mod lockfree_object_pool;
mod loole;
mod maitake_sync;
mod mea;
mod piper;
mod postage;
mod quick_cache;
mod rtrb;
mod sharded_slab;
mod st3;
mod support;
mod tachyonix;
mod triple_buffer;
mod want;
mod wg;
