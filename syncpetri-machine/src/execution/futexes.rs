//! What an execution does when a thread sleeps, waits on a futex, or wakes one.

use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use syncpetri_sys::backend::Timeout;
use syncpetri_sys::{Operation, Order, frames};

use super::Execution;
use super::channels::Kind;
use super::classes::StdWord;
use crate::choice::{Rare, SwitchPoint};
use crate::evidence::Oddity;
use crate::memory::Action;
use crate::scheduler::{Change, WaitCause};
use crate::step::{Footprint, Mode, Role};

/// The states of std's parker. It goes back to sleep unless it finds the second.
const PARKED: u32 = u32::MAX;
const NOTIFIED: u32 = 1;

impl Execution {
    /// Gives the point at which the thread may have lost its turn, before a wait or a wake. In one
    /// of std's calls there is none.
    pub(crate) fn before_futex(
        &mut self,
        address: usize,
        point: SwitchPoint,
    ) -> Option<SwitchPoint> {
        self.counts.waits += 1;
        self.end_dead_frames();
        let is_point = self.is_concurrent && !self.recognised.words.contains_key(&address);
        is_point.then(|| self.reach(Footprint::of_queue(address, Mode::Write), point))
    }

    /// Blocks if the word holds the value that is expected, and tells whether it does.
    pub(crate) fn wait(
        &mut self,
        word: &AtomicU32,
        expected: u32,
        bits: u32,
        timeout: Option<Timeout>,
    ) -> bool {
        let (address, value) = (word.as_ptr().addr(), word.load(Relaxed));
        let user = self.recognised.words.get(&address).copied();
        let role = role_of(user);
        let channel_call = self.channel_call(frames::caller());
        let is_step = channel_call.is_none_or(|call| call.kind != Kind::Receive);
        self.end_spin();
        if is_step {
            self.scheduler
                .touch(Footprint::of_memory(address, 4, Mode::Read), role);
        }
        // The kernel has a full fence before it reads the word.
        if self.tracks()
            && let Some(history) = self.memory.locate(address, value.into())
        {
            let event = self.event(Action::Atomic(Operation::Load, Order::Acquire));
            self.memory.read(history, 0, event, Order::Acquire);
        }
        if value != expected {
            self.scheduler.count_operation(Change::NONE);
            return false;
        }
        let may_be_spurious = match user {
            None | Some(StdWord::Condvar) => true,
            // A channel would only wait again.
            Some(StdWord::Parker) => expected == PARKED && channel_call.is_none(),
            Some(StdWord::Lock | StdWord::Scope) => false,
        };
        if may_be_spurious && self.scheduler.choose_rare(Rare::SpuriousWake, 2) == 1 {
            if user == Some(StdWord::Parker) {
                word.store(NOTIFIED, Relaxed);
            }
            self.note_oddity(Oddity::SpuriousWake);
            self.scheduler.wait_in_vain();
            return true;
        }
        if is_step {
            self.scheduler
                .touch(Footprint::of_queue(address, Mode::Write), role);
        }
        self.locks.note_wait(self.active, address, expected);
        if let Some(call) = &mut self.threads[self.active.0].previous.channel_call {
            call.has_waited |= user == Some(StdWord::Parker);
        }
        self.scheduler
            .block(WaitCause::Futex { address, bits }, timeout);
        true
    }

    pub(crate) fn wake(&mut self, address: usize, count: usize, bits: u32) -> usize {
        let cause = WaitCause::Futex { address, bits };
        let mode = if self.scheduler.has_waiter(cause) {
            self.end_spin();
            Mode::Write
        } else {
            Mode::Read
        };
        let role = role_of(self.recognised.words.get(&address).copied());
        self.scheduler
            .touch(Footprint::of_queue(address, mode), role);
        self.evidence.note_operation(None);
        let order = |woken| self.memory.order(self.active, woken);
        self.scheduler.release(count, cause, order)
    }

    pub(crate) fn sleep(&mut self, timeout: Timeout) {
        self.end_spin();
        self.scheduler.block(WaitCause::Sleep, Some(timeout));
    }

    /// The active thread's wait has ended, perhaps by a timeout that has held others up.
    pub(crate) fn note_hold_up(&mut self) {
        if let Some(length) = self.scheduler.take_hold_up() {
            let held = self
                .scheduler
                .in_turn()
                .filter(|thread| *thread != self.active);
            let held = held
                .map(|thread| self.threads[thread.0].actor.name())
                .collect();
            self.note_oddity(Oddity::HoldUp { held, length });
        }
    }
}

fn role_of(user: Option<StdWord>) -> Role {
    match user {
        Some(StdWord::Lock) => Role::Inner,
        _ => Role::Access,
    }
}
