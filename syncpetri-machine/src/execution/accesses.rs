//! What an execution does for each plain or volatile access, and the checks that atomic ones share.

use std::ops::Range;

use syncpetri_sys::dispatch::read_word;
use syncpetri_sys::{Access, Order, heap, program};

use super::Execution;
use super::classes::Class;
use crate::choice::SwitchPoint;
use crate::ending::Ending;
use crate::fault::{Fault, Misuse};
use crate::memory::{Action, Event, Race};
use crate::places;
use crate::scheduler::{Change, digest};
use crate::step::{Footprint, Role};

/// A thread that makes this many plain accesses in a row may be spinning on one, and yields.
const PLAIN_RUN: u32 = 20_000;

/// What the active thread has just done.
#[derive(Default)]
pub(super) struct Recent {
    /// LLVM expands `fetch_max` to a plain read and a loop of exchanges. That read is no race, so
    /// the verdict on a read of an atomic waits for the next operation. It is kept with the address of its code.
    pub(super) read: Option<(Range<usize>, usize)>,
    pub(super) suspect: Option<Box<Race>>,
    /// Its latest atomic operation, if that was a load of the latest value.
    pub(super) load: Option<(usize, Order, Class)>,
    /// The address of that operation's code.
    pub(super) load_code: usize,
    pub(super) is_seq_cst_update: bool,
    pub(super) plain_run: u32,
    /// What this turn adds to its thread's [path](crate::choice::Position::path).
    pub(super) path: u64,
}

/// Whether the address is of a static, or of one of the active thread's thread-locals.
#[inline(always)]
fn is_static(address: usize) -> bool {
    program::contains(address) || program::is_thread_local(address)
}

impl Recent {
    #[inline(always)]
    pub(super) fn extend_path(&mut self, code: usize) {
        self.path = self.path.wrapping_add(code as u64);
    }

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
        if !self.tolerated_races.is_empty() && self.tolerated_races.contains(&race.sites()) {
            return;
        }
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
        *is_volatile.or_insert_with(|| places::is_called_from("write_volatile"))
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
    pub(super) fn check_range(&mut self, range: &Range<usize>, action: Action) -> bool {
        if !heap::contains(range.start) {
            return is_static(range.start) || self.check_foreign_stack(range, action);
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
    pub(super) fn note_write(&mut self, range: Range<usize>) {
        if let Some(detector) = &mut self.detector
            && !self.threads[self.active.0].stack.contains(&range.start)
        {
            detector.note_write(range, read_word);
        }
    }

    /// The active thread makes a plain write outside its stack.
    #[inline(always)]
    fn count_write(&mut self) {
        self.counts.writes += 1;
        self.scheduler.note_write();
        self.end_spin();
    }

    /// Only the addresses of the heap are the same in every process.
    #[inline(always)]
    pub(super) fn note_in_digest(&mut self, address: usize, changed: bool) {
        let address = if heap::contains(address) { address } else { 0 };
        let word = address << 16 | self.active.0 << 1 | usize::from(changed);
        self.digest = digest(self.digest, [word as u64]);
    }

    /// Does all for an access of the usual kind: to a static or a live block, in a race that is only checked.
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
            && if heap::contains(range.start) {
                !heap::is_invalid(range.start, range.len())
            } else {
                is_static(range.start)
            };
        if !is_usual {
            return None;
        }
        self.recent.plain_run += 1;
        self.recent.extend_path(caller);
        self.counts.accesses += 1;
        if access == Access::Write {
            self.count_write();
        }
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
            return Some(self.reach(Footprint::EVERYTHING, SwitchPoint::Volatile));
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
            self.counts.writes += 1;
            if !self.threads[self.active.0].stack.contains(&range.start) {
                self.count_write();
            }
        }
        // Seqlocks and work-stealing deques race on purpose, and say so with volatile accesses.
        if matches!(access, Access::VolatileRead | Access::VolatileWrite) {
            if !self.threads[self.active.0].stack.contains(&range.start) {
                // No race shows the plain accesses and frees that it conflicts with.
                self.scheduler.touch(Footprint::EVERYTHING, Role::Access);
                let change = Change::new(range.start, 0, access.writes().into());
                self.scheduler.after(range.start, change);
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
