//! Finds the pairs of steps in an execution whose order another execution could reverse.
//!
//! Two steps *race* if they conflict, and no chain of other conflicts, wake-ups and program order
//! leads from the first to the second. That has nothing to do with data races: plain accesses are no
//! steps, since two that conflict are ordered by atomic ones or are a fault.
//!
//! The order is followed twice, each with vector clocks: between operations, and between whole turns.
//! The [tree](super::tree) says what each is for.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::choice::{OptionList, Trace};
use crate::step::{Footprint, Mode, Role, Step};

/// How to make the later step of a race come first.
pub(super) enum Reversal {
    /// Preempt the earlier step's thread at this decision. The later step is of this thread.
    Preempt { decision: u32, thread: u16 },
    /// At the decision that began the earlier step's turn, choose any one of these threads.
    Reorder { decision: u32, threads: OptionList },
}

/// It is used for one execution after another, only to keep its allocations.
#[derive(Default)]
pub(super) struct RaceFinder {
    threads: usize,
    /// Clocks of operations, one after another. Each has a number for each thread.
    clocks: Vec<u32>,
    /// By thread: where its clock starts, and whether an entry refers to that copy.
    current: Vec<(usize, bool)>,
    /// For each turn, one more than the latest turn of each thread that it depends on.
    turn_clocks: Vec<u32>,
    /// The turns that the next turn of a thread follows: its own last, and those that have woken it.
    before_next_turn: Vec<SmallVec<[u32; 2]>>,
    /// By word, the steps that a later one may conflict with, oldest first.
    entries: FxHashMap<usize, SmallVec<[Entry; 3]>>,
    /// Most words are never written, or have one user. No step on those conflicts with any.
    uses: FxHashMap<usize, Use>,
    pub(super) found: Vec<Reversal>,
    /// The earlier turns that race with the current turn, and whose only initial so far is the
    /// current thread. Each has the decision that began it.
    overtaken: Vec<(usize, u32)>,
}

/// How a whole execution uses a word.
#[derive(Clone, Copy)]
struct Use {
    first_thread: u16,
    is_shared: bool,
    is_written: bool,
}

#[derive(Clone, Copy)]
struct Entry {
    step: u32,
    turn: u32,
    clock: u32,
    thread: u16,
}

/// A step that is being looked at.
struct Latest<'a> {
    trace: &'a Trace,
    step: Step,
    entry: Entry,
    /// Whether its turn has had an earlier step that could matter to another thread.
    follows_work: bool,
    /// Whether its races are wanted.
    is_new: bool,
}

/// Whether `later` could have come before `earlier`, with which it conflicts.
fn is_reversible(earlier: Role, later: &Latest<'_>) -> bool {
    match (earlier, later.step.role) {
        (_, Role::Inner | Role::End) => false,
        (Role::Unlock | Role::Inner, Role::Lock) => false,
        (Role::Lock | Role::Unlock | Role::Inner, Role::Unlock) => false,
        // To block there would end the turn at no cost, which matters only if the turn has done something.
        (_, Role::Join) => later.follows_work,
        _ => true,
    }
}

