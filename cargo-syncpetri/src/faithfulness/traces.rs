//! Finds sequential scenarios in which the net allows an event only one case.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use syncpetri_model::replay::{Facts, replay};
use syncpetri_model::scenario::{Family, Scenario};
use syncpetri_model::{ClassId, EventId, Model, OpId, Outcome};
use syncpetri_synthesis::shrink::shrink;
use syncpetri_synthesis::{Settings, Synthesizer};

/// How many scenarios are sampled for each sequential family and instance. A case that none of them
/// forces is reported as unchecked.
const SAMPLES_PER_FAMILY: usize = 300;

/// How many of a probe's values get a trace. Each is a row of the table, and a probe can have many.
const MAX_PROBE_VALUES: usize = 3;

/// The most scenarios in the covering set. The limit bounds the time that `check` takes, and pairs
/// that are still uncovered at it go unchecked.
const MAX_COVERING_SET: usize = 40;

/// A class of an operation or, for a probe, one of its values.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Case {
    pub op: OpId,
    pub class: ClassId,
    pub value: Option<Outcome>,
}

/// An event for which the net allows only one case.
#[derive(Clone)]
pub struct Forced {
    pub case: Case,
    pub event: EventId,
    pub allowed: Vec<Outcome>,
}

/// A synthesised scenario, with its forced events in order.
pub struct Sample<'a> {
    model: &'a Model,
    pub scenario: Scenario,
    pub forced: Vec<Forced>,
}

/// A scenario that leads to one case.
pub struct Trace {
    pub scenario: Scenario,
    pub forced: Forced,
}

pub fn sample<'a>(models: &'a [Model], available: &BTreeSet<OpId>) -> Result<Vec<Sample<'a>>> {
    let mut samples = Vec::new();
    for model in models {
        let settings = Settings {
            available: Some(available.clone()),
            probe_percent: 30,
            ..Settings::short(0)
        };
        let mut synthesizer = Synthesizer::new(model, settings);
        for family in [Family::Legal, Family::NearLegal] {
            for _ in 0..SAMPLES_PER_FAMILY {
                let Some(scenario) = synthesizer.next(family)? else {
                    break;
                };
                samples.push(Sample {
                    forced: forced_events(model, &scenario),
                    model,
                    scenario,
                });
            }
        }
    }
    Ok(samples)
}

/// For each case, takes the sample that forces it earliest, and shrinks that. A case that the net
/// never forces, such as one marked `may`, gets no trace.
pub fn shortest(samples: &[Sample<'_>]) -> Vec<Trace> {
    let mut best: BTreeMap<&Case, (EventId, &Sample<'_>)> = BTreeMap::new();
    for candidate in samples {
        for Forced { case, event, .. } in &candidate.forced {
            if best.get(case).is_none_or(|(known, _)| event < known) {
                best.insert(case, (*event, candidate));
            }
        }
    }
    let mut traces: Vec<Trace> = Vec::new();
    for (
        case,
        (
            _,
            Sample {
                model, scenario, ..
            },
        ),
    ) in best
    {
        let shown = traces
            .iter()
            .filter(|trace| trace.forced.case.op == case.op);
        if case.value.is_some() && shown.count() >= MAX_PROBE_VALUES {
            continue;
        }
        let find = |scenario: &Scenario| {
            let mut events = forced_events(model, scenario).into_iter();
            events.find(|forced| forced.case == *case)
        };
        let scenario = shrink(model, scenario, |candidate| find(candidate).is_some());
        traces.extend(find(&scenario).map(|forced| Trace { scenario, forced }));
    }
    traces
}

/// Greedily picks the samples that cover the most pairs of a forced case and the operation before
/// it.
///
/// Shrinking removes every call that does not change the result, so the shortest traces miss a step
/// that changes something that it should not, such as a `peek` that pops. These scenarios keep such
/// calls.
pub fn covering_set<'d, 'a>(samples: &'d [Sample<'a>]) -> Vec<&'d Sample<'a>> {
    let mut uncovered: Vec<_> = samples
        .iter()
        .map(|sample| (sample, sample.cases_after_calls()))
        .collect();
    let mut chosen = Vec::new();
    while chosen.len() < MAX_COVERING_SET {
        let best = uncovered.iter().max_by_key(|(_, pairs)| pairs.len());
        let Some((best, pairs)) = best.filter(|(_, pairs)| !pairs.is_empty()).cloned() else {
            break;
        };
        chosen.push(best);
        for (_, others) in &mut uncovered {
            others.retain(|pair| !pairs.contains(pair));
        }
    }
    chosen
}

impl Sample<'_> {
    /// Each forced case, paired with the last operation before it that is not a probe.
    fn cases_after_calls(&self) -> BTreeSet<(&Case, Option<OpId>)> {
        let last_call = |event: EventId| {
            let earlier = self
                .scenario
                .events
                .indices()
                .filter(|other| *other < event);
            let mut ops = earlier.map(|other| self.scenario.op_of(other));
            ops.rfind(|op| !self.model.net().ops[*op].is_probe())
        };
        let pairs = self
            .forced
            .iter()
            .map(|forced| (&forced.case, last_call(forced.event)));
        pairs.collect()
    }
}

fn forced_events(model: &Model, scenario: &Scenario) -> Vec<Forced> {
    let facts = replay(model, scenario)
        .map(|replay| replay.facts)
        .unwrap_or_default();
    let forced = |(event, facts): (EventId, Facts)| {
        let first = facts.outcomes.first()?;
        let op = scenario.op_of(event);
        let case = Case {
            op,
            class: first.class,
            value: model.net().ops[op].is_probe().then(|| first.clone()),
        };
        let is_certain = !facts.may_pend
            && facts.absent.is_empty()
            && facts
                .outcomes
                .iter()
                .all(|outcome| outcome.class == case.class);
        is_certain.then_some(Forced {
            case,
            event,
            allowed: facts.outcomes,
        })
    };
    facts.into_iter_enumerated().filter_map(forced).collect()
}
