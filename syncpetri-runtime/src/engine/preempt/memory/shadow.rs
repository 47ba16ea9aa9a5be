//! For each word of memory, the accesses that a later one could race with.
//!
//! An access is dropped once another that happens after it would race with all that it would.

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::clock::Clock;
use super::step::Step;

pub(super) const WORD: usize = 8;
/// In words.
const PAGE: usize = 64;
const END: u32 = u32::MAX;

#[derive(Default)]
pub(super) struct Shadow {
    heads: Heads,
    entries: Vec<Entry>,
    unused: Vec<u32>,
}

/// The first entry of each word's list.
#[derive(Default)]
struct Heads {
    /// By the number of a page, its position in `pages`.
    positions: FxHashMap<usize, usize>,
    /// The same for pages that were used lately, each by its number plus one.
    recent: [(usize, usize); 32],
    pages: Vec<[u32; PAGE]>,
}

/// An access, at a time of its thread.
#[derive(Clone, Copy)]
pub(super) struct Past {
    pub(super) step: Step,
    pub(super) time: u32,
}

struct Entry {
    past: Past,
    sort: Sort,
    next: u32,
}

/// All that decides what an access races with, but for its time.
#[derive(Clone, Copy, PartialEq)]
struct Sort {
    thread: u16,
    /// A bit for each byte of the word.
    bytes: u8,
    writes: bool,
    atomic: bool,
}

/// An entry, until the next access.
#[derive(Clone, Copy)]
pub(super) struct EntryId(u32);

/// What an access has met.
#[derive(Clone, Copy, Default)]
pub(super) struct Met {
    pub(super) race: Option<EntryId>,
    /// Whether any of the bytes have been accessed atomically.
    pub(super) atomics: bool,
}

/// The words of a range, each with its bytes.
fn words(range: Range<usize>) -> impl Iterator<Item = (usize, u8)> {
    (range.start / WORD..range.end.div_ceil(WORD)).map(move |word| {
        let below = range.start.saturating_sub(word * WORD);
        let above = ((word + 1) * WORD).saturating_sub(range.end);
        (word, (u8::MAX << below) & (u8::MAX >> above))
    })
}

impl Past {
    #[inline(always)]
    pub(super) fn is_known(&self, known: &Clock) -> bool {
        self.time <= known.time(self.step.thread())
    }
}

impl Heads {
    fn clear(&mut self) {
        // To clear a table takes as long as it is large.
        if self.positions.capacity() > 1 << 10 {
            *self = Self::default();
        }
        self.positions.clear();
        self.recent = Default::default();
        self.pages.clear();
    }

    #[inline]
    fn of(&mut self, word: usize) -> &mut u32 {
        let page = word / PAGE;
        let slot = page % self.recent.len();
        if self.recent[slot].0 != page + 1 {
            self.recent[slot] = (page + 1, self.position(page));
        }
        &mut self.pages[self.recent[slot].1][word % PAGE]
    }

    #[cold]
    fn position(&mut self, page: usize) -> usize {
        *self.positions.entry(page).or_insert_with(|| {
            self.pages.push([END; PAGE]);
            self.pages.len() - 1
        })
    }

    /// Empties the list of each of these words, and visits its first entry.
    fn drain(&mut self, words: Range<usize>, mut visit: impl FnMut(u32)) {
        let pages = words.start / PAGE..words.end.div_ceil(PAGE);
        let mut drain_page = |page: usize, position: usize| {
            let start = words.start.saturating_sub(page * PAGE);
            let end = (words.end - page * PAGE).min(PAGE);
            for head in &mut self.pages[position][start..end] {
                visit(std::mem::replace(head, END));
            }
        };
        if pages.len() > self.positions.len() {
            let inside = self.positions.iter().filter(|it| pages.contains(it.0));
            inside.for_each(|(page, position)| drain_page(*page, *position));
        } else {
            for page in pages {
                if let Some(position) = self.positions.get(&page) {
                    drain_page(page, *position);
                }
            }
        }
    }
}

