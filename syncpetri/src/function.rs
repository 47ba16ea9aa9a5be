//! What the test of a function with `#[syncpetri::test]` calls.

use std::process::{ExitCode, Termination};

use syncpetri_protocol::function::Test;

/// Runs the test, as its driver or as one of its workers.
///
/// `body` panics if the function fails. `canary` shows whether the crate is instrumented.
pub fn test_function(test: &Test, body: fn(), canary: fn()) {
    if syncpetri_worker::is_worker() {
        syncpetri_worker::serve_function(test.name(), body, canary);
    }
    #[cfg(syncpetri_twin)]
    {
        syncpetri_worker::debug_function(test.name(), body, canary);
        panic!("a twin runs a test only in the schedule that `SYNCPETRI_SCHEDULE` gives");
    }
    #[cfg(not(syncpetri_twin))]
    syncpetri_driver::test_function(test);
}

/// Panics if the function has returned an error.
#[track_caller]
pub fn expect_success(result: impl Termination) {
    let is_success = result.report() == ExitCode::SUCCESS;
    assert!(is_success, "the test has returned an error");
}
