//! What an execution does for each access to memory.

use std::ops::Range;

use syncpetri_sys::dispatch::read_word;
use syncpetri_sys::{Access, Atomic, Operation, Order, frames, heap, program};

use super::Execution;
use crate::choice::SwitchPoint;
use crate::ending::Ending;
use crate::evidence;
use crate::fault::{Fault, Misuse};
use crate::memory::{Action, Event, Race};
use crate::scheduler::{Footprint, digest};

/// A thread that makes this many plain accesses in a row may be spinning on one, and yields.
const PLAIN_RUN: u32 = 20_000;

/// What the active thread has just done.
#[derive(Default)]
pub(super) struct Recent {
    /// LLVM expands `fetch_max` to a plain read and a loop of exchanges. That read is no race, so
    /// the verdict on a read of an atomic waits for the next operation. It is kept with the address of its code.
    read: Option<(Range<usize>, usize)>,
    suspect: Option<Box<Race>>,
    /// Its latest atomic operation, if that was a load of the latest value.
    load: Option<(usize, Order)>,
    is_seq_cst_update: bool,
    plain_run: u32,
}

impl Recent {
    pub(super) fn forget_read(&mut self) {
        self.read = None;
    }

    pub(super) fn forget(&mut self) {
        self.read = None;
        self.load = None;
        self.is_seq_cst_update = false;
    }
}

impl Execution {
    #[inline(always)]
    pub(super) fn raise_suspect(&mut self) {
        if self.recent.suspect.is_some() {
            self.fail_for_suspect();
        }
    }

    #[cold]
    fn fail_for_suspect(&mut self) {
        let race = self.recent.suspect.take();
        self.scheduler.ending = race.map(|race| Ending::Fault(Fault(Misuse::Race(*race))));
    }

    #[cold]
    fn note_race(&mut self, mut race: Box<Race>) {
        if self.is_volatile_copy(race.later.action) {
            return;
        }
        race.later.actor.backtrace = self.evidence.capture();
        let is_read = matches!(race.later.action, Action::Plain(Access::Read, _));
        if is_read && race.earlier.action.is_atomic() {
            self.recent.suspect = Some(race);
        } else {
            self.fail(Misuse::Race(*race));
        }
    }

    /// The compiler's pass hooks a volatile write of a struct as a plain copy, so only a backtrace tells.
    fn is_volatile_copy(&mut self, action: Action) -> bool {
        let Action::Plain(Access::Write, code @ 1..) = action else {
            return false;
        };
        let is_volatile = self.volatile_writes.entry(code);
        *is_volatile.or_insert_with(|| evidence::is_called_from("write_volatile"))
    }

    #[inline(always)]
    pub(super) fn check(&mut self, result: Result<(), Box<Race>>) {
        if let Err(race) = result {
            self.note_race(race);
        }
    }

    pub(super) fn tracks(&self) -> bool {
        self.is_concurrent && self.checks_races
    }

    /// False after a fault.
    #[inline(always)]
    fn check_range(&mut self, range: &Range<usize>, action: Action) -> bool {
        if !heap::contains(range.start) {
            return self.check_foreign_stack(range, action);
        }
        let is_invalid = heap::is_invalid(range.start, range.len());
        if is_invalid {
            let address = heap::first_invalid(range.start, range.len());
            self.fail_for_address(address.unwrap_or(range.start), action);
        }
        !is_invalid
    }

    #[cold]
    fn fail_for_address(&mut self, address: usize, action: Action) {
        let event = self.placed_event(action);
        self.fail(Misuse::Heap(event, heap::block_at(address), address));
    }

    /// An event that is at fault.
    pub(super) fn placed_event(&mut self, action: Action) -> Event {
        let mut event = self.event(action);
        event.actor.backtrace = self.evidence.capture();
        event
    }

    #[inline]
    fn note_write(&mut self, range: Range<usize>) {
        if let Some(detector) = &mut self.detector
            && !self.threads[self.active.0].stack.contains(&range.start)
        {
            detector.note_write(range, read_word);
        }
    }

    /// Only the addresses of the heap are the same in every process.
    #[inline(always)]
    pub(super) fn note_in_digest(&mut self, address: usize, changed: bool) {
        let address = if heap::contains(address) { address } else { 0 };
        let word = address << 16 | self.active.0 << 1 | usize::from(changed);
        self.digest = digest(self.digest, [word as u64]);
    }

