//! `cargo syncpetri test` explores the tests of a package that does not depend on SyncPetri.

#![cfg(all(target_os = "linux", target_env = "gnu"))]

use std::fs::File;
use std::net::TcpListener;
use std::process::Command;
use std::time::SystemTime;

use crate::support::{Ended, Fixture, Run};

/// Its program adds a line to a file, each time that it runs.
const PROGRAM: &str = r#"fn main() {
    let before = std::fs::read_to_string("runs").unwrap_or_default();
    std::fs::write("runs", before + "ran\n").unwrap();
    assert!(mailbox::count() > 0);
}"#;

fn package(name: &str) -> Fixture {
    let fixture = Fixture::bare(name).in_shared_target();
    let manifest = format!(
        "[workspace]\n[package]\nname = '{name}'\nedition = '2024'\n[lib]\nname = 'mailbox'\n"
    );
    fixture.write("Cargo.toml", &manifest);
    fixture.write("src/lib.rs", include_str!("../fixtures/explored/lib.rs"));
    fixture.write(
        "tests/all.rs",
        include_str!("../fixtures/explored/tests.rs"),
    );
    fixture
}

/// Each package has a target folder of its own, for its results.
fn command(fixture: &Fixture, arguments: &str) -> Command {
    let mut command = fixture.syncpetri(arguments);
    command.env("CARGO_TARGET_DIR", fixture.root.join("target"));
    command
}

fn run(fixture: &Fixture, arguments: &str) -> Ended {
    command(fixture, arguments).run()
}

