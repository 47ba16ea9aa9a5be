//! What the report of a test function says, and its replay.

use std::hint::black_box;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU32, Ordering::SeqCst};
use std::thread;

use crate::child::{self, Output};

fn report(test: &str) -> Output {
    child::tests(&format!("reports::{test}"))
        .and("--ignored")
        .fails()
}

/// The place of the line of this file that ends with this mark.
fn place(mark: &str) -> String {
    let mut lines = include_str!("reports.rs").lines();
    let position = lines.position(|line| line.ends_with(&format!("// {mark}")));
    format!("at ./tests/runtime/reports.rs:{}:", position.unwrap() + 1)
}

fn count_to_two() -> u32 {
    let count = AtomicU32::new(40);
    let bump = || {
        let seen = count.load(SeqCst); // load
        count.store(seen + 1, SeqCst); // store
    };
    thread::scope(|scope| {
        let named = thread::Builder::new().name("counter".to_owned());
        named.spawn_scoped(scope, bump).unwrap();
        bump();
    });
    count.into_inner() - 40
}

#[syncpetri::test]
#[ignore = "it fails"]
fn loses_an_update() {
    (0..20).for_each(|_| thread::spawn(|| {}).join().unwrap());
    let count = count_to_two();
    println!("it is {count}");
    assert_eq!(count, 2);
}

#[test]
fn the_interleaving_has_names_values_and_the_one_preemption() {
    let output = report("loses_an_update");
    output
        .says("turns with no preemption")
        .says("thread 21 (`counter`)");
    output.says(&format!(
        "loads 40 (`SeqCst`) in `count_to_two` {}",
        place("load")
    ));
    output.says(&format!(
        "is preempted before an atomic store in `count_to_two` {}",
        place("store")
    ));
    assert_eq!(
        output.text.matches("is preempted").count(),
        1,
        "{}",
        output.text
    );
}

fn words_after<'a>(output: &'a Output, start: &str) -> Vec<&'a str> {
    let line = output
        .text
        .lines()
        .find_map(|line| line.strip_prefix(start));
    line.unwrap().split(' ').collect()
}

#[test]
fn a_token_replays_one_execution_and_a_stale_one_searches() {
    let output = report("loses_an_update");
    let token = words_after(&output, "replay: SYNCPETRI_SCHEDULE=")[0];
    let with = |token| {
        child::tests("reports::loses_an_update")
            .and("--ignored")
            .env("SYNCPETRI_SCHEDULE", token)
            .fails()
    };
    with(token)
        .says("found by execution 1 ")
        .says("it is 1")
        .says(token);
    with("0:0.0")
        .never_says("found by execution 1 ")
        .says("it is 1");
    with("nonsense").says("SYNCPETRI_SCHEDULE is `nonsense`");
}

#[test]
fn the_twin_runs_that_execution_by_itself_for_a_debugger() {
    let output = report("loses_an_update");
    let words = words_after(&output, "debug: SYNCPETRI_SCHEDULE=");
    let [token, "gdb", "--args", twin, arguments @ ..] = &words[..] else {
        panic!("{words:?}");
    };
    let mut twin = syncpetri_protocol::emulator::command(twin);
    let ran = twin
        .args(arguments)
        .env("SYNCPETRI_SCHEDULE", token)
        .output()
        .unwrap();
    assert!(
        String::from_utf8_lossy(&ran.stdout).contains("it is 1"),
        "{ran:?}"
    );
    assert_eq!(ran.status.code(), Some(101));
}

#[syncpetri::test]
#[ignore = "it fails"]
fn deadlocks() {
    let (one, other) = (Mutex::new(()), Mutex::new(()));
    thread::scope(|scope| {
        scope.spawn(|| drop((one.lock(), other.lock()))); // forward
        drop((other.lock(), one.lock())); // backward
    });
}

#[test]
fn a_hang_has_the_wait_of_each_thread() {
    let output = report("deadlocks");
    for (thread, mark) in [("the main thread", "backward"), ("thread 1", "forward")] {
        output.says(&format!(
            "= {thread} blocks inside `Mutex::lock`, in `deadlocks` {}",
            place(mark)
        ));
    }
}

#[syncpetri::test]
#[ignore = "it fails"]
fn aborts() {
    if count_to_two() == 1 {
        std::process::abort(); // abort
    }
}

#[syncpetri::test]
#[ignore = "it fails"]
fn recurses() {
    fn depth(left: u32) -> u32 {
        black_box(&[0_u8; 2048]);
        left.checked_sub(1).map_or(0, |left| depth(left) + 1)
    }
    depth(u32::MAX);
}

#[test]
fn a_crash_has_its_schedule() {
    report("aborts")
        .says("(SIGABRT)")
        .says("is preempted")
        .says(&place("abort"));
    report("recurses").says("overflowed its stack");
}
