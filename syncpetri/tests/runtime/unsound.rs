//! Suites for libraries that give right answers and misuse memory.

#![allow(unsafe_code)]

use std::cell::UnsafeCell;
use std::mem::{ManuallyDrop, MaybeUninit};
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::sync::{Mutex, RwLock};

use syncpetri::Message;

use crate::child;

const FLAW: &str = "UNSOUND_FLAW";

#[derive(Clone, Copy, Debug, PartialEq)]
enum Flaw {
    None,
    RelaxedLock,
    LockWithoutExclusion,
    WriteUnderReadLock,
    MaximumInTwoSteps,
    Leak,
    CloneAfterDrop,
    DropOfNothing,
}

fn chosen(flaws: &[Flaw]) -> Flaw {
    let mut flaws = flaws.iter().copied();
    let flaw = flaws.find(|flaw| child::is_chosen(FLAW, flaw));
    flaw.unwrap_or(Flaw::None)
}

pub struct Slot {
    flaw: Flaw,
    locked: AtomicBool,
    shared: RwLock<()>,
    level: AtomicUsize,
    taken: UnsafeCell<bool>,
}

// SAFETY: without a flaw, `taken` is behind `locked`. With one, it runs only on the engine.
unsafe impl Sync for Slot {}

impl Slot {
    fn new() -> Self {
        use Flaw::*;
        Self {
            flaw: chosen(&[
                RelaxedLock,
                LockWithoutExclusion,
                WriteUnderReadLock,
                MaximumInTwoSteps,
                Leak,
            ]),
            locked: false.into(),
            shared: RwLock::default(),
            level: 0.into(),
            taken: false.into(),
        }
    }

    fn take(&self) -> bool {
        // SAFETY: see `Sync`.
        let take = || !unsafe { self.taken.get().replace(true) };
        let mut release = Release;
        match self.flaw {
            Flaw::WriteUnderReadLock => return self.shared.read().is_ok_and(|_guard| take()),
            Flaw::MaximumInTwoSteps => {
                let is_free = self.level.fetch_max(0, SeqCst) == 0;
                self.level.fetch_max(1, SeqCst);
                return is_free;
            }
            Flaw::LockWithoutExclusion => {
                while self.locked.load(SeqCst) {
                    std::hint::spin_loop();
                }
                self.locked.store(true, SeqCst);
            }
            flaw => {
                while self.locked.swap(true, Acquire) {}
                if flaw == Flaw::RelaxedLock {
                    release = Relaxed;
                }
            }
        }
        let has_got = take();
        self.locked.store(false, release);
        if self.flaw == Flaw::Leak && !has_got {
            std::hint::black_box(Box::into_raw(Box::new([0_u8; 24])));
        }
        has_got
    }
}

pub struct Shelf(Flaw, Mutex<Vec<Message>>);

impl Shelf {
    fn put(&self, message: Message) {
        if self.0 == Flaw::CloneAfterDrop {
            let mut copy = ManuallyDrop::new(message.clone());
            // SAFETY: none, but a message owns nothing.
            unsafe { ManuallyDrop::drop(&mut copy) };
            drop(Message::clone(&copy));
        }
        if self.0 == Flaw::DropOfNothing {
            let mut room: Box<MaybeUninit<Message>> = Box::new_uninit();
            // SAFETY: none, but the engine fills new blocks, and a message checks itself first.
            unsafe { std::hint::black_box(&mut room).assume_init_drop() };
        }
        self.1.lock().unwrap().push(message);
    }
}

syncpetri::petri_net! {
    net once {
        handle Slot = 1;
        place Free = 1;
        op take(&Slot) { Got { take Free; } Busy { otherwise; } }
    }
    net shelved {
        color Msg: fresh + Clone;
        handle Shelf = 1;
        place Held: bag<Msg>;
        op shelve(&Shelf, m: Msg) { put Held(m); }
    }
}

#[syncpetri::scenarios(model = once, budget = 80)]
mod slot {
    type Slot = super::Slot;

    fn new() -> Slot {
        Slot::new()
    }
    fn take(slot: &Slot) -> Take {
        if slot.take() { Take::Got } else { Take::Busy }
    }

    syncpetri::scenario! { scenario two_takers { par { { take(slot); } { take(slot); } } } }
}

#[syncpetri::scenarios(model = shelved, budget = 16)]
mod shelf {
    use super::Flaw::{CloneAfterDrop, DropOfNothing};

    type Shelf = super::Shelf;

    fn new() -> Shelf {
        let flaw = super::chosen(&[CloneAfterDrop, DropOfNothing]);
        super::Shelf(flaw, Default::default())
    }
    fn shelve(shelf: &Shelf, m: Msg) {
        shelf.put(m);
    }

    syncpetri::scenario! { scenario one_message { shelve(shelf, m1); } }
}

#[track_caller]
fn finding(test: &str, flaw: Flaw) -> child::Output {
    let output = child::tests(test).env(FLAW, &format!("{flaw:?}")).fails();
    output.blames_only_the_library();
    output
}

#[test]
fn a_race_shows_both_accesses_and_the_ordering_that_is_too_weak() {
    let output = finding("unsound::slot::explore_1", Flaw::RelaxedLock);
    output.says("have a data race");
    output.says("in task 1 writes\n        at ");
    output.says("in task 2 writes\n        at ");
    output.says("if the first were `Release`");
    output.says("makes an atomic store (`Relaxed`)\n        at ");
    assert_eq!(output.witnesses(), [["take(slot)"; 2]]);
}

#[test]
fn a_lock_that_does_not_exclude_is_a_race() {
    for flaw in [Flaw::LockWithoutExclusion, Flaw::WriteUnderReadLock] {
        finding("unsound::slot::two_takers", flaw).says("have a data race");
    }
}

#[test]
fn tasks_switch_at_fetch_max() {
    finding("unsound::slot::two_takers", Flaw::MaximumInTwoSteps).says("gave `Got`");
}

#[test]
fn a_leak_shows_where_its_block_was_made() {
    let output = finding("unsound::slot::two_takers", Flaw::Leak);
    output
        .says("a leak that grows")
        .says("of 24 bytes\n        at ");
}

#[test]
fn a_message_notices_its_misuse() {
    let test = "unsound::shelf::one_message";
    finding(test, Flaw::CloneAfterDrop).says("a use of m1 after its drop");
    finding(test, Flaw::DropOfNothing).says("a message that never was");
}
