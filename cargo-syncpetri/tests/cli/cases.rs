//! The crate `fixtures/cases`, which is built once for all the tests that run its suites.

use std::process::Command;
use std::sync::LazyLock;

use crate::support::{Ended, Fixture, Run};

pub static CASES: LazyLock<Fixture> = LazyLock::new(|| {
    // Under nextest each test is a process, and must not rewrite another's crate.
    let test = std::env::var("NEXTEST_TEST_NAME").unwrap_or_default();
    let fixture = Fixture::bare(&format!("cases{}", test.replace(':', "-"))).with_twin();
    let others = "async-lock = '=2.7.0'\ncrossbeam-skiplist = '0.1.3'\ngate.path = 'gate'\n";
    // As with tokio and tokio-util, one name starts with the other, and their features differ.
    let keeper = "gate-keeper = { path = 'gate-keeper', features = ['awake'] }\n";
    let features = "[features]\nextra = []\n";
    fixture.append("Cargo.toml", &format!("{others}{keeper}{features}"));
    let keeper = "[package]\nname = 'gate-keeper'\nedition = '2024'\n[features]\nawake = []\n";
    fixture.write("gate-keeper/Cargo.toml", keeper);
    fixture.write("gate-keeper/src/lib.rs", "");
    let with_tokio = "syncpetri = { path = 'syncpetri', features = ['tokio'] }\ntokio = '1'";
    fixture.replace("Cargo.toml", "syncpetri.path = 'syncpetri'", with_tokio);
    let gate = "[package]\nname = 'gate'\nedition = '2024'\n[features]\nopen = []\n";
    fixture.write("gate/Cargo.toml", gate);
    let is_open = "pub const IS_OPEN: bool = cfg!(feature = \"open\");";
    fixture.write("gate/src/lib.rs", is_open);
    let source = Fixture::workspace().join("cargo-syncpetri/tests/fixtures/cases");
    fixture.copy(&source, "tests/cases");
    fixture
});

/// `cargo test`, for the tests that `filter` selects.
pub fn test(filter: &str) -> Command {
    CASES.cargo(&format!("test --test cases -- {filter}"))
}

/// The scenario of each finding that exploration has printed, on one line.
pub fn witnesses(ended: &Ended) -> Vec<&str> {
    let lines = ended.stdout.lines();
    let lines = lines.filter(|line| line.starts_with("replay: ") || line.starts_with("    in "));
    let scenarios = lines.filter_map(|line| line.split_once("scenario witness "));
    scenarios
        .map(|(_, rest)| &rest[..=rest.rfind('}').unwrap()])
        .collect()
}

/// Runs the last command that a finding has printed.
pub fn replay(ended: &Ended) -> Command {
    let mut lines = ended.stdout.lines().rev();
    let command = lines.find_map(|line| line.strip_prefix("replay: "));
    let mut shell = CASES.command("sh", "-c");
    shell.arg(command.unwrap());
    shell
}

#[track_caller]
pub fn passes(command: &mut Command) -> Ended {
    command.run().exits(0).omits("ok. 0 passed")
}

#[track_caller]
pub fn fails(command: &mut Command) -> Ended {
    command.run().exits(101).says("test result: FAILED")
}
