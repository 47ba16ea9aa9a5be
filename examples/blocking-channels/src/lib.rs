//! The suites are in `tests/`. Their blocking calls run on the `preempt` and `threads` engines.
