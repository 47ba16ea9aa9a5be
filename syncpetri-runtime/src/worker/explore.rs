//! Exploration: synthesises scenarios, interprets them, and tells the driver of those that fail.

use std::sync::Arc;
use std::time::Instant;

use syncpetri_model::net::{Net, Passing};
use syncpetri_model::scenario::Scenario;
use syncpetri_model::{EventId, Model};
use syncpetri_synthesis::shrink::cut_before;
use syncpetri_synthesis::{Settings, Synthesizer};
use syncpetri_worker::channel;

use super::Worker;
use super::audit::Audit;
use super::inject::{self, Selection};
use super::protocol::{Case, Effort, Reply, Running, Totals, WorkerBatch};
use crate::oracle::SUCCESS;
use crate::record::log::Confinement;

/// A skipped scenario costs no budget, so exploration also ends once it has skipped this many for
/// each unit of the budget.
const AVOIDED_PER_UNIT: usize = 4;
/// A soak can take as long as a hundred scenarios, and what statics keep depends on the calls far
/// more than on their order. So only this many first scenarios get one, and then one in every
/// `SOAK_PERIOD`.
const SOAKED_FIRST: usize = 16;
const SOAK_PERIOD: usize = 16;

impl Worker {
    /// Visits the instances in turn.
    pub(super) fn explore(&self, batch: WorkerBatch) {
        let started = Instant::now();
        let settings = Settings {
            available: Some(self.loaded.runnable_ops(self.executor.choice).collect()),
            ..(self.executor.choice.abilities().synthesis)(batch.seed)
        };
        let synthesizer = |model| {
            let mut synthesizer = Synthesizer::new(model, settings.clone());
            if batch.totals.scenarios > 0 {
                synthesizer.resume(&batch.totals.ops);
            }
            synthesizer
        };
        let net = Arc::new(with_confinements(self.loaded.net(), &batch.confinements));
        let instance = |args: &Vec<i64>| Model::new(Arc::clone(&net), args);
        let models = self.loaded.manifest.instances.iter().map(instance);
        let models: Vec<_> = models
            .map(|model| model.expect("the macro has checked the instance"))
            .collect();
        let mut sources: Vec<_> = models.iter().map(synthesizer).enumerate().collect();
        let mut totals = batch.totals;
        let mut turn = batch.turn;
        let mut sent = None;
        let mut audit = Audit::default();
        let mut rng = fastrand::Rng::with_seed(batch.seed);
        while totals.spent < batch.budget
            && totals.avoided / AVOIDED_PER_UNIT < batch.budget
            && !sources.is_empty()
            && (totals.scenarios + totals.avoided == 0
                || batch.time.is_none_or(|time| started.elapsed() < time))
        {
            let position = turn % sources.len();
            let (instance, synthesizer) = &mut sources[position];
            let scenario = match synthesizer.next_mixed() {
                Ok(Some(scenario)) => scenario,
                Ok(None) => {
                    sources.remove(position);
                    continue;
                }
                Err(fault) => channel::fail(format!("the net cannot be evaluated: {fault}")),
            };
            turn += 1;
            if batch
                .avoided
                .iter()
                .any(|witness| resembles(&scenario, witness))
            {
                totals.avoided += 1;
                continue;
            }
            let mut next = Some(scenario);
            while let Some(scenario) = next {
                let selection = if batch
                    .skip_injection_for
                    .iter()
                    .any(|witness| resembles(&scenario, witness))
                {
                    Selection::None
                } else {
                    Selection::Some(&mut rng)
                };
                let case = Case {
                    instance: *instance,
                    scenario,
                    is_cached: false,
                    effort: Effort::Drawn,
                };
                let coverage_stamp = totals.coverage_stamp();
                if sent.replace(coverage_stamp) != Some(coverage_stamp) {
                    channel::replace(&totals);
                }
                next = self.run_drawn(case, selection, &mut totals, synthesizer, &mut audit);
            }
        }
        totals.diverged += audit.count_changes(self);
        channel::reply(&Reply::Explored(totals));
    }

