//! The machine, as a session sees it.

use std::array;
use std::num::NonZeroU16;

use syncpetri_machine::task::{self, Settle};
use syncpetri_machine::{Label, ThreadId};

use crate::record::fault::Accessor;
use crate::record::log::Mark;
use crate::record::{Barrier, Moment, Scheduler, Stage, Thread, ThreadBody};

/// A task's label is the number of its event, or this. The constructor has [`Label::SETUP`].
const TEARDOWN: Label = Label(u16::MAX);

/// Each call acts for the thread that makes it.
pub(super) struct OnMachine;

/// What a task with this label is running.
pub(super) fn accessor(label: Label) -> Accessor {
    match label {
        Label::SETUP => Accessor::Constructor,
        TEARDOWN => Accessor::Teardown,
        Label(event) => Accessor::Event(Mark(event.into())),
    }
}

impl Scheduler for OnMachine {
    fn current(&self) -> Option<Thread> {
        task::current().map(|task| Thread(task.0))
    }

    fn switch_point(&self) {
        task::switch_point();
    }

    fn yield_now(&self) {
        task::yield_now();
    }

    fn spawn(&self, thread: Thread, body: ThreadBody) {
        task::spawn(ThreadId(thread.0), body);
    }

    fn park(&self) {
        task::park();
    }

    fn unpark(&self, thread: Thread) {
        task::unpark(ThreadId(thread.0));
    }

    fn synchronize(&self, barrier: Barrier) {
        task::synchronize(match barrier {
            Barrier::Fence => task::Barrier::Fence,
            Barrier::Wake => task::Barrier::Wake,
            Barrier::Woken => task::Barrier::Woken,
        });
    }

    fn enter_stage(&self, stage: Stage) {
        task::set_label(match stage {
            Stage::Event(mark) => Label(mark.0.min(usize::from(TEARDOWN.0 - 1)) as u16),
            Stage::Teardown => TEARDOWN,
        });
    }

    fn runs_library_threads(&self) -> bool {
        true
    }

    fn has_library_threads(&self) -> bool {
        task::has_spawned_threads()
    }

    fn settle(&self) {
        task::settle(Settle::ToWake);
    }

    fn now(&self) -> Moment {
        Moment {
            time: task::now(),
            sleeps: array::from_fn(|thread| task::time_jumps(ThreadId(thread))),
        }
    }

    fn known_time(&self, thread: Thread) -> Option<u32> {
        task::known_time(ThreadId(thread.0))
    }

    fn backtrace(&self) -> Option<NonZeroU16> {
        task::backtrace()
    }

    fn heap_bytes(&self) -> usize {
        task::heap_bytes()
    }

    fn stop_exploring(&self) {
        task::stop_exploring();
    }

    fn halt(&self) {
        task::halt();
    }
}
