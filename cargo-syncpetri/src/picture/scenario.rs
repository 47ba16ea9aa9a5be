//! What a picture of a scenario shows: its events, what each may give, their order and their conflicts.

use anyhow::Result;
use syncpetri_model::net::Class;
use syncpetri_model::replay::replay;
use syncpetri_model::scenario::{Printer, Scenario, Task};
use syncpetri_model::{EventId, Model};
use syncpetri_synthesis::conflict::Conflicts;

use super::graph::{Edge, Graph, Node, Stroke};

/// An event shows at most this many entries. With more outcomes, the last entry is "N more".
const MAX_OUTCOMES: usize = 6;

pub struct ScenarioPicture {
    pub(super) title: String,
    pub(super) events: Vec<Event>,
    pub(super) edges: Vec<Edge>,
}

pub(super) struct Event {
    pub(super) task: Task,
    pub(super) text: String,
    /// The outcomes that the net allows. `None` if the call can only return, with no result.
    pub(super) allowed: Option<String>,
}

impl ScenarioPicture {
    pub fn new(model: &Model, scenario: &Scenario) -> Result<Self> {
        let net = model.net();
        let printer = Printer { net, scenario };
        let facts = replay(model, scenario)?.facts;
        let event = |id: EventId| {
            let outcomes = facts[id].outcomes.iter();
            let mut allowed: Vec<_> = outcomes
                .map(|outcome| printer.outcome(scenario.op_of(id), outcome))
                .collect();
            allowed.extend(facts[id].may_pend.then(|| "Pending".to_owned()));
            if allowed.len() > MAX_OUTCOMES {
                let more = allowed.split_off(MAX_OUTCOMES - 1).len();
                allowed.push(format!("{more} more"));
            }
            let is_informative = !allowed.is_empty() && allowed != [Class::DONE];
            Event {
                task: scenario.events[id].task,
                text: format!("{}: {}", id.number(), printer.event(id)),
                allowed: is_informative.then(|| format!("=> {}", allowed.join(" | "))),
            }
        };
        let conflicts = Conflicts::new(net).pairs(scenario).into_iter();
        let conflicts = conflicts.map(|(a, b)| (a.index(), b.index(), Stroke::Dashed));
        let order = scenario.successions().into_iter();
        let order = order.map(|(a, b)| (a.index(), b.index(), Stroke::Arrow));
        let edges = order.chain(conflicts);
        Ok(Self {
            title: format!("{} for {}", scenario.name, model.name()),
            events: scenario.events.indices().map(event).collect(),
            edges: edges
                .map(|(from, to, stroke)| Edge { from, to, stroke })
                .collect(),
        })
    }

    pub fn graph(self) -> Graph {
        let node = |event: Event| Node {
            lines: [event.text].into_iter().chain(event.allowed).collect(),
            is_place: false,
        };
        Graph {
            title: self.title,
            downwards: true,
            nodes: self.events.into_iter().map(node).collect(),
            edges: self.edges,
        }
    }
}
