//! Suites over a set that is correct until `SEEDED_FAULT` names a fault.

use std::collections::BTreeSet;
use std::sync::Mutex;

pub const VARIABLE: &str = "SEEDED_FAULT";

#[derive(Clone, Copy, Debug)]
pub enum Fault {
    /// `insert` looks for the key under one lock, and adds it under another.
    CheckThenInsert,
    /// `remove` does the same.
    CheckThenRemove,
    /// `remove` keeps the key 2, even with no race.
    KeepsTwo,
    /// `contains` takes the lock twice.
    Relocks,
    /// A gate's waiter looks at the flag under one lock, and registers under another.
    CheckThenWait,
    /// A gate that has been opened cannot be closed.
    StaysOpen,
    /// A gate wakes its waiters under its lock.
    WakesUnderLock,
    /// A full channel drops a message, and says that it was sent.
    DiscardsWhenFull,
}

impl Fault {
    pub fn is_on(self) -> bool {
        let is_named = |names: String| names.contains(&format!("{self:?}"));
        std::env::var(VARIABLE).is_ok_and(is_named)
    }
}

pub struct Keys {
    keys: Mutex<BTreeSet<u8>>,
    splits_insert: bool,
}

impl Keys {
    fn new(splits_insert: bool) -> Self {
        Self {
            keys: Mutex::default(),
            splits_insert,
        }
    }

    fn insert(&self, key: u8) -> bool {
        let was_absent = self.splits_insert.then(|| !self.contains(key));
        let is_added = self.keys.lock().unwrap().insert(key);
        was_absent.unwrap_or(is_added)
    }

    fn remove(&self, key: u8) -> bool {
        if key == 2 && Fault::KeepsTwo.is_on() {
            return self.contains(key);
        }
        let was_present = Fault::CheckThenRemove.is_on().then(|| self.contains(key));
        let is_removed = self.keys.lock().unwrap().remove(&key);
        was_present.unwrap_or(is_removed)
    }

    fn contains(&self, key: u8) -> bool {
        let _first = Fault::Relocks.is_on().then(|| self.keys.lock());
        self.keys.lock().unwrap().contains(&key)
    }
}

macro_rules! suite {
    ($name:ident($($argument:tt)*), $splits_insert:expr; $($item:item)*) => {
        #[syncpetri::scenarios($($argument)*)]
        mod $name {
            use super::*;

            type Set = Keys;

            fn new() -> Set {
                Set::new($splits_insert)
            }
            fn remove(set: &Set, key: u8) -> bool {
                set.remove(key)
            }
            fn contains(set: &Set, key: u8) -> bool {
                set.contains(key)
            }
            $($item)*
        }
    };
}

suite! {
    alone(budget = 160), Fault::CheckThenInsert.is_on();

    fn insert(set: &Set, key: u8) -> bool {
        set.insert(key)
    }
}

suite! {
    referred(reference = plain_set, budget = 80), Fault::CheckThenInsert.is_on();

    fn insert(set: &Set, key: u8) -> bool {
        set.insert(key)
    }
}

suite! {
    marked(budget = 160, engines = [preempt]), true;

    #[not_atomic]
    fn insert(set: &Set, key: u8) -> bool {
        set.insert(key)
    }
}

suite! {
    accepted(budget = 160, engines = [preempt]), true;

    fn insert(set: &Set, key: u8) -> bool {
        set.insert(key)
    }

    syncpetri::accept! {
        "it looks and adds under separate locks";
        scenario both_insert { par { { insert(set, 0); } { insert(set, 0); } } }
    }
}

mod plain_set {
    pub type Set = std::collections::BTreeSet<u8>;

    pub fn new() -> Set {
        Set::new()
    }
    pub fn insert(set: &mut Set, key: u8) -> bool {
        set.insert(key)
    }
    pub fn remove(set: &mut Set, key: u8) -> bool {
        set.remove(&key)
    }
    pub fn contains(set: &Set, key: u8) -> bool {
        set.contains(&key)
    }
}
