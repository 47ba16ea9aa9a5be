//! What a picture of a scenario shows: its events, what each may give, their order and their conflicts.

use anyhow::Result;
use syncpetri_model::conflict::Conflicts;
use syncpetri_model::net::Class;
use syncpetri_model::replay::replay;
use syncpetri_model::scenario::{Printer, Scenario, Task};
use syncpetri_model::{EventId, Model};

use super::graph::{Edge, Graph, Node, Stroke};
use super::net::instance_name;

/// More outcomes than this are only counted.
const MAX_OUTCOMES: usize = 6;

pub struct ScenarioPicture {
    pub(super) title: String,
    pub(super) events: Vec<Event>,
    pub(super) edges: Vec<Edge>,
}

pub(super) struct Event {
    pub(super) task: Task,
    pub(super) text: String,
    /// What the net allows, unless that is only to return.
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
                .map(|it| printer.outcome(scenario.op_of(id), it))
                .collect();
            allowed.extend(facts[id].may_pend.then(|| "Pending".to_owned()));
            if allowed.len() > MAX_OUTCOMES {
                let more = allowed.split_off(MAX_OUTCOMES - 1).len();
                allowed.push(format!("{more} more"));
            }
            let is_news = !allowed.is_empty() && allowed != [Class::DONE];
            Event {
                task: scenario.events[id].task,
                text: format!("{}: {}", id.number(), printer.event(id)),
                allowed: is_news.then(|| format!("=> {}", allowed.join(" | "))),
            }
        };
        let conflicts = Conflicts::new(net).pairs(scenario).into_iter();
        let conflicts = conflicts.map(|(a, b)| (a.index(), b.index(), Stroke::Dashed));
        let order = order(scenario)
            .into_iter()
            .map(|(a, b)| (a, b, Stroke::Arrow));
        let edges = order.chain(conflicts);
        Ok(Self {
            title: format!("{} for {}", scenario.name, instance_name(model)),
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

/// The pairs of events of which the first comes directly before the second.
fn order(scenario: &Scenario) -> Vec<(usize, usize)> {
    let race = scenario.race();
    let (prefix, suffix) = (0..race.start, race.end..scenario.events.len());
    let path = |task: Option<Task>| -> Vec<usize> {
        let own = task.into_iter().flat_map(|task| scenario.events_of(task));
        prefix
            .clone()
            .chain(own.map(EventId::index))
            .chain(suffix.clone())
            .collect()
    };
    let mut paths: Vec<_> = scenario.tasks().map(Some).map(path).collect();
    paths.extend(race.is_empty().then(|| path(None)));
    let pairs = paths.iter().flat_map(|path| path.windows(2));
    let mut pairs: Vec<_> = pairs.map(|pair| (pair[0], pair[1])).collect();
    pairs.sort_unstable();
    pairs.dedup();
    pairs
}
