//! Explores the schedules of one program, and shortens a failing one.

use std::ops::Range;
use std::time::Instant;

use super::pct::{ChangePoints, Pct};
use super::program::Program;
use super::replay::{Failing, Judged, Replay, Strategy};
use super::schedule::{Bound, Frontier, Schedule};
use crate::choice::Trace;
use crate::config::Config;
use crate::runner::Machine;

/// A random schedule has up to this many preemptions, and this many stale reads. Each more makes
/// the chance to hit the right ones much smaller.
const RANDOM_PREEMPTIONS: u64 = 4;
const RANDOM_STALE_READS: u64 = 2;

/// The settings of a search. The [crate's page](crate) has an example.
pub struct Explorer {
    /// How each execution runs.
    pub config: Config,
    /// Which schedules all run.
    pub bound: Bound,
    /// The most schedules within the bound.
    pub limit: usize,
    /// The most atomic operations in all of those.
    pub operations: u64,
    /// When to stop at the latest. With one, a search is no longer the same each time.
    pub deadline: Option<Instant>,
    /// The seeds of the random schedules that follow.
    pub seeds: Range<u64>,
    /// Whether the first schedule runs once more at the end, to see that it still does the same.
    pub checks_determinism: bool,
}

/// Which schedules have passed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Coverage {
    /// All that there are.
    All,
    /// All within the bound.
    Bounded,
    /// A limit came first.
    CutShort {
        /// All with fewer preemptions than this have run.
        preemptions: usize,
    },
    /// The program is not deterministic, so some have been missed.
    Diverged,
}

/// What a search within a bound has left to chance.
struct Searched {
    coverage: Coverage,
    /// The execution with the most decisions.
    longest: Trace,
    /// How many schedules the program has not kept to.
    missed: u64,
}

/// A search that is under way.
struct Search<'a, P> {
    settings: &'a Explorer,
    machine: &'a mut Machine,
    program: &'a mut P,
    replay: Replay,
    /// The first execution and its digest, if it is to run again.
    first: Option<(Replay, u64)>,
}

type Passed<T, P> = Result<T, Box<Failing<<P as Program>::Failure>>>;

impl Default for Explorer {
    /// Two preemptions, at most 20,000 schedules, and then 400 random ones.
    fn default() -> Self {
        Self {
            config: Config::default(),
            bound: Bound::preemptions(2),
            limit: 20_000,
            operations: u64::MAX,
            deadline: None,
            seeds: 0..400,
            checks_determinism: true,
        }
    }
}

impl Explorer {
    /// Runs schedules until one fails.
    pub fn explore<P: Program>(
        &self,
        machine: &mut Machine,
        program: &mut P,
    ) -> Passed<Coverage, P> {
        let mut search = self.search(machine, program);
        let searched = search.within(self.bound)?;
        search.at_random(&searched)?;
        if let Some((mut first, digest)) = search.first.take()
            && !searched.longest.choices.is_empty()
            && first.run(search.machine, search.program)?.digest != digest
        {
            return Ok(Coverage::Diverged);
        }
        Ok(searched.coverage)
    }

    /// A failing execution with as few preemptions as the limit lets a search find.
    pub fn shorten<P: Program>(
        &self,
        machine: &mut Machine,
        program: &mut P,
        failing: Box<Failing<P::Failure>>,
    ) -> Box<Failing<P::Failure>> {
        let preemptions = Schedule::of(&failing.outcome.trace).preemptions;
        // The search has shown that none has fewer.
        if preemptions <= self.bound.preemptions + usize::from(!self.bound.one_thread) {
            return failing;
        }
        let fewer = Bound::preemptions(preemptions - 1);
        self.search(machine, program)
            .within(fewer)
            .err()
            .unwrap_or(failing)
    }

    fn search<'a, P>(&'a self, machine: &'a mut Machine, program: &'a mut P) -> Search<'a, P> {
        Search {
            settings: self,
            machine,
            program,
            replay: Replay::of_defaults(self.config.clone()),
            first: None,
        }
    }

    fn is_overdue(&self) -> bool {
        self.deadline
            .is_some_and(|deadline| Instant::now() > deadline)
    }
}

impl<P: Program> Search<'_, P> {
    fn within(&mut self, bound: Bound) -> Passed<Searched, P> {
        let mut frontier = Frontier::new(bound);
        let mut longest = Trace::default();
        let mut missed = 0;
        let mut shortfall = None;
        let mut operations = 0;
        for room in (0..=self.settings.limit).rev() {
            let Some(schedule) = frontier.next() else {
                break;
            };
            let cut_short = Coverage::CutShort {
                preemptions: schedule.preemptions,
            };
            if room == 0 || operations > self.settings.operations || self.settings.is_overdue() {
                shortfall.get_or_insert(cut_short);
                break;
            }
            let outcome = self.run(Strategy::Follow(schedule.clone()), false)?;
            operations += outcome.operations();
            let trace = outcome.trace;
            if trace.choices.len() == Trace::MAX_DECISIONS {
                shortfall.get_or_insert(cut_short);
            }
            if !schedule.is_followed_by(&trace) {
                shortfall = Some(Coverage::Diverged);
                missed += 1;
            }
            frontier.branch(&schedule, &trace, room);
            if trace.choices.len() > longest.choices.len() {
                longest = trace;
            }
        }
        let complete = if frontier.has_pruned {
            Coverage::Bounded
        } else {
            Coverage::All
        };
        Ok(Searched {
            coverage: shortfall.unwrap_or(complete),
            longest,
            missed,
        })
    }

    fn at_random(&mut self, searched: &Searched) -> Passed<(), P> {
        let Explorer { seeds, .. } = self.settings;
        let all = ChangePoints::All.count(&searched.longest);
        let between_tasks = ChangePoints::BetweenTasks.count(&searched.longest);
        let mut operations = 0;
        // A random schedule does not rely on what earlier ones did, so one makes up for each that was missed.
        for seed in seeds.start..seeds.end + searched.missed {
            let is_spent = seed >= seeds.end && operations > self.settings.operations;
            if searched.longest.choices.is_empty() || is_spent || self.settings.is_overdue() {
                break;
            }
            let changes = (2 + seed % (RANDOM_PREEMPTIONS - 1)) as usize;
            let (points, count) = if seed % 8 < 4 && between_tasks > 0 {
                (ChangePoints::BetweenTasks, between_tasks)
            } else {
                (ChangePoints::All, all)
            };
            // A tool may judge less in an execution with stale reads, so most have none.
            let stale_reads = (seed % 4 / 3 * RANDOM_STALE_READS) as u32;
            let pct = Pct::new(seed, changes, points, count, stale_reads);
            operations += self.run(Strategy::Random(pct), seed % 2 == 0)?.operations();
        }
        Ok(())
    }

    fn run(&mut self, strategy: Strategy, reuses_blocks: bool) -> Judged<P> {
        self.replay.strategy = strategy;
        self.replay.config.reuses_blocks = reuses_blocks || self.settings.config.reuses_blocks;
        let outcome = self.replay.run(self.machine, self.program)?;
        if self.settings.checks_determinism && self.first.is_none() {
            self.first = Some((self.replay.clone(), outcome.digest));
        }
        Ok(outcome)
    }
}
