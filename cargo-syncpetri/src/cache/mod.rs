//! A suite's cache folder: what state its files are in, and how they are written.

mod digest;
mod index;
mod inventory;
mod render;
mod status;
mod store;

pub use self::index::Index;
pub use self::inventory::all_files;
pub use self::render::{Goal, render, rustfmt};
pub use self::status::{CacheStatus, FileStatus, State};
pub use self::store::{remove, write, write_atomically, write_index};
