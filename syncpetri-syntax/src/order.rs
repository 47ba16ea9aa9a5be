//! Definitions may come in any order; this finds one in which each follows what it uses.

use petgraph::algo::tarjan_scc;
use petgraph::graph::{DiGraph, NodeIndex};

/// The position of one definition, and whether it depends on itself.
pub struct Ordered {
    pub position: usize,
    pub cyclic: bool,
}

/// Orders `count` definitions. Those that use nothing later keep their order.
pub fn by_dependency<I>(count: usize, mut uses: impl FnMut(usize) -> I) -> Vec<Ordered>
where
    I: IntoIterator<Item = usize>,
{
    let mut graph = DiGraph::<(), ()>::new();
    let nodes: Vec<_> = (0..count).map(|_| graph.add_node(())).collect();
    for &node in &nodes {
        for used in uses(node.index()) {
            graph.add_edge(node, nodes[used], ());
        }
    }
    let mut order = Vec::new();
    for component in tarjan_scc(&graph) {
        let entry = |node: &NodeIndex| Ordered {
            position: node.index(),
            cyclic: component.len() > 1 || graph.contains_edge(*node, *node),
        };
        order.extend(component.iter().map(entry));
    }
    order
}
