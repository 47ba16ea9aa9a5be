//! The programs are in `benches/programs`, so that `cargo test` runs none.
