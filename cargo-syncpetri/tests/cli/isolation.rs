//! Plain `cargo test` finds races inside calls, and outlives whatever the library does.

#![cfg(all(target_os = "linux", target_env = "gnu"))]

use std::fs;
use std::os::unix::process::CommandExt;
use std::process::Stdio;

use crate::cases::{CASES, fails, passes, test, witnesses};
use crate::support::{Run, wait_until};

const THREE_BUMPS: &str = "{ 1: bump(c); 2: bump(c); 3: bump(c); }";

#[test]
fn a_load_and_then_a_store_is_no_lock() {
    let ended = fails(test("check_then_act::").env("RUST_BACKTRACE", "1"))
        .says("check_then_act::both ... FAILED")
        .says("is preempted before an atomic store")
        .omits("stack backtrace");
    let both = "{ par { { 1: try_acquire(l); } { 2: try_acquire(l); } } }";
    assert_eq!(witnesses(&ended), [both]);
}

#[test]
fn each_crash_has_one_shrunk_witness_and_the_other_tests_report() {
    for (crash, words) in [
        ("segv", "SIGSEGV"),
        ("abort", "SIGABRT"),
        ("exit", "ended the process (exit status: 0)"),
        ("stack", "stack overflow"),
        ("double", "free"),
        (
            "null",
            "null pointer dereference occurred (at tests/cases/crashes.rs:",
        ),
        (
            "unchecked",
            "slice::get_unchecked requires that the index is within",
        ),
        ("drop", "panicked: in drop"),
        ("drop2", "panicked: first (at "),
        ("any", "panicked: a panic without a message"),
        ("html", "\\u{1b}[31m \\u{0} é\n    | scenario evil"),
        ("alloc", "has taken more than 256 MiB of memory"),
    ] {
        let mut command = test("crashes::");
        let ended = fails(command.env("CRASH", crash).env("SYNCPETRI_MEMORY", "256M"))
            .says(words)
            .says("crashing::named ... FAILED")
            .says("z_ordinary_test ... ok")
            .omits("Inconclusive");
        assert_eq!(witnesses(&ended), [THREE_BUMPS], "{}", ended.text);
    }
}

#[test]
fn an_endless_loop_is_shrunk() {
    let mut command = test("crashing::explore_1");
    let ended = fails(command.env("CRASH", "loop").env("SYNCPETRI_TIMEOUT", "3s"));
    assert_eq!(witnesses(&ended), [THREE_BUMPS], "{}", ended.text);
}

#[test]
fn a_crash_hides_no_other_bug() {
    let mut command = test("crashing::explore_");
    let ended = fails(command.env("CRASH", "abort").env("MISCOUNTS", "1"));
    let miscount = "{ 1: bump(c); 2: bump(c); 3: get(c); }";
    assert!(witnesses(&ended).contains(&miscount), "{}", ended.text);
    ended.says("SIGABRT");
}

#[test]
fn a_deadlock_keeps_no_lock_from_later_executions() {
    let ended = fails(&mut test("contagion::"));
    let is_passed = |line: &&str| line.contains("::beside_it::") && line.ends_with("... ok");
    assert_eq!(ended.stdout.lines().filter(is_passed).count(), 9);
    let [witness] = witnesses(&ended)[..] else {
        panic!("{}", ended.text);
    };
    assert!(witness.starts_with("{ par {") && witness.matches(';').count() == 2);
    ended.says("every thread is blocked");
}

#[test]
fn correct_libraries_pass() {
    passes(&mut test("neighbour_test:: correct_std:: --skip big_table"));
    // Each execution of these touches a quarter of a million cells, so one part must do.
    passes(&mut test(
        "big_table::explore_1 ::table::explore_1 ::table::named",
    ));
    passes(test("::table::explore_1").env("SYNCPETRI_ENGINE", "loom"));
}

#[test]
fn a_slow_call_is_no_liveness_bug() {
    let slow = |timeout| {
        let mut command = test("lazy::explore_1");
        command.env("SLOW", "700").env("SYNCPETRI_TIMEOUT", timeout);
        command
    };
    passes(&mut slow("5s"));
    fails(&mut slow("0.3s"))
        .says("Inconclusive: `1: bump(c)` has not returned")
        .says("raise `SYNCPETRI_TIMEOUT`")
        .omits("liveness");
}

