//! Explores the schedules of one program, and shortens a failing one.

use std::mem::discriminant;
use std::time::Instant;

use super::focus::CROWD;
use super::profile::Profile;
use super::program::Program;
use super::random::{Random, Sampler};
use super::replay::{Failing, Judged, Replay, Strategy};
use super::shorten::Script;
use super::stall::StallPlan;
use super::tree::{Bound, Tree};
use crate::choice::RareSet;
use crate::config::Config;
use crate::fault::Fault;
use crate::outcome::Outcome;
use crate::runner::Machine;

/// To shorten a failing schedule ends after so many tries in vain for each of its preemptions, or after the second number in all.
const SHORTENING: [usize; 2] = [150, 4_000];
/// Few bugs need more preemptions than this, so a schedule that has more is worth a longer look.
const USUAL_COST: usize = 2;
/// A program is large if it takes more systematic schedules than this to cover one preemption, or if
/// the budget has room for fewer. The bound is then unlikely to get far, so each is followed by several random ones.
const LARGE: usize = 64;
const RANDOM_IF_LARGE: usize = 3;
/// A program that draws random bytes gets so many random schedules, if they fit in this part of the
/// work. That nearly always finds what one draw in a hundred shows.
const SEEDS: usize = 500;
const SEEDS_SHARE: u64 = 10;

/// The settings of a search. The [crate's page](crate) has an example.
#[derive(Clone)]
pub struct Explorer {
    /// How each execution runs.
    pub config: Config,
    /// Which schedules must all run for the search to be complete.
    pub bound: Bound,
    /// Whether the bound then goes up, for as long as the limits allow.
    pub goes_deeper: bool,
    /// The most executions.
    pub limit: usize,
    /// The most [work](Program::work) in all of those.
    pub work: u64,
    /// If there is one, the search ends before those limits, once it has had this much.
    pub enough: Option<Enough>,
    /// When to stop at the latest. With one, a search is no longer the same each time.
    pub deadline: Option<Instant>,
    /// The random schedules.
    pub sampling: Sampling,
    /// Whether the first schedule runs once more at the end, to see that it still does the same.
    pub checks_determinism: bool,
}

/// A budget that is small, but that still gives a program with long executions a few of them.
#[derive(Clone, Copy)]
pub struct Enough {
    /// A search goes on until it has had so many executions,
    pub executions: usize,
    /// and so much [work](Program::work).
    pub work: u64,
}

/// The random schedules of a search. Only these reuse freed blocks at once, or draw other random bytes.
#[derive(Clone)]
pub struct Sampling {
    /// Decides them.
    pub seed: u64,
    /// These take turns.
    pub samplers: &'static [Sampler],
    /// One runs after each so many systematic ones, or after each once half of the budget is spent.
    pub period: usize,
    /// If fewer have run by the end, the rest follow, even past the limit on executions.
    pub minimum: usize,
    /// The rare events that systematic schedules go without.
    pub alone_try: RareSet,
}

/// Which schedules have passed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Coverage {
    /// All that there are.
    All,
    /// All within the bound, or a higher one.
    Bounded {
        /// All with up to so many have run.
        preemptions: usize,
    },
    /// A limit came first.
    CutShort {
        /// All with fewer preemptions than this have run.
        preemptions: usize,
    },
    /// The program is not deterministic, so some have been missed.
    Diverged,
}

/// How far a search has got.
#[derive(Clone, Copy, Debug, Default)]
pub struct Progress {
    /// How many schedules have passed.
    pub executions: usize,
    /// Their [work](Program::work).
    pub work: u64,
    /// All with fewer preemptions than this have run.
    pub preemptions: usize,
}

/// A search that is under way.
struct Search<'a, P> {
    settings: &'a Explorer,
    machine: &'a mut Machine,
    program: &'a mut P,
    replay: Replay,
    progress: Progress,
    profile: Profile,
    stalls: StallPlan,
    dice: fastrand::Rng,
    /// How many systematic schedules have run, and how many random ones.
    counts: [usize; 2],
    /// See [`Sampling::period`].
    period: usize,
    /// How many schedules the program has not kept to.
    missed: usize,
    /// Whether an execution was too long for all its decisions to be searched.
    has_overflowed: bool,
    has_drawn_bytes: bool,
    /// The first execution and its digest, if it is to run again.
    first: Option<(Replay, u64)>,
}

