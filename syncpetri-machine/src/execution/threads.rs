//! What an execution does when a thread starts, panics, ends or is joined.

use std::ops::Range;

use syncpetri_sys::backend::Fate;

use super::classes::StdWord;
use super::{Execution, ThreadState};
use crate::choice::SwitchPoint;
use crate::memory::Actor;
use crate::outcome::UnjoinedPanic;
use crate::thread::{ThreadId, ThreadName};

/// The message with which `thread::scope` passes on the panic of a thread that it has waited for.
const SCOPED_THREAD_PANICKED: &str = "a scoped thread panicked";

/// A panic that has ended a spawned thread, until someone hears of it.
pub(super) struct PendingPanic {
    pub(super) panic: UnjoinedPanic,
    thread: ThreadId,
    /// By that thread's clock.
    time: u32,
}

impl Execution {
    /// A place for a thread that the active one spawns. None if too many are alive.
    ///
    /// To the model of memory, two threads with one place are one thread. That is exact if the
    /// spawner has seen the first end. Any other place is used again only when there is no new one.
    pub(crate) fn vacancy(&self) -> Option<ThreadId> {
        let is_past = |thread: &ThreadId| {
            self.threads[thread.0].is_joined && self.memory.has_seen_end(self.active, *thread)
        };
        let reusable = self.scheduler.gone_threads().find(is_past);
        let new = || self.scheduler.next_new_thread();
        (reusable.or_else(new)).or_else(|| self.scheduler.gone_threads().next())
    }

    /// Notes a thread whose fiber is ready to run.
    pub(super) fn add_thread(&mut self, thread: ThreadId, stack: Range<usize>) {
        let name = if self.scheduler.is_task(thread) {
            ThreadName::Task(thread.0)
        } else {
            self.spawned += 1;
            ThreadName::Spawned(self.spawned)
        };
        if self.threads.len() <= thread.0 {
            self.threads.resize_with(thread.0 + 1, ThreadState::default);
        }
        self.threads[thread.0] = ThreadState {
            stack,
            actor: Actor::new(thread, name),
            ..ThreadState::default()
        };
        self.scheduler.spawn(thread);
    }

    /// The active thread starts another.
    pub(crate) fn spawn(&mut self, thread: ThreadId, stack: Range<usize>) {
        self.become_concurrent();
        self.end_spin();
        self.evidence.note_operation(None);
        self.add_thread(thread, stack);
        self.memory.order(self.active, thread);
        self.give_up_look();
        self.configure_hooks();
    }

    /// The active thread has started one in the scope that counts its threads at this address.
    pub(crate) fn note_scope(&mut self, counter: usize) {
        self.has_scopes = true;
        self.recognised.words.insert(counter, StdWord::Scope);
    }

    /// The active thread ends with this result.
    pub(crate) fn finish(&mut self, result: usize) {
        self.give_up_look();
        self.end_spin();
        self.count_lone_accesses();
        self.end_dead_frames();
        let state = &mut self.threads[self.active.0];
        state.result = result;
        state.suspended_at = Some(state.stack.end);
        self.locks.forget(self.active);
        if self.is_concurrent {
            self.memory.end(self.active);
        }
        self.end_story_turn(None);
        self.scheduler.finish();
    }

    /// The active thread has seen `thread` end. Gives its result.
    pub(crate) fn join(&mut self, thread: ThreadId) -> usize {
        self.end_dead_frames();
        self.memory.order(thread, self.active);
        self.scheduler.detach(thread);
        let state = &mut self.threads[thread.0];
        state.is_joined = true;
        let name = state.actor.name();
        self.panics.retain(|pending| pending.panic.thread != name);
        state.result
    }

    /// A number that no other thread has.
    pub(crate) fn thread_number(&self) -> u32 {
        match self.actor.name() {
            ThreadName::Spawned(number) => (self.scheduler.tasks() + number) as u32,
            _ => self.active.0 as u32,
        }
    }

    /// The active thread starts to unwind. Tells whether [`note_panic`](Self::note_panic) is to follow.
    pub(crate) fn wants_panic(&mut self, fate: Fate) -> bool {
        self.end_story_turn(Some(SwitchPoint::Panicking));
        fate == Fate::EndsThread || !self.panics.is_empty()
    }

    pub(crate) fn note_panic(&mut self, message: &str, fate: Fate) {
        // A scope waits for its threads without joining them, and then panics for those that have.
        if message == SCOPED_THREAD_PANICKED {
            let (memory, owner, tracks) = (&self.memory, self.active, self.tracks());
            let is_unseen = |pending: &PendingPanic| {
                tracks && memory.time_known(owner, pending.thread) < pending.time
            };
            self.panics.retain(is_unseen);
        }
        if fate == Fate::EndsThread {
            self.panics.push(PendingPanic {
                panic: UnjoinedPanic {
                    thread: self.actor.name(),
                    message: message.to_owned(),
                },
                thread: self.active,
                time: self.memory.time_known(self.active, self.active),
            });
        }
    }

    /// Whether some blocked threads wait for each other in a circle, by locks and joins.
    pub(super) fn has_wait_cycle(&self) -> bool {
        let blocker = |thread: &ThreadId| {
            let cause = self.scheduler.endless_wait_of(*thread)?;
            cause.joined_thread().or(self.locks.blocker_of(*thread))
        };
        // A path with more steps than there are threads has gone round.
        let count = self.scheduler.thread_count();
        let goes_round = |first| {
            std::iter::successors(Some(first), blocker)
                .nth(count)
                .is_some()
        };
        (self.scheduler.tasks()..count)
            .map(ThreadId)
            .any(goes_round)
    }

    /// The part of each stack that a thread which has not ended is using.
    pub(crate) fn live_stacks(&self) -> impl Iterator<Item = Range<usize>> {
        let threads = (0..).map(ThreadId).zip(&self.threads);
        threads.filter_map(|(thread, state)| {
            let is_live = self.scheduler.is_live(thread) && !self.scheduler.is_task(thread);
            let top = state.suspended_at.filter(|_| is_live)?;
            Some(top..state.stack.end)
        })
    }

    /// The threads that have had a place in this execution.
    pub(crate) fn started_threads(&self) -> impl Iterator<Item = ThreadId> {
        let threads = (0..).map(ThreadId).zip(&self.threads);
        threads.filter_map(|(thread, state)| (!state.stack.is_empty()).then_some(thread))
    }
}
