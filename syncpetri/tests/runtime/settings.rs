//! The environment sets the budget, the seed and the engine. A wrong value is named.

use crate::child::{self, Output};

const BUDGET: &str = "SYNCPETRI_BUDGET";
const ENGINE: &str = "SYNCPETRI_ENGINE";
const SEED: &str = "SYNCPETRI_SEED";

fn with(name: &str, value: &str) -> child::Child {
    child::tests("plain::explore_1").env(name, value)
}

/// The number before `noun` in the summary.
fn count(output: &Output, noun: &str) -> usize {
    let (before, _) = output.text.split_once(noun).expect(&output.text);
    before.split_whitespace().last().unwrap().parse().unwrap()
}

#[test]
fn the_budget_is_a_count_or_a_multiple_shared_by_eight_tests() {
    let scenarios = |budget| count(&with(BUDGET, budget).passes(), " scenarios");
    // A large race counts as several scenarios.
    assert!((5..=10).contains(&scenarios("80")));
    assert!((100..=200).contains(&scenarios("")));
    assert_eq!(scenarios(" 0.5X "), scenarios("800"));
}

#[test]
fn even_the_shortest_time_checks_something() {
    assert!(count(&with(BUDGET, "0.000001s").passes(), " scenarios") > 0);
}

#[test]
fn the_seed_picks_the_scenarios() {
    let executions = |seed| count(&with(SEED, seed).passes(), " executions");
    assert_eq!(executions("0"), executions(""));
    assert_ne!(executions("0"), executions("1"));
}

#[test]
fn exploration_also_runs_on_loom() {
    let test = with(ENGINE, "loom").env(BUDGET, "400");
    test.passes().says("(loom, switching between calls)");
}

#[test]
fn a_wrong_value_is_named() {
    for (name, value) in [
        (BUDGET, "lots"),
        (BUDGET, "0"),
        (SEED, "-1"),
        (ENGINE, "lom"),
    ] {
        let named = format!("{name} is `{value}`, but must be");
        with(name, value).fails().says(&named);
    }
}