impl RaceFinder {
    /// Finds the races among the first `turns` turns, but for those that end before step `first_new`.
    pub(super) fn find(&mut self, trace: &Trace, turns: usize, first_new: usize) {
        let threads = trace.positions.len();
        self.threads = threads;
        self.clocks.clear();
        self.clocks.resize(threads, 0);
        self.current.clear();
        self.current.resize(threads, (0, true));
        self.turn_clocks.clear();
        self.turn_clocks.resize(turns * threads, 0);
        self.before_next_turn.clear();
        self.before_next_turn.resize(threads, SmallVec::new());
        self.entries.clear();
        self.uses.clear();
        for (number, turn) in trace.turns.iter().enumerate() {
            for step in &trace.steps[trace.steps_of(number)] {
                let first = Use {
                    first_thread: turn.thread,
                    is_shared: false,
                    is_written: false,
                };
                let usage = self.uses.entry(step.footprint.word).or_insert(first);
                usage.is_shared |= usage.first_thread != turn.thread;
                usage.is_written |= step.footprint.mode != Mode::Read;
            }
        }
        let has_everything = self.uses.contains_key(&Footprint::EVERYTHING.word);
        for turn in 0..turns {
            let thread = trace.turns[turn].thread;
            let before = &mut self.before_next_turn[usize::from(thread)];
            for earlier in std::mem::replace(before, SmallVec::from_slice(&[turn as u32])) {
                self.join_turns(trace, turn, earlier as usize);
            }
            let mut follows_work = false;
            for position in trace.steps_of(turn) {
                let step = trace.steps[position];
                let latest = Latest {
                    trace,
                    step,
                    entry: Entry {
                        step: position as u32,
                        turn: turn as u32,
                        clock: 0,
                        thread,
                    },
                    follows_work,
                    is_new: position >= first_new,
                };
                let usage = self.uses.get(&step.footprint.word);
                let may_conflict = usage.is_some_and(|usage| usage.is_shared && usage.is_written)
                    || step.footprint == Footprint::EVERYTHING;
                self.visit(&latest, may_conflict, has_everything);
                follows_work |= (may_conflict || has_everything)
                    && matches!(step.role, Role::Access | Role::Lock)
                    && step.footprint.mode != Mode::Count;
            }
            self.review_initials(trace, turn);
        }
    }

    #[inline]
    fn visit(&mut self, latest: &Latest<'_>, may_conflict: bool, has_everything: bool) {
        let Latest { step, entry, .. } = *latest;
        match step.role {
            Role::Barrier => self.entries.clear(),
            Role::Enable(thread) | Role::Forestall(thread) if thread == entry.thread => {}
            // The timeout never happens in this execution, so no later step would show the race with it.
            Role::Forestall(thread) if latest.is_new => {
                let turn = latest.trace.turns[entry.turn as usize];
                let preempt = |decision| Reversal::Preempt { decision, thread };
                let reorder = |decision| Reversal::Reorder {
                    decision,
                    threads: OptionList::from_slice(&[thread]),
                };
                self.found.extend(step.preemption.map(preempt));
                self.found.extend(turn.decision.map(reorder));
            }
            Role::Forestall(_) => {}
            Role::Enable(thread) => {
                let clock = self.current[usize::from(entry.thread)].0 as u32;
                self.join(thread, Entry { clock, ..entry }, step.operation);
                self.before_next_turn[usize::from(thread)].push(entry.turn);
            }
            _ => {
                if has_everything && step.footprint != Footprint::EVERYTHING {
                    self.access(latest, Footprint::EVERYTHING.word);
                }
                if may_conflict {
                    self.access(latest, step.footprint.word);
                }
            }
        }
    }

    #[inline]
    fn access(&mut self, latest: &Latest<'_>, word: usize) {
        let Latest {
            trace, step, entry, ..
        } = *latest;
        let step_of = |entry: &Entry| &trace.steps[entry.step as usize];
        let mut all_entries = std::mem::take(&mut self.entries);
        let entries = all_entries.entry(word).or_default();
        let is_own_word = |step: &Step| step.footprint.word == word;
        let conflicts = |earlier: &&Entry| {
            let other = step_of(earlier);
            earlier.thread != entry.thread
                && other.footprint.conflicts(step.footprint)
                && (is_own_word(other) || is_own_word(&step))
        };
        // An unlock comes after its lock, so to follow it first would hide the race between two locks.
        for reversible in [true, false] {
            for earlier in entries.iter().rev().filter(conflicts) {
                if is_reversible(step_of(earlier).role, latest) == reversible {
                    self.follow(*earlier, latest, reversible && latest.is_new);
                }
            }
        }
        // An entry goes once the new one would conflict with all that it does, and in the same way.
        let covers_all = is_own_word(&step) && step.footprint.mode == Mode::Write;
        entries.retain(|earlier| {
            let other = step_of(earlier);
            if !is_own_word(&step) {
                return is_own_word(other) || earlier.thread != entry.thread;
            }
            let is_like = earlier.thread == entry.thread
                && other.footprint.mode == step.footprint.mode
                && other.role == step.role;
            let hides_lock = matches!(step.role, Role::Unlock | Role::Inner)
                && !matches!(other.role, Role::Unlock | Role::Inner);
            let is_within =
                !is_own_word(other) || other.footprint.bytes & !step.footprint.bytes == 0;
            !(is_within && (is_like && is_own_word(other) || covers_all && !hides_lock))
        });
        let (clock, is_shared) = &mut self.current[usize::from(entry.thread)];
        *is_shared = true;
        entries.push(Entry {
            clock: *clock as u32,
            ..entry
        });
        self.entries = all_entries;
    }

