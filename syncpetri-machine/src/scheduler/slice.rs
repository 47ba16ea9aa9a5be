//! How long a thread keeps its turn when nothing preempts it.
//!
//! `spin_loop` is invisible, so a thread that keeps coming back to the same addresses is treated as
//! spinning. A call that keeps reaching new ones is merely long, and must run
//! whole, or the schedules with few preemptions would not be among those that are tried.

use rustc_hash::FxHashSet;

/// A thread yields after this many operations in a row on known words that change nothing,
pub(super) const SPIN: u32 = 24;
/// after this many of any sort on known words,
const POLLING: u32 = 150;
/// or after this many in all, since a loop may allocate as it waits.
const LONGEST: u32 = 2_000;
/// A word that has been read this often in a row is being spun on; another read is no new point.
const REREADS: u32 = 3;

/// What the current thread has done since it took over.
#[derive(Default)]
pub(super) struct TimeSlice {
    /// Until it has done something, to switch again would only repeat a choice.
    pub(super) worked: bool,
    operations: u32,
    known: FxHashSet<usize>,
    /// The operations since it last reached a new word,
    on_known: u32,
    /// and those of them since it last changed one.
    idle: u32,
    reread: (usize, u32),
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

    pub(super) fn count(&mut self, changed: bool) {
        self.idle = if changed { 0 } else { self.idle + 1 };
        self.on_known += 1;
        self.operations += 1;
        self.worked = true;
    }

    /// The operation that has just been counted was on this word.
    #[inline]
    pub(super) fn visit(&mut self, address: usize, changed: bool) {
        let (latest, count) = &mut self.reread;
        let is_same = std::mem::replace(latest, address) == address;
        *count = if changed {
            0
        } else if is_same {
            *count + 1
        } else {
            1
        };
        if !is_same && self.known.insert(address) {
            self.on_known = 0;
            self.idle = 0;
        }
    }

    pub(super) fn spins_on(&self, address: usize) -> bool {
        self.reread.0 == address && self.reread.1 >= REREADS
    }

    pub(super) fn is_idle(&self) -> bool {
        self.idle >= SPIN
    }

    pub(super) fn is_over(&self) -> bool {
        self.is_idle() || self.on_known >= POLLING || self.operations >= LONGEST
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn length(word: impl Fn(usize) -> usize, changes: bool) -> usize {
        let mut slice = TimeSlice::default();
        let goes_on = |step: &usize| {
            slice.count(changes);
            slice.visit(word(*step), changes);
            !slice.is_over()
        };
        (0..).take_while(goes_on).count() + 1
    }

    #[test]
    fn a_loop_yields_soon_and_a_long_call_does_not() {
        assert_eq!(length(|step| 8 + step % 2, false), 26);
        assert_eq!(length(|step| 8 + step % 2, true), 152);
        assert_eq!(length(|step| step, false), 2_000);
        assert_eq!(length(|step| step / 10, true), 2_000);
    }
}
