//! Random schedules. Each has a way to choose threads, and its own odds for each kind of rare event.

use smallvec::SmallVec;

use super::focus::Focus;
use super::profile::Profile;
use crate::choice::{Chooser, Decision, OptionList, Question, Rare, Trace};
use crate::thread::ThreadId;

/// PCT changes priorities up to this many times. Each more makes the chance to hit the right ones much smaller.
const MAX_CHANGES: usize = 4;
/// A schedule has at most so many events of each kind, but for those that are about who runs.
const MAX_EVENTS: u32 = 2;

/// A way to choose threads at random.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sampler {
    /// The thread with the highest priority runs, and at each of a few random decisions it gets the
    /// lowest (Burckhardt and others, ASPLOS 2010). It finds what needs one thread to get far ahead.
    Pct,
    /// The operation with the highest priority runs, and those that conflict with it draw new ones
    /// (Yuan and others, CAV 2018). It is not distracted by steps that race with nothing.
    Pos,
    /// The accesses to one shared word come in a uniformly random order (Zhao and others, ASPLOS 2025).
    /// In a crowd, it mostly interleaves only a few threads, and lets the others run whole.
    Surw,
}

#[derive(Clone, Debug)]
pub(super) struct Random {
    order: Order,
    /// For each kind: one in so many offers is taken, and how many more may be.
    odds: [(usize, u32); Rare::ALL.len()],
    dice: fastrand::Rng,
}

#[derive(Clone, Debug)]
enum Order {
    Pct {
        /// From the highest priority down.
        threads: OptionList,
        /// Positions among the decisions that count, of which so many have passed.
        changes: SmallVec<[usize; MAX_CHANGES]>,
        passed: usize,
        /// A library's own threads add many more decisions, in which those between tasks would drown.
        counts_only_tasks: bool,
    },
    Pos(Priorities),
    Surw {
        others: Priorities,
        word: usize,
        /// The thread of each access to the word that is yet to come, in the order that is aimed at, last first.
        plan: Vec<u16>,
        focus: Focus,
    },
}

/// Those of POS, by thread. Zero stands for one that is yet to be drawn.
#[derive(Clone, Debug, Default)]
struct Priorities {
    of_threads: SmallVec<[u32; 8]>,
    seen_steps: usize,
    last: Option<u16>,
}

impl Random {
    pub(super) fn new(sampler: Sampler, profile: &Profile, mut dice: fastrand::Rng) -> Self {
        let order = match sampler {
            Sampler::Pct => {
                let counts_only_tasks = profile.switches(true) > 0 && dice.bool();
                // A schedule that preempts tends to be longer than the mean.
                let points = profile.switches(counts_only_tasks) * 5 / 4;
                Order::Pct {
                    threads: OptionList::new(),
                    changes: (0..dice.usize(1..=MAX_CHANGES))
                        .map(|_| dice.usize(..=points))
                        .collect(),
                    passed: 0,
                    counts_only_tasks,
                }
            }
            Sampler::Surw if !profile.shared.is_empty() => {
                let shared = &profile.shared[dice.usize(..profile.shared.len())];
                let focus = Focus::draw(&profile.threads, &shared.users, &mut dice);
                let mut plan = shared.users.clone();
                plan.retain(|thread| focus.interleaves(*thread));
                dice.shuffle(&mut plan);
                Order::Surw {
                    others: Priorities::default(),
                    word: shared.word,
                    plan,
                    focus,
                }
            }
            Sampler::Pos | Sampler::Surw => Order::Pos(Priorities::default()),
        };
        // A tool may judge less in an execution with weak memory, so most have none.
        let [is_weak, is_spurious] = [(); 2].map(|()| dice.u8(..4) == 0);
        let odds = Rare::ALL.map(|rare| {
            let offers = profile.offers(rare);
            let spread = (offers / 2).max(2);
            match rare {
                Rare::StaleRead | Rare::StaleExchange | Rare::LateStore => {
                    (spread, u32::from(is_weak) * MAX_EVENTS)
                }
                Rare::SpuriousWake | Rare::SpuriousFailure => {
                    (spread, u32::from(is_spurious) * MAX_EVENTS)
                }
                Rare::KeptTurn | Rare::HoldUp => match dice.u8(..4) {
                    0 => (2, 4 * MAX_EVENTS),
                    1 => (spread, MAX_EVENTS),
                    _ => (1, 0),
                },
            }
        });
        Self { order, odds, dice }
    }
}

