//! A suite's net, adapter and scenarios, decoded once for all its tests.

use std::sync::Arc;

use once_cell::sync::OnceCell;
use syncpetri_model::net::Net;
use syncpetri_model::replay::replay;
use syncpetri_model::scenario::{Family, Scenario};
use syncpetri_model::{Model, OpId};
use syncpetri_suite::EngineName;
use syncpetri_suite::{Entry, GENERATE, Manifest, Origin};
use syncpetri_synthesis::conflict::Conflicts;

use super::Compiled;
use super::groups::Signature;
use super::settings;
use crate::engine::loom::Library;
use crate::engine::preempt;
use crate::interpret::Adapter;
use crate::record::promises::PromiseChecks;
use crate::report::{Report, Verdict};
use crate::trial::{Body, CachedBody, Depth, Engine, Trial};

/// The most executions of one variant of a scenario that has a test of its own.
const EXECUTION_LIMIT: usize = 20_000;
/// How often real threads run a race that is not known to fail.
const REPEATS_ON_THREADS: usize = 1_000;

const ONLY_LOOM: &str =
    "the library is written on loom's primitives, so only the `loom` engine can run it";

pub(super) struct Loaded {
    pub(super) manifest: Manifest,
    pub(super) models: Vec<Arc<Model>>,
    pub(super) adapter: Option<Arc<Adapter>>,
    conflicts: Arc<Conflicts>,
    checks: PromiseChecks,
    bodies: &'static [(&'static str, CachedBody)],
    /// What the adapter's library is written on.
    library: OnceCell<Library>,
    canary: fn(),
    /// Whether the `preempt` engine works in this build.
    preempt: OnceCell<Result<(), String>>,
    accepted: OnceCell<Vec<(Signature, String)>>,
}

impl Loaded {
    pub(super) fn new(compiled: &Compiled) -> Self {
        let manifest: Manifest = serde_json::from_str(compiled.manifest)
            .expect("the macro and the runtime have one version");
        let net = Arc::new(manifest.net.clone());
        let instance = |args: &Vec<i64>| {
            Arc::new(
                Model::new(Arc::clone(&net), args).expect("the macro has checked the instance"),
            )
        };
        Self {
            models: manifest.instances.iter().map(instance).collect(),
            adapter: compiled
                .steps
                .map(|steps| Arc::new(Adapter::new(&net, &steps()))),
            conflicts: Arc::new(Conflicts::new(&net)),
            checks: PromiseChecks {
                promises: Arc::new(manifest.promises.clone()),
                ..PromiseChecks::default()
            },
            bodies: compiled.bodies,
            library: OnceCell::new(),
            canary: compiled.canary,
            preempt: OnceCell::new(),
            accepted: OnceCell::new(),
            manifest,
        }
    }

    pub(super) fn net(&self) -> &Net {
        &self.manifest.net
    }

    /// The operations that can be run. Without an adapter, that is up to the cached scenarios.
    pub(super) fn covered_ops(&self) -> impl Iterator<Item = OpId> {
        let covered = |op: &OpId| {
            self.adapter
                .as_ref()
                .is_none_or(|adapter| adapter.covers(self.net(), *op))
        };
        self.net().ops.indices().filter(covered)
    }

    /// The names of the operations that the adapter has no step for.
    pub(super) fn left_out(&self) -> Vec<String> {
        let covered: Vec<_> = self.covered_ops().collect();
        let ops = self.net().ops.iter_enumerated();
        ops.filter(|(op, _)| !covered.contains(op))
            .map(|(_, op)| op.name.clone())
            .collect()
    }

    #[track_caller]
    pub(super) fn entry(&self, name: &str) -> &Entry {
        let entry = self
            .manifest
            .entries
            .iter()
            .find(|entry| entry.scenario.name == name);
        let Some(entry) = entry else {
            panic!(
                "the suite `{}` has no scenario `{name}`\n{}",
                self.manifest.name,
                self.manifest.problems.join("\n")
            );
        };
        entry
    }

    /// The entry's scenario on each instance that it belongs to.
    #[track_caller]
    pub(super) fn trials(&self, entry: &Entry) -> Vec<Trial> {
        let instances = self
            .models
            .iter()
            .filter(|model| entry.scenario.belongs_to(model.args()));
        let trial = |model: &Arc<Model>| {
            let scenario = Arc::new(Scenario {
                args: model.args().to_vec(),
                ..entry.scenario.clone()
            });
            let (body, library) = match entry.origin {
                Origin::Cached => {
                    let body = self.cached_body(model, &scenario);
                    (body.clone(), body.detect_library(model, &scenario))
                }
                _ => (self.interpreted(&scenario), self.library()),
            };
            let default = match entry.origin {
                _ if scenario.blocking_op(self.net()).is_some() => EngineName::Threads,
                Origin::Cached | Origin::Written => EngineName::Loom,
                Origin::Replayed | Origin::Accepted(_) => EngineName::Steps,
            };
            let engine = self.engine(default, library, Depth::Full);
            let limit = match (engine, &entry.origin) {
                (Engine::Threads, Origin::Cached | Origin::Written) => REPEATS_ON_THREADS,
                _ => EXECUTION_LIMIT,
            };
            self.trial(model, scenario, body, engine, limit)
        };
        instances.map(trial).collect()
    }

