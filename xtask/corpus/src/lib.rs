//! The suites of the corpus are in `tests/`.