type Passed<T, P> = Result<T, Box<Failing<<P as Program>::Failure>>>;

impl Default for Explorer {
    /// At least two preemptions, and at most 20,000 executions, of which half are random.
    fn default() -> Self {
        Self {
            config: Config::default(),
            bound: Bound::preemptions(2),
            goes_deeper: true,
            limit: 20_000,
            work: u64::MAX,
            enough: None,
            deadline: None,
            sampling: Sampling {
                seed: 0,
                samplers: &[Sampler::Surw, Sampler::Pos, Sampler::Surw, Sampler::Pct],
                period: 1,
                minimum: 100,
                alone_try: RareSet::default(),
            },
            checks_determinism: true,
        }
    }
}

impl Sampling {
    /// No random schedule at all.
    pub fn none(self) -> Self {
        Self {
            period: usize::MAX,
            minimum: 0,
            ..self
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
        let is_exhausted = if self.goes_deeper {
            search.deepen(usize::MAX)?
        } else {
            search.cover_bound()?
        };
        // A random schedule does not rely on what earlier ones did, so one makes up for each that was missed.
        let mut wanted = self.sampling.minimum + search.missed;
        if self.goes_deeper && search.has_drawn_bytes {
            let affordable = search.affordable_executions() / SEEDS_SHARE;
            wanted = wanted.max(SEEDS.min(self.limit / 2).min(affordable as usize));
        }
        while search.counts[1] < wanted
            && search.has_choices()
            && search.progress.work / 5 * 4 <= search.most_work()
            && !self.is_overdue()
        {
            search.sample()?;
        }
        // A search that has covered no bound claims nothing that would rest on determinism.
        let is_checked = search.has_choices() && search.progress.preemptions > 0;
        if let Some((mut first, digest)) = search.first.take().filter(|_| is_checked) {
            search.missed +=
                usize::from(first.run(search.machine, search.program)?.digest != digest);
        }
        let preemptions = search.progress.preemptions;
        Ok(if search.missed > 0 {
            Coverage::Diverged
        } else if is_exhausted && !search.has_overflowed {
            Coverage::All
        } else if preemptions > self.bound.preemptions {
            Coverage::Bounded {
                preemptions: preemptions - 1,
            }
        } else {
            Coverage::CutShort { preemptions }
        })
    }

    /// An execution that fails in the same way, with as few preemptions as a short search finds.
    pub fn shorten<P: Program>(
        &self,
        machine: &mut Machine,
        program: &mut P,
        mut failing: Box<Failing<P::Failure>>,
    ) -> Box<Failing<P::Failure>> {
        let settings = Self {
            config: failing.replay.config.clone(),
            bound: Bound::preemptions(0),
            limit: SHORTENING[1],
            work: self.work / 8,
            enough: None,
            deadline: None,
            sampling: Sampling {
                alone_try: RareSet::default(),
                ..self.sampling.clone().none()
            },
            ..self.clone()
        };
        let progress = failing.progress;
        let kind = |outcome: &Outcome| {
            (
                discriminant(&outcome.ending),
                outcome.fault().map(Fault::kind),
            )
        };
        let size = |outcome: &Outcome| (outcome.trace.cost(), outcome.trace.turns.len());
        let is_better =
            |new: &Outcome, old: &Outcome| kind(new) == kind(old) && size(new) < size(old);
        // The search has shown that no schedule has fewer, unless it needs what only random ones have.
        let fewest = progress.preemptions;
        let mut search = settings.search(machine, program);
        let (mut tried, mut has_improved, mut in_vain) = (0, false, 0);
        let mut is_broad = false;
        while failing.outcome.trace.cost() > fewest && !search.is_spent(1) {
            if in_vain > SHORTENING[0] * failing.outcome.trace.cost().min(4) {
                break;
            }
            let script = Script::of(&failing.outcome.trace);
            // Edits of turns that have no preemption seldom help, so they come last, and only for a long schedule.
            let Some(edit) = script.edits(is_broad).nth(tried) else {
                if !std::mem::take(&mut has_improved) {
                    if is_broad || failing.outcome.trace.cost() <= USUAL_COST {
                        break;
                    }
                    is_broad = true;
                }
                tried = 0;
                continue;
            };
            match search.run(Strategy::Script(script.edited(edit))) {
                Err(other) if is_better(&other.outcome, &failing.outcome) => {
                    (failing, has_improved, in_vain) = (other, true, 0)
                }
                _ => (tried, in_vain) = (tried + 1, in_vain + 1),
            }
        }
        let cost = failing.outcome.trace.cost();
        // With this many threads, a systematic search would not finish even the lowest bound.
        let is_hopeless = self.goes_deeper && failing.outcome.trace.positions.len() >= CROWD;
        if cost > fewest && !is_hopeless {
            // A search that goes deeper has been trying the lower bounds all along.
            let limit = if self.goes_deeper {
                SHORTENING[0].max(progress.executions / 2)
                    + SHORTENING[1] * cost.saturating_sub(USUAL_COST)
            } else {
                self.limit
            };
            let settings = Self { limit, ..settings };
            let mut search = settings.search(machine, program);
            search.progress.preemptions = fewest;
            let shorter = search.deepen(cost - 1).err();
            failing = shorter
                .filter(|other| is_better(&other.outcome, &failing.outcome))
                .unwrap_or(failing);
        }
        failing.progress = progress;
        failing
    }

    fn search<'a, P>(&'a self, machine: &'a mut Machine, program: &'a mut P) -> Search<'a, P> {
        Search {
            settings: self,
            machine,
            program,
            replay: Replay::of_defaults(self.config.clone()),
            progress: Progress::default(),
            profile: Profile::default(),
            stalls: StallPlan::default(),
            dice: fastrand::Rng::with_seed(self.sampling.seed),
            counts: [0; 2],
            period: self.sampling.period,
            missed: 0,
            has_overflowed: false,
            has_drawn_bytes: false,
            first: None,
        }
    }

    /// The work after which the search of a program with short executions ends.
    fn usual_work(&self) -> u64 {
        self.enough
            .map_or(self.work, |enough| enough.work.min(self.work))
    }

    fn is_overdue(&self) -> bool {
        self.deadline
            .is_some_and(|deadline| Instant::now() > deadline)
    }
}

