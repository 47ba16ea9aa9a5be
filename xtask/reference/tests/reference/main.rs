//! The machine must find just the outcomes that the interpreter does, and within a bound all that fit it.
//!
//! `REFERENCE_SEEDS=FROM..TO` chooses the programs.

#![cfg(all(
    target_os = "linux",
    target_env = "gnu",
    any(target_arch = "x86_64", target_arch = "aarch64")
))]

mod real;
mod twin;

use std::collections::BTreeSet;
use std::ops::Range;

use reference::{Outcome, Program};
use syncpetri_machine::{Machine, Rare, RareSet};

use self::twin::on_machine;

/// How the machine differs from the interpreter on this program, if it does.
fn difference(machine: &mut Machine, seed: u64, omitted: RareSet) -> Option<String> {
    let program = Program::draw(seed);
    let allowed = reference::outcomes(&program);
    let highest = allowed.values().copied().max().unwrap_or(0);
    // One more shows outcomes that there should not be. A lower one shows what a reduction loses.
    [highest + 1, seed as usize % (highest + 1)].into_iter().find_map(|bound| {
        let found = real::outcomes(machine, &program, bound, omitted);
        let due = allowed.iter().filter(|(_, cost)| **cost <= bound);
        let missed: Vec<_> = due.filter(|(outcome, _)| !found.contains(outcome)).take(3).collect();
        let extra: BTreeSet<&Outcome> = found.iter().filter(|outcome| !allowed.contains_key(outcome)).collect();
        (!missed.is_empty() || !extra.is_empty())
            .then(|| format!("seed {seed}, bound {bound}: {program:?}\n  missed: {missed:x?}\n  extra: {extra:x?}"))
    })
}

/// Programs that need what few others do: a timeout that races after a jump in time, a turn that
/// follows another only in a later step, a step that races with two threads, and a wake-up that
/// comes just before a timeout.
const RARE_PROGRAMS: [u64; 4] = [4_320, 7_364, 61_166, 99_998];

fn seeds() -> Range<u64> {
    let text = std::env::var("REFERENCE_SEEDS").unwrap_or("0..300".to_owned());
    let (from, to) = text.split_once("..").expect("`REFERENCE_SEEDS` is a range");
    from.parse().unwrap()..to.parse().unwrap()
}

#[test]
fn the_machine_agrees_with_the_interpreter() {
    let differences = on_machine("the_machine_agrees_with_the_interpreter", |machine| {
        let differences = seeds()
            .chain(RARE_PROGRAMS)
            .filter_map(|seed| difference(machine, seed, RareSet::default()));
        differences.take(8).collect()
    });
    assert!(differences.is_empty(), "{}", differences.join("\n"));
}

#[test]
fn it_disagrees_without_any_one_kind_of_choice() {
    let unnoticed = on_machine("it_disagrees_without_any_one_kind_of_choice", |machine| {
        let is_unnoticed = |rare: &Rare| {
            let omitted = [*rare].into_iter().collect();
            let mut differs = |seed, omitted| difference(machine, seed, omitted).is_some();
            !(0..2_000).any(|seed| differs(seed, omitted) && !differs(seed, RareSet::default()))
        };
        let can_happen = |rare: &Rare| cfg!(debug_assertions) || *rare != Rare::SpuriousFailure;
        let kinds = Rare::ALL.into_iter().filter(can_happen);
        kinds
            .filter(is_unnoticed)
            .map(|rare| format!("{rare:?}"))
            .collect()
    });
    assert_eq!(unnoticed, [""; 0]);
}
