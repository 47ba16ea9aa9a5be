//! An experiment: POS and SURW beside PCT, on each race in which exploration has found a bug.
//!
//! With `TAILS=FILE`, each such race gets a line there: its tasks, events and preemptions, and how
//! many of 400 schedules fail under PCT, POS, SURW, and SURW on the calls that conflict in the net.

use std::collections::BTreeMap;
use std::sync::Mutex;

use syncpetri_hooks::heap;

/// A word, by a name that is the same in each execution.
pub(crate) type Word = (usize, usize);

/// The thread, event, word and effect of each operation, while a profile is taken.
pub(crate) static PROFILE: Mutex<Option<Vec<(usize, u16, Word, bool)>>> = Mutex::new(None);

pub(crate) fn word(address: usize) -> Word {
    let block = heap::contains(address).then(|| heap::block_at(address));
    block
        .flatten()
        .map_or((0, address), |it| (it.size, address - it.start))
}

#[derive(Clone, Debug)]
pub(crate) struct Tail {
    dice: fastrand::Rng,
    pending: BTreeMap<u16, Word>,
    priorities: BTreeMap<u16, u32>,
    /// For SURW: the interesting word, how often each thread has yet to touch it, and who is next.
    walk: Option<(Word, BTreeMap<u16, usize>, Option<u16>)>,
}

impl Tail {
    pub(crate) fn new(seed: u64, profile: Option<&[(usize, u16, Word, bool)]>) -> Self {
        let mut dice = fastrand::Rng::with_seed(seed ^ 0x51ed_270b);
        let walk = profile.and_then(|all| {
            let is_shared = |(thread, _, word, writes): &&(usize, u16, Word, bool)| {
                all.iter()
                    .any(|it| it.2 == *word && it.0 != *thread && (it.3 || *writes))
            };
            let word = dice.choice(Vec::from_iter(all.iter().filter(is_shared)))?.2;
            let mut counts = BTreeMap::new();
            for (thread, ..) in all.iter().filter(|it| it.2 == word) {
                *counts.entry(*thread as u16).or_default() += 1;
            }
            Some((word, counts, None))
        });
        Self {
            dice,
            pending: BTreeMap::new(),
            priorities: BTreeMap::new(),
            walk,
        }
    }

    pub(crate) fn before(&mut self, thread: u16, address: usize) {
        self.pending.insert(thread, word(address));
    }

    pub(crate) fn after(&mut self, thread: u16, address: usize) {
        let done = word(address);
        self.pending.remove(&thread);
        self.priorities
            .retain(|it, _| *it != thread && self.pending.get(it) != Some(&done));
        if let Some((word, counts, next)) = &mut self.walk
            && *word == done
        {
            counts
                .entry(thread)
                .and_modify(|count| *count = count.saturating_sub(1));
            *next = None;
        }
    }

    pub(crate) fn pick(&mut self, options: &[u16]) -> Option<u16> {
        let mut options = options.to_vec();
        if let Some((word, counts, next)) = &mut self.walk {
            if next.is_none_or(|it| !options.contains(&it)) {
                let tickets = |it: &u16| vec![*it; counts.get(it).copied().unwrap_or(0)];
                *next = self
                    .dice
                    .choice(Vec::from_iter(options.iter().flat_map(tickets)));
            }
            if let Some(next) = next {
                options.retain(|it| it == next || self.pending.get(it) != Some(word));
            }
        }
        let priority = |it: &u16| {
            *self
                .priorities
                .entry(*it)
                .or_insert_with(|| self.dice.u32(..))
        };
        options.into_iter().max_by_key(priority)
    }
}
