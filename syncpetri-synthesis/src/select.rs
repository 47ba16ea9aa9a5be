//! Picks a few short scenarios that together cover much, and names them.

use heck::ToSnakeCase;
use rustc_hash::{FxHashMap, FxHashSet};
use syncpetri_model::IndexVec;

use crate::conflict::Conflicts;
use crate::draft::refusal;
use crate::random::Best;
use crate::trace::{is_refused, sole_broken};
use crate::{Settings, Synthesizer};
use syncpetri_model::firing::Fault;
use syncpetri_model::net::{Class, Net};
use syncpetri_model::replay::{Replay, needs_only_send};
use syncpetri_model::scenario::{Action, Family, Scenario};
use syncpetri_model::{ClassId, EventId, Model, OpId, StateId};

/// How many scenarios of each family compete, at least.
const POOL: usize = 400;

/// Something that a scenario covers.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Feature<'m> {
    Case(OpId, ClassId),
    Broken(OpId, &'m str),
    Cancelled(StateId),
    Pair(OpId, OpId),
}

/// A scenario, and each feature with the events that show it.
struct Candidate<'m> {
    scenario: Scenario,
    replay: Replay,
    features: Vec<(Feature<'m>, [EventId; 2])>,
}

/// How many of the chosen scenarios have each feature.
#[derive(Default)]
struct Covered<'m>(FxHashMap<Feature<'m>, u32>);

/// Up to `count` named scenarios for the cache, from each family in turn. Whatever `settings`
/// says, they have the size of [`Settings::short`], no blocking call, and only tasks that
/// are plain `Send` closures.
pub fn select(model: &Model, settings: &Settings, count: usize) -> Result<Vec<Scenario>, Fault> {
    select_beside(model, settings, &[], count)
}

/// Like [`select`], for up to `count` more. What `existing` covers counts as covered, and neither
/// those scenarios nor their names come again.
pub fn select_beside(
    model: &Model,
    settings: &Settings,
    existing: &[Scenario],
    count: usize,
) -> Result<Vec<Scenario>, Fault> {
    let Settings {
        limits,
        probe_percent,
        ..
    } = Settings::short(settings.seed);
    let cacheable = |op: &OpId| {
        !model.net().ops[*op].is_blocking()
            && settings
                .available
                .as_ref()
                .is_none_or(|set| set.contains(op))
    };
    let mut synthesizer = Synthesizer::new(
        model,
        Settings {
            available: Some(model.net().ops.indices().filter(cacheable).collect()),
            limits,
            probe_percent,
            ..settings.clone()
        },
    );
    let conflicts = Conflicts::new(model.net());
    let mut names: FxHashSet<String> = existing
        .iter()
        .map(|scenario| scenario.name.clone())
        .collect();
    let mut covered = Covered::default();
    for scenario in existing {
        if let Some(candidate) = Candidate::new(model, &conflicts, scenario)? {
            synthesizer.exclude(scenario);
            covered.add(&candidate);
        }
    }

    let mut pools = Vec::new();
    for family in [Family::Legal, Family::NearLegal, Family::Concurrent] {
        let mut pool = Vec::new();
        for _ in 0..POOL.max(count) {
            let Some(scenario) = synthesizer.next(family)? else {
                break;
            };
            let net = model.net();
            if needs_only_send(net, &scenario) && scenario.blocking_op_or_drop(net).is_none() {
                pool.extend(Candidate::new(model, &conflicts, &scenario)?);
            }
        }
        pools.push((
            existing
                .iter()
                .filter(|scenario| scenario.family == family)
                .count(),
            pool,
        ));
    }

    let mut chosen = Vec::new();
    while chosen.len() < count {
        let stocked = pools.iter_mut().filter(|(_, pool)| !pool.is_empty());
        let Some((taken, pool)) = stocked.min_by_key(|(taken, _)| *taken) else {
            break;
        };
        *taken += 1;
        let mut best = Best::new();
        for (position, candidate) in pool.iter().enumerate() {
            best.offer(covered.worth(candidate), || position);
        }
        let candidate = pool.swap_remove(best.take().unwrap_or(0));
        let stem = candidate.name(model.net(), &conflicts, &covered);
        let mut name = stem.clone();
        for number in 2.. {
            if names.insert(name.clone()) {
                break;
            }
            name = format!("{stem}_{number}");
        }
        covered.add(&candidate);
        chosen.push(Scenario {
            name,
            ..candidate.scenario
        });
    }
    Ok(chosen)
}

impl<'m> Covered<'m> {
    fn add(&mut self, candidate: &Candidate<'m>) {
        for (feature, _) in &candidate.features {
            *self.0.entry(*feature).or_default() += 1;
        }
    }

    fn gain(&self, feature: Feature<'m>) -> f64 {
        let times = f64::from(self.0.get(&feature).copied().unwrap_or(0));
        1.0 / (1.0 + 8.0 * times)
    }

