//! A suite's net, adapter and scenarios, decoded once in each process.

use std::hash::BuildHasher;
use std::sync::Arc;

use rustc_hash::FxBuildHasher;
use syncpetri_model::net::Net;
use syncpetri_model::replay::replay;
use syncpetri_model::{Model, OpId};
use syncpetri_protocol::Package;
use syncpetri_suite::{EngineName, Manifest};
use syncpetri_synthesis::conflict::Conflicts;

use super::protocol::{Case, Effort};
use crate::engine::EngineChoice;
use crate::interpret::{Adapter, Steps};
use crate::oracle::Families;
use crate::record::async_runtime::StartRuntime;
use crate::record::promises::PromiseChecks;
use crate::trial::{Body, CachedBody, Depth, NoModel, Role, Trial};

/// The most executions of a scenario that is known to fail. Real threads may need them all.
const KNOWN_TO_FAIL_LIMIT: usize = 20_000;

/// What `#[scenarios]` hands over.
pub struct Compiled {
    /// A [`Manifest`], as JSON.
    pub manifest: &'static str,
    /// The body of each cached scenario, by name.
    pub bodies: &'static [(&'static str, CachedBody)],
    /// Builds the adapter, if there is one.
    pub steps: Option<fn() -> Steps>,
    /// Builds the adapter of the suite's `reference`, if it names one.
    pub reference: Option<fn() -> Steps>,
    /// Starts the async runtime, if the suite asks for one.
    pub runtime: Option<StartRuntime>,
    /// Does one atomic operation, to show whether the crate is instrumented.
    pub canary: fn(),
    /// `module_path!()`
    pub module_path: &'static str,
    /// `file!()`
    pub file: &'static str,
    /// Its package.
    pub package: Package,
}

pub(crate) struct Loaded {
    pub(crate) compiled: &'static Compiled,
    pub(crate) manifest: Manifest,
    pub(crate) digest: u64,
    pub(crate) models: Vec<Arc<Model>>,
    pub(crate) adapter: Option<Arc<Adapter>>,
    conflicts: Arc<Conflicts>,
    families: Arc<Families>,
    checks: PromiseChecks,
    no_model: Option<NoModel>,
}

impl Compiled {
    /// The name by which the test harness knows one of the suite's tests.
    pub(crate) fn test_name(&self, test: &str) -> String {
        let (_, path) = self.module_path.split_once("::").unwrap_or_default();
        format!("{path}::{test}")
    }
}

impl Loaded {
    pub(crate) fn new(compiled: &'static Compiled) -> Self {
        let manifest = Manifest::from_json(compiled.manifest);
        let net = Arc::new(manifest.net.clone());
        let instance = |args: &Vec<i64>| {
            let model = Model::new(Arc::clone(&net), args);
            Arc::new(model.expect("the macro has checked the instance"))
        };
        let adapter = |steps: fn() -> Steps| Arc::new(Adapter::new(&net, &steps()));
        let no_model = manifest.inference.clone().map(|inference| NoModel {
            inference: Arc::new(inference),
            reference: compiled.reference.map(adapter),
            role: Role::Unjudged,
        });
        Self {
            compiled,
            digest: FxBuildHasher.hash_one(compiled.manifest),
            models: manifest.instances.iter().map(instance).collect(),
            adapter: compiled.steps.map(adapter),
            conflicts: Arc::new(Conflicts::new(&net)),
            families: Arc::new(match no_model {
                Some(_) => Families::unknown(&net),
                None => Families::new(&net),
            }),
            no_model,
            checks: PromiseChecks {
                promises: Arc::new(manifest.promises.clone()),
                ..PromiseChecks::default()
            },
            manifest,
        }
    }

    pub(crate) fn net(&self) -> &Net {
        &self.manifest.net
    }

    /// The operations that can be run. Without an adapter, that is up to the cached scenarios.
    pub(crate) fn covered_ops(&self) -> impl Iterator<Item = OpId> {
        let is_covered = |op: &OpId| {
            let adapter = self.adapter.as_ref();
            adapter.is_none_or(|adapter| adapter.covers(self.net(), *op))
        };
        self.net().ops.indices().filter(is_covered)
    }

    /// The covered operations that this engine can run.
    pub(crate) fn runnable_ops(&self, engine: EngineChoice) -> impl Iterator<Item = OpId> {
        let can_block = engine.abilities().can_block;
        self.covered_ops().filter(move |op| {
            (can_block || !self.net().ops[*op].is_blocking())
                && (engine.name == EngineName::Preempt || !self.may_block_for_ever(*op))
        })
    }

    /// Whether it is `#[blocking]` in a suite with no model. Only the machine can leave such a call behind.
    pub(crate) fn may_block_for_ever(&self, op: OpId) -> bool {
        let inference = self.manifest.inference.as_ref();
        inference.is_some_and(|inference| inference.blocking.contains(&op))
    }

    pub(crate) fn trial(&self, engine: EngineChoice, case: &Case) -> Trial {
        let abilities = engine.abilities();
        let (depth, limit) = match case.effort {
            Effort::Drawn => (Depth::BySize, abilities.drawn_limit),
            Effort::Named => (Depth::Full, abilities.named_limit),
            Effort::KnownToFail => (Depth::Full, KNOWN_TO_FAIL_LIMIT),
        };
        Trial {
            model: Arc::clone(&self.models[case.instance]),
            conflicts: Arc::clone(&self.conflicts),
            families: Arc::clone(&self.families),
            scenario: Arc::new(case.scenario.clone()),
            body: self.body(engine, case),
            depth,
            limit,
            checks: self.checks.clone(),
            runtime: self.compiled.runtime,
            is_for_report: false,
            soaks: true,
            unsuccessful: Vec::new(),
            no_model: self.no_model.clone(),
        }
    }

    fn body(&self, engine: EngineChoice, case: &Case) -> Body {
        // `steps` cannot pause compiled code between the events of a race.
        let is_stepped = engine.name == EngineName::Steps && !case.scenario.race().is_empty();
        if !case.is_cached || is_stepped && self.adapter.is_some() {
            let adapter = self.adapter.clone();
            return Body::Interpreted(adapter.expect("the driver has checked for an adapter"));
        }
        let mut bodies = self.compiled.bodies.iter();
        let body = bodies.find(|(name, _)| *name == case.scenario.name);
        let (_, body) = body.expect("the macro lists each body");
        let replayed = replay(&self.models[case.instance], &case.scenario);
        let replayed = replayed.expect("the macro has replayed the scenario");
        Body::Cached(*body, replayed.survivors().count())
    }
}
