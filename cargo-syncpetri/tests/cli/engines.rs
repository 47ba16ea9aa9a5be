//! Races inside calls, in a crate that knows nothing of SyncPetri.

#![cfg(all(target_os = "linux", target_env = "gnu"))]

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
    let is_finding = |line: &&str| line.starts_with("SemanticFailure") || line.starts_with("  = ");
    let mut lines: Vec<_> = ended.text.lines().filter(is_finding).collect();
    lines.sort_unstable();
    lines
}

#[test]
fn plain_cargo_test_finds_what_lies_inside_calls() {
    let fixture = races("races");
    let test = |filter: &str| fixture.cargo(&format!("test --test suites {filter}")).run();
    // Two at once, while the twin is still to be built.
    let [sound, bank] = std::thread::scope(|scope| {
        let runs = ["sound_", "faulty_bank"].map(|filter| scope.spawn(move || test(filter)));
        runs.map(|run| run.join().unwrap())
    });
    let announcement = "building the instrumented twin";
    assert_eq!(
        (sound.text.clone() + &bank.text)
            .matches(announcement)
            .count(),
        1
    );
    sound.exits(0).says("36 passed").omits("cut short");
    bank.exits(101)
        .says("never returns: every thread is blocked")
        .says(&place_of("the other order"));
    test("faulty_doorway::explore_1")
        .exits(101)
        .says("never returns: it spins")
        .omits(announcement);
    test("faulty_latch")
        .exits(101)
        .says("liveness layer")
        .says("wait(latch)");

    let counter = test("faulty_counter")
        .exits(101)
        .says("(outcome layer, race bug)")
        .says(&place_of("the lost update"));
    let mut command = fixture.syncpetri("test --engine preempt --test suites faulty_counter");
    assert_eq!(findings(&counter), findings(&command.run().exits(3)));
    let (_, replay) = counter.text.split_once("replay: ").unwrap();
    let mut shell = fixture.command("sh", "-c");
    (shell.arg(replay.lines().next().unwrap()).run())
        .exits(101)
        .says("0 passed; 1 failed")
        .says(&place_of("the lost update"));
}

#[test]
fn a_test_with_no_twin_fails_unless_that_is_allowed_and_so_does_a_broken_twin() {
    let fixture = races("races-plain");
    let built = fixture.cargo("test --test suites --no-run").run().exits(0);
    let (_, binary) = built.text.rsplit_once(" (").unwrap();
    let binary = binary.trim_end().trim_end_matches(')');
    // As an archive of nextest's has it.
    std::fs::copy(binary, fixture.root.join("copy")).unwrap();
    let moved = |filter: &str| fixture.command(fixture.root.join("copy").to_str().unwrap(), filter);
    (moved("sound_bank").run())
        .exits(101)
        .says("it has no instrumented twin, since this test is not where cargo built it")
        .says("set SYNCPETRI_ALLOW_UNCHECKED=1");
    let copy = |engine: &str, filter: &str| {
        moved(filter)
            .env("SYNCPETRI_ALLOW_UNCHECKED", "1")
            .env("SYNCPETRI_ENGINE", engine)
            .env("SYNCPETRI_BUDGET", "64")
            .run()
    };
    copy("", "sound_bank --show-output")
        .exits(0)
        .says(
            "note: races run on `threads`, not on `preempt`: this test is not where cargo built it",
        )
        .says("(threads, switching where")
        .says("observed 2 of 2 cases");
    copy("steps", "faulty_counter --show-output")
        .exits(0)
        .says("(steps, switching between calls)")
        .omits("threads");
    copy("preempt", "sound_counter")
        .exits(101)
        .says("the `preempt` engine cannot run: this test is not where");

    fixture.append("src/lib.rs", "const BROKEN: u8 = \"\";");
    (fixture.command(binary, "sound_counter::explore_1").run())
        .exits(101)
        .says("the instrumented twin of this test does not build")
        .says("error[E0308]: mismatched types");
}
