//! Chooses the few threads of a crowd that a random schedule interleaves.
//!
//! Nearly all concurrency bugs need only two threads (Lu and others, ASPLOS 2008), and in a crowd
//! the others mostly hide them. So the others run whole, before or after those few. A crowd also
//! tends to have many threads that do the same, and a few that differ. So we draw a *kind* of
//! thread first, and then one thread of that kind.

use crate::choice::{Decision, OptionList, Question};

/// With fewer threads than this, all are interleaved.
pub(super) const CROWD: usize = 6;
/// One in so many schedules of a crowd interleaves all its threads too, for bugs that need many.
const UNFOCUSED: u8 = 4;
/// A thread that yields may be waiting for one that is held back. The focus ends at so many yields.
const MAX_YIELDS: u32 = 8;

/// What a thread did in the first execution.
#[derive(Clone, Copy, Default)]
pub(super) struct Behaviour {
    /// A hash of the code that it ran and of the shared words that it used.
    pub(super) kind: u64,
    pub(super) spawns: bool,
}

/// When a thread runs. It must wait while one of an earlier stage can run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Stage {
    Before,
    Interleaved,
    After,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Focus {
    /// By thread. Those that are missing are interleaved.
    stages: Vec<Stage>,
    yields: u32,
}

impl Focus {
    /// Draws some of the threads that use one word. `users` has the thread of each access.
    pub(super) fn draw(threads: &[Behaviour], users: &[u16], dice: &mut fastrand::Rng) -> Self {
        if threads.len() < CROWD || dice.u8(..UNFOCUSED) == 0 {
            return Self::default();
        }
        // In half of the schedules all bystanders run afterwards, since they would hide a race at first use.
        let quarters_before = [0, 0, 2, 4][dice.usize(..4)];
        let stage = |thread: &Behaviour| {
            if thread.spawns || dice.u8(..4) < quarters_before {
                Stage::Before
            } else {
                Stage::After
            }
        };
        let mut stages: Vec<Stage> = threads.iter().map(stage).collect();
        let mut users = users.to_vec();
        let kind = |thread: &u16| threads[usize::from(*thread)].kind;
        users.sort_unstable_by_key(|thread| (kind(thread), *thread));
        users.dedup();
        let kinds = users.chunk_by(|first, second| kind(first) == kind(second));
        let mut kinds: Vec<Vec<u16>> = kinds.map(<[u16]>::to_vec).collect();
        let mut drawn = 0;
        while !kinds.is_empty() && (drawn < 2 || dice.bool()) {
            let position = dice.usize(..kinds.len());
            let alike = &mut kinds[position];
            let thread = alike.swap_remove(dice.usize(..alike.len()));
            stages[usize::from(thread)] = Stage::Interleaved;
            kinds.retain(|alike| !alike.is_empty());
            drawn += 1;
        }
        Self { stages, yields: 0 }
    }

    pub(super) fn interleaves(&self, thread: u16) -> bool {
        self.stage(thread) == Stage::Interleaved
    }

    /// The options that are left for a sampler to choose from.
    pub(super) fn narrow(&self, decision: Decision<'_>) -> OptionList {
        let options = match decision.question {
            // To choose a thread that has yielded, in place of one that has not, could starve that one.
            Question::Next { free, .. } if free > 0 && !self.stages.is_empty() => {
                &decision.options[..free.into()]
            }
            _ => decision.options,
        };
        let stages = options.iter().map(|thread| self.stage(*thread));
        let earliest = stages.min().unwrap_or(Stage::Interleaved);
        let ready = options.iter().copied();
        let ready = ready.filter(|thread| self.stage(*thread) == earliest);
        // The running thread is the first option, so one that is not interleaved keeps its turn.
        match earliest {
            Stage::Interleaved => ready.collect(),
            Stage::Before | Stage::After => ready.take(1).collect(),
        }
    }

    pub(super) fn note_yield(&mut self) {
        self.yields += 1;
        if self.yields == MAX_YIELDS {
            self.stages.clear();
        }
    }

    fn stage(&self, thread: u16) -> Stage {
        let stage = self.stages.get(usize::from(thread));
        stage.copied().unwrap_or(Stage::Interleaved)
    }
}
