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
    /// A bit for each byte of the word.
    bytes: u8,
    writes: bool,
    atomic: bool,
    next: u32,
}

/// What an access has met.
#[derive(Default)]
pub(super) struct Met {
    pub(super) race: Option<Past>,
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

    /// Adds an access by a thread that knows `known`.
    #[inline(always)]
    pub(super) fn access(&mut self, range: Range<usize>, step: Step, known: &Clock) -> Met {
        let mut met = Met::default();
        let known = known.times();
        let time_of = |step: Step| known.get(step.thread().0).copied().unwrap_or(0);
        let past = Past {
            step,
            time: time_of(step),
        };
        let writes = step.action.writes();
        let atomic = step.action.is_atomic();
        for (word, bytes) in words(range) {
            let head = self.heads.of(word);
            let mut position = *head;
            let mut kept = END;
            let mut vacant = None;
            while let Some(entry) = self.entries.get_mut(position as usize) {
                let next = entry.next;
                if entry.bytes & bytes != 0 {
                    met.atomics |= entry.atomic;
                    if entry.past.time > time_of(entry.past.step) {
                        if (writes || entry.writes) && !(atomic && entry.atomic) {
                            met.race = Some(entry.past);
                        }
                    } else if (writes || !entry.writes) && atomic == entry.atomic
                        || (writes && !atomic)
                    {
                        entry.bytes &= !bytes;
                    }
                }
                if entry.bytes != 0 {
                    entry.next = std::mem::replace(&mut kept, position);
                } else if let Some(other) = vacant.replace(position) {
                    self.unused.push(other);
                }
                position = next;
            }
            let entry = Entry {
                past,
                bytes,
                writes,
                atomic,
                next: kept,
            };
            if let Some(position) = vacant.or_else(|| self.unused.pop()) {
                self.entries[position as usize] = entry;
                *head = position;
            } else {
                *head = self.entries.len() as u32;
                self.entries.push(entry);
            }
        }
        met
    }

    /// Takes back the latest access, which was to this range.
    pub(super) fn retract(&mut self, range: Range<usize>) {
        for (word, _) in words(range) {
            let head = self.heads.of(word);
            if let Some(entry) = self.entries.get(*head as usize) {
                self.unused.push(std::mem::replace(head, entry.next));
            }
        }
    }

    /// Forgets a block. Gives an access to it that a thread which knows `known` does not.
    pub(super) fn forget(&mut self, block: Range<usize>, known: &Clock) -> Met {
        let mut met = Met::default();
        let words = block.start / WORD..block.end.div_ceil(WORD);
        self.heads.drain(words, |mut position| {
            while let Some(entry) = self.entries.get(position as usize) {
                met.atomics |= entry.atomic;
                if entry.past.time > known.time(entry.past.step.thread()) {
                    met.race = Some(entry.past);
                }
                self.unused.push(position);
                position = entry.next;
            }
        });
        met
    }
}
