//! Sorting for lists that are short, or nearly in order.
//!
//! Each use of std's sorts compiles to kilobytes, and together they were a tenth of what the twin optimises.

/// A stable insertion sort.
pub trait SortShort<T> {
    /// Sorts by a key.
    fn sort_short_by_key<K: Ord>(&mut self, key: impl FnMut(&T) -> K);

    /// Sorts by the order of the items.
    fn sort_short(&mut self)
    where
        T: Ord;
}

impl<T> SortShort<T> for [T] {
    fn sort_short_by_key<K: Ord>(&mut self, mut key: impl FnMut(&T) -> K) {
        insertion_sort(self, |a, b| key(a) < key(b));
    }

    fn sort_short(&mut self)
    where
        T: Ord,
    {
        insertion_sort(self, T::lt);
    }
}

fn insertion_sort<T>(items: &mut [T], mut is_less: impl FnMut(&T, &T) -> bool) {
    for mut position in 1..items.len() {
        while position > 0 && is_less(&items[position], &items[position - 1]) {
            items.swap(position, position - 1);
            position -= 1;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_sorts_as_std_does() {
        for length in 0..30 {
            let mut ours = Vec::from_iter((0..length).map(|at| (at * 7 % 5, at)));
            let mut stds = ours.clone();
            ours.sort_short_by_key(|it| it.0);
            stds.sort_by_key(|it| it.0);
            assert_eq!(ours, stds);
        }
    }
}
