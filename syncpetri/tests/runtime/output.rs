//! A test may print anything, and a report shows what its failing execution printed.

use std::io::{self, Read, Write};
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::{fs, thread};

use crate::child;

/// The count that two racing threads reach.
fn count() -> usize {
    let count = AtomicUsize::new(0);
    let bump = || count.store(count.load(SeqCst) + 1, SeqCst);
    thread::scope(|scope| {
        scope.spawn(bump);
        bump();
    });
    count.into_inner()
}

#[syncpetri::test]
fn every_byte_can_be_printed_and_the_input_is_empty() {
    let bytes: Vec<u8> = (0..=u8::MAX).collect();
    io::stdout().write_all(&bytes).unwrap();
    io::stderr().write_all(&bytes).unwrap();
    assert_eq!(io::stdin().read(&mut [0]).unwrap(), 0);
}

/// Its parent is the driver, so this looks at both from the inside.
#[syncpetri::test(budget = 1_000)]
#[ignore = "its driver must run no other test"]
fn prints_100_kb_in_each_execution() {
    io::stdout().write_all(&[b'.'; 100_000]).unwrap();
    assert!(fs::metadata("/proc/self/fd/1").unwrap().len() <= 100_000);
    for process in [std::process::id(), std::os::unix::process::parent_id()] {
        let pages = fs::read_to_string(format!("/proc/{process}/statm")).unwrap();
        let pages: usize = pages.split(' ').nth(1).unwrap().parse().unwrap();
        assert!(pages * 4096 < 50 << 20);
    }
    (0..8).for_each(|_| _ = count());
}

#[test]
fn output_takes_no_memory() {
    let tests = child::tests("output::prints_100_kb").and("--ignored");
    tests.passes().says("\n100");
}

#[syncpetri::test]
#[ignore = "it fails, and the next test reads how"]
fn prints_its_count() {
    let count = count();
    eprintln!("on standard error: {count}\x1b[2J");
    print!("with no end of line: {count}");
    assert!(count > 1);
}

#[test]
fn only_the_failing_executions_output_is_shown() {
    let output = child::tests("output::prints_its_count")
        .and("--ignored")
        .fails();
    output
        .says("on standard error: 1\\u{1b}[2J")
        .says("with no end of line: 1");
    output.never_says("on standard error: 2");
}

#[syncpetri::test]
#[ignore = "it fails, and the next test reads how"]
fn aborts() {
    extern "C" fn cannot_unwind() {
        panic!("the last words");
    }
    let count = count();
    println!("the count is {count}");
    if count == 1 {
        cannot_unwind();
    }
}

#[test]
fn so_it_is_when_the_process_dies() {
    let output = child::tests("output::aborts").and("--ignored").fails();
    output.says("SemanticFailure: the test ended the process");
    output.says("the main thread panicked: the last words");
    output.says("the count is 1").never_says("the count is 2");
}
