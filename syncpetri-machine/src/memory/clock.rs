//! Vector clocks.

use crate::thread::ThreadId;

/// Few executions have more threads than this, so most clocks need no allocation and no loop.
const USUAL_THREADS: usize = 8;

/// For each thread, the time up to which its events are known.
#[derive(Debug, Default)]
pub(super) struct VectorClock {
    first: [u32; USUAL_THREADS],
    rest: Vec<u32>,
    /// How many `SeqCst` fences there had been after the latest that is known.
    pub(super) fences: u32,
}

impl VectorClock {
    #[inline]
    pub(super) fn time(&self, thread: ThreadId) -> u32 {
        match thread.0.checked_sub(USUAL_THREADS) {
            None => self.first[thread.0],
            Some(position) => self.rest.get(position).copied().unwrap_or(0),
        }
    }

    #[inline]
    pub(super) fn set(&mut self, thread: ThreadId, time: u32) {
        match thread.0.checked_sub(USUAL_THREADS) {
            None => self.first[thread.0] = time,
            Some(position) => {
                self.grow(position + 1);
                self.rest[position] = time;
            }
        }
    }

    #[inline]
    pub(super) fn tick(&mut self, thread: ThreadId) {
        self.set(thread, self.time(thread).saturating_add(1));
    }

    #[inline]
    pub(super) fn clear(&mut self) {
        self.first = [0; USUAL_THREADS];
        self.rest.clear();
        self.fences = 0;
    }

    #[inline]
    pub(super) fn copy_from(&mut self, other: &Self) {
        self.first = other.first;
        self.fences = other.fences;
        self.rest.clear();
        self.join_rest(other);
    }

    #[inline]
    pub(super) fn join(&mut self, other: &Self) {
        raise(&mut self.first, &other.first);
        self.fences = self.fences.max(other.fences);
        self.join_rest(other);
    }

    /// Whether it knows any of the events in `events`, where time 0 stands for none.
    pub(super) fn knows_any(&self, events: &Self) -> bool {
        let knows = |(known, event): (&u32, &u32)| *event != 0 && event <= known;
        self.first.iter().zip(&events.first).any(knows)
            || self.rest.iter().zip(&events.rest).any(knows)
    }

    #[inline]
    fn join_rest(&mut self, other: &Self) {
        if !other.rest.is_empty() {
            self.grow(other.rest.len());
            raise(&mut self.rest, &other.rest);
        }
    }

    #[cold]
    fn grow(&mut self, length: usize) {
        self.rest.resize(length.max(self.rest.len()), 0);
    }
}

#[inline(always)]
fn raise(ours: &mut [u32], theirs: &[u32]) {
    for (ours, theirs) in ours.iter_mut().zip(theirs) {
        *ours = (*ours).max(*theirs);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn threads_beyond_the_usual_ones_count_alike() {
        for thread in [1, USUAL_THREADS, 100].map(ThreadId) {
            let [mut events, mut known, mut copy] = <[VectorClock; 3]>::default();
            events.set(thread, 5);
            known.tick(thread);
            assert!(!known.knows_any(&events));
            copy.copy_from(&known);
            known.join(&events);
            assert!(known.knows_any(&events));
            assert_eq!([known.time(thread), copy.time(thread)], [5, 1]);
        }
    }
}
