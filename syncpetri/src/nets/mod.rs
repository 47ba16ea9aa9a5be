//! Stock nets.
