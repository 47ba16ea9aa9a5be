//! The suites are in `tests/`: one net, and an adapter for each library.