    /// Counts the operation and is done with it, if it is one more load of a spin. The model would learn nothing.
    #[inline(always)]
    pub(crate) fn spins(&mut self, atomic: &Atomic) -> bool {
        let spins = atomic.operation == Operation::Load
            && self.recent.load == Some((atomic.address, atomic.order))
            && self.recent.suspect.is_none()
            && !heap::is_invalid(atomic.address, atomic.size.into())
            && self.scheduler.spin_again(atomic.address);
        if spins {
            self.counts.atomics += 1;
            self.recent.read = None;
            self.recent.plain_run = 0;
        }
        spins
    }

    /// The thread may lose its turn here, before the operation.
    pub(crate) fn before_atomic(&mut self, atomic: &Atomic) -> SwitchPoint {
        self.counts.atomics += 1;
        if self.sees_all && program::contains(atomic.address) {
            self.counts.statics.push(atomic.address);
        }
        if let Some((read, code)) = self.recent.read.take()
            && read.start == atomic.address
            && atomic.operation == Operation::CompareExchange
            && frames::exchange_is_beside(code)
        {
            self.memory.retract(read);
            self.recent.suspect = None;
        }
        self.raise_suspect();
        self.end_dead_frames();
        self.recent.plain_run = 0;
        if !self.is_concurrent && self.detector.is_none() {
            // The hooks have let all the others pass.
            self.scheduler.operations = self.next_look();
        }
        let point = SwitchPoint::Before(atomic.operation);
        self.scheduler.before(atomic.address, point)
    }

    /// Does the operation, and gives the value that it reads.
    pub(crate) fn atomic(
        &mut self,
        atomic: &Atomic,
        act: &mut dyn FnMut() -> (u128, u128),
    ) -> u128 {
        let range = atomic.address..atomic.address + usize::from(atomic.size);
        if !self.check_range(&range, Action::Atomic(atomic.operation, atomic.order)) {
            return 0;
        }
        if atomic.operation != Operation::Load {
            self.note_write(range.clone());
        }
        let (mut old, new) = act();
        let changed = old != new;
        self.scheduler.after(atomic.address, changed);
        self.note_in_digest(atomic.address, changed);
        if changed && self.scheduler.has_spawned_threads() {
            self.locks.note_write(self.active, atomic, old, new);
        }
        if self.tracks() {
            old = self.model(atomic, range, old, new);
        } else if self.detector.is_none() && (changed || atomic.operation == Operation::Store) {
            // With no check for races, only a switch here shows one with the accesses that follow.
            self.scheduler.decide(SwitchPoint::After(atomic.operation));
        }
        old
    }

    fn model(&mut self, atomic: &Atomic, range: Range<usize>, old: u128, new: u128) -> u128 {
        let (operation, order) = match atomic.operation {
            Operation::CompareExchange if old != atomic.expected => {
                (Operation::Load, atomic.failure_order)
            }
            operation => (operation, atomic.order),
        };
        let footprint = Footprint::new(range.clone(), operation != Operation::Load);
        self.scheduler.touch(footprint);
        if order == Order::SeqCst {
            self.scheduler.touch(Footprint::SEQ_CST);
        }
        let mut event = self.event(Action::Atomic(operation, order));
        let history = self.memory.locate(atomic.address, old);
        // An access of another size must be ordered before it, and not just by what it acquires.
        if history.is_some_and(|history| self.memory.size_of(history) != atomic.size) {
            let result = self.memory.access(range.clone(), event);
            self.check(result);
        }
        let mut read = (0, old);
        if let Some(history) = history.filter(|_| operation != Operation::Store) {
            if atomic.operation == Operation::Load && self.may_be_stale() {
                let values = self.memory.stale_values(history, self.active, order);
                if !values.is_empty()
                    && let Some(chosen) =
                        self.scheduler.choose_value(values.len() + 1).checked_sub(1)
                {
                    read = (values[chosen].age, values[chosen].value);
                    event.actor.backtrace = self.evidence.capture();
                    self.evidence.note_stale_read(event, values[chosen].missed);
                }
            }
            self.memory.read(history, read.0, event, order);
        }
        let result = self.memory.access(range, event);
        self.check(result);
        if operation != Operation::Load {
            let history = history.unwrap_or_else(|| self.memory.add_history(atomic.address, old));
            self.memory.write(history, (new, atomic.size), event, order);
        }
        let is_fresh_load = operation == Operation::Load && read.0 == 0;
        self.recent.load = is_fresh_load.then_some((atomic.address, order));
        self.recent.is_seq_cst_update = operation != Operation::Load && order == Order::SeqCst;
        read.1
    }

