//! The async runtime that a suite asks for. Each execution has its own, whose threads are the library's.

/// A runtime that has been started. Dropping it ends its tasks and threads.
pub trait AsyncRuntime: Send + Sync {
    /// Runs `body` on this thread, where the library finds the runtime.
    fn enter(&self, body: &mut dyn FnMut());
}

/// A function that starts a runtime.
pub type StartRuntime = fn() -> Box<dyn AsyncRuntime>;
