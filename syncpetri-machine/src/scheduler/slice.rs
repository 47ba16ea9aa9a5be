//! How long a thread keeps its turn when nothing preempts it.
//!
//! `spin_loop` is invisible, so a thread that keeps coming back to the same addresses is treated as
//! spinning. A call that keeps reaching new ones is merely long, and should run whole. The search
//! can also have a thread keep its turn, so a wrong guess here costs one preemption.

use rustc_hash::FxHashSet;

/// A thread yields after this many operations in a row on known words that change nothing,
pub(super) const SPIN: u32 = 24;
/// after this many of any sort on known words,
const POLLING: u32 = 150;
/// or after this many in all, since a loop may allocate as it waits.
const LONGEST: u32 = 2_000;
/// A yield counts for so many operations. So a thread that keeps its turn gets through 200 yields,
/// which is more than any bounded spin that we know of has.
const YIELD: u32 = 10;

/// What the current thread has done since it took over.
#[derive(Default)]
pub(super) struct TimeSlice {
    /// Until it has done something, to switch again would only repeat a choice.
    pub(super) worked: bool,
    /// Whether only [`LONGEST`] ends it.
    pub(super) is_kept: bool,
    pub(super) operations: u32,
    known: FxHashSet<usize>,
    latest: usize,
    /// The operations since it last reached a new word,
    on_known: u32,
    /// and those of them since it last changed one.
    pub(super) idle: u32,
    /// The sum of its [`Change`]s, and the latest operation after which that was zero.
    balance: u64,
    balanced_at: u32,
    /// Whether it has made a plain write outside its stack.
    pub(super) has_written: bool,
}

/// A hash of what an operation has changed. It is zero for no change, and cancels that of the reverse change.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Change(u64);

impl Change {
    pub(crate) const NONE: Self = Self(0);

    #[inline]
    pub(crate) fn new(address: usize, old: u128, new: u128) -> Self {
        let fold = |value: u128| value as u64 ^ ((value >> 64) as u64).rotate_left(31);
        let weight = (address as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15) | 1;
        Self(fold(new).wrapping_sub(fold(old)).wrapping_mul(weight))
    }
}

impl TimeSlice {
    pub(super) fn restart(&mut self) {
        let mut known = std::mem::take(&mut self.known);
        known.clear();
        *self = Self {
            known,
            ..Self::default()
        };
    }

    #[inline]
    pub(super) fn count(&mut self, change: Change) {
        self.idle = if change == Change::NONE {
            self.idle + 1
        } else {
            0
        };
        self.on_known += 1;
        self.operations += 1;
        self.worked = true;
        self.balance = self.balance.wrapping_add(change.0);
        if self.balance == 0 {
            self.balanced_at = self.operations;
        }
    }

    pub(super) fn count_yield(&mut self) {
        self.operations += YIELD - 1;
        self.count(Change::NONE);
    }

    /// The operation that has just been counted was on this word.
    #[inline]
    pub(super) fn visit(&mut self, address: usize) {
        if std::mem::replace(&mut self.latest, address) != address && self.known.insert(address) {
            self.on_known = 0;
            self.idle = 0;
        }
    }

    /// Whether it seems to wait: it has changed nothing lately, or has undone each change, as by
    /// taking a lock and releasing it.
    pub(super) fn is_waiting(&self) -> bool {
        !self.has_written && self.balanced_at >= self.operations / 2
    }

    pub(super) fn is_idle(&self) -> bool {
        self.idle >= SPIN
    }

    #[inline]
    pub(super) fn is_over(&self) -> bool {
        self.operations >= LONGEST || !self.is_kept && (self.is_idle() || self.on_known >= POLLING)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The length of a slice in which each operation leaves this value in this word, and whether it seems to wait.
    fn run(operation: impl Fn(usize) -> (usize, u128)) -> (u32, bool) {
        let mut memory = rustc_hash::FxHashMap::default();
        let mut slice = TimeSlice::default();
        while !slice.is_over() {
            let (word, value) = operation(slice.operations as usize);
            let old = memory.insert(word, value).unwrap_or(0);
            slice.count(Change::new(word, old, value));
            slice.visit(word);
        }
        (slice.operations, slice.is_waiting())
    }

    #[test]
    fn a_loop_yields_soon_and_a_long_call_does_not() {
        assert_eq!(run(|step| (8 + step % 2, 0)), (26, true));
        assert_eq!(run(|step| (8 + step, 0)).0, 2_000);
        assert_eq!(run(|step| (8 + step / 10, step as u128)), (2_000, false));
    }

    #[test]
    fn to_count_is_work_and_to_poll_a_lock_is_not() {
        assert_eq!(run(|step| (8, step as u128 + 1)), (151, false));
        assert_eq!(run(|step| (8, 1 - step as u128 % 2)), (151, true));
    }
}
