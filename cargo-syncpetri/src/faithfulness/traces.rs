//! Sequential traces whose outcomes the net forces.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use syncpetri_model::replay::{Facts, replay};
use syncpetri_model::scenario::{Family, Scenario};
use syncpetri_model::{ClassId, EventId, Model, OpId, Outcome};
use syncpetri_synthesis::shrink::shrink;
use syncpetri_synthesis::{Settings, Synthesizer};

/// How many scenarios of each sequential family are searched, for each instance.
const DRAWS: usize = 300;

/// How many of a probe's values get a trace.
const VALUES: usize = 3;

/// The most scenarios in a sweep.
const SWEEP: usize = 40;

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

/// A scenario, with its forced events in order.
pub struct Drawn<'a> {
    model: &'a Model,
    pub scenario: Scenario,
    pub forced: Vec<Forced>,
}

/// A scenario that leads to one case.
pub struct Trace {
    pub scenario: Scenario,
    pub forced: Forced,
}

pub fn draw<'a>(models: &'a [Model], available: &BTreeSet<OpId>) -> Result<Vec<Drawn<'a>>> {
    let mut drawn = Vec::new();
    for model in models {
        let settings = Settings {
            available: Some(available.clone()),
            probe_percent: 30,
            ..Settings::short(0)
        };
        let mut synthesizer = Synthesizer::new(model, settings);
        for family in [Family::Legal, Family::NearLegal] {
            for _ in 0..DRAWS {
                let Some(scenario) = synthesizer.next(family)? else {
                    break;
                };
                drawn.push(Drawn {
                    forced: forced_events(model, &scenario),
                    model,
                    scenario,
                });
            }
        }
    }
    Ok(drawn)
}

/// For each case, the trace that reaches it soonest among those drawn, shrunk. A case that the
/// net never forces, such as one marked `may`, has none.
pub fn shortest(drawn: &[Drawn<'_>]) -> Vec<Trace> {
    let mut best: BTreeMap<&Case, (EventId, &Drawn<'_>)> = BTreeMap::new();
    for candidate in drawn {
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
            Drawn {
                model, scenario, ..
            },
        ),
    ) in best
    {
        let shown = traces.iter().filter(|it| it.forced.case.op == case.op);
        if case.value.is_some() && shown.count() >= VALUES {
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

/// A few scenarios that between them reach the most cases after the most operations. The shortest
/// trace to a value never shows that some call must leave that value alone; these do.
pub fn sweep<'d, 'a>(drawn: &'d [Drawn<'a>]) -> Vec<&'d Drawn<'a>> {
    let mut unseen: Vec<_> = drawn
        .iter()
        .map(|it| (it, it.cases_after_calls()))
        .collect();
    let mut chosen = Vec::new();
    while chosen.len() < SWEEP {
        let best = unseen.iter().max_by_key(|(_, pairs)| pairs.len());
        let Some((best, pairs)) = best.filter(|(_, pairs)| !pairs.is_empty()).cloned() else {
            break;
        };
        chosen.push(best);
        for (_, others) in &mut unseen {
            others.retain(|pair| !pairs.contains(pair));
        }
    }
    chosen
}

impl Drawn<'_> {
    /// Each forced case, with the last operation before it that is no probe.
    fn cases_after_calls(&self) -> BTreeSet<(&Case, Option<OpId>)> {
        let last_call = |event: EventId| {
            let earlier = self.scenario.events.indices().filter(|it| *it < event);
            let mut ops = earlier.map(|it| self.scenario.op_of(it));
            ops.rfind(|op| !self.model.net().ops[*op].is_probe())
        };
        let pairs = self.forced.iter().map(|it| (&it.case, last_call(it.event)));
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
            && facts.outcomes.iter().all(|it| it.class == case.class);
        is_certain.then_some(Forced {
            case,
            event,
            allowed: facts.outcomes,
        })
    };
    facts.into_iter_enumerated().filter_map(forced).collect()
}
