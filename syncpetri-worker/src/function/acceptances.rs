//! Lets a search go on past the findings that the user has accepted.

use syncpetri_protocol::{Acceptance, Accepted, Verdict, inert};

pub(super) struct Acceptances<'a> {
    entries: &'a [Acceptance],
    /// One for each reason that has been of use.
    pub(super) accepted: Vec<Accepted>,
}

impl<'a> Acceptances<'a> {
    pub(super) fn new(entries: &'a [Acceptance]) -> Self {
        Self {
            entries,
            accepted: Vec::new(),
        }
    }

    /// Tells whether a finding is accepted, and if so notes that.
    pub(super) fn accept(&mut self, verdict: Verdict, summary: &str, places: &[String]) -> bool {
        let mut entries = self.entries.iter();
        let Some(entry) = entries.find(|entry| entry.covers(verdict, summary, places)) else {
            return false;
        };
        if !self
            .accepted
            .iter()
            .any(|known| known.reason == entry.reason)
        {
            self.accepted.push(Accepted {
                summary: inert(summary),
                reason: entry.reason.clone(),
            });
        }
        true
    }
}

/// A data race, as far as it can be told from others without a backtrace: the instructions of its plain accesses.
#[cfg(all(
    target_os = "linux",
    target_env = "gnu",
    any(target_arch = "x86_64", target_arch = "aarch64")
))]
pub(super) struct Race(pub(super) Vec<Option<usize>>);

#[cfg(all(
    target_os = "linux",
    target_env = "gnu",
    any(target_arch = "x86_64", target_arch = "aarch64")
))]
impl Race {
    pub(super) fn of(outcome: &syncpetri_machine::Outcome) -> Option<Self> {
        let fault = outcome
            .fault_report()
            .filter(|fault| !fault.sites.is_empty())?;
        Some(Self(fault.sites))
    }

    /// The innermost place of each access, in an execution that has been explained. A caller's place
    /// would accept the user's own race whenever a dependency calls the user's code.
    pub(super) fn places(outcome: &syncpetri_machine::Outcome) -> Vec<String> {
        let Some(fault) = outcome.fault_report() else {
            return Vec::new();
        };
        let notes = fault.notes(|_| String::new());
        let place = |note: &String| {
            let mut lines = note.lines();
            lines.find_map(|line| Some(line.trim_start().strip_prefix("at ")?.to_owned()))
        };
        notes[..fault.accesses.len()]
            .iter()
            .filter_map(place)
            .collect()
    }
}
