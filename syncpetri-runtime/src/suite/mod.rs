//! The tests of one `#[scenarios]` module.

mod explore;
mod groups;
mod loaded;
mod ready;
mod settings;
mod summary;

use once_cell::sync::OnceCell;
use syncpetri_suite::Origin;

use self::groups::Signature;
use self::loaded::Loaded;
use self::summary::Summary;
use crate::interpret::Steps;
use crate::report::Report;
use crate::trial::CachedBody;

/// A suite of scenarios. `#[scenarios]` puts one in its module, as `SUITE`.
pub struct Suite {
    compiled: Compiled,
    loaded: OnceCell<Loaded>,
}

/// What `#[scenarios]` hands over.
pub struct Compiled {
    /// A [`Manifest`](syncpetri_suite::Manifest), as JSON.
    pub manifest: &'static str,
    /// The body of each cached scenario, by name.
    pub bodies: &'static [(&'static str, CachedBody)],
    /// Builds the adapter, if there is one.
    pub steps: Option<fn() -> Steps>,
    /// Does one atomic operation, to show whether the crate is instrumented.
    pub canary: fn(),
    /// `module_path!()`
    pub module_path: &'static str,
    /// `file!()`
    pub file: &'static str,
    /// The package's name.
    pub package: &'static str,
    /// Whether the crate is a test of its own, not the library or a binary.
    pub integration_test: bool,
}

impl Suite {
    /// Runs the cached or written scenario with this name, and returns what its test would judge.
    ///
    /// # Panics
    /// If the suite has no such scenario, or cannot run it.
    #[track_caller]
    pub fn run(&self, scenario: &str) -> Report {
        let loaded = self.loaded();
        let mut reports = loaded
            .trials(loaded.entry(scenario))
            .into_iter()
            .map(|trial| loaded.judge(&trial));
        let first = reports
            .next()
            .expect("an entry belongs to one of the suite's instances");
        match first.finding() {
            Some(_) => first,
            None => reports
                .find(|report| report.finding().is_some())
                .unwrap_or(first),
        }
    }

    #[doc(hidden)]
    pub const fn new(compiled: Compiled) -> Self {
        Self {
            compiled,
            loaded: OnceCell::new(),
        }
    }

    #[doc(hidden)]
    #[track_caller]
    pub fn test_ready(&self) {
        ready::check(&self.compiled, self.loaded());
    }

    #[doc(hidden)]
    #[track_caller]
    pub fn test_scenario(&self, name: &str) {
        let loaded = self.loaded();
        let entry = loaded.entry(name);
        let mut summary = Summary::new(&self.compiled, loaded, name);
        let mut still_fails = false;
        for trial in loaded.trials(entry) {
            let report = loaded.judge(&trial);
            summary.count(&report);
            summary.note_outcomes(&report);
            if let Some(finding) = report.finding() {
                still_fails = true;
                let accepted = loaded.acceptance(&Signature::new(&trial, finding));
                summary.add_finding(&trial, &report, accepted, &entry.origin);
            } else {
                println!("{report}");
            }
        }
        summary.conclude();
        if let (Origin::Accepted(reason), false) = (&entry.origin, still_fails) {
            panic!(
                "`{name}` no longer fails, so remove its `accept!`. The reason given was: {reason}"
            );
        }
    }

    #[doc(hidden)]
    #[track_caller]
    pub fn test_exploration(&self, name: &str, part: usize) {
        let loaded = self.loaded();
        let mut summary = Summary::new(&self.compiled, loaded, name);
        explore::explore(loaded, part, &mut summary);
        println!("{}", summary.coverage());
        summary.conclude();
    }

    fn loaded(&self) -> &Loaded {
        self.loaded.get_or_init(|| Loaded::new(&self.compiled))
    }
}
