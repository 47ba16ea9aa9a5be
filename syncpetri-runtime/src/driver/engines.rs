//! Which engines a test runs on.

use std::sync::Once;

use syncpetri_model::scenario::{Family, Scenario};
use syncpetri_suite::EngineName::{self, Loom, Preempt, Steps, Threads};
use syncpetri_suite::{Entry, Origin};

use super::Driver;
use super::limits::reduced_limits;
use super::runner::Runner;
use crate::engine::EngineChoice;
use crate::engine::loom::Library;
use crate::worker::protocol::{Case, Effort};
use syncpetri_driver::{fail, settings, terminal, twin};

const ONLY_LOOM: &str =
    "the library is written on loom's primitives, so only the `loom` engine can run it";

impl Driver {
    pub(super) fn exploration_engines(&self) -> Vec<Runner<'_>> {
        self.runners(self.chosen_engines())
    }

    /// The engines of a scenario that has a test: the coarsest first.
    pub(super) fn entry_engines(&self, entry: &Entry) -> Vec<Runner<'_>> {
        let mut names = match entry.origin {
            // An accepted scenario must get its chance to fail, so it ignores the user's choice of
            // engines.
            Origin::Accepted(_) => self.default_engines(),
            _ => self.chosen_engines(),
        };
        let scenario = &entry.scenario;
        let mut ops = scenario.events.indices().map(|event| scenario.op_of(event));
        let blocks = scenario.blocking_op(self.loaded.net()).is_some()
            || ops.any(|op| self.loaded.may_block_for_ever(op));
        if blocks && self.library() == Library::OnLoom {
            fail(format!("{ONLY_LOOM}, and it cannot run a `blocking op`"));
        }
        // Only `steps` can run the first task, or a task that may wait, inside a callback.
        let reenters = self.loaded.manifest.promises.allow_reentry()
            && names.contains(&Steps)
            && !blocks
            && !entry.scenario.race().is_empty()
            && self.missing_step(&entry.scenario).is_none();
        for name in &mut names {
            *name = match (*name, &entry.origin) {
                (Steps | Loom, _) if blocks => Preempt,
                (Steps, Origin::Cached | Origin::Written) => Loom,
                (name, _) => name,
            };
        }
        names.extend(reenters.then_some(Steps));
        self.runners(names)
    }

    fn chosen_engines(&self) -> Vec<EngineName> {
        match (settings::engine(), &self.loaded.manifest.engines) {
            (Some(name), _) => vec![name],
            (None, Some(names)) => names.clone(),
            (None, None) => self.default_engines(),
        }
    }

    fn default_engines(&self) -> Vec<EngineName> {
        match self.library() {
            Library::Plain => vec![Steps, Preempt],
            Library::OnLoom => vec![Loom],
        }
    }

    fn runners(&self, mut names: Vec<EngineName>) -> Vec<Runner<'_>> {
        static SAY_WHY: Once = Once::new();
        let library = self.library();
        if library == Library::OnLoom && names.iter().any(|name| *name != Loom) {
            fail(ONLY_LOOM.to_owned());
        }
        if let Some(why) = &twin::program(self.loaded.compiled.package).no_twin
            && names.contains(&Preempt)
        {
            if settings::engine() == Some(Preempt) {
                fail(format!("the `preempt` engine cannot run: {why}"));
            }
            SAY_WHY.call_once(|| {
                terminal::note(&format!("races run on `threads`, not on `preempt`: {why}"));
            });
            names.retain(|name| *name != Preempt);
            names.push(Threads);
        }
        names.sort_unstable();
        names.dedup();
        let runner = |name| self.runner(EngineChoice { name, library });
        names.into_iter().map(runner).collect()
    }

    fn runner(&self, engine: EngineChoice) -> Runner<'_> {
        Runner {
            loaded: &self.loaded,
            program: &twin::program(self.loaded.compiled.package).path,
            engine,
            limits: settings::limits(),
        }
    }

    /// Whether the library uses loom's primitives. It finds out by running the adapter's
    /// constructor, or else that of a cached scenario.
    fn library(&self) -> Library {
        *self.library.get_or_init(|| {
            let mut entries = self.loaded.manifest.entries.iter();
            let case = match entries.find(|entry| entry.origin == Origin::Cached) {
                Some(entry) if self.loaded.adapter.is_none() => self.cases(entry).swap_remove(0),
                _ => Case {
                    instance: 0,
                    scenario: Scenario::empty(
                        self.loaded.net(),
                        String::new(),
                        Family::Legal,
                        Vec::new(),
                    ),
                    is_cached: false,
                    effort: Effort::Drawn,
                },
            };
            let runner = self.runner(EngineChoice {
                name: Steps,
                library: Library::Plain,
            });
            runner.with(reduced_limits(runner.limits)).detect(case)
        })
    }
}
