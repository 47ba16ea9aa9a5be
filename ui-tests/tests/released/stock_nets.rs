//! What an adapter relies on in the stock nets. `stock_nets.txt` has a line for each such fact.

use std::collections::BTreeSet;

use syncpetri::nets;
use syncpetri_model::HandleId;
use syncpetri_model::net::{Net, ParamKind, Payload};

macro_rules! load {
    ($source:literal) => {
        syncpetri_syntax::load($source).unwrap()
    };
}

macro_rules! facts_of {
    ($($net:ident)*) => {
        [$(facts(stringify!($net), &nets::$net::__net! { [load] }.net)),*].concat()
    };
}

fn facts(name: &str, net: &Net) -> Vec<String> {
    let handle = |kind: HandleId| net.handles[kind].name.clone();
    let initial = Vec::from_iter(net.initial_handles().map(handle)).join(", ");
    let params = Vec::from_iter(net.params()).join(", ");
    let mut facts = vec![format!("{name}: new({params}) -> ({initial})")];
    for op in net.ops.iter().filter(|op| !op.is_drop()) {
        let params = op.params.iter().map(|param| match param.kind {
            ParamKind::Handle(kind, passing) => format!("{passing:?} {}", handle(kind)),
            _ => "_".to_owned(),
        });
        let classes = op.classes.iter().map(|class| {
            let results = class.payload.iter().map(|result| match result {
                Payload::Handle(kind) => handle(*kind),
                _ => "_".to_owned(),
            });
            format!("{}({})", class.name, Vec::from_iter(results).join(", "))
        });
        facts.push(format!(
            "{name}: {}{}({}) -> {}",
            if op.has_future() { "async " } else { "" },
            op.name,
            Vec::from_iter(params).join(", "),
            Vec::from_iter(classes.collect::<BTreeSet<_>>()).join(" | ")
        ));
    }
    facts
}

#[test]
fn the_stock_nets_keep_their_handles_operations_and_classes() {
    let now = facts_of! {
        mpsc mpsc_cap1 unbounded oneshot semaphore notify watch broadcast
        mpmc queue blocking_bounded blocking_unbounded rendezvous
        mutex fair_mutex rwlock fair_rwlock once barrier pool managed_pool map deque cancellation
    };
    let now = BTreeSet::from_iter(now.iter().map(String::as_str));
    let frozen = BTreeSet::from_iter(include_str!("stock_nets.txt").lines());
    let (lost, new) = (&frozen - &now, Vec::from_iter(&now - &frozen));
    assert!(lost.is_empty(), "adapters rely on {lost:#?}");
    assert!(new.is_empty(), "add these lines:\n{}\n", new.join("\n"));
}
