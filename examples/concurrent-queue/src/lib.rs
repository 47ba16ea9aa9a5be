//! The suite is in `tests/`. A plain `cargo test` switches threads between calls. This builds the
//! queue on loom's primitives, in a folder of its own, and switches inside them:
//!
//! ```sh
//! RUSTFLAGS="--cfg loom" cargo test -p queue --target-dir target/loom
//! ```