impl<P: Program> Search<'_, P> {
    fn tree(&self, preemptions: usize) -> Tree {
        let bound = Bound {
            preemptions,
            ..self.settings.bound
        };
        Tree::new(bound, self.settings.config.prefers_tasks)
    }

    /// Covers each bound that is not yet covered, up to `highest`. True if no schedule is left at all.
    fn deepen(&mut self, highest: usize) -> Passed<bool, P> {
        for preemptions in self.progress.preemptions..=highest {
            let mut tree = self.tree(preemptions);
            self.walk(&mut tree, 1)?;
            if !tree.is_done || !tree.has_pruned {
                return Ok(tree.is_done);
            }
        }
        Ok(false)
    }

    /// Lower bounds would only repeat schedules, so they run only if this one turns out to take long.
    fn cover_bound(&mut self) -> Passed<bool, P> {
        let preemptions = self.settings.bound.preemptions;
        let mut tree = self.tree(preemptions);
        self.walk(&mut tree, 2)?;
        // It may well be cut short, and a part of a depth-first search covers only the ends of executions.
        if self.settings.sampling.minimum > 0 {
            self.period = 1;
        }
        if !tree.is_done && preemptions > 0 && self.deepen(preemptions - 1)? {
            return Ok(true);
        }
        self.walk(&mut tree, 1)?;
        Ok(tree.is_done && !tree.has_pruned)
    }

    /// Runs the tree's schedules, until one part in `parts` of the budget is spent.
    fn walk(&mut self, tree: &mut Tree, parts: usize) -> Passed<(), P> {
        let Explorer {
            config, sampling, ..
        } = self.settings;
        while !tree.is_done && !self.is_spent(parts) {
            self.replay.config.reuses_blocks = config.reuses_blocks;
            self.replay.config.seed = config.seed;
            self.replay.config.omitted = config.omitted.union(sampling.alone_try);
            let schedule = tree.schedule();
            let sleepers = schedule.sleepers.clone();
            let trace = self.run(Strategy::Follow(schedule))?.trace;
            self.has_overflowed |= trace.is_full();
            self.missed += usize::from(!tree.advance(&trace, sleepers));
            if tree.is_done && !self.has_overflowed {
                self.progress.preemptions = tree.bound.preemptions + 1;
            }
            self.counts[0] += 1;
            let is_large = self.is_large();
            let is_due = self.counts[0].is_multiple_of(self.period) && self.has_choices();
            for _ in 0..if is_large { RANDOM_IF_LARGE } else { 1 } {
                if is_due && !self.is_spent(1) {
                    self.sample()?;
                }
            }
            if is_due && !self.is_spent(1) {
                self.stall()?;
            }
        }
        Ok(())
    }

    /// In a small program, the systematic schedules soon preempt each thread everywhere.
    fn stall(&mut self) -> Passed<(), P> {
        let config = &self.settings.config;
        if config.own_crates.is_empty() || self.profile.switches(false) <= LARGE {
            return Ok(());
        }
        if let Some(stall) = self.stalls.next(&mut self.dice) {
            self.replay.config.omitted = config.omitted;
            let outcome = self.run(Strategy::Stall(stall))?;
            self.stalls.add(&outcome.trace);
        }
        Ok(())
    }

    fn sample(&mut self) -> Passed<(), P> {
        let Explorer {
            config, sampling, ..
        } = self.settings;
        let sampler = sampling.samplers[self.counts[1] % sampling.samplers.len()];
        self.counts[1] += 1;
        self.replay.config.reuses_blocks = config.reuses_blocks || self.dice.bool();
        self.replay.config.seed = self.dice.u64(..1 << 24);
        self.replay.config.omitted = config.omitted;
        let random = Random::new(sampler, &self.profile, self.dice.fork());
        self.run(Strategy::Random(Box::new(random))).map(drop)
    }

    fn has_choices(&self) -> bool {
        self.profile.has_decisions() || self.has_drawn_bytes
    }

    /// See [`LARGE`].
    fn is_large(&self) -> bool {
        self.settings.goes_deeper
            && self.progress.preemptions < 2
            && (self.counts[0] > LARGE || self.affordable_executions() < LARGE as u64)
    }

    /// How many executions fit in the whole budget of work, at their mean cost so far.
    fn affordable_executions(&self) -> u64 {
        let mean = self.progress.work / self.progress.executions as u64;
        self.settings.usual_work() / mean.max(1)
    }

    fn most_work(&self) -> u64 {
        match self.settings.enough {
            Some(enough) if self.progress.executions < enough.executions => self.settings.work,
            _ => self.settings.usual_work(),
        }
    }

    fn is_spent(&self, parts: usize) -> bool {
        let Progress {
            executions, work, ..
        } = self.progress;
        executions > 0
            && (executions >= self.settings.limit.div_ceil(parts)
                || work > self.most_work() / parts as u64
                || self.settings.is_overdue())
    }

    fn run(&mut self, strategy: Strategy) -> Judged<P> {
        // Which systematic schedules run depends on what this process has learned, and random ones must not.
        let is_profiled = self.progress.executions == 0 || matches!(strategy, Strategy::Random(_));
        self.replay.config.finds_own_calls = matches!(strategy, Strategy::Stall(_));
        self.replay.strategy = strategy;
        let mut result = self.replay.run(self.machine, self.program);
        let outcome = result.as_ref().unwrap_or_else(|failing| &failing.outcome);
        self.progress.executions += 1;
        self.progress.work += self.program.work(outcome);
        if is_profiled {
            self.profile.add(&outcome.trace);
        }
        self.has_drawn_bytes |= outcome.counts.draws > 0;
        if self.settings.checks_determinism && self.first.is_none() {
            self.first = Some((self.replay.clone(), outcome.digest));
        }
        match &mut result {
            Ok(_) => self.program.note_progress(self.progress),
            Err(failing) => failing.progress = self.progress,
        }
        result
    }
}
