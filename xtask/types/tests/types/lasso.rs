//! lasso's concurrent string interner.

const WORDS: [&str; 3] = ["a", "bc", "defgh"];

#[syncpetri::scenarios]
mod interner {
    use std::num::NonZeroUsize;

    use lasso::{Capacity, Key, Spur};

    use super::WORDS;

    type Interner = lasso::ThreadedRodeo;

    // The arena is small, so that it has to grow.
    fn new() -> Interner {
        Interner::with_capacity(Capacity::new(0, NonZeroUsize::new(2).unwrap()))
    }
    fn get_or_intern(interner: &Interner, word: usize) -> Spur {
        interner.get_or_intern(WORDS[word])
    }
    fn get_or_intern_static(interner: &Interner, word: usize) -> Spur {
        interner.get_or_intern_static(WORDS[word])
    }
    fn get(interner: &Interner, word: usize) -> Option<Spur> {
        interner.get(WORDS[word])
    }
    fn try_resolve(interner: &Interner, key: usize) -> Option<String> {
        interner
            .try_resolve(&Spur::try_from_usize(key)?)
            .map(str::to_owned)
    }
    // It is dashmap's `len`, which locks one shard after another.
    #[not_atomic]
    fn len(interner: &Interner) -> usize {
        interner.len()
    }
}
