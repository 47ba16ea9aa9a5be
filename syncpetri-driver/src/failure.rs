//! How the driver fails a test.

/// Fails the test with this text, and with no backtrace, which would show only our frames.
pub fn fail(text: String) -> ! {
    println!("\n{text}");
    std::panic::resume_unwind(Box::new(text))
}
