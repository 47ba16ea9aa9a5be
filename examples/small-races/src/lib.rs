//! Small types on std's primitives that know nothing of SyncPetri. Each has a faulty and a sound form.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::sync::{Condvar, Mutex};
use std::time::Duration;

#[derive(Default)]
pub struct Counter<const FAULTY: bool>(AtomicUsize);

impl<const FAULTY: bool> Counter<FAULTY> {
    pub fn increment(&self) -> usize {
        if !FAULTY {
            return self.0.fetch_add(1, SeqCst);
        }
        let before = self.0.load(SeqCst);
        self.0.store(before + 1, SeqCst); // the lost update
        before
    }
}

/// Two accounts, with a lock each.
#[derive(Default)]
pub struct Bank<const FAULTY: bool> {
    left: Mutex<()>,
    right: parking_lot::Mutex<()>,
}

impl<const FAULTY: bool> Bank<FAULTY> {
    pub fn pay_right(&self) {
        let _left = self.left.lock();
        let _right = self.right.lock();
    }

    pub fn pay_left(&self) {
        if !FAULTY {
            return self.pay_right();
        }
        let _right = self.right.lock();
        let _left = self.left.lock(); // the other order
    }
}

/// Peterson's flags without his turn, so two callers can wait for each other.
#[derive(Default)]
pub struct Doorway<const FAULTY: bool> {
    wanted: [AtomicBool; 2],
    queue: [Mutex<()>; 2],
}

impl<const FAULTY: bool> Doorway<FAULTY> {
    pub fn pass(&self, side: usize) {
        let _first_of_side = self.queue[side].lock();
        self.wanted[side].store(true, SeqCst);
        while self.wanted[1 - side].load(SeqCst) {
            if !FAULTY && side == 1 {
                self.wanted[side].store(false, SeqCst);
                while self.wanted[0].load(SeqCst) {
                    std::thread::sleep(Duration::from_secs(3600));
                }
                self.wanted[side].store(true, SeqCst);
            }
            std::hint::spin_loop();
        }
        self.wanted[side].store(false, SeqCst);
    }
}

#[derive(Default)]
pub struct Latch<const FAULTY: bool> {
    open: Mutex<bool>,
    opened: Condvar,
}

impl<const FAULTY: bool> Latch<FAULTY> {
    pub fn open(&self) {
        *self.open.lock().unwrap() = true;
        self.opened.notify_all();
    }

    pub fn wait(&self) {
        if !FAULTY {
            drop(
                self.opened
                    .wait_while(self.open.lock().unwrap(), |open| !*open),
            );
        } else if !*self.open.lock().unwrap() {
            drop(self.opened.wait(self.open.lock().unwrap()));
        }
    }

    /// Gives up after an hour.
    pub fn wait_a_while(&self) -> bool {
        let (open, hour) = (self.open.lock().unwrap(), Duration::from_secs(3600));
        *self
            .opened
            .wait_timeout_while(open, hour, |open| !*open)
            .unwrap()
            .0
    }
}

#[test]
fn a_binary_without_syncpetri_links_and_runs() {
    let counter = Counter::<false>::default();
    assert_eq!([counter.increment(), counter.increment()], [0, 1]);
}
