//! The machine must find just the outcomes that the interpreter does, and within a bound all that fit it.
//!
//! Each test runs again in its instrumented twin, and boots a machine there. `REFERENCE_SEEDS=FROM..TO`
//! chooses the programs.

#![cfg(all(target_os = "linux", target_arch = "x86_64", target_env = "gnu"))]

mod real;

use std::collections::BTreeSet;
use std::ops::Range;

use reference::{Outcome, Program};
use syncpetri as _;
use syncpetri_machine::{Machine, Rare, RareSet};

/// No schedule of so small a program needs more.
const UNBOUNDED: usize = 30;

/// How the machine differs from the interpreter on this program, if it does.
fn difference(machine: &mut Machine, seed: u64, omitted: RareSet) -> Option<String> {
    let program = Program::draw(seed);
    let allowed = reference::outcomes(&program);
    let highest = allowed.values().copied().max().unwrap_or(0).min(UNBOUNDED);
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

/// Runs `check` in the twin. It gives what is wrong, if anything.
#[cfg(not(syncpetri_twin))]
fn on_machine(test: &str, _: fn(&mut Machine) -> Vec<String>) {
    let program = syncpetri_driver::twin::program(syncpetri_protocol::Package {
        name: env!("CARGO_PKG_NAME"),
        folder: env!("CARGO_MANIFEST_DIR"),
        cargo: env!("CARGO"),
        variables: &[],
    });
    assert_eq!(program.no_twin, None);
    let mut twin = std::process::Command::new(&program.path);
    let output = twin
        .args([test, "--exact", "--nocapture", "--test-threads=1"])
        .output()
        .unwrap();
    let printed = String::from_utf8_lossy(&output.stderr);
    assert!(
        output.status.success() && printed.contains("the machine has run"),
        "{printed}"
    );
}

#[cfg(syncpetri_twin)]
#[allow(unsafe_code)]
fn on_machine(test: &str, check: fn(&mut Machine) -> Vec<String>) {
    let mut options = syncpetri_machine::Options::new([test]);
    options.hold_up = std::time::Duration::from_millis(reference::HOLD_UP.into());
    options.canary = Some(|| {
        std::hint::black_box(Box::leak(Box::new(std::sync::atomic::AtomicU8::new(0))))
            .load(std::sync::atomic::Ordering::SeqCst);
        std::hint::black_box(std::thread::panicking());
    });
    // SAFETY: the harness's thread only waits for this one, which ends the process.
    let mut machine = unsafe { Machine::boot(options) }.unwrap();
    let wrong = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| check(&mut machine)));
    let wrong = wrong.unwrap_or_else(|_| vec!["a search has failed".to_owned()]);
    eprintln!("the machine has run\n{}", wrong.join("\n"));
    std::process::exit(i32::from(!wrong.is_empty()));
}

fn seeds() -> Range<u64> {
    let text = std::env::var("REFERENCE_SEEDS").unwrap_or("0..300".to_owned());
    let (from, to) = text.split_once("..").expect("`REFERENCE_SEEDS` is a range");
    from.parse().unwrap()..to.parse().unwrap()
}

#[test]
fn the_machine_agrees_with_the_interpreter() {
    on_machine("the_machine_agrees_with_the_interpreter", |machine| {
        let differences = seeds().filter_map(|seed| difference(machine, seed, RareSet::default()));
        differences.take(8).collect()
    });
}

#[test]
fn it_disagrees_without_any_one_kind_of_choice() {
    on_machine("it_disagrees_without_any_one_kind_of_choice", |machine| {
        let kinds = Rare::ALL
            .into_iter()
            .filter(|rare| cfg!(debug_assertions) || *rare != Rare::SpuriousFailure);
        let goes_unnoticed = |rare: &Rare| {
            (0..2_000)
                .all(|seed| difference(machine, seed, [*rare].into_iter().collect()).is_none())
        };
        kinds
            .filter(goes_unnoticed)
            .map(|rare| format!("no program needs {rare:?}"))
            .collect()
    });
}
