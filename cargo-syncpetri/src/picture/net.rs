//! What a picture of a net shows: its places, and each operation's transitions with their arcs.

use std::collections::BTreeSet;

use syncpetri_model::marking::Tokens;
use syncpetri_model::net::{Net, Op, OpKind, ParamKind, Passing, Source};
use syncpetri_model::scenario::{Family, Printer, Scenario};
use syncpetri_model::{Model, OpId};

use super::graph::{Edge, Graph, Node, Stroke};
use super::transition::{Place, Transition};

pub struct NetPicture {
    pub title: String,
    /// Each place and handle, with its initial tokens.
    pub(super) marking: Vec<(Place, String)>,
    pub operations: Vec<Operation>,
}

pub struct Operation {
    pub id: OpId,
    pub(super) name: String,
    pub(super) signature: String,
    pub(super) transitions: Vec<Transition>,
}

impl NetPicture {
    pub fn new(model: &Model) -> Self {
        let net = model.net();
        let places = net.places.indices().map(Source::Place);
        let sources = net.handles.indices().map(Source::Handle).chain(places);
        let marked = |source| (Place::of(net, source), initial_tokens(model, source));
        Self {
            title: model.name(),
            marking: sources.map(marked).collect(),
            operations: net
                .ops
                .indices()
                .map(|op| Operation::new(net, op))
                .collect(),
        }
    }

    /// The net as one graph, with a single node for each place that its operations touch.
    pub fn graph(&self) -> Graph {
        let mut graph = Graph {
            title: self.title.clone(),
            ..Graph::default()
        };
        let transitions = || self.operations.iter().flat_map(|op| &op.transitions);
        let touched: BTreeSet<_> = transitions()
            .flat_map(|transition| {
                let inputs = transition.inputs().map(|(place, _)| place);
                inputs.chain(&transition.puts)
            })
            .collect();
        let places: Vec<_> = touched.into_iter().collect();
        for place in &places {
            let tokens = self.marking.iter().filter(|(marked, _)| marked == *place);
            let lines = tokens.map(|(_, tokens)| tokens.clone());
            graph.nodes.push(Node {
                lines: [place.name.clone()].into_iter().chain(lines).collect(),
                is_place: true,
            });
        }
        let node_of = |place: &Place| places.partition_point(|other| *other < place);
        for operation in &self.operations {
            for transition in &operation.transitions {
                let node = graph.nodes.len();
                let name = format!("{}: {}", operation.name, transition.name);
                graph.nodes.push(Node {
                    lines: [vec![name], transition.guards.clone()].concat(),
                    is_place: false,
                });
                let inputs = transition
                    .inputs()
                    .map(|(place, stroke)| (node_of(place), node, stroke));
                let outputs = transition
                    .puts
                    .iter()
                    .map(|place| (node, node_of(place), Stroke::Arrow));
                let edges = inputs.chain(outputs);
                graph
                    .edges
                    .extend(edges.map(|(from, to, stroke)| Edge { from, to, stroke }));
            }
        }
        graph
    }
}

/// An operation's name, and for a drop also its handle's.
pub fn operation_name(net: &Net, op: OpId) -> String {
    match net.handles.iter().find(|handle| handle.drop == op) {
        Some(handle) => format!("drop {}", handle.name),
        None => net.ops[op].name.clone(),
    }
}

fn initial_tokens(model: &Model, source: Source) -> String {
    let net = model.net();
    let marking = model.initial();
    let scenario = &Scenario::empty(net, String::new(), Family::Written, Vec::new());
    if let Source::Place(place) = source
        && let Tokens::Colored(tokens) = &marking.places()[place]
    {
        let texts = tokens
            .iter()
            .map(|token| Printer { net, scenario }.value(token));
        return format!("[{}]", texts.collect::<Vec<_>>().join(", "));
    }
    marking.count(source).to_string()
}

fn signature(net: &Net, op: &Op) -> String {
    let params = op.params.iter().map(|param| match param.kind {
        ParamKind::Handle(kind, Passing::Shared) => format!("&{}", net.handles[kind].name),
        ParamKind::Handle(kind, Passing::Exclusive) => format!("&mut {}", net.handles[kind].name),
        ParamKind::Handle(kind, Passing::Moved) => net.handles[kind].name.clone(),
        ParamKind::Value(_) => param.name.clone(),
    });
    let keyword = match op.kind {
        OpKind::Async => "async ",
        OpKind::Blocking | OpKind::BlockingDrop => "blocking ",
        OpKind::Probe(_) => "probe ",
        OpKind::Sync | OpKind::Drop => "",
    };
    format!(
        "{keyword}{}({})",
        op.name,
        params.collect::<Vec<_>>().join(", ")
    )
}

impl Operation {
    fn new(net: &Net, id: OpId) -> Self {
        let states = net
            .states
            .iter_enumerated()
            .filter(|(_, state)| state.op == id);
        let transitions = states.flat_map(|(state_id, state)| {
            state
                .rules
                .iter()
                .map(move |rule| Transition::new(net, state_id, rule))
        });
        Self {
            id,
            name: operation_name(net, id),
            signature: signature(net, &net.ops[id]),
            transitions: transitions.collect(),
        }
    }
}
