//! What a process of a test binary is for.

use std::env;

use syncpetri_protocol::env::{EXPLORE, SCHEDULE};

use crate::Driver;

/// What this process is to do.
pub enum Role {
    /// Run its tests as libtest does, since the command has not started it.
    Plain,
    /// Explore its tests.
    Driver(&'static Driver),
    /// Serve as a worker for the test with this name.
    Worker(String),
    /// Run one execution of the test with this name, for a debugger.
    Debugged(String),
}

impl Role {
    /// Finds it out, and leaves [`Role::Plain`] to any copy of this binary that a test starts.
    ///
    /// # Safety
    /// No other thread may be using the environment.
    #[allow(unsafe_code)]
    pub unsafe fn take() -> Self {
        if syncpetri_worker::is_worker() {
            return Self::Worker(env::args().nth(1).unwrap_or_default());
        }
        if env::var_os(EXPLORE).is_none()
            && env::var_os(SCHEDULE).is_some_and(|text| !text.is_empty())
        {
            return Self::Debugged(env::args().nth(1).unwrap_or_default());
        }
        let Some(folder) = env::var_os(EXPLORE) else {
            return Self::Plain;
        };
        // SAFETY: the caller vouches for it.
        unsafe { env::remove_var(EXPLORE) };
        Self::Driver(Box::leak(Box::new(Driver::new(folder.into()))))
    }
}
