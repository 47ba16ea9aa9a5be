//! What an execution does for each atomic operation and each fence.

use std::ops::Range;

use syncpetri_sys::dispatch::latest_value;
use syncpetri_sys::{Atomic, Operation, Order, UPDATE_IS_FENCE, frames, heap, program};

use super::Execution;
use super::classes::Class;
use super::std_calls::Function;
use crate::choice::{Rare, SwitchPoint};
use crate::evidence::Oddity;
use crate::memory::{Action, Event, StaleValue};
use crate::scheduler::{Change, WaitCause};
use crate::step::{Footprint, Mode, Role};

/// What the chooser has made of an operation, where the memory model leaves room.
#[derive(Clone, Copy)]
enum Weak {
    /// It only reads this.
    Read(StaleValue),
    /// It is a store that takes its place before so many.
    Store(usize),
}

impl Execution {
    /// Counts the operation and is done with it, if it is one more load of a spin. The model would learn nothing.
    #[inline(always)]
    pub(crate) fn spins(&mut self, atomic: &Atomic) -> bool {
        let Some((address, order, class)) = self.recent.load else {
            return false;
        };
        let is_same = (atomic.operation, atomic.address, atomic.order)
            == (Operation::Load, address, order)
            && self.recent.suspect.is_none()
            && !heap::is_invalid(atomic.address, atomic.size.into());
        let is_inner = || !class.is_point && atomic.caller.code == self.recent.load_code;
        let spins = is_same && (is_inner() || class.is_point && self.scheduler.spin_again());
        if spins {
            self.counts.rereads += 1;
            self.recent.read = None;
            self.recent.plain_run = 0;
        }
        spins
    }

    /// Whether the exchange is a weak one, and the chooser has it fail.
    pub(crate) fn fails_spuriously(&mut self, exchange: &Atomic) -> bool {
        let may_fail = self.scheduler.offers(Rare::SpuriousFailure)
            && self.std_calls.function_of(exchange) == Function::WeakExchange
            && self.channel_call(exchange.caller).is_none()
            && !heap::is_invalid(exchange.address, exchange.size.into())
            && latest_value(exchange) == exchange.operand;
        if !may_fail {
            return false;
        }
        let first = self.scheduler.decisions();
        let fails = self.scheduler.choose_rare(Rare::SpuriousFailure, 2) == 1;
        if self.is_lock_exchange(exchange) {
            self.scheduler.mark_futile(first);
        }
        if fails {
            self.note_oddity(Oddity::SpuriousFailure);
        }
        fails
    }

    /// The thread may lose its turn here, before the operation.
    pub(crate) fn before_atomic(&mut self, atomic: &Atomic) -> (SwitchPoint, Class) {
        self.counts.atomics += 1;
        self.recent.extend_path(atomic.caller.code);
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
        let class = if self.tracks() {
            self.classify(atomic)
        } else {
            Class::ORDINARY
        };
        let mode = if atomic.operation == Operation::Load {
            Mode::Read
        } else {
            Mode::Write
        };
        let footprint = Footprint::of_memory(atomic.address, atomic.size, mode);
        if class.role == Role::Join && latest_value(atomic) != 0 {
            // std would look, park and look again, to the same effect.
            self.scheduler.touch(footprint, Role::Join);
            self.scheduler.block(WaitCause::Scope(atomic.address), None);
        }
        if !class.is_point {
            return (SwitchPoint::Blocking, class);
        }
        (
            self.reach(footprint, SwitchPoint::Before(atomic.operation)),
            class,
        )
    }

    /// The active thread has come to a point at which it may lose its turn. Gives why it may have.
    #[inline]
    pub(super) fn reach(&mut self, footprint: Footprint, point: SwitchPoint) -> SwitchPoint {
        self.look_at_spin();
        if self.finds_own_calls && self.scheduler.may_preempt() && self.scheduler.has_stepped() {
            let stack = &self.threads[self.active.0].stack;
            let own_code = self.own_code.as_ref();
            let site = own_code.and_then(|code| code.call_site(frames::caller(), stack));
            self.scheduler.note_call_site(site);
        }
        let first = self.scheduler.decisions();
        let point = self.scheduler.before(footprint, point);
        self.review_yield(first);
        point
    }