#[test]
fn a_test_fails_for_what_libtest_would_fail_it_in_some_schedule() {
    let fixture = package("unported");
    run(&fixture, "test -- --show-output passes:: unit own_sockets")
        .exits(0)
        .says("test unit ... ok")
        .says("test passes::always_panics ... ok")
        .says("test passes::ignored ... ignored, not now")
        .says("alone stdout ----\n1 executions")
        .says("warning: passes::sometimes_catches_a_panic (tests/all.rs:21): in ")
        .says("a thread panicked: unheard (at tests/all.rs:23)")
        .omits("warning: passes::always_panics")
        .says("explored 5 tests in ");

    let ended = run(&fixture, "test --test all fails::")
        .exits(3)
        .says("0 passed; 5 failed")
        .says("(at tests/all.rs:38)")
        .says("one is lost")
        .says("the test did not panic")
        .says(r#"asks for "this", but the message is "that""#)
        .says("a deadlock");
    let replay = "cargo syncpetri test --test all fails::loses_an_update -- --exact";
    ended.says(replay);
    run(&fixture, replay.trim_start_matches("cargo syncpetri"))
        .exits(3)
        .says("0 passed; 1 failed");

    run(&fixture, "report").exits(3);
    let page = fixture.read("target/syncpetri/report.html");
    assert!(page.contains("fails::loses_an_update") && page.contains("is preempted"));

    run(&fixture, "test -- --list").exits(0).says("unit: test");
    run(&fixture, "test nothing")
        .exits(1)
        .says("no test matches `nothing`");
    run(&fixture, "test ignored")
        .exits(3)
        .says("no test was explored");
}

#[test]
fn effects_on_the_world_are_not_repeated() {
    let fixture = package("effects");
    fixture.write("src/bin/tool.rs", PROGRAM);
    fixture.write(
        "tests/own.rs",
        "fn main() { assert!(mailbox::count() > 0) }",
    );
    fixture.append("Cargo.toml", "[[test]]\nname = 'own'\nharness = false\n");
    let server = TcpListener::bind("127.0.0.1:0").unwrap();
    let mut test = command(&fixture, "test outside::");
    let address = server.local_addr().unwrap();
    test.env("SERVER", address.to_string());
    test.run()
        .exits(3)
        .says("7 passed; 0 failed")
        .says("signals_its_process (tests/all.rs:126): it sends a signal")
        .says("lowers_a_limit (tests/all.rs:131): it changes a limit of its process")
        .says("(tests/all.rs:111): a C library opens a socket for it (at tests/all.rs:115:")
        .says("not explored: outside::forks (tests/all.rs:103): it starts a process")
        .says("not explored: outside::connects (tests/all.rs:83): the machine cannot run this")
        .says(&format!(
            "it has not opened, {address} (at ./tests/all.rs:85:"
        ))
        .says("not explored: outside::runs_its_program (tests/all.rs:89): it starts a process")
        .says("not explored: outside::leaves_a_file (tests/all.rs:96): it fails on what earlier")
        .says("not explored: tests/own.rs: it has a harness of its own")
        .says("no test was explored");
    server.set_nonblocking(true).unwrap();
    assert_eq!(server.incoming().map_while(Result::ok).count(), 1);
    assert_eq!(fixture.read("runs"), "ran\n");

    // A test that is not explored can still fail.
    drop(server);
    let mut test = command(
        &fixture,
        "test --test all -- outside::connects passes::alone",
    );
    test.env("SERVER", "no address")
        .run()
        .exits(3)
        .says("outside::connects ... FAILED");
}

#[test]
fn an_accepted_race_hides_no_other_finding() {
    let fixture = package("accepting");
    let test = || run(&fixture, "test --test all hides_a_bug");
    let accept = |entries: &str| fixture.write("syncpetri.toml", entries);
    test().exits(3).says("a data race");
    // The test only calls the function that races.
    accept("[[accept]]\nplace = 'tests/all.rs:73'\nreason = 'a caller'");
    test().exits(3).says("a data race");
    let race = "[[accept]]\nplace = 'src/lib.rs:21'\nreason = 'only a statistic'\n";
    accept(race);
    test().exits(3).says("the hidden bug").omits("a data race");
    run(&fixture, "test --test all fails_after_a_race")
        .exits(3)
        .says("what follows");
    accept(&format!(
        "{race}[[accept]]\ntest = 'hides_*'\nfinding = 'hidden'\nreason = 'known'"
    ));
    test()
        .exits(0)
        .says("in part: hides_a_bug_behind_a_race")
        .says("(only a statistic): a data race")
        .says("(known): the main thread panicked: the hidden bug")
        .omits("executions a thread panicked");
    accept("[[accept]]\ntest = 'hides_*'");
    test()
        .exits(3)
        .says("syncpetri.toml:1: an `[[accept]]` needs a `reason`");
}

/// `cargo clean -p` does not reach the twin's folder, so it is no cure here.
#[test]
fn a_source_file_that_arrives_with_an_old_time_is_built() {
    let fixture = package("unpacked");
    run(&fixture, "test --lib").exits(0);
    fixture.replace("src/lib.rs", "count() > 0", "count() > 1");
    let library = File::open(fixture.root.join("src/lib.rs")).unwrap();
    library.set_modified(SystemTime::UNIX_EPOCH).unwrap();
    run(&fixture, "test --lib").exits(3).says("count() > 1");
}

#[test]
fn a_workspace_may_have_packages_of_both_sorts() {
    let fixture = Fixture::bare("ported").with_twin();
    fixture.append("Cargo.toml", "[workspace]\nmembers = ['plain']\n");
    fixture.write(
        "tests/ported.rs",
        "#[syncpetri::test] fn attribute() { assert!(1 < 2) }",
    );
    fixture.write(
        "plain/Cargo.toml",
        "[package]\nname = 'plain'\nedition = '2024'",
    );
    fixture.write(
        "plain/src/lib.rs",
        include_str!("../fixtures/explored/lib.rs"),
    );
    let mut test = fixture.syncpetri("test -p ported -p plain");
    test.run()
        .exits(0)
        .says("test attribute ... ok")
        .says("test unit ... ok")
        .says("explored 1 test in ");
}

#[test]
#[ignore = "needs cargo-nextest"]
fn nextest_explores_its_partition() {
    let fixture = package("spread");
    let half = |number| {
        run(
            &fixture,
            &format!("nextest run --test all --partition count:{number}/2 fails::"),
        )
    };
    half(1)
        .exits(3)
        .says("explored 3 tests in ")
        .says("3 failed");
    half(2)
        .exits(3)
        .says("explored 2 tests in ")
        .says("2 failed");
    run(&fixture, "nextest run --lib")
        .exits(0)
        .says("explored 1 test in ");
}

#[test]
fn the_default_budget_finds_the_bugs_of_tokio_tests_on_any_seed() {
    let fixture = Fixture::bare("service").in_shared_target();
    fixture.write(
        "Cargo.toml",
        "[workspace]\n[package]\nname = 'service'\nedition = '2024'\n[dependencies]\n\
         tokio = { version = '1', features = ['rt-multi-thread', 'macros', 'sync', 'time', 'net', 'io-util'] }\n",
    );
    fixture.write("src/lib.rs", include_str!("../fixtures/explored/tokio.rs"));
    run(&fixture, "test must_pass")
        .exits(0)
        .says("explored 4 tests in ");
    for seed in ["0", "1", "2"] {
        command(&fixture, "test must_fail")
            .env("SYNCPETRI_SEED", seed)
            .run()
            .exits(3)
            .says("0 passed; 4 failed")
            .says("is preempted before an atomic load inside `Notify::notified`")
            .says("charged twice");
    }
}
