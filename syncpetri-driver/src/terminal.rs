//! What is shown past the test harness, which hides the output of a test that passes.

use std::io::{self, IsTerminal, Write};
use std::time::{Duration, Instant};

/// A run shows its progress once it has taken this long,
const QUIET: Duration = Duration::from_secs(2);
/// and then this often.
const INTERVAL: Duration = Duration::from_millis(250);

/// Shows one line, even if the test passes.
pub fn note(text: &str) {
    write(&format!("note: {text}\n"));
}

fn write(text: &str) {
    let _ = io::stderr().write_all(text.as_bytes());
}

/// A line after the cursor, which the next output overwrites. It is erased when this is dropped.
pub struct Progress {
    /// None unless there is a terminal.
    due: Option<Instant>,
    is_shown: bool,
}

impl Progress {
    /// Shows nothing for the first seconds.
    pub fn start() -> Self {
        let is_dumb = std::env::var_os("TERM").is_some_and(|term| term == "dumb");
        Self {
            due: (io::stderr().is_terminal() && !is_dumb).then(|| Instant::now() + QUIET),
            is_shown: false,
        }
    }

    /// Shows the text, if it is time to.
    pub fn show(&mut self, text: impl FnOnce() -> String) {
        if self.due.is_some_and(|due| due <= Instant::now()) {
            // It saves the cursor, erases to the end of the line, and puts the cursor back.
            write(&format!("\x1b7{}\x1b[K\x1b8", text()));
            self.due = Some(Instant::now() + INTERVAL);
            self.is_shown = true;
        }
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        if self.is_shown {
            write("\x1b[K");
        }
    }
}