    /// Runs one drawn scenario. If it fails after its race, returns a shorter one to run next: see
    /// [`unexplored_race`].
    fn run_drawn(
        &self,
        case: Case,
        selection: Selection<'_>,
        totals: &mut Totals,
        synthesizer: &mut Synthesizer<'_>,
        audit: &mut Audit,
    ) -> Option<Scenario> {
        let counts = totals.counts();
        let running = Running { case, counts };
        channel::replace(&running);
        let case = running.case;
        let mut trial = self.loaded.trial(self.executor.choice, &case);
        let ops = self.loaded.net().ops.indices();
        trial.unsuccessful = ops
            .filter(|op| !totals.cases.contains(&(*op, SUCCESS)))
            .collect();
        trial.soaks =
            totals.scenarios < SOAKED_FIRST || totals.scenarios.is_multiple_of(SOAK_PERIOD);
        let report = inject::run(&self.executor, &trial, selection);
        if report.abandoned {
            channel::finish(&Reply::Report(Box::new(report)));
        }
        totals.count(&case, &report);
        audit.note(&case, &report);
        if let Some(finding) = report.finding() {
            channel::replace(&report);
            channel::reply(&Reply::Failed(finding.signature.clone(), case.instance));
            self.inbox.await_resume();
            return unexplored_race(&trial.model, &case.scenario, finding.event?);
        }
        if let Some(discoveries) = &report.discoveries {
            synthesizer.learn(&case.scenario, discoveries);
        }
        None
    }
}

/// The scenario up to the event at `fault`, if that comes after its race.
///
/// The first failure ends the search of a scenario. A bug that shows after the race in every
/// schedule would otherwise keep all the other schedules from running, and hide a bug of theirs.
fn unexplored_race(model: &Model, scenario: &Scenario, fault: EventId) -> Option<Scenario> {
    let race = scenario.race();
    if race.is_empty() || fault.index() < race.end {
        return None;
    }
    Some(Scenario {
        name: scenario.name.clone(),
        family: scenario.family,
        args: scenario.args.clone(),
        ..cut_before(model, scenario, fault.index())?
    })
}

/// A copy of the net with `!Send` and `!Sync` added where the real types need them, so that
/// synthesis draws only what safe Rust can do.
fn with_confinements(net: &Net, confinements: &[Confinement]) -> Net {
    let mut restricted = net.clone();
    for confinement in confinements {
        for (kind, handle) in restricted.handles.iter_mut_enumerated() {
            match confinement {
                Confinement::NotSend(name) => handle.send &= handle.name != *name,
                Confinement::NotSync(name) => handle.sync &= handle.name != *name,
                Confinement::Local(name) => {
                    handle.send &= handle.name != *name;
                    handle.sync &= handle.name != *name;
                }
                // The net cannot mark a future `!Send`, so mark the handles that it holds.
                Confinement::FutureNotSend(name) => {
                    let ops = net.ops.iter().filter(|op| op.name == *name);
                    for (_, held, passing) in ops.flat_map(|op| op.handle_params()) {
                        handle.sync &= held != kind || passing != Passing::Shared;
                        handle.send &= held != kind || passing == Passing::Shared;
                    }
                }
            }
        }
    }
    restricted
}

/// Whether `scenario` uses each operation at least as often as `witness`, and has a race if
/// `witness` has one.
fn resembles(scenario: &Scenario, witness: &Scenario) -> bool {
    let mut wanted: Vec<_> = witness
        .events
        .indices()
        .map(|event| witness.op_of(event))
        .collect();
    for op in scenario.events.indices().map(|event| scenario.op_of(event)) {
        if let Some(position) = wanted.iter().position(|wanted_op| *wanted_op == op) {
            wanted.swap_remove(position);
        }
    }
    wanted.is_empty() && (witness.race().is_empty() || !scenario.race().is_empty())
}
