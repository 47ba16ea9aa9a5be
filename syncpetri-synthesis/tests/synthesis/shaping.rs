//! The conflict relation, and the variants that shaping derives from it.

use petgraph::algo::is_cyclic_directed;
use petgraph::graph::DiGraph;
use syncpetri_synthesis::Settings;
use syncpetri_synthesis::conflict::Conflicts;
use syncpetri_synthesis::shaping::shape;

use crate::support::*;

#[test]
fn writers_conflict_and_readers_do_not() {
    let model = channel(1);
    let (conflicts, op) = (Conflicts::new(model.net()), |name| {
        model.net().op_named(name).unwrap()
    });
    assert!(conflicts.between(op("try_send"), op("try_recv")));
    assert!(conflicts.between(op("clone_sender"), op("try_recv")));
    assert!(!conflicts.between(op("capacity"), op("len")));
    assert!(!conflicts.between(op("clone_sender"), op("len")));
    assert!(conflicts.changes_lifecycle(op("close")) && conflicts.changes_lifecycle(op("commit")));
    assert!(!conflicts.changes_lifecycle(op("try_send")));
}

#[test]
fn variants_force_each_conflict_both_ways_without_a_cycle() {
    let mut pairs = 0;
    for model in all_models() {
        let conflicts = Conflicts::new(model.net());
        let scenarios = draw(&model, Settings::between_calls(1), 300);
        for scenario in &scenarios {
            let variants = shape(scenario, &conflicts);
            for order in conflicts
                .pairs(scenario)
                .into_iter()
                .flat_map(|(a, b)| [(a, b), (b, a)])
            {
                pairs += 1;
                assert!(
                    variants
                        .iter()
                        .any(|variant| variant.edges.contains(&order)),
                    "{}",
                    text(&model, scenario)
                );
            }
            let same_task = |a: &usize| scenario.events[*a].task == scenario.events[a - 1].task;
            let in_task = scenario
                .race()
                .skip(1)
                .filter(same_task)
                .map(|b| (b as u32 - 1, b as u32));
            for variant in &variants {
                let forced = variant
                    .edges
                    .iter()
                    .map(|(a, b)| (a.raw().into(), b.raw().into()));
                let order = DiGraph::<(), ()>::from_edges(in_task.clone().chain(forced));
                assert!(!is_cyclic_directed(&order), "{}", text(&model, scenario));
            }
        }
    }
    assert!(pairs > 500);
}
