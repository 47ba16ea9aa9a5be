//! For each word of memory, the accesses that a later one could race with.
//!
//! An access is dropped once another that happens after it would race with all that it would.

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::clock::VectorClock;
use super::event::Event;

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
pub(super) struct PriorAccess {
    pub(super) event: Event,
    pub(super) time: u32,
}

struct Entry {
    prior: PriorAccess,
    kind: AccessKind,
    next: u32,
}

/// All that decides what an access races with, but for its time.
#[derive(Clone, Copy, PartialEq)]
struct AccessKind {
    thread: u16,
    /// A bit for each byte of the word.
    bytes: u8,
    writes: bool,
    /// The size of an atomic access, or 0 for a plain one. Atomics of different sizes race.
    width: u8,
}

/// An entry, until the next access.
#[derive(Clone, Copy)]
pub(super) struct EntryId(u32);

/// What the check of an access has found.
#[derive(Clone, Copy, Default)]
pub(super) struct CheckResult {
    pub(super) race: Option<EntryId>,
    /// Whether any of the bytes have been accessed atomically.
    pub(super) atomics: bool,
    /// Whether a word had no access before.
    pub(super) is_first: bool,
}

/// The words of a range, each with its bytes.
fn words(range: Range<usize>) -> impl Iterator<Item = (usize, u8)> {
    (range.start / WORD..range.end.div_ceil(WORD)).map(move |word| {
        let below = range.start.saturating_sub(word * WORD);
        let above = ((word + 1) * WORD).saturating_sub(range.end);
        (word, (u8::MAX << below) & (u8::MAX >> above))
    })
}

impl PriorAccess {
    #[inline(always)]
    pub(super) fn is_known(&self, known: &VectorClock) -> bool {
        self.time <= known.time(self.event.thread())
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
            let inside = self
                .positions
                .iter()
                .filter(|(page, _)| pages.contains(page));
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

    pub(super) fn prior(&self, entry: EntryId) -> PriorAccess {
        self.entries[entry.0 as usize].prior
    }

    /// Adds an access by a thread that knows `known`.
    #[inline(always)]
    pub(super) fn access(
        &mut self,
        range: Range<usize>,
        event: Event,
        known: &VectorClock,
    ) -> CheckResult {
        let offset = range.start % WORD;
        let size = range.end - range.start;
        if size > WORD - offset {
            return self.access_words(range, event, known);
        }
        let bytes = (((1_u32 << size) - 1) << offset) as u8;
        self.access_word(range.start / WORD, (bytes, size), event, known)
    }

    #[inline(never)]
    fn access_words(
        &mut self,
        range: Range<usize>,
        event: Event,
        known: &VectorClock,
    ) -> CheckResult {
        let mut all = CheckResult::default();
        for (word, bytes) in words(range.clone()) {
            let result = self.access_word(word, (bytes, range.len()), event, known);
            all.race = result.race.or(all.race);
            all.atomics |= result.atomics;
            all.is_first |= result.is_first;
        }
        all
    }

    #[inline(always)]
    fn access_word(
        &mut self,
        word: usize,
        (bytes, size): (u8, usize),
        event: Event,
        known: &VectorClock,
    ) -> CheckResult {
        let head = self.heads.of(word);
        let new = Entry {
            prior: PriorAccess {
                event,
                time: known.time(event.thread()),
            },
            kind: AccessKind {
                thread: event.actor.thread,
                bytes,
                writes: event.action.writes(),
                width: if event.action.is_atomic() {
                    size as u8
                } else {
                    0
                },
            },
            next: END,
        };
        let result = match self.entries.get_mut(*head as usize) {
            // Same thread, bytes and kind as the last access, which was already checked against the older ones.
            Some(latest) if latest.kind == new.kind => {
                latest.prior = new.prior;
                return CheckResult::default();
            }
            Some(_) => check_word(&mut self.entries, &mut self.unused, head, new.kind, known),
            None => CheckResult {
                is_first: true,
                ..CheckResult::default()
            },
        };
        let new = Entry { next: *head, ..new };
        if let Some(position) = self.unused.pop() {
            self.entries[position as usize] = new;
            *head = position;
        } else {
            *head = self.entries.len() as u32;
            self.entries.push(new);
        }
        result
    }

    /// Takes back the latest access, which was to this range.
    pub(super) fn retract(&mut self, range: Range<usize>) {
        for (word, _) in words(range) {
            if let Some(entry) = self.entries.get_mut(*self.heads.of(word) as usize) {
                entry.kind.bytes = 0;
            }
        }
    }

    /// Forgets a block. Gives an access to it that a thread which knows `known` does not.
    pub(super) fn forget(&mut self, block: Range<usize>, known: &VectorClock) -> CheckResult {
        let mut result = CheckResult::default();
        let words = block.start / WORD..block.end.div_ceil(WORD);
        self.heads.drain(words, |mut position| {
            while let Some(entry) = self.entries.get(position as usize) {
                result.atomics |= entry.kind.width != 0;
                if entry.kind.bytes != 0 && !entry.prior.is_known(known) {
                    result.race = Some(EntryId(position));
                }
                self.unused.push(position);
                position = entry.next;
            }
        });
        result
    }
}

/// Compares an access with each entry of a word's list, and drops those that it stands in for.
#[inline(always)]
fn check_word(
    entries: &mut [Entry],
    unused: &mut Vec<u32>,
    head: &mut u32,
    new: AccessKind,
    known: &VectorClock,
) -> CheckResult {
    let mut result = CheckResult::default();
    let mut position = std::mem::replace(head, END);
    while let Some(entry) = entries.get_mut(position as usize) {
        let next = entry.next;
        let old = &mut entry.kind;
        if old.bytes & new.bytes != 0 {
            result.atomics |= old.width != 0;
            if !entry.prior.is_known(known) {
                if (new.writes || old.writes) && (new.width == 0 || new.width != old.width) {
                    result.race = Some(EntryId(position));
                }
            } else if (new.writes || !old.writes) && new.width == old.width
                || (new.writes && new.width == 0)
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
    result
}