impl Shadow {
    pub(super) fn clear(&mut self) {
        self.heads.clear();
        self.entries.clear();
        self.unused.clear();
    }

    pub(super) fn past(&self, entry: EntryId) -> Past {
        self.entries[entry.0 as usize].past
    }

    /// Adds an access by a thread that knows `known`.
    #[inline(always)]
    pub(super) fn access(&mut self, range: Range<usize>, step: Step, known: &Clock) -> Met {
        let offset = range.start % WORD;
        let size = range.end - range.start;
        if size > WORD - offset {
            return self.access_words(range, step, known);
        }
        let bytes = (((1_u32 << size) - 1) << offset) as u8;
        self.access_word(range.start / WORD, bytes, step, known)
    }

    #[inline(never)]
    fn access_words(&mut self, range: Range<usize>, step: Step, known: &Clock) -> Met {
        let mut all = Met::default();
        for (word, bytes) in words(range) {
            let met = self.access_word(word, bytes, step, known);
            all.race = met.race.or(all.race);
            all.atomics |= met.atomics;
        }
        all
    }

    #[inline(always)]
    fn access_word(&mut self, word: usize, bytes: u8, step: Step, known: &Clock) -> Met {
        let head = self.heads.of(word);
        let new = Entry {
            past: Past {
                step,
                time: known.time(step.thread()),
            },
            sort: Sort {
                thread: step.actor.thread,
                bytes,
                writes: step.action.writes(),
                atomic: step.action.is_atomic(),
            },
            next: END,
        };
        let met = match self.entries.get_mut(*head as usize) {
            // The one that it repeats has met all the rest.
            Some(latest) if latest.sort == new.sort => {
                latest.past = new.past;
                return Met::default();
            }
            Some(_) => meet(&mut self.entries, &mut self.unused, head, new.sort, known),
            None => Met::default(),
        };
        let new = Entry { next: *head, ..new };
        if let Some(position) = self.unused.pop() {
            self.entries[position as usize] = new;
            *head = position;
        } else {
            *head = self.entries.len() as u32;
            self.entries.push(new);
        }
        met
    }

    /// Takes back the latest access, which was to this range.
    pub(super) fn retract(&mut self, range: Range<usize>) {
        for (word, _) in words(range) {
            if let Some(entry) = self.entries.get_mut(*self.heads.of(word) as usize) {
                entry.sort.bytes = 0;
            }
        }
    }

    /// Forgets a block. Gives an access to it that a thread which knows `known` does not.
    pub(super) fn forget(&mut self, block: Range<usize>, known: &Clock) -> Met {
        let mut met = Met::default();
        let words = block.start / WORD..block.end.div_ceil(WORD);
        self.heads.drain(words, |mut position| {
            while let Some(entry) = self.entries.get(position as usize) {
                met.atomics |= entry.sort.atomic;
                if entry.sort.bytes != 0 && !entry.past.is_known(known) {
                    met.race = Some(EntryId(position));
                }
                self.unused.push(position);
                position = entry.next;
            }
        });
        met
    }
}

/// Compares an access with each entry of a word's list, and drops those that it stands in for.
#[inline(always)]
fn meet(
    entries: &mut [Entry],
    unused: &mut Vec<u32>,
    head: &mut u32,
    new: Sort,
    known: &Clock,
) -> Met {
    let mut met = Met::default();
    let mut position = std::mem::replace(head, END);
    while let Some(entry) = entries.get_mut(position as usize) {
        let next = entry.next;
        let old = &mut entry.sort;
        if old.bytes & new.bytes != 0 {
            met.atomics |= old.atomic;
            if !entry.past.is_known(known) {
                if (new.writes || old.writes) && !(new.atomic && old.atomic) {
                    met.race = Some(EntryId(position));
                }
            } else if (new.writes || !old.writes) && new.atomic == old.atomic
                || (new.writes && !new.atomic)
            {
                old.bytes &= !new.bytes;
            }
        }
        if old.bytes == 0 {
            unused.push(position);
        } else {
            entry.next = std::mem::replace(head, position);
        }
        position = next;
    }
    met
}
