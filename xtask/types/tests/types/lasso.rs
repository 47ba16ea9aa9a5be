//! lasso's concurrent string interner.

const WORDS: [&str; 3] = ["a", "bc", "defgh"];

#[syncpetri::scenarios]
mod interner {
    use std::num::NonZeroUsize;

    use lasso::{Capacity, Spur};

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
    // The key comes from `get`, since one that is guessed may belong to a call that has not returned.
    fn try_resolve(interner: &Interner, word: usize) -> Option<Option<String>> {
        let key = interner.get(WORDS[word])?;
        Some(interner.try_resolve(&key).map(str::to_owned))
    }
    // It is dashmap's `len`, which locks one shard after another.
    #[not_atomic]
    fn len(interner: &Interner) -> usize {
        interner.len()
    }
}
