//! Schedules that stall one thread, for as long as possible, where the user's own code makes a call.
//!
//! A typical bug is a window between two calls, such as a check and then a wait. It shows when the
//! other threads, and their timers, get far ahead while one thread is in the window. A test on tokio has
//! thousands of switch points but only dozens of such calls, so each call can have a schedule of its own.
//! This is delay injection, as in TSVD (Li and others, SOSP 2019), on a virtual clock.

use rustc_hash::FxHashMap;

use crate::choice::{CallSite, Chooser, Decision, OptionList, Question, Rare, Trace};
use crate::thread::ThreadId;

/// So many of a site's calls are stalled in order, and as many again are drawn from all its calls.
const FIRST_CALLS: usize = 8;
/// Each site gets so many more tries, since a bug may also depend on the order of the other threads.
const EXTRA_TRIES: usize = 4;
/// A thread that yields may be waiting for the stalled one. The stall ends at so many yields.
const MAX_YIELDS: u32 = 8;
/// A thread may only seem to spin, so during a stall one keeps its turn this many times.
const KEPT_TURNS: u32 = 2;

/// The call sites that have been seen, and how far each has been tried.
#[derive(Default)]
pub(super) struct StallPlan {
    /// In the order in which they were first seen.
    sites: Vec<Site>,
    has_begun: bool,
}

struct Site {
    site: CallSite,
    /// The most that one execution has made from it.
    calls: usize,
    tries: usize,
}

/// One such schedule. Apart from the stall, threads run by random priorities, and timers fire last.
#[derive(Clone, Debug)]
pub(super) struct Stall {
    stage: Stage,
    /// From the highest priority down.
    threads: OptionList,
    dice: fastrand::Rng,
}

#[derive(Clone, Copy, Debug)]
enum Stage {
    Before {
        site: CallSite,
        /// How many more calls from the site go ahead.
        to_skip: usize,
        /// How many of the trace's calls have been looked at.
        seen: usize,
    },
    Stalled {
        thread: u16,
        yields: u32,
        kept_turns: u32,
    },
    Over,
}

impl StallPlan {
    /// None once each site has had its tries. The first schedule has no stall, and only finds sites.
    pub(super) fn next(&mut self, dice: &mut fastrand::Rng) -> Option<Stall> {
        let stage = if std::mem::replace(&mut self.has_begun, true) {
            let open = self.sites.iter_mut().filter(|site| site.has_tries_left());
            // A budget that ends within the first round should not have gone to the test's setup.
            let site = open.min_by_key(|site| (site.tries, dice.u32(..)))?;
            Stage::Before {
                site: site.site,
                to_skip: site.next_call(dice),
                seen: 0,
            }
        } else {
            Stage::Over
        };
        Some(Stall {
            stage,
            threads: OptionList::new(),
            dice: dice.fork(),
        })
    }

    /// Learns the call sites of an execution.
    pub(super) fn add(&mut self, trace: &Trace) {
        let mut counts: FxHashMap<CallSite, usize> = FxHashMap::default();
        for site in &trace.own_calls {
            *counts.entry(*site).or_default() += 1;
        }
        for known in &mut self.sites {
            known.calls = known.calls.max(counts.remove(&known.site).unwrap_or(0));
        }
        let new = |site: &CallSite| {
            Some(Site {
                site: *site,
                calls: counts.remove(site)?,
                tries: 0,
            })
        };
        self.sites.extend(trace.own_calls.iter().filter_map(new));
    }
}

impl Site {
    fn has_tries_left(&self) -> bool {
        self.tries < 2 * self.calls.min(FIRST_CALLS) + EXTRA_TRIES
    }

    /// The number of the call that the next try stalls.
    fn next_call(&mut self, dice: &mut fastrand::Rng) -> usize {
        let tried = self.tries;
        self.tries += 1;
        if tried.is_multiple_of(2) {
            tried / 2 % self.calls
        } else {
            dice.usize(..self.calls)
        }
    }
}

impl Stall {
    /// Stalls the running thread, if it has just come to the chosen call.
    fn watch(&mut self, running: u16, trace: &Trace) {
        let Stage::Before {
            site,
            to_skip,
            seen,
        } = &mut self.stage
        else {
            return;
        };
        let calls = &trace.own_calls[std::mem::replace(seen, trace.own_calls.len())..];
        if calls.last() != Some(site) {
            return;
        }
        match to_skip.checked_sub(1) {
            Some(fewer) => *to_skip = fewer,
            None => {
                self.stage = Stage::Stalled {
                    thread: running,
                    yields: 0,
                    kept_turns: 0,
                }
            }
        }
    }

    fn wants(&mut self, rare: Rare) -> bool {
        match (rare, &mut self.stage) {
            // This only makes a timer's thread an option.
            (Rare::HoldUp, Stage::Before { .. } | Stage::Stalled { .. }) => true,
            (Rare::KeptTurn, Stage::Stalled { kept_turns, .. }) => {
                *kept_turns += 1;
                *kept_turns <= KEPT_TURNS
            }
            _ => false,
        }
    }
}

impl Chooser for Stall {
    fn choose(&mut self, decision: Decision<'_>) -> u16 {
        let Decision { options, trace, .. } = decision;
        match decision.question {
            Question::Rare(rare) => return options[usize::from(self.wants(rare))],
            Question::Preempt => self.watch(options[0], trace),
            Question::Next { .. } => {}
        }
        if self.threads.len() < trace.positions.len() {
            for option in options {
                if !self.threads.contains(option) {
                    let rank = self.dice.usize(..=self.threads.len());
                    self.threads.insert(rank, *option);
                }
            }
        }
        let is_stalled =
            |option: u16| matches!(self.stage, Stage::Stalled { thread, .. } if thread == option);
        let ranked = self.threads.iter().copied();
        let ranked = ranked.filter(|thread| options.contains(thread));
        // `None` sorts first, so a thread that can run comes before any timer.
        let chosen = ranked.min_by_key(|thread| {
            (
                is_stalled(*thread),
                trace.positions[usize::from(*thread)].timeout,
            )
        });
        let chosen = chosen.unwrap_or(options[0]);
        if is_stalled(chosen) {
            self.stage = Stage::Over;
        }
        chosen
    }

    fn yielded(&mut self, thread: ThreadId) {
        self.threads.retain(|other| usize::from(*other) != thread.0);
        self.threads.push(thread.0 as u16);
        if let Stage::Stalled {
            thread: stalled,
            yields,
            ..
        } = &mut self.stage
        {
            *yields += 1;
            if *yields == MAX_YIELDS || usize::from(*stalled) == thread.0 {
                self.stage = Stage::Over;
            }
        }
    }
}
