//! The suites are in `tests/`. None of them has a net.
