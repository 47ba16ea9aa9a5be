//! The suites are in `tests/`, one for each primitive of `tokio::sync`.