    /// Orders the latest step after an earlier one that it conflicts with.
    fn follow(&mut self, earlier: Entry, latest: &Latest<'_>, reports: bool) {
        let Latest { trace, entry, .. } = *latest;
        let (step, other) = (
            trace.steps[earlier.step as usize],
            usize::from(earlier.thread),
        );
        if self.clocks[self.current[usize::from(entry.thread)].0 + other] <= step.operation {
            if let Some(decision) = step
                .preemption
                .filter(|_| reports && latest.step.role != Role::Join)
            {
                self.found.push(Reversal::Preempt {
                    decision,
                    thread: entry.thread,
                });
            }
            self.join(entry.thread, earlier, step.operation);
        }
        let (turn, earlier_turn) = (entry.turn as usize, earlier.turn as usize);
        if self.turn_clocks[turn * self.threads + other] <= earlier.turn {
            if let Some(decision) = trace.turns[earlier_turn].decision.filter(|_| reports) {
                let threads = self.initials(trace, earlier_turn, turn);
                if *threads == [entry.thread] {
                    self.overtaken.push((earlier_turn, decision));
                }
                self.found.push(Reversal::Reorder { decision, threads });
            }
            self.join_turns(trace, turn, earlier_turn);
        }
    }

    /// Computes the [initials](Self::initials) of `turn`'s races again, now that all its steps are known.
    /// A later step may depend on a turn in between, whose thread must then go first to reverse the race.
    fn review_initials(&mut self, trace: &Trace, turn: usize) {
        while let Some((earlier, decision)) = self.overtaken.pop() {
            let threads = self.initials(trace, earlier, turn);
            if !threads.is_empty() {
                self.found.push(Reversal::Reorder { decision, threads });
            }
        }
    }

    /// The threads that could go first in place of turn `earlier`, on the way to turn `later`.
    fn initials(&self, trace: &Trace, earlier: usize, later: usize) -> OptionList {
        let clock = |turn: usize| &self.turn_clocks[turn * self.threads..][..self.threads];
        let leads_to_later = |turn: &usize| {
            *turn == later || clock(later)[usize::from(trace.turns[*turn].thread)] as usize > *turn
        };
        let is_initial = |turn: &usize| clock(*turn).iter().all(|next| *next as usize <= earlier);
        let turns = (earlier + 1..=later)
            .filter(leads_to_later)
            .filter(is_initial);
        turns.map(|turn| trace.turns[turn].thread).collect()
    }

    /// `thread` comes to know all that an entry did, which is of this operation of its own thread.
    fn join(&mut self, thread: u16, entry: Entry, operation: u32) {
        let (start, is_shared) = &mut self.current[usize::from(thread)];
        if std::mem::take(is_shared) {
            let copy = self.clocks.len();
            self.clocks
                .extend_from_within(*start..*start + self.threads);
            *start = copy;
        }
        raise(&mut self.clocks, *start, entry.clock as usize, self.threads);
        let known = &mut self.clocks[*start + usize::from(entry.thread)];
        *known = (*known).max(operation + 1);
    }

    fn join_turns(&mut self, trace: &Trace, turn: usize, earlier: usize) {
        let start = turn * self.threads;
        raise(
            &mut self.turn_clocks,
            start,
            earlier * self.threads,
            self.threads,
        );
        let known = &mut self.turn_clocks[start + usize::from(trace.turns[earlier].thread)];
        *known = (*known).max(earlier as u32 + 1);
    }
}

/// Joins the clock that starts at `from` into the one at `to`.
#[inline]
fn raise(clocks: &mut [u32], to: usize, from: usize, length: usize) {
    if let Ok([ours, theirs]) = clocks.get_disjoint_mut([to..to + length, from..from + length]) {
        for (ours, theirs) in ours.iter_mut().zip(theirs) {
            *ours = (*ours).max(*theirs);
        }
    }
}
