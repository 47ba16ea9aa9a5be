//! Random choices that do not depend on the width of `usize`.

/// A seeded source of choices.
pub(crate) struct Random(fastrand::Rng);

impl Random {
    pub(crate) fn new(seed: u64) -> Self {
        Self(fastrand::Rng::with_seed(seed))
    }

    /// A number from `low` to `high` inclusive; `low` if there is none.
    pub(crate) fn between(&mut self, low: usize, high: usize) -> usize {
        if high <= low {
            return low;
        }
        self.0.u64(low as u64..=high as u64) as usize
    }

    /// Like [`Self::between`], with small numbers more likely.
    pub(crate) fn smallish(&mut self, low: usize, high: usize) -> usize {
        self.between(low, high).min(self.between(low, high))
    }

    pub(crate) fn percent(&mut self, chance: u32) -> bool {
        self.0.u32(..100) < chance
    }

    pub(crate) fn pick<T: Copy>(&mut self, items: &[T]) -> Option<T> {
        let last = items.len().checked_sub(1)?;
        Some(items[self.between(0, last)])
    }

    /// One of the items, which it walks twice to save collecting them.
    pub(crate) fn pick_from<T>(&mut self, mut items: impl Iterator<Item = T> + Clone) -> Option<T> {
        let last = items.clone().count().checked_sub(1)?;
        items.nth(self.between(0, last))
    }

    /// A position, with a chance in proportion to its weight.
    pub(crate) fn weighted(&mut self, weights: &[usize]) -> Option<usize> {
        let mut ticket = self.between(0, weights.iter().sum::<usize>().checked_sub(1)?);
        weights.iter().position(|weight| {
            let wins = ticket < *weight;
            ticket = ticket.saturating_sub(*weight);
            wins
        })
    }

    pub(crate) fn shuffle<T>(&mut self, items: &mut [T]) {
        for last in 1..items.len() {
            items.swap(last, self.between(0, last));
        }
    }

    /// One of `size` alternatives. The ends of a wide range come up as often as all the rest.
    pub(crate) fn argument(&mut self, size: u64) -> u64 {
        if size > 8 && self.percent(50) {
            [0, 1, size - 2, size - 1][self.between(0, 3)]
        } else {
            self.0.u64(..size)
        }
    }

    /// Added to a score, so that a candidate that is slightly worse still wins at times.
    pub(crate) fn jitter(&mut self) -> f64 {
        f64::from(self.0.u32(..1024)) / 2048.0
    }
}

/// The candidate with the highest score so far.
pub(crate) struct Best<T>(Option<(f64, T)>);

impl<T> Best<T> {
    pub(crate) fn new() -> Self {
        Self(None)
    }

    pub(crate) fn offer(&mut self, score: f64, candidate: impl FnOnce() -> T) {
        if self.0.as_ref().is_none_or(|(best, _)| score > *best) {
            self.0 = Some((score, candidate()));
        }
    }

    pub(crate) fn take(self) -> Option<T> {
        self.0.map(|(_, candidate)| candidate)
    }
}
