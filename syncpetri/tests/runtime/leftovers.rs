//! Failures that show only once, and what a library's statics and threads are left with.

#![allow(unsafe_code)]

use std::fs::{self, File};
use std::hint::black_box;
use std::io::Write;
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::{env, thread};

use syncpetri::Message;

use crate::child::{self, is_chosen};

const FLAW: &str = "LEFTOVER_FLAW";
/// A file that does not exist at first.
const MARKER: &str = "LEFTOVER_MARKER";

#[derive(Clone, Copy, Debug)]
enum Flaw {
    FaultsOnce,
    /// It takes more steps, the longer the marker has grown.
    ReadsAFile,
    LeaksABlock,
    FillsARegistry,
    HoardsMessages,
    StartsAThreadThatDies,
}

fn fault_once() {
    if File::create_new(env::var_os(MARKER).unwrap()).is_ok() {
        println!("the only time");
        let block = Box::into_raw(Box::new(1_u64));
        // SAFETY: none, but the machine stops before the read.
        unsafe {
            drop(Box::from_raw(block));
            black_box(*black_box(block));
        }
    }
}

fn read_a_file() {
    let mut file = File::options()
        .append(true)
        .create(true)
        .open(env::var_os(MARKER).unwrap())
        .unwrap();
    file.write_all(b".").unwrap();
    for _ in 0..file.metadata().unwrap().len().ilog2() {
        black_box(Box::new(0));
    }
}

pub struct Shelf(AtomicUsize);

impl Shelf {
    fn shelve(&self, message: Message) {
        // As a collector would, it drops messages in batches.
        static GARBAGE: Mutex<Vec<Message>> = Mutex::new(Vec::new());
        static REGISTRY: Mutex<Vec<String>> = Mutex::new(Vec::new());
        if self.0.fetch_add(1, SeqCst) == 2 && is_chosen(FLAW, Flaw::FaultsOnce) {
            fault_once();
        }
        if is_chosen(FLAW, Flaw::ReadsAFile) {
            read_a_file();
        }
        if is_chosen(FLAW, Flaw::LeaksABlock) {
            std::mem::forget(black_box(Box::new([0_u8; 100])));
        }
        if is_chosen(FLAW, Flaw::FillsARegistry) {
            REGISTRY.lock().unwrap().push("x".repeat(40));
        }
        if is_chosen(FLAW, Flaw::StartsAThreadThatDies) {
            thread::spawn(|| panic!("the janitor has died"));
        }
        let mut garbage = GARBAGE.lock().unwrap();
        garbage.push(message);
        if garbage.len() == 20 && !is_chosen(FLAW, Flaw::HoardsMessages) {
            garbage.clear();
        }
    }
}

syncpetri::petri_net! {
    net shelving {
        color Msg: fresh;
        handle Shelf = 1;
        place Count;
        op shelve(&Shelf, m: Msg) { put Count; }
        probe count(&Shelf) = Count;
    }
}

/// The constructor leaks what it makes, and one finding is accepted.
#[syncpetri::scenarios(model = shelving, budget = 80)]
mod shelf {
    use super::SeqCst;

    type Shelf = &'static super::Shelf;

    fn new() -> Shelf {
        Box::leak(Box::new(super::Shelf(0.into())))
    }
    fn shelve(shelf: &Shelf, m: Msg) {
        shelf.shelve(m);
    }
    fn count(shelf: &Shelf) -> usize {
        shelf.0.load(SeqCst).max(1)
    }

    syncpetri::accept! { "it never says 0"; scenario empty { count(shelf); } }
}

/// Runs some tests with a flaw, and with a marker of their own.
fn with(flaw: Flaw, filter: &str, run: fn(child::Child) -> child::Output) -> child::Output {
    let name = format!("marker-{}-{flaw:?}-{}", std::process::id(), filter.len());
    let marker = env::temp_dir().join(name);
    let tests = child::tests(filter).and("--include-ignored");
    let output = run(tests
        .env(FLAW, &format!("{flaw:?}"))
        .env(MARKER, marker.to_str().unwrap()));
    let _ = fs::remove_file(marker);
    output
}

fn finding(flaw: Flaw) -> child::Output {
    with(flaw, "leftovers::shelf::explore_1", child::Child::fails)
}

#[test]
fn a_failure_that_does_not_repeat_is_reported_beside_an_accepted_one() {
    let output = finding(Flaw::FaultsOnce);
    output.says("accepted: ").says("Inconclusive: ");
    output.says("has a use after free, but not when the same schedule ran again");
    output.says("frees the block").says("the only time");
}

#[test]
fn a_leak_of_the_constructors_hides_no_other() {
    finding(Flaw::LeaksABlock)
        .says("a leak")
        .says("of 100 bytes")
        .blames_only_the_library();
}

#[test]
fn a_static_that_keeps_growing_is_a_leak() {
    finding(Flaw::FillsARegistry)
        .says("a leak that grows")
        .says("of 40 bytes");
}

#[test]
fn so_is_a_message_that_a_static_never_lets_go_of() {
    finding(Flaw::HoardsMessages)
        .says("was never dropped")
        .blames_only_the_library();
}

#[test]
fn a_panic_that_ends_a_thread_of_the_librarys_is_a_finding() {
    finding(Flaw::StartsAThreadThatDies).says("which nobody joins, panicked: the janitor has died");
}

#[test]
fn a_suite_says_when_a_scenario_no_longer_does_what_it_did() {
    let output = with(
        Flaw::ReadsAFile,
        "leftovers::shelf::explore_8",
        child::Child::passes,
    );
    output.says("the library is not deterministic");
    let output = child::tests("leftovers::shelf::explore_8").passes();
    output.never_says("not deterministic");
}

#[syncpetri::test]
#[ignore = "the tests below give it a marker"]
fn function_with_a_flaw() {
    if is_chosen(FLAW, Flaw::FaultsOnce) {
        fault_once();
    }
    let count = AtomicUsize::new(0);
    thread::scope(|scope| {
        scope.spawn(|| count.fetch_add(1, SeqCst));
        count.fetch_add(1, SeqCst);
    });
    read_a_file();
}

#[test]
fn a_function_that_fails_once_is_inconclusive() {
    let output = with(
        Flaw::FaultsOnce,
        "leftovers::function_with_a_flaw",
        child::Child::fails,
    );
    output.says("Inconclusive: a use after free, but not when the same schedule ran again");
    output.says("the only time");
}

#[test]
fn a_function_says_when_its_first_schedule_no_longer_does_what_it_did() {
    let output = with(
        Flaw::ReadsAFile,
        "leftovers::function_with_a_flaw",
        child::Child::passes,
    );
    output.says("the test is not deterministic");
}
