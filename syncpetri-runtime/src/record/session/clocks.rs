//! Records what happens before each return in a race, for a net whose tokens carry order.

use std::array;

use syncpetri_model::scenario::{MAX_TASKS, Task};

use super::Session;
use crate::record::Thread;
use crate::record::injection::Injection;
use crate::record::log::Record;

/// For each task of the race, its own time at each entry into the library.
pub(super) type EntryTimes = [Vec<u32>; MAX_TASKS + 1];

impl Session {
    pub(super) fn note_entry_time(&self, task: Task) {
        if let Some(time) = self.known_time(task, task) {
            self.state().entry_times[task.index()].push(time);
        }
    }

    /// Records which entries into the library happen before this point of `task`. A thread's time
    /// advances at each release. So a task that knows the time of an entry has synchronized with
    /// something that the thread did after that entry.
    pub(super) fn record_clock(&self, task: Task) {
        if self.known_time(task, task).is_none() {
            return;
        }
        let times: [_; MAX_TASKS + 1] =
            array::from_fn(|other| self.known_time(task, Task(other as u8)));
        let mut state = self.state();
        let clock = array::from_fn(|other| {
            let entries = &state.entry_times[other];
            entries.partition_point(|entry| Some(*entry) <= times[other]) as u16
        });
        state.record(Record::Synchronized(task, clock));
    }

    fn known_time(&self, task: Task, other: Task) -> Option<u32> {
        // A task that runs inside a callback has no thread of its own.
        let is_wanted = self.has_ordering && self.plan.checks.injection == Injection::None;
        (is_wanted && task != Task::MAIN).then(|| self.scheduler.known_time(Thread::of(other)))?
    }
}