    fn may_be_stale(&self) -> bool {
        self.scheduler.is_exploring() && self.detector.is_none()
    }

    pub(crate) fn fence(&mut self, order: Order) {
        if self.tracks() {
            if order == Order::SeqCst {
                self.scheduler.touch(Footprint::SYSTEM);
            }
            self.memory.fence(self.active, order);
        }
    }

    pub(crate) fn fence_all(&mut self) {
        if self.tracks() {
            self.scheduler.touch(Footprint::EVERYTHING);
            self.memory.fence_all(self.active);
        }
    }

    /// On x86 a `SeqCst` update is a full fence, and crossbeam-epoch marks its reliance on that so.
    pub(crate) fn compiler_fence(&mut self, order: Order) {
        if order == Order::SeqCst && self.recent.is_seq_cst_update {
            self.fence(order);
        }
    }

    /// Does all for an access of the usual kind: to live heap memory, in a race that is only checked.
    /// None for any other, and otherwise whether the thread goes on.
    #[inline(always)]
    pub(crate) fn usual_plain(
        &mut self,
        range: Range<usize>,
        access: Access,
        caller: usize,
    ) -> Option<bool> {
        let is_usual = self.is_usual
            && matches!(access, Access::Read | Access::Write)
            && self.recent.plain_run + 1 < PLAIN_RUN
            && self.recent.suspect.is_none()
            && heap::contains(range.start)
            && !heap::is_invalid(range.start, range.len());
        if !is_usual {
            return None;
        }
        self.recent.plain_run += 1;
        self.counts.accesses += 1;
        self.recent.read = (access == Access::Read).then_some((range.clone(), caller));
        let event = Event {
            actor: self.actor,
            action: Action::Plain(access, caller),
        };
        let Err(race) = self.memory.access(range, event) else {
            return Some(true);
        };
        self.note_race(race);
        Some(self.scheduler.ending.is_none())
    }

    /// Gives the point at which the thread may have lost its turn, before the access.
    #[inline]
    pub(crate) fn before_plain(&mut self, address: usize, access: Access) -> Option<SwitchPoint> {
        self.recent.read = None;
        self.recent.plain_run += 1;
        if matches!(access, Access::VolatileRead | Access::VolatileWrite)
            && !self.threads[self.active.0].stack.contains(&address)
        {
            let point = self.scheduler.before(address, SwitchPoint::Volatile);
            return Some(point);
        }
        if self.recent.plain_run < PLAIN_RUN {
            return None;
        }
        self.recent.plain_run = 0;
        self.scheduler.operations += u64::from(PLAIN_RUN / 100);
        self.scheduler.pass_on(false);
        Some(SwitchPoint::Spinning)
    }

    pub(crate) fn plain(&mut self, range: Range<usize>, access: Access, caller: usize) {
        self.counts.accesses += 1;
        self.raise_suspect();
        let action = Action::Plain(access, caller);
        if !self.check_range(&range, action) {
            return;
        }
        if access.writes() {
            self.note_write(range.clone());
        }
        // Seqlocks and work-stealing deques race on purpose, and say so with volatile accesses.
        if matches!(access, Access::VolatileRead | Access::VolatileWrite) {
            if !self.threads[self.active.0].stack.contains(&range.start) {
                // No race shows the plain accesses and frees that it conflicts with.
                self.scheduler.touch(Footprint::EVERYTHING);
                self.scheduler.after(range.start, access.writes());
            }
            return;
        }
        if !self.tracks() {
            return;
        }
        let event = self.event(action);
        let result = self.memory.access(range.clone(), event);
        self.check(result);
        self.recent.read = (access == Access::Read).then_some((range, caller));
    }
}
