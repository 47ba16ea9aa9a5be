//! Terminal output. Results go to standard output, and progress, warnings and errors to standard
//! error.

use std::fmt::Display;
use std::io::Write;
use std::path::Path;
use std::time::Duration;

use anstyle::{AnsiColor, Style};
use anyhow::{Context, Result};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use serde::Serialize;

/// Prints a status line as cargo does: a green, right-aligned verb, then the message.
pub fn status(verb: &str, message: impl Display) {
    labelled(AnsiColor::Green, &format!("{verb:>12}"), message);
}

pub fn warning(message: impl Display) {
    labelled(AnsiColor::Yellow, "warning:", message);
}

pub fn error(message: impl Display) {
    labelled(AnsiColor::Red, "error:", message);
}

fn labelled(color: AnsiColor, label: &str, message: impl Display) {
    let style = Style::new().bold().fg_color(Some(color.into()));
    let message = strip_control_chars(message);
    let _ = writeln!(anstream::stderr(), "{style}{label}{style:#} {message}");
}

/// Prints a line to standard output. Unlike `println!`, it does not panic if the pipe is closed, as
/// by `head`.
pub fn print(line: impl Display) {
    let _ = writeln!(std::io::stdout(), "{}", strip_control_chars(line));
}

/// Writes a file, creating its folder if need be, and prints its path.
pub fn save(file: &Path, text: &str) -> Result<()> {
    let folder = file.parent().unwrap_or(Path::new(""));
    std::fs::create_dir_all(folder)
        .and_then(|()| std::fs::write(file, format!("{text}\n")))
        .with_context(|| format!("cannot write {}", file.display()))?;
    status("Wrote", short(file));
    Ok(())
}

pub fn print_json(data: &impl Serialize) -> Result<()> {
    print(serde_json::to_string_pretty(data)?);
    Ok(())
}

/// Indented rows, with their columns lined up.
pub fn print_table<const N: usize>(rows: &[[String; N]]) {
    let width = |column: usize| rows.iter().map(|row| row[column].chars().count()).max();
    let widths: [_; N] = std::array::from_fn(|column| width(column).unwrap_or(0));
    for row in rows {
        let cells = row
            .iter()
            .zip(widths)
            .map(|(cell, width)| format!("  {cell:width$}"));
        print(cells.collect::<String>().trim_end());
    }
}

/// Removes control characters other than newlines and tabs, so that text from an LLM or a file
/// cannot send escape sequences to the terminal.
fn strip_control_chars(text: impl Display) -> String {
    let is_stripped = |c: char| c.is_control() && c != '\n' && c != '\t';
    text.to_string().replace(is_stripped, "")
}

/// `path`, relative to the current folder if it is inside it.
pub fn short(path: &Path) -> String {
    let here = std::env::current_dir().unwrap_or_default();
    path.strip_prefix(here)
        .unwrap_or(path)
        .display()
        .to_string()
}

/// `1 file`, `2 files`.
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// Work in progress: a bar on a terminal, and plain lines elsewhere.
pub struct Progress {
    verb: &'static str,
    bar: ProgressBar,
}

impl Progress {
    pub fn new(verb: &'static str, steps: usize) -> Self {
        let template = match steps {
            1 => "{prefix:>12} {spinner} {wide_msg} {elapsed}",
            _ => "{prefix:>12} [{bar:25}] {pos}/{len} {wide_msg} {elapsed}",
        };
        let style = ProgressStyle::with_template(template).expect("the template is valid");
        let bar = ProgressBar::new(steps as u64)
            .with_style(style.progress_chars("=> "))
            .with_prefix(verb)
            .with_finish(ProgressFinish::AndClear);
        bar.enable_steady_tick(Duration::from_millis(200));
        Self { verb, bar }
    }

    /// Shows `what` for as long as `work` runs.
    pub fn step<T>(&self, what: impl Display, work: impl FnOnce() -> T) -> T {
        if self.bar.is_hidden() {
            status(self.verb, what)
        } else {
            self.bar.set_message(strip_control_chars(what))
        }
        let result = work();
        self.bar.inc(1);
        result
    }
}
