//! One of libtest's tests, and libtest's rule for when it passes.

use std::panic;

use syncpetri_sys::panic_message;

/// A function with `#[test]`.
#[derive(Clone, Copy)]
pub struct Case {
    /// Its path within its crate.
    pub name: &'static str,
    /// Its source file.
    pub file: &'static str,
    /// The line of its name.
    pub line: usize,
    /// If it has `#[should_panic]`, the text that the message must have, which may be empty.
    pub expected_panic: Option<&'static str>,
    /// The function, with its result as libtest takes it.
    pub body: fn() -> Result<(), String>,
}

impl Case {
    /// Runs it once, and panics if libtest would fail it.
    pub(crate) fn run(self) {
        let Some(expected) = self.expected_panic else {
            return (self.body)().unwrap_or_else(|why| fail(why));
        };
        let Err(payload) = panic::catch_unwind(self.body) else {
            fail("the test did not panic, as `#[should_panic]` asks".to_owned())
        };
        let message = panic_message(&*payload);
        let has_text = payload.is::<String>() || payload.is::<&str>();
        if !(expected.is_empty() || has_text && message.contains(expected)) {
            fail(format!(
                "`#[should_panic]` asks for {expected:?}, but the message is {message:?}"
            ));
        }
    }
}

/// Panics past the panic hook, which would give a place in this file.
fn fail(why: String) -> ! {
    println!("{why}");
    panic::resume_unwind(Box::new(why))
}
