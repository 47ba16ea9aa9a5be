//! A short sequential trace to each case of a net.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use syncpetri_model::replay::{Facts, replay};
use syncpetri_model::scenario::{Family, Scenario};
use syncpetri_model::{ClassId, EventId, Model, OpId, Outcome};
use syncpetri_synthesis::shrink::shrink;
use syncpetri_synthesis::{Settings, Synthesizer};

/// How many scenarios of each sequential family are searched, for each instance.
const DRAWS: usize = 300;

pub type Case = (OpId, ClassId);

/// A scenario in which the net allows one event only the case's class.
pub struct Trace {
    pub scenario: Scenario,
    pub event: EventId,
    pub allowed: Vec<Outcome>,
}

/// For each case, the trace that reaches it soonest among those drawn, shrunk. A case that the
/// net never forces, such as one marked `may`, has none.
pub fn shortest(models: &[Model], available: &BTreeSet<OpId>) -> Result<BTreeMap<Case, Trace>> {
    let mut best: BTreeMap<Case, (EventId, &Model, Scenario)> = BTreeMap::new();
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
                for (case, event, _) in forced_cases(model, &scenario) {
                    if best.get(&case).is_none_or(|(known, ..)| event < *known) {
                        best.insert(case, (event, model, scenario.clone()));
                    }
                }
            }
        }
    }
    let traces = best.into_iter().filter_map(|(case, (_, model, scenario))| {
        let find = |scenario: &Scenario| {
            forced_cases(model, scenario)
                .into_iter()
                .find(|(own, ..)| *own == case)
        };
        let scenario = shrink(model, &scenario, |candidate| find(candidate).is_some());
        let (_, event, allowed) = find(&scenario)?;
        Some((
            case,
            Trace {
                scenario,
                event,
                allowed,
            },
        ))
    });
    Ok(traces.collect())
}

fn forced_cases(model: &Model, scenario: &Scenario) -> Vec<(Case, EventId, Vec<Outcome>)> {
    let facts = replay(model, scenario)
        .map(|replay| replay.facts)
        .unwrap_or_default();
    let forced = |(event, facts): (EventId, Facts)| {
        let class = facts.outcomes.first()?.class;
        let is_certain = !facts.may_pend
            && facts.absent.is_empty()
            && facts.outcomes.iter().all(|it| it.class == class);
        is_certain.then(|| ((scenario.op_of(event), class), event, facts.outcomes))
    };
    facts.into_iter_enumerated().filter_map(forced).collect()
}