#[test]
fn a_spin_in_a_published_crate_is_shrunk() {
    let ended = fails(&mut test("async_lock_spin::"))
        .says("(liveness layer, liveness bug)")
        .says("never returns: it spins")
        .omits("Inconclusive");
    let is_short = |witness: &&str| witness.matches(';').count() <= 4;
    let witnesses = witnesses(&ended);
    assert!(
        !witnesses.is_empty() && witnesses.iter().all(is_short),
        "{}",
        ended.text
    );
}

#[test]
fn an_accepted_race_passes_on_any_engine() {
    for engine in ["", "steps", "loom", "preempt"] {
        passes(test("accept_preempt_only::").env("SYNCPETRI_ENGINE", engine));
    }
    let mut on_threads = test("latch::lost");
    passes(on_threads.env("SYNCPETRI_ENGINE", "threads"));
}

#[test]
fn a_test_that_is_killed_leaves_no_worker() {
    leaves_no_worker("kill", |_, driver| format!("kill -KILL {driver}"));
}

#[test]
fn ctrl_c_leaves_no_worker() {
    // A terminal signals the whole group of processes.
    leaves_no_worker("ctrl-c", |group, _| format!("kill -INT -{group}"));
}

/// `end` gives the command that ends a hanging test, from the ids of cargo and of the test.
fn leaves_no_worker(name: &str, end: fn(u32, &str) -> String) {
    passes(&mut test("crashes::an_ordinary_test"));
    let tag = format!("WORKERS_OF={}-{name}", std::process::id());
    let tagged = |wanted: &str| {
        let processes = fs::read_dir("/proc").unwrap().flatten();
        let has = |process: &fs::DirEntry, file, text: &str| {
            let content = fs::read(process.path().join(file)).unwrap_or_default();
            String::from_utf8_lossy(&content).contains(text)
        };
        let ours = processes.filter(|it| has(it, "environ", &tag) && has(it, "cmdline", wanted));
        Vec::from_iter(ours.map(|process| process.file_name()))
    };
    // A shell's background job ignores Ctrl-C, and so would its children.
    let mut command = CASES.command("env", "--default-signal=INT");
    command.arg(env!("CARGO"));
    command.args(["test", "--test", "cases", "crashing::named"]);
    let (name, value) = tag.split_once('=').unwrap();
    command.env(name, value).env("CRASH", "loop");
    command
        .env("SYNCPETRI_TIMEOUT", "1h")
        .env("SYNCPETRI_ENGINE", "loom");
    let mut cargo = command
        .process_group(0)
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    // The first worker only constructs the library.
    let mut seen = Vec::new();
    wait_until(|| {
        std::thread::sleep(std::time::Duration::from_millis(300));
        let before = std::mem::replace(&mut seen, tagged("__syncpetri_worker"));
        !seen.is_empty() && seen == before
    });
    let drivers = tagged("debug/deps/cases-");
    let driver = drivers.iter().find(|it| !seen.contains(it)).unwrap();
    CASES
        .command("sh", "-c")
        .arg(end(cargo.id(), driver.to_str().unwrap()))
        .run()
        .exits(0);
    cargo.wait().unwrap();
    wait_until(|| tagged("__syncpetri_worker").is_empty());
}

#[test]
#[ignore = "needs cargo-nextest"]
fn nextest_prints_a_bug_once_and_its_partitions_add_up() {
    let nextest = |more: &str| {
        CASES
            .cargo(&format!("nextest run --no-fail-fast --test cases {more}"))
            .run()
    };
    let all = nextest("-j1 check_then_act::explore_")
        .exits(100)
        .says("8 failed");
    assert_eq!(
        all.text.matches("SemanticFailure").count(),
        1,
        "{}",
        all.text
    );
    for half in 1..=2 {
        nextest(&format!("--partition count:{half}/2 global_singleton::"))
            .exits(0)
            .says("5 passed");
    }
}
