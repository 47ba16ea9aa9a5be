//! The check of `steady_memory`: does the heap keep growing while the marking does not?

use rustc_hash::FxHashMap;
use syncpetri_model::Marking;

use super::{Failure, Mismatch, Oracle};
use crate::record::log::Record;

/// The marking must return to the same size this many times before growth counts, since a buffer
/// may grow for a while.
const MIN_SAMPLES: usize = 200;

impl Oracle<'_> {
    pub(super) fn growing_heap(self, log: &[Record]) -> Option<Failure> {
        let heap_sizes = |(position, record): (usize, &Record)| match record {
            Record::Heap(bytes) => Some((position, *bytes)),
            _ => None,
        };
        let mut heap_sizes = log.iter().enumerate().filter_map(heap_sizes).peekable();
        heap_sizes.peek()?;
        let mut by_size = FxHashMap::<_, Vec<usize>>::default();
        let along = self.markings_along(log);
        for pair in along.windows(2).filter(|pair| pair[0].1 != pair[1].1) {
            let (length, marking) = &pair[1];
            while heap_sizes.next_if(|(at, _)| at < length).is_some() {}
            let series = by_size.entry(size(marking)).or_default();
            series.extend(heap_sizes.peek().map(|(_, bytes)| bytes));
        }
        let long = by_size
            .values()
            .filter(|series| series.len() >= MIN_SAMPLES);
        let (returns, growth) = long
            .filter_map(|series| Some((series.len(), growth(series)?)))
            .max()?;
        let summary = "the library's memory keeps growing, while the marking does not".to_owned();
        let mut failure = Failure::new(Mismatch::Leak, None, log.len(), summary);
        failure.notes = vec![
            format!(
                "the marking came back to one size {returns} times, and the heap grew by {growth} bytes"
            ),
            "the suite has `steady_memory`".to_owned(),
        ];
        Some(failure)
    }
}

fn size(marking: &Marking) -> Vec<i64> {
    let held = [marking.handles().len(), marking.calls().len()].map(|count| count as i64);
    let places = marking.places().iter().map(|tokens| tokens.count());
    places.chain(held).collect()
}

/// How much the minimum of `series` rises, if it rises from each of four stretches to the next. The
/// first eighth is ignored.
fn growth(series: &[usize]) -> Option<usize> {
    let eighth = series.len() / 8;
    let floor = |(start, end)| series[start * eighth..end * eighth].iter().min().copied();
    let floors = [(1, 2), (2, 4), (4, 6), (6, 8)].map(floor);
    let rises = floors.windows(2).all(|pair| pair[0] < pair[1]);
    rises.then_some(floors[3]?.saturating_sub(floors[0]?))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_growth_that_goes_on_counts() {
        let of = |bytes: fn(usize) -> usize| growth(&(0..256).map(bytes).collect::<Vec<_>>());
        assert_eq!(of(|round| round / 32 * 100), Some(500));
        assert_eq!(of(|round| round.min(128)), None);
        assert_eq!(of(|round| round % 32), None);
    }
}
