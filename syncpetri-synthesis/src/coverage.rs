//! Counts what has been drawn so far, in tables of fixed size.

use crate::key::Key;

/// Roughly how often each key has been noted of late.
pub(crate) struct Coverage {
    counts: Box<[u8]>,
    notes: usize,
}

impl Coverage {
    const SLOTS: usize = 1 << 16;

    pub(crate) fn new() -> Self {
        Self {
            counts: vec![0; Self::SLOTS].into(),
            notes: 0,
        }
    }

    /// 1 for a key that is new, and towards 0 for a common one.
    pub(crate) fn novelty(&self, key: Key) -> f64 {
        1.0 / (1.0 + f64::from(self.counts[slot(key, Self::SLOTS)]))
    }

    pub(crate) fn note(&mut self, key: Key) {
        let count = &mut self.counts[slot(key, Self::SLOTS)];
        *count = count.saturating_add(1);
        self.notes += 1;
        // Halve all counts now and then. Otherwise a long run would fill the table, and nothing
        // would look rare.
        if self.notes == 2 * Self::SLOTS {
            self.notes = 0;
            self.counts.iter_mut().for_each(|count| *count /= 2);
        }
    }
}

/// The fingerprints of the scenarios drawn. When it fills it forgets the oldest, so there is always
/// room for a new one.
pub(crate) struct Seen(Box<[[u32; 8]]>);

impl Seen {
    const ROWS: usize = 1 << 15;

    pub(crate) fn new() -> Self {
        Self(vec![[0; 8]; Self::ROWS].into())
    }

    /// Whether the key is new.
    pub(crate) fn insert(&mut self, key: Key) -> bool {
        let row = &mut self.0[slot(key, Self::ROWS)];
        let tag = (key.0 as u32).max(1);
        let new = !row.contains(&tag);
        if new {
            row.rotate_right(1);
            row[0] = tag;
        }
        new
    }
}

fn slot(key: Key, slots: usize) -> usize {
    (key.0 >> 40) as usize % slots
}