    /// Does the operation, and gives the value that it reads.
    pub(crate) fn atomic(
        &mut self,
        atomic: &Atomic,
        class: Class,
        act: &mut dyn FnMut() -> (u128, u128),
    ) -> u128 {
        let range = atomic.address..atomic.address + usize::from(atomic.size);
        if !self.check_range(&range, Action::Atomic(atomic.operation, atomic.order)) {
            return 0;
        }
        if atomic.operation != Operation::Load {
            self.note_write(range.clone());
        }
        let history = self
            .tracks()
            .then(|| self.memory.locate(atomic.address, latest_value(atomic)));
        let weak = history
            .flatten()
            .and_then(|history| self.choose_weak(atomic, class, history));
        let (old, new) = match weak {
            None => act(),
            Some(Weak::Read(stale)) => (stale.value, stale.value),
            Some(Weak::Store(_)) => (atomic.operand, atomic.operand),
        };
        let changed = old != new;
        if class.is_point || changed {
            self.scheduler
                .after(atomic.address, Change::new(atomic.address, old, new));
        }
        if changed || weak.is_some() {
            self.end_spin();
        } else if class.is_point {
            self.note_idle();
        }
        self.note_in_digest(atomic.address, changed);
        if changed && self.scheduler.has_spawned_threads() {
            self.locks.note_write(self.active, atomic, old, new);
        }
        if let Some(history) = history {
            self.model(atomic, class, (history, weak), range, (old, new));
        } else if self.detector.is_none() && (changed || atomic.operation == Operation::Store) {
            // With no check for races, only a switch here shows one with the accesses that follow.
            self.scheduler
                .offer_preemption(SwitchPoint::After(atomic.operation));
        }
        old
    }

    #[inline]
    fn choose_weak(&mut self, atomic: &Atomic, class: Class, history: usize) -> Option<Weak> {
        let (rare, order) = match atomic.operation {
            Operation::Load => (Rare::StaleRead, atomic.order),
            Operation::CompareExchange => (Rare::StaleExchange, atomic.failure_order),
            Operation::Store => (Rare::LateStore, atomic.order),
            Operation::Update => return None,
        };
        if !class.may_be_weak || !self.scheduler.offers(rare) {
            return None;
        }
        let propagated = self.scheduler.propagated();
        let oldest = self
            .memory
            .oldest_visible(history, self.active, order, propagated);
        if oldest == 0 {
            return None;
        }
        let first = self.scheduler.decisions();
        let weak = if rare == Rare::LateStore {
            let places = self.memory.late_places(history, oldest, atomic.operand);
            let chosen = self.scheduler.choose_rare(rare, places.len() + 1);
            chosen
                .checked_sub(1)
                .map(|position| Weak::Store(places[position]))
        } else {
            let mut values = self.memory.stale_values(history, oldest);
            values.retain(|stale| rare == Rare::StaleRead || stale.value != atomic.operand);
            let chosen = self.scheduler.choose_rare(rare, values.len() + 1);
            chosen
                .checked_sub(1)
                .map(|position| Weak::Read(values[position]))
        };
        // A lock of std's would look again.
        if class.role != Role::Access {
            self.scheduler.mark_futile(first);
        }
        weak
    }