    pub(super) fn trial(
        &self,
        model: &Arc<Model>,
        scenario: Arc<Scenario>,
        body: Body,
        engine: Engine,
        limit: usize,
    ) -> Trial {
        Trial {
            model: Arc::clone(model),
            conflicts: Arc::clone(&self.conflicts),
            scenario,
            body,
            engine,
            limit,
            checks: self.checks.clone(),
        }
    }

    fn cached_body(&self, model: &Model, scenario: &Scenario) -> Body {
        let (_, body) = self
            .bodies
            .iter()
            .find(|(name, _)| *name == scenario.name)
            .expect("the macro lists each body");
        let replayed = replay(model, scenario).expect("the macro has replayed the scenario");
        Body::Cached(*body, replayed.survivors().count())
    }

    #[track_caller]
    pub(super) fn interpreted(&self, scenario: &Scenario) -> Body {
        let Some(adapter) = &self.adapter else {
            panic!("`{}` needs an adapter; run `{GENERATE}`", scenario.name);
        };
        if let Some(op) = adapter.gap(self.net(), scenario) {
            panic!(
                "`{}` cannot run: the adapter has no step for `{}`",
                scenario.name,
                self.net().ops[op].name
            );
        }
        Body::Interpreted(Arc::clone(adapter))
    }

    fn library(&self) -> Library {
        *self.library.get_or_init(|| {
            let scenario = Arc::new(Scenario::empty(
                self.net(),
                String::new(),
                Family::Legal,
                Vec::new(),
            ));
            self.interpreted(&scenario)
                .detect_library(&self.models[0], &scenario)
        })
    }

    pub(super) fn exploration_engine(&self) -> Engine {
        self.engine(EngineName::Steps, self.library(), Depth::BySize)
    }

    /// The engine that the environment asks for, if that can do all that `default` can. It fails
    /// the test if the engine cannot run.
    fn engine(&self, default: EngineName, library: Library, depth: Depth) -> Engine {
        use EngineName::{Loom, Preempt, Steps, Threads};
        let requested = settings::engine();
        let name = match (requested, default) {
            (Some(name @ (Preempt | Threads)), _) | (Some(name), Steps) => name,
            (None, Steps) if library == Library::Instrumented => Loom,
            _ => default,
        };
        if name == Preempt
            && let Err(why) = self.preempt.get_or_init(|| preempt::check(self.canary))
        {
            panic!("the `preempt` engine cannot run: {why}");
        }
        match (name, library) {
            (Loom, _) => Engine::Loom(library),
            (_, Library::Instrumented) if default == Threads => {
                panic!("{ONLY_LOOM}, and it cannot run a `blocking op`")
            }
            (_, Library::Instrumented) => panic!("{ONLY_LOOM}"),
            (Steps, _) => Engine::Steps,
            (Preempt, _) => Engine::Preempt(depth),
            (Threads, _) => Engine::Threads,
        }
    }

    /// Runs one of [`Self::trials`].
    ///
    /// Markers cannot show a wrong argument, or a call that is reported but never made. A cached
    /// scenario with such a slip fails every time, yet passes in every schedule when it is interpreted.
    pub(super) fn judge(&self, trial: &Trial) -> Report {
        let mut report = trial.run();
        // The order of teardown is left open, so two faithful bodies may differ there.
        if let Some(finding) = &mut report.finding
            && finding.verdict() == Verdict::SemanticFailure
            && finding.event.is_some()
            && self
                .twin(trial)
                .is_some_and(|twin| twin.run().is_complete())
            && (finding.hung || trial.run().finding().is_some())
        {
            finding.blame_cached_code();
        }
        report
    }

    /// The interpreted form of a cached scenario that builds on the adapter.
    ///
    /// A candidate for the cache has none, since nothing that the library answers may steer its repair.
    fn twin(&self, trial: &Trial) -> Option<Trial> {
        let adapter = self.adapter.as_ref()?;
        let is_comparable = matches!(trial.body, Body::Cached(..))
            && self.manifest.read_dir == self.manifest.cache_dir
            && !self.manifest.standalone.contains(&trial.scenario.name)
            && adapter.gap(self.net(), &trial.scenario).is_none();
        is_comparable.then(|| Trial {
            body: Body::Interpreted(Arc::clone(adapter)),
            ..trial.clone()
        })
    }

    /// The reason of an `accept!` whose own scenario fails in the same way.
    pub(super) fn acceptance(&self, signature: &Signature) -> Option<&str> {
        let accepted = self.accepted.get_or_init(|| {
            let mut accepted = Vec::new();
            for entry in &self.manifest.entries {
                let runnable = self
                    .adapter
                    .as_ref()
                    .is_some_and(|adapter| adapter.gap(self.net(), &entry.scenario).is_none());
                let (Origin::Accepted(reason), true) = (&entry.origin, runnable) else {
                    continue;
                };
                for trial in self.trials(entry) {
                    accepted.extend(
                        trial
                            .run()
                            .finding()
                            .map(|finding| (Signature::new(&trial, finding), reason.clone())),
                    );
                }
            }
            accepted
        });
        accepted
            .iter()
            .find(|(known, _)| known.explains(signature))
            .map(|(_, reason)| reason.as_str())
    }
}