impl Priorities {
    fn highest(
        &mut self,
        options: impl Iterator<Item = u16>,
        trace: &Trace,
        dice: &mut fastrand::Rng,
    ) -> Option<u16> {
        self.of_threads.resize(trace.positions.len(), 0);
        let made = &trace.steps[std::mem::replace(&mut self.seen_steps, trace.steps.len())..];
        if let Some(last) = self.last {
            self.of_threads[usize::from(last)] = 0;
        }
        for step in made.iter().filter(|step| step.touches()) {
            for (priority, position) in self.of_threads.iter_mut().zip(&trace.positions) {
                if position
                    .pending
                    .is_some_and(|pending| pending.conflicts(step.footprint))
                {
                    *priority = 0;
                }
            }
        }
        self.last = options.max_by_key(|thread| {
            let priority = &mut self.of_threads[usize::from(*thread)];
            if *priority == 0 {
                *priority = dice.u32(1..);
            }
            *priority
        });
        self.last
    }
}

impl Chooser for Random {
    fn choose(&mut self, decision: Decision<'_>) -> u16 {
        let Decision { options, trace, .. } = decision;
        let dice = &mut self.dice;
        if let Question::Rare(rare) = decision.question {
            let (one_in, left) = &mut self.odds[rare as usize];
            if *left == 0 || dice.usize(..*one_in) != 0 {
                return options[0];
            }
            *left -= 1;
            return options[dice.usize(1..options.len())];
        }
        let chosen = match &mut self.order {
            Order::Pct {
                threads,
                changes,
                passed,
                counts_only_tasks,
            } => {
                if threads.len() < trace.positions.len() {
                    for option in options {
                        if !threads.contains(option) {
                            threads.insert(dice.usize(..=threads.len()), *option);
                        }
                    }
                }
                let highest = |threads: &OptionList| {
                    threads.iter().position(|thread| options.contains(thread))
                };
                if !*counts_only_tasks || decision.is_between_tasks {
                    if let Some(first) = highest(threads).filter(|_| changes.contains(passed)) {
                        threads[first..].rotate_left(1);
                    }
                    *passed += 1;
                }
                highest(threads).map(|position| threads[position])
            }
            Order::Pos(priorities) => priorities.highest(options.iter().copied(), trace, dice),
            Order::Surw {
                others,
                word,
                plan,
                focus,
            } => {
                let options = focus.narrow(decision);
                let is_at_word = |thread: &u16| {
                    let pending = trace.positions[usize::from(*thread)].pending;
                    pending.is_some_and(|pending| pending.word == *word)
                };
                let may_run = |thread: &u16| {
                    !is_at_word(thread) || plan.last().is_none_or(|next| next == thread)
                };
                let chosen = others.highest(options.iter().copied().filter(may_run), trace, dice);
                let mut planned = plan.iter().rev().copied();
                let chosen = chosen
                    .or_else(|| planned.find(|thread| options.contains(thread)))
                    .or(options.first().copied());
                if let Some(position) = plan
                    .iter()
                    .rposition(|thread| chosen.filter(is_at_word) == Some(*thread))
                {
                    plan.remove(position);
                }
                chosen
            }
        };
        chosen.unwrap_or(options[0])
    }

    fn yielded(&mut self, thread: ThreadId) {
        match &mut self.order {
            Order::Pct { threads, .. } => {
                threads.retain(|other| usize::from(*other) != thread.0);
                threads.push(thread.0 as u16);
            }
            Order::Surw { focus, .. } => focus.note_yield(),
            Order::Pos(_) => {}
        }
    }
}
