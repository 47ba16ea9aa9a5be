//! Random schedules. Each has a way to choose threads, and its own odds for each kind of rare event.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::choice::{Chooser, Decision, OptionList, Question, Rare, Trace};
use crate::step::{Mode, Role};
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
    Surw,
}

/// How many decisions of each kind the executions so far have had.
#[derive(Default)]
pub(super) struct Profile {
    executions: usize,
    /// Of threads: all, and those between tasks.
    switches: [usize; 2],
    rare: [usize; Rare::ALL.len()],
    /// The words that the first execution has shared, each with the thread of each access.
    shared: Vec<(usize, Vec<u16>)>,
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
    },
}

/// Those of POS, by thread. Zero stands for one that is yet to be drawn.
#[derive(Clone, Debug, Default)]
struct Priorities {
    of_threads: SmallVec<[u32; 8]>,
    seen_steps: usize,
    last: Option<u16>,
}

impl Profile {
    pub(super) fn add(&mut self, trace: &Trace) {
        if self.executions == 0 {
            self.shared = shared_words(trace);
        }
        self.executions += 1;
        for choice in &trace.choices {
            if let Question::Rare(rare) = choice.question {
                self.rare[rare as usize] += 1;
            } else {
                self.switches[0] += 1;
                self.switches[1] += usize::from(choice.offer.is_between_tasks);
            }
        }
    }

    pub(super) fn has_decisions(&self) -> bool {
        self.switches[0] + self.rare.iter().sum::<usize>() > 0
    }

    fn mean(&self, total: usize) -> usize {
        total.div_ceil(self.executions.max(1))
    }
}

/// The words that several threads touch and one writes, in the order of their first use.
fn shared_words(trace: &Trace) -> Vec<(usize, Vec<u16>)> {
    let mut positions = FxHashMap::default();
    let mut words: Vec<(usize, Vec<u16>, bool)> = Vec::new();
    for (number, turn) in trace.turns.iter().enumerate() {
        let steps = trace.steps[trace.steps_of(number)].iter();
        for step in
            steps.filter(|step| matches!(step.role, Role::Access | Role::Lock | Role::Unlock))
        {
            let position = *positions.entry(step.footprint.word).or_insert(words.len());
            if position == words.len() {
                words.push((step.footprint.word, Vec::new(), false));
            }
            words[position].1.push(turn.thread);
            words[position].2 |= step.footprint.mode == Mode::Write;
        }
    }
    words.retain(|(_, threads, is_written)| {
        *is_written && threads.iter().any(|thread| *thread != threads[0])
    });
    words
        .into_iter()
        .map(|(word, threads, _)| (word, threads))
        .collect()
}

impl Random {
    pub(super) fn new(sampler: Sampler, profile: &Profile, mut dice: fastrand::Rng) -> Self {
        let order = match sampler {
            Sampler::Pct => {
                let counts_only_tasks = profile.switches[1] > 0 && dice.bool();
                // A schedule that preempts tends to be longer than the mean.
                let points = profile.mean(profile.switches[usize::from(counts_only_tasks)]) * 5 / 4;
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
                let (word, mut plan) = profile.shared[dice.usize(..profile.shared.len())].clone();
                dice.shuffle(&mut plan);
                Order::Surw {
                    others: Priorities::default(),
                    word,
                    plan,
                }
            }
            Sampler::Pos | Sampler::Surw => Order::Pos(Priorities::default()),
        };
        // A tool may judge less in an execution with weak memory, so most have none.
        let [is_weak, is_spurious] = [(); 2].map(|()| dice.u8(..4) == 0);
        let odds = Rare::ALL.map(|rare| {
            let offers = profile.mean(profile.rare[rare as usize]);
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
            Order::Surw { others, word, plan } => {
                let is_at_word = |thread: &u16| {
                    let pending = trace.positions[usize::from(*thread)].pending;
                    pending.is_some_and(|pending| pending.word == *word)
                };
                let may_run = |thread: &u16| {
                    !is_at_word(thread) || plan.last().is_none_or(|next| next == thread)
                };
                let chosen = others.highest(options.iter().copied().filter(may_run), trace, dice);
                let chosen = chosen.or_else(|| {
                    plan.iter()
                        .rev()
                        .find(|thread| options.contains(thread))
                        .copied()
                });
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
        if let Order::Pct { threads, .. } = &mut self.order {
            threads.retain(|other| usize::from(*other) != thread.0);
            threads.push(thread.0 as u16);
        }
    }
}
