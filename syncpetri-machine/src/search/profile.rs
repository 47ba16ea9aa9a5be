//! What the executions so far have shown of a program. Random schedules are drawn to fit it.

use rustc_hash::FxHashMap;

use super::focus::Behaviour;
use crate::choice::{Question, Rare, Trace};
use crate::scheduler::digest;
use crate::step::{Mode, Role};

#[derive(Default)]
pub(super) struct Profile {
    executions: usize,
    /// How many decisions of threads there have been: all, and those between tasks.
    switches: [usize; 2],
    /// The same for each kind of rare event.
    rare: [usize; Rare::ALL.len()],
    /// Those of the first execution.
    pub(super) shared: Vec<SharedWord>,
    pub(super) threads: Vec<Behaviour>,
}

/// A word that several threads touch, and that one writes.
pub(super) struct SharedWord {
    pub(super) word: usize,
    /// The thread of each operation that starts at it.
    pub(super) users: Vec<u16>,
}

impl Profile {
    pub(super) fn add(&mut self, trace: &Trace) {
        if self.executions == 0 {
            self.shared = shared_words(trace);
            self.threads = behaviours(trace, &self.shared);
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

    /// How often an execution decides who runs, on average.
    pub(super) fn switches(&self, only_between_tasks: bool) -> usize {
        self.mean(self.switches[usize::from(only_between_tasks)])
    }

    /// How often it could have this event.
    pub(super) fn offers(&self, rare: Rare) -> usize {
        self.mean(self.rare[rare as usize])
    }

    fn mean(&self, total: usize) -> usize {
        total.div_ceil(self.executions.max(1))
    }
}

/// In the order of their first use.
fn shared_words(trace: &Trace) -> Vec<SharedWord> {
    let mut positions = FxHashMap::default();
    let mut words: Vec<(SharedWord, bool)> = Vec::new();
    for (number, turn) in trace.turns.iter().enumerate() {
        let mut operation = None;
        for step in &trace.steps[trace.steps_of(number)] {
            // The order of an `Arc`'s counts matters to nobody.
            if !matches!(step.role, Role::Access | Role::Lock | Role::Unlock)
                || step.footprint.mode == Mode::Count
            {
                continue;
            }
            let word = step.footprint.word;
            let position = *positions.entry(word).or_insert(words.len());
            if position == words.len() {
                let users = Vec::new();
                words.push((SharedWord { word, users }, false));
            }
            let (shared, is_written) = &mut words[position];
            if operation.replace(step.operation) != Some(step.operation) {
                shared.users.push(turn.thread);
            }
            *is_written |= step.footprint.mode == Mode::Write;
        }
    }
    words.retain(|(SharedWord { users, .. }, is_written)| {
        *is_written && users.iter().any(|thread| *thread != users[0])
    });
    words.into_iter().map(|(shared, _)| shared).collect()
}

/// By thread.
fn behaviours(trace: &Trace, shared: &[SharedWord]) -> Vec<Behaviour> {
    let of_path = |path| Behaviour {
        kind: path,
        spawns: false,
    };
    let paths = trace.positions.iter().map(|position| position.path);
    let mut threads: Vec<Behaviour> = paths.map(of_path).collect();
    for SharedWord { word, users } in shared {
        for thread in users {
            let kind = &mut threads[usize::from(*thread)].kind;
            *kind = digest(*kind, [*word as u64]);
        }
    }
    let mut has_started = vec![false; threads.len()];
    for (number, turn) in trace.turns.iter().enumerate() {
        for step in &trace.steps[trace.steps_of(number)] {
            if let Role::Enable(thread) = step.role {
                let had_started = std::mem::replace(&mut has_started[usize::from(thread)], true);
                threads[usize::from(turn.thread)].spawns |= !had_started;
            }
        }
    }
    threads
}
