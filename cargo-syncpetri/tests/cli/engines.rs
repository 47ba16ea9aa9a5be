//! Races inside calls, in a crate that knows nothing of SyncPetri.

#![cfg(all(target_os = "linux", target_arch = "x86_64", target_env = "gnu"))]

use crate::support::{Ended, Fixture, Run};

const LIBRARY: &str = include_str!("../fixtures/races/lib.rs");

fn races(name: &str) -> Fixture {
    let fixture = Fixture::bare(name).with_twin();
    fixture.replace("Cargo.toml", "'mailbox'\ntest = false", "'races'");
    fixture.append("Cargo.toml", "[dependencies]\nparking_lot = '=0.12.5'\n");
    fixture.write("src/lib.rs", LIBRARY);
    fixture.write(
        "tests/suites.rs",
        include_str!("../fixtures/races/suites.rs"),
    );
    fixture
}

fn place_of(comment: &str) -> String {
    let line = LIBRARY.lines().position(|line| line.ends_with(comment));
    format!("src/lib.rs:{}:", line.unwrap() + 1)
}

fn findings(ended: &Ended) -> Vec<&str> {
    let is_finding =
        |line: &&str| line.starts_with("SemanticFailure") || line.starts_with("replay:");
    let mut lines: Vec<_> = ended.text.lines().filter(is_finding).collect();
    lines.sort_unstable();
    lines
}

#[test]
fn preempt_finds_what_lies_inside_calls() {
    let fixture = races("races");
    let preempt = |filter: &str| {
        fixture
            .syncpetri(&format!("test --engine preempt {filter}"))
            .run()
    };
    preempt("sound_")
        .exits(0)
        .says("36 filtered out")
        .omits("cut short");
    preempt("--lib")
        .exits(0)
        .says("without_syncpetri_links_and_runs ... ok");
    preempt("faulty_bank")
        .exits(3)
        .says("never returns: every thread is blocked")
        .says(&place_of("the other order"));
    preempt("faulty_doorway::explore_1")
        .exits(3)
        .says("never returns: it spins");
    preempt("faulty_latch")
        .exits(3)
        .says("liveness layer")
        .says("wait(latch)");

    let counter = preempt("faulty_counter")
        .exits(3)
        .says("(outcome layer, race bug)");
    let counter = counter.says(&place_of("the lost update"));
    assert_eq!(findings(&counter), findings(&preempt("faulty_counter")));
    let replay = counter
        .text
        .split_once("replay: SYNCPETRI_REPLAY='")
        .unwrap()
        .1;
    let (scenario, arguments) = replay
        .lines()
        .next()
        .unwrap()
        .split_once("' cargo syncpetri")
        .unwrap();
    let replayed = fixture
        .syncpetri(arguments)
        .env("SYNCPETRI_REPLAY", scenario)
        .run();
    replayed
        .exits(3)
        .says("1 failed")
        .says(&place_of("the lost update"));
}

#[test]
fn a_plain_build_has_no_hooks_and_does_not_pretend_to() {
    let fixture = races("races-plain");
    let test = |engine: &str, filter: &str| {
        let mut cargo = fixture.cargo(&format!("test --test suites {filter}"));
        cargo
            .env("SYNCPETRI_ENGINE", engine)
            .env("SYNCPETRI_BUDGET", "64")
            .run()
    };
    test("", "faulty_counter").exits(0);
    test("preempt", "sound_counter")
        .exits(101)
        .says("this build is not instrumented");
    test("threads", "sound_counter -- --show-output")
        .exits(0)
        .says("threads, switching where");
    test("threads", "sound_bank").exits(0);
}
