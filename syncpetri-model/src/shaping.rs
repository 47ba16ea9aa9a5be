//! Schedule shaping: harness variants that force a race's conflicts one way or the other.
//!
//! Each variant comes from one walk of the scenario's order graph. The walk always takes the ready
//! event with the best score, so the first variants cover the most, and a run that its budget cuts
//! short has still seen each conflict in both orders.

use std::collections::BTreeSet;

use petgraph::Direction;
use petgraph::graph::{DiGraph, NodeIndex};

use crate::EventId;
use crate::ablation::Part;
use crate::conflict::Conflicts;
use crate::scenario::Scenario;

/// Two events, the one that goes first on the left.
pub type Order = (EventId, EventId);

/// Extra order edges. The second event of each waits until the first has ended or is left pending.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Variant {
    /// The edges; none in the unshaped variant.
    pub edges: Vec<Order>,
}

/// The weights of an event's score on the ready frontier.
#[derive(Clone, Copy, Debug)]
pub struct ShapingWeights {
    /// For each uncovered conflict order that it would settle.
    pub uncovered: f64,
    /// If it closes or consumes.
    pub lifecycle: f64,
    /// For seldom having gone ahead of another ready event.
    pub rarity: f64,
}

impl Default for ShapingWeights {
    fn default() -> Self {
        Self {
            uncovered: Part::ShapingUncovered.weigh(1.0),
            lifecycle: Part::ShapingLifecycle.weigh(1.0),
            rarity: Part::ShapingRarity.weigh(1.0),
        }
    }
}

struct Shaper<'a> {
    scenario: &'a Scenario,
    conflicts: &'a Conflicts,
    weights: ShapingWeights,
    order: DiGraph<EventId, ()>,
    uncovered: BTreeSet<Order>,
    times_chosen: Vec<u32>,
}

/// Variants that together force each conflict pair both ways, and then the unshaped one.
///
/// An order that could leave a blocking call waiting for a task that is held back is not forced.
pub fn shape(scenario: &Scenario, conflicts: &Conflicts, weights: ShapingWeights) -> Vec<Variant> {
    let pairs = conflicts.pairs(scenario);
    if pairs.is_empty() || Part::Shaping.is_off() {
        return vec![Variant::default()];
    }
    let order = order_graph(scenario);
    let can_force = |(first, _): &Order| conflicts.can_lead(scenario, *first);
    let orders = pairs.iter().flat_map(|&(a, b)| [(a, b), (b, a)]);
    let mut shaper = Shaper {
        scenario,
        conflicts,
        weights,
        uncovered: orders.filter(can_force).collect(),
        times_chosen: vec![0; order.node_count()],
        order,
    };
    let forcing = |walk: &[EventId]| {
        let position = |event| walk.iter().position(|other| *other == event);
        let edges = pairs.iter().map(|&(a, b)| {
            if position(a) < position(b) {
                (a, b)
            } else {
                (b, a)
            }
        });
        Variant {
            edges: edges.filter(can_force).collect(),
        }
    };
    let mut variants = Vec::new();
    let mut dice = fastrand::Rng::with_seed(scenario.events.len() as u64);
    while let Some(&goal) = shaper.uncovered.first() {
        let variant = forcing(&shaper.walk(goal));
        shaper
            .uncovered
            .retain(|order| !variant.edges.contains(order));
        variants.push(match Part::ShapingOrder.is_off() {
            true => forcing(&random_walk(scenario, &mut dice)),
            false => variant,
        });
    }
    variants.push(Variant::default());
    variants
}

/// A linear order of the race, each as likely as any other.
fn random_walk(scenario: &Scenario, dice: &mut fastrand::Rng) -> Vec<EventId> {
    let mut turns = Vec::from_iter(scenario.race().map(|event| scenario.events[event].task));
    dice.shuffle(&mut turns);
    let mut walk = Vec::new();
    for task in turns {
        walk.extend(scenario.events_of(task).find(|event| !walk.contains(event)));
    }
    walk
}

/// The race's events, with an edge from each to the next in its task.
fn order_graph(scenario: &Scenario) -> DiGraph<EventId, ()> {
    let mut graph = DiGraph::new();
    for task in scenario.tasks() {
        let nodes: Vec<_> = scenario
            .events_of(task)
            .map(|event| graph.add_node(event))
            .collect();
        for pair in nodes.windows(2) {
            graph.add_edge(pair[0], pair[1], ());
        }
    }
    graph
}

impl Shaper<'_> {
    /// A linear order of the race. It keeps `goal`, so that each variant covers something new.
    fn walk(&mut self, goal: Order) -> Vec<EventId> {
        let mut walk = Vec::new();
        loop {
            let is_ready = |node: &NodeIndex| {
                let event = self.order[*node];
                let mut earlier = self.order.neighbors_directed(*node, Direction::Incoming);
                !walk.contains(&event)
                    && earlier.all(|earlier| walk.contains(&self.order[earlier]))
                    && (event != goal.1 || walk.contains(&goal.0))
            };
            let frontier: Vec<_> = self.order.node_indices().filter(is_ready).collect();
            let by_score = |a: &&NodeIndex, b: &&NodeIndex| {
                self.score(**a, &walk).total_cmp(&self.score(**b, &walk))
            };
            let Some(&best) = frontier.iter().max_by(by_score) else {
                return walk;
            };
            self.times_chosen[best.index()] += u32::from(frontier.len() > 1);
            walk.push(self.order[best]);
        }
    }

    fn score(&self, node: NodeIndex, walk: &[EventId]) -> f64 {
        let event = self.order[node];
        let settled = self
            .uncovered
            .iter()
            .filter(|(first, then)| *first == event && !walk.contains(then));
        let lifecycle = self.conflicts.changes_lifecycle(self.scenario.op_of(event));
        self.weights.uncovered * settled.count() as f64
            + self.weights.lifecycle * f64::from(lifecycle)
            + self.weights.rarity / f64::from(1 + self.times_chosen[node.index()])
    }
}
