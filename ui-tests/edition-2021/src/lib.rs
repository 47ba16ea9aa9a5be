//! Empty: `cargo package --workspace` needs a target within each package.
