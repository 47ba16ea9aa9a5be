//! A finding, as it is printed.

use std::fmt;

use crate::wire;

/// The first note on a failure that did not show again.
pub const UNREPEATED: &str = "the code under test is not deterministic: it depends on something outside the process, such as a file";

/// Whose fault a finding is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[non_exhaustive]
pub enum Verdict {
    /// The library did something that the net does not allow.
    SemanticFailure,
    /// The test code did not run its scenario. This says nothing about the library.
    ConcretizationError,
    /// The engine or the net could not judge the run.
    Inconclusive,
}

wire!(
    enum Verdict {
        SemanticFailure,
        ConcretizationError,
        Inconclusive,
    }
);

/// A finding of a test function or of a scenario, ready to print.
#[derive(Clone, Debug)]
pub struct Report {
    /// Whose fault it is.
    pub verdict: Verdict,
    /// What kind of finding it is, if the verdict does not say all.
    pub kind: Option<String>,
    /// What is wrong, in one line.
    pub summary: String,
    /// The lines of a table of what happened.
    pub table: Vec<String>,
    /// All else that helps to find the cause.
    pub notes: Vec<String>,
    /// For a test function, the value of [`SCHEDULE`](crate::env::SCHEDULE) that replays it.
    pub schedule: Option<Box<str>>,
}

wire!(struct Report { verdict, kind, summary, table, notes, schedule });

impl Report {
    /// One with no more than its headline.
    pub fn new(verdict: Verdict, summary: String) -> Self {
        Self {
            verdict,
            kind: None,
            summary,
            table: Vec::new(),
            notes: Vec::new(),
            schedule: None,
        }
    }

    /// Withdraws the blame for a failure that did not show when `repetition`, which says what was done again.
    pub fn mark_unrepeated(&mut self, repetition: &str) {
        self.verdict = Verdict::Inconclusive;
        self.summary += &format!(", but not when {repetition}");
        self.notes.insert(0, UNREPEATED.to_owned());
    }

    /// Its first line.
    pub fn headline(&self) -> String {
        let kind = self.kind.as_ref().map(|kind| format!(" ({kind})"));
        format!(
            "{:?}{}: {}",
            self.verdict,
            kind.unwrap_or_default(),
            self.summary
        )
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{}\n", self.headline())?;
        for line in &self.table {
            writeln!(f, "    {line}")?;
        }
        if !self.table.is_empty() && !self.notes.is_empty() {
            writeln!(f)?;
        }
        self.notes
            .iter()
            .try_for_each(|note| writeln!(f, "  = {note}"))
    }
}

/// Text from the code under test, made unable to steer a terminal or to pass for a line of a report.
pub fn inert(text: &str) -> String {
    let mut safe = String::new();
    for character in text.chars() {
        match character {
            '\n' => safe.push_str("\n    | "),
            _ if character.is_control() => safe.extend(character.escape_default()),
            _ => safe.push(character),
        }
    }
    safe
}