    /// What the candidate adds, with a mild preference for short ones.
    fn worth(&self, candidate: &Candidate<'m>) -> f64 {
        let gain: f64 = candidate
            .features
            .iter()
            .map(|(feature, _)| self.gain(*feature))
            .sum();
        gain / (8 + candidate.scenario.events.len()) as f64
    }
}

impl<'m> Candidate<'m> {
    /// None if the scenario does not replay.
    fn new(
        model: &'m Model,
        conflicts: &Conflicts,
        whole: &Scenario,
    ) -> Result<Option<Self>, Fault> {
        let mut candidate = Self {
            scenario: Scenario {
                events: IndexVec::new(),
                ..whole.clone()
            },
            replay: Replay::new(model),
            features: Vec::new(),
        };
        let race = whole.race();
        while candidate.scenario.events.len() < whole.events.len() {
            let start = candidate.scenario.events.len();
            let stretch = if start == race.start {
                race.clone()
            } else {
                start..start + 1
            };
            let before = candidate.replay.markings.clone();
            candidate
                .scenario
                .events
                .raw
                .extend_from_slice(&whole.events.raw[stretch.clone()]);
            if refusal(candidate.replay.advance(model, &candidate.scenario))?.is_err() {
                return Ok(None);
            }
            for id in stretch.map(EventId::new) {
                let (call, op, _) = whole.call_of(id);
                let facts = &candidate.replay.facts[id];
                let mut features: Vec<_> = facts
                    .outcomes
                    .iter()
                    .map(|outcome| Feature::Case(op, outcome.class))
                    .collect();
                if matches!(whole.events[id].action, Action::Cancel(_)) {
                    let calls = before.iter().filter_map(|marking| marking.call(call));
                    features.extend(calls.map(|call| Feature::Cancelled(call.state)));
                } else if !race.contains(&id.index()) && is_refused(facts) {
                    let broken = sole_broken(model, whole, id, &before)?;
                    features.extend(broken.map(|unmet| Feature::Broken(op, unmet.text)));
                }
                features
                    .into_iter()
                    .for_each(|feature| candidate.note(feature, [id, id]));
            }
        }
        for (a, b) in conflicts.pairs(whole) {
            let first = whole.op_of(a);
            let second = whole.op_of(b);
            candidate.note(Feature::Pair(first.min(second), first.max(second)), [a, b]);
        }
        Ok(Some(candidate))
    }

    fn note(&mut self, feature: Feature<'m>, events: [EventId; 2]) {
        if self.features.iter().all(|(other, _)| *other != feature) {
            self.features.push((feature, events));
        }
    }

    /// Names the scenario after the least covered feature that is typical of its family.
    fn name(&self, net: &Net, conflicts: &Conflicts, covered: &Covered<'m>) -> String {
        let scenario = &self.scenario;
        let mut best = Best::new();
        for (feature, events) in self.features.iter().rev() {
            let typical = match (scenario.family, feature) {
                (Family::Concurrent, feature) => matches!(feature, Feature::Pair(..)),
                (Family::NearLegal, feature) => matches!(feature, Feature::Broken(..)),
                (_, Feature::Case(op, _)) => !net.ops[*op].is_probe(),
                (_, feature) => matches!(feature, Feature::Cancelled(_)),
            };
            if typical {
                best.offer(covered.gain(*feature), || *events);
            }
        }
        let race = scenario.race();
        let [a, b] = best.take().unwrap_or_else(|| match scenario.family {
            Family::Concurrent => [race.start.into(), (race.end - 1).into()],
            _ => [scenario.events.last_idx(); 2],
        });
        let label = |event| self.label(net, event);
        let name = match scenario.family {
            Family::Concurrent => format!("race_{}_{}", label(a), label(b)),
            Family::NearLegal => format!("near_{}_{}", label(a), self.class(net, a)),
            Family::Legal | Family::Written => {
                let mut earlier = (0..a.index()).rev().map(EventId::new);
                match earlier.find(|event| conflicts.changes_lifecycle(scenario.op_of(*event))) {
                    Some(change) => format!("legal_{}_after_{}", label(a), label(change)),
                    None => format!("legal_{}_{}", label(a), self.class(net, a)),
                }
            }
        };
        // rustc finds a module's file only if its name is ASCII.
        name.replace("r#", "")
            .replace(|c: char| !c.is_ascii(), "")
            .to_snake_case()
    }

    fn label(&self, net: &Net, event: EventId) -> String {
        let op = &net.ops[self.scenario.op_of(event)];
        match (
            &self.scenario.events[event].action,
            op.handle_params().next(),
        ) {
            (Action::Cancel(_), _) => format!("cancel_{}", op.name),
            (_, Some((_, kind, _))) if op.is_drop() => format!("drop_{}", net.handles[kind].name),
            _ => op.name.clone(),
        }
    }

    fn class<'n>(&self, net: &'n Net, event: EventId) -> &'n str {
        let classes = &net.ops[self.scenario.op_of(event)].classes;
        let first = self.replay.facts[event].outcomes.first();
        first
            .map(|outcome| classes[outcome.class].name.as_str())
            .filter(|name| *name != Class::DONE)
            .unwrap_or("")
    }
}
