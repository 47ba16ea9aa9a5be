//! For each word of memory, the accesses that a later one could race with.
//!
//! An access is dropped once another that happens after it would race with all that it would.

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::clock::Clock;
use super::step::Step;

pub(super) const WORD: usize = 8;
const END: u32 = u32::MAX;

#[derive(Default)]
pub(super) struct Shadow {
    /// The first entry of each word's list.
    words: FxHashMap<usize, u32>,
    entries: Vec<Entry>,
    unused: Vec<u32>,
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

impl Shadow {
    pub(super) fn clear(&mut self) {
        // To clear a table takes as long as it is large.
        if self.words.capacity() > 1 << 14 {
            self.words = FxHashMap::default();
        }
        self.words.clear();
        self.entries.clear();
        self.unused.clear();
    }

    /// Adds an access by a thread that knows `known`.
    pub(super) fn access(&mut self, range: Range<usize>, step: Step, known: &Clock) -> Met {
        let mut met = Met::default();
        let time = known.time(step.thread());
        let writes = step.action.writes();
        let atomic = step.action.is_atomic();
        for (word, bytes) in words(range) {
            let head = self.words.entry(word).or_insert(END);
            let mut position = std::mem::replace(head, END);
            while let Some(entry) = self.entries.get_mut(position as usize) {
                let next = entry.next;
                if entry.bytes & bytes != 0 {
                    met.atomics |= entry.atomic;
                    if entry.past.time > known.time(entry.past.step.thread()) {
                        if (writes || entry.writes) && !(atomic && entry.atomic) {
                            met.race = Some(entry.past);
                        }
                    } else if (writes || !entry.writes) && atomic == entry.atomic
                        || (writes && !atomic)
                    {
                        entry.bytes &= !bytes;
                    }
                }
                if entry.bytes == 0 {
                    self.unused.push(position);
                } else {
                    entry.next = std::mem::replace(head, position);
                }
                position = next;
            }
            let entry = Entry {
                past: Past { step, time },
                bytes,
                writes,
                atomic,
                next: *head,
            };
            if let Some(position) = self.unused.pop() {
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
            if let Some(head) = self.words.get_mut(&word) {
                self.unused.push(*head);
                *head = self.entries[*head as usize].next;
            }
        }
    }

    /// Forgets a block. Gives an access to it that a thread which knows `known` does not.
    pub(super) fn forget(&mut self, block: Range<usize>, known: &Clock) -> Met {
        let range = block.start / WORD..block.end.div_ceil(WORD);
        let mut met = Met::default();
        let mut drain = |mut position: u32| {
            while let Some(entry) = self.entries.get(position as usize) {
                met.atomics |= entry.atomic;
                if entry.past.time > known.time(entry.past.step.thread()) {
                    met.race = Some(entry.past);
                }
                self.unused.push(position);
                position = entry.next;
            }
        };
        if range.len() > self.words.capacity() {
            let inside = self.words.extract_if(|word, _| range.contains(word));
            inside.for_each(|(_, head)| drain(head));
        } else {
            let inside = range.filter_map(|word| self.words.remove(&word));
            inside.for_each(drain);
        }
        met
    }
}
