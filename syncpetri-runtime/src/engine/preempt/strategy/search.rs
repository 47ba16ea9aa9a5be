//! Explores the schedules of one subject, and confirms and shortens a failing one.

use std::time::Instant;

use super::repeat::{Failing, Repeater, Subject};
use super::schedule::{Among, Bound, Picker, Schedule, Search, Trace};
use crate::engine::preempt::platform::abandoned_fibers;
use crate::engine::preempt::{Executed, Setup};

/// A random schedule has up to this many preemptions, and this many stale reads.
const RANDOM_PREEMPTIONS: u64 = 4;
const RANDOM_STALE_READS: u64 = 2;
/// Lazy statics and thread-locals change what the first executions do.
const WARM_UPS: usize = 3;
/// Each abandoned fiber keeps a thread and a few memory mappings, of which a process may have about 65,000.
const MAX_ABANDONED: usize = 8_000;

/// One exploration.
pub(crate) struct Hunt<S> {
    pub(crate) repeater: Repeater<S>,
    pub(crate) setup: Setup,
    pub(crate) bound: Bound,
    /// The most schedules within the bound,
    pub(crate) limit: usize,
    /// and the most atomic operations in them all.
    pub(crate) operations: u64,
    pub(crate) deadline: Option<Instant>,
    /// The seeds of the random schedules that follow those.
    pub(crate) seeds: std::ops::Range<u64>,
}

/// Which schedules have passed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Coverage {
    /// All that there are.
    All,
    /// All within the bound.
    Bounded,
    /// The limit came first, among the schedules with so many preemptions.
    TooLarge { preemptions: usize },
    /// The library is not deterministic, so some have been missed.
    Diverged,
}

/// What a search within a bound has left to chance.
struct Searched {
    coverage: Coverage,
    /// The execution with the most decisions.
    longest: Trace,
    /// How many schedules the library has not kept to.
    missed: u64,
}

type Outcome<T, S> = Result<T, Box<Failing<<S as Subject>::Failure>>>;

impl<S: Subject> Hunt<S> {
    pub(crate) fn run(&mut self) -> Outcome<Coverage, S> {
        self.explore().or_else(|suspect| self.confirm(suspect))
    }

    /// Runs a failing schedule again without short cuts. If it has left the library in the middle of
    /// a call, that is for another process.
    fn confirm(&mut self, suspect: Box<Failing<S::Failure>>) -> Outcome<Coverage, S> {
        if suspect.is_exact || suspect.executed.is_abandoned() {
            return Err(suspect);
        }
        let schedule = self.shortened(suspect.executed.trace.schedule());
        self.setup.is_exact = true;
        self.execute(Picker::Follow(schedule), false)?;
        // New thread-locals can take other steps to the same failure.
        self.explore()
    }

    /// A failure that this gives may come from a short cut.
    pub(crate) fn explore(&mut self) -> Outcome<Coverage, S> {
        let searched = self.search(self.bound)?;
        let [of_all, of_tasks] = [Among::All, Among::Tasks].map(|it| searched.longest.count(it));
        let mut operations = 0;
        // A random schedule does not rely on what earlier ones did, so one makes up for each that was missed.
        for seed in self.seeds.start..self.seeds.end + searched.missed {
            let is_spent = seed >= self.seeds.end && operations > self.operations;
            if searched.longest.decisions.is_empty() || is_spent || self.must_stop() {
                break;
            }
            let changes = (2 + seed % (RANDOM_PREEMPTIONS - 1)) as usize;
            let (among, decisions) = if seed % 8 < 4 && of_tasks > 0 {
                (Among::Tasks, of_tasks)
            } else {
                (Among::All, of_all)
            };
            // Outcomes count only in an execution without stale reads, so most have none.
            let stale_reads = (seed % 4 / 3 * RANDOM_STALE_READS) as u32;
            let picker = Picker::random(seed, changes, among, decisions, stale_reads);
            operations += self.execute(picker, seed % 2 == 0)?.seen.atomics;
        }
        Ok(searched.coverage)
    }

    fn must_stop(&self) -> bool {
        abandoned_fibers() >= MAX_ABANDONED || self.deadline.is_some_and(|it| Instant::now() > it)
    }

    fn search(&mut self, bound: Bound) -> Outcome<Searched, S> {
        let mut search = Search::new(bound);
        let mut warm_ups = 0;
        let mut longest = Trace::default();
        let mut missed = 0;
        let mut shortfall = None;
        let mut operations = 0;
        for room in (0..=self.limit).rev() {
            let Some(schedule) = search.next() else {
                break;
            };
            let too_large = Coverage::TooLarge {
                preemptions: schedule.preemptions,
            };
            if room == 0 || operations > self.operations || self.must_stop() {
                shortfall.get_or_insert(too_large);
                break;
            }
            let Executed { trace, seen, .. } =
                self.execute(Picker::Follow(schedule.clone()), false)?;
            operations += seen.atomics;
            if trace.decisions.len() == Trace::MAX_DECISIONS {
                shortfall.get_or_insert(too_large);
            }
            if trace.follows(&schedule) {
                search.branch(&schedule, &trace, room);
            } else if warm_ups < WARM_UPS {
                search = Search::new(bound);
                longest = Trace::default();
                // The first time may have been a lazy static. Then it is what thread-locals carry over.
                self.setup.renews_thread_locals |= warm_ups > 0;
                warm_ups += 1;
                continue;
            } else {
                search.branch(&schedule, &trace, room);
                shortfall = Some(Coverage::Diverged);
                missed += 1;
            }
            if trace.decisions.len() > longest.decisions.len() {
                longest = trace;
            }
        }
        let full = if search.pruned {
            Coverage::Bounded
        } else {
            Coverage::All
        };
        Ok(Searched {
            coverage: shortfall.unwrap_or(full),
            longest,
            missed,
        })
    }

    /// A failing schedule with as few preemptions as the limit lets the search find.
    fn shortened(&mut self, schedule: Schedule) -> Schedule {
        if schedule.preemptions <= self.bound.preemptions + usize::from(!self.bound.one_thread) {
            return schedule;
        }
        let fewer = Bound {
            preemptions: schedule.preemptions - 1,
            one_thread: false,
        };
        let shorter = self.search(fewer).err();
        shorter.map_or(schedule, |failing| failing.executed.trace.schedule())
    }

    fn execute(&mut self, picker: Picker, reuses_blocks: bool) -> Outcome<Executed, S> {
        self.setup.picker = picker;
        self.setup.reuses_blocks = reuses_blocks;
        self.repeater.run(&self.setup)
    }
}
