//! Decides which bugs the suite's `accept!`s cover.

use syncpetri_model::scenario::Scenario;
use syncpetri_suite::{Origin, Verdict};
use syncpetri_synthesis::shrink::cut_before;

use super::Driver;
use super::bugs::Bug;
use super::runner::Runner;
use crate::worker::protocol::Case;

impl Driver {
    /// Whether the suite has an `accept!`.
    pub(super) fn accepts_any(&self) -> bool {
        let mut entries = self.loaded.manifest.entries.iter();
        entries.any(|entry| matches!(entry.origin, Origin::Accepted(_)))
    }

    /// The reason of an `accept!` whose own scenario shows this bug.
    pub(super) fn acceptance(&self, bug: &Bug) -> Option<String> {
        if bug.finding().verdict() != Verdict::SemanticFailure {
            return None;
        }
        for entry in &self.loaded.manifest.entries {
            let Origin::Accepted(reason) = &entry.origin else {
                continue;
            };
            if self.missing_step(&entry.scenario).is_some() {
                continue;
            }
            for case in self.cases(entry) {
                let covers = |runner| {
                    self.examine(runner, &case).is_some_and(|known| {
                        known.identity.explains(&bug.identity) && !self.fails_early(runner, &known)
                    })
                };
                // Engines may meet different symptoms of one bug first.
                if self.entry_engines(entry).into_iter().any(covers) {
                    return Some(reason.clone());
                }
            }
        }
        None
    }

    /// Whether an accepted scenario fails before it reaches its race or its last event.
    ///
    /// A witness needs all of its events. So such a failure is not the one that was accepted, but a
    /// newer one that comes before it.
    pub(super) fn fails_early(&self, runner: Runner<'_>, bug: &Bug) -> bool {
        let whole = &bug.case.scenario;
        let end = whole.race().start.min(bug.events().saturating_sub(1));
        if bug.finding().event.is_none_or(|event| event.index() >= end) {
            return false;
        }
        // A lost wake-up is blamed on the future, which is older than the call that owed it. So only
        // a run tells whether the last events are needed.
        let Some(start) = cut_before(&self.loaded.models[bug.case.instance], whole, end) else {
            return false;
        };
        let start = Case {
            scenario: Scenario {
                args: whole.args.clone(),
                ..start
            },
            ..bug.case.clone()
        };
        self.examine(runner, &start)
            .is_some_and(|shorter| shorter.report.shows(&bug.identity.signature))
    }
}