    #[inline]
    fn model(
        &mut self,
        atomic: &Atomic,
        class: Class,
        (history, weak): (Option<usize>, Option<Weak>),
        range: Range<usize>,
        (old, new): (u128, u128),
    ) {
        let (operation, order) = match atomic.operation {
            Operation::CompareExchange if old != atomic.operand => {
                (Operation::Load, atomic.failure_order)
            }
            operation => (operation, atomic.order),
        };
        let mut event = self.event(Action::Atomic(operation, order));
        if class.is_point && class.role != Role::Bookkeeping {
            self.evidence
                .note_operation(Some((operation, order, [old, new])));
        }
        let mut orders_store = false;
        if let Some(history) = history {
            // An access of another size must be ordered before it, and not just by what it acquires.
            if self.memory.size_of(history) != atomic.size {
                let result = self.memory.access(range.clone(), event);
                self.check(result);
            }
            let age = self.note_weak(weak, &mut event);
            if operation != Operation::Store {
                orders_store = self.memory.read(history, age, event, order);
            }
        }
        let result = self.memory.access(range, event);
        self.check(result);
        if operation != Operation::Load {
            let history = history.unwrap_or_else(|| self.memory.add_history(atomic.address, old));
            let now = self.scheduler.now();
            self.memory
                .write(history, (new, atomic.size), event, order, now);
            if let Some(Weak::Store(later)) = weak {
                self.memory.move_back(history, later);
            }
        }
        let mode = match class.role {
            Role::Lock => Mode::Write,
            _ if operation == Operation::Load && !orders_store => Mode::Read,
            Role::Access if new == 0 => Mode::Write,
            _ if class.is_count => Mode::Count,
            _ => Mode::Write,
        };
        if class.is_step && !self.spin.is_proven {
            let footprint = Footprint::of_memory(atomic.address, atomic.size, mode);
            self.scheduler.touch(footprint, class.role);
            if order == Order::SeqCst && class.may_be_weak {
                self.scheduler.touch(Footprint::SEQ_CST, Role::Access);
            }
        }
        if class.role == Role::End && new == 0 {
            self.scheduler
                .release(usize::MAX, WaitCause::Scope(atomic.address), |_| {});
            self.threads[self.active.0].previous.ends_scope = true;
        } else if class.role == Role::Join {
            self.recognised.words.remove(&atomic.address);
        }
        let is_fresh_load = operation == Operation::Load && weak.is_none();
        self.recent.load = is_fresh_load.then_some((atomic.address, order, class));
        self.recent.load_code = atomic.caller.code;
        self.recent.is_seq_cst_update = operation != Operation::Load && order == Order::SeqCst;
    }

    /// Keeps it for a report, and gives the age of the store that is read.
    #[inline]
    fn note_weak(&mut self, weak: Option<Weak>, event: &mut Event) -> usize {
        match weak {
            None => 0,
            Some(Weak::Read(stale)) => {
                event.actor.backtrace = self.evidence.capture();
                self.evidence.note_stale_read(*event, stale.missed);
                stale.age
            }
            Some(Weak::Store(_)) => {
                self.note_oddity(Oddity::LateStore);
                0
            }
        }
    }

    /// Gives the point at which the thread may have lost its turn, before the fence.
    pub(crate) fn before_fence(&mut self, order: Order) -> Option<SwitchPoint> {
        let is_point = order == Order::SeqCst
            && self.tracks()
            && self.channel_call(frames::caller()).is_none();
        is_point.then(|| self.reach(Footprint::FENCE, SwitchPoint::Fence))
    }

    pub(crate) fn fence(&mut self, order: Order) {
        if self.tracks() {
            if order == Order::SeqCst {
                if self.channel_call(frames::caller()).is_none() {
                    self.scheduler.touch(Footprint::FENCE, Role::Access);
                }
                self.recent.load = None;
            }
            self.memory.fence(self.active, order);
        }
    }

    pub(crate) fn fence_all(&mut self) {
        if self.tracks() {
            self.scheduler.touch(Footprint::EVERYTHING, Role::Access);
            self.memory.fence_all(self.active);
        }
    }

    /// Where a `SeqCst` update is a full fence, crossbeam-epoch marks its reliance on that so.
    pub(crate) fn compiler_fence(&mut self, order: Order) {
        if UPDATE_IS_FENCE && order == Order::SeqCst && self.recent.is_seq_cst_update {
            self.fence(order);
        }
    }
}
