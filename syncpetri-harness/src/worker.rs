//! The worker of one test.

use std::sync::OnceLock;

use crate::Case;

syncpetri_sys::persistent! {
    static CASE: OnceLock<Case> = OnceLock::new();
}

/// Does the driver's job, and ends the process. `canary` shows whether the tests are instrumented.
pub fn serve(case: Case, canary: fn()) -> ! {
    CASE.get_or_init(|| case);
    syncpetri_worker::serve_function(case.name, execute, canary)
}

/// Runs the one execution that `SYNCPETRI_SCHEDULE` gives, and ends the process.
pub fn debug(case: Case, _canary: fn()) {
    CASE.get_or_init(|| case);
    #[cfg(all(
        target_os = "linux",
        target_env = "gnu",
        any(target_arch = "x86_64", target_arch = "aarch64")
    ))]
    syncpetri_worker::debug_function(
        case.name,
        || CASE.get().expect("it is set first").run(),
        _canary,
    );
}

fn execute() {
    #[cfg(all(
        target_os = "linux",
        target_env = "gnu",
        any(target_arch = "x86_64", target_arch = "aarch64")
    ))]
    crate::confinement::enter();
    CASE.get().expect("it is set first").run();
}
