//! `SkipMap`, with races on one key and on neighbours.

use crossbeam_skiplist::SkipMap;
use field::race;

type Map = SkipMap<usize, Box<usize>>;

fn with_keys(keys: &[usize]) -> Map {
    keys.iter().map(|key| (*key, Box::new(*key))).collect()
}

fn values(map: &Map) -> Vec<usize> {
    map.iter().map(|entry| **entry.value()).collect()
}

#[syncpetri::test]
fn two_insertions_of_a_key_agree() {
    let map = with_keys(&[]);
    let insert = |value| **map.get_or_insert(0, Box::new(value)).value();
    let (first, second) = race(|| insert(1), || insert(2));
    assert_eq!((second, values(&map)), (first, vec![first]));
}

#[syncpetri::test]
fn an_insertion_survives_the_removal_of_its_neighbour() {
    let map = with_keys(&[1, 3]);
    let ((), removed) = race(
        || _ = map.insert(2, Box::new(2)),
        || map.remove(&1).map(|entry| **entry.value()),
    );
    assert_eq!((removed, values(&map)), (Some(1), vec![2, 3]));
}

#[syncpetri::test]
fn each_entry_is_popped_once() {
    let map = with_keys(&[1, 2]);
    let pop = || **map.pop_front().unwrap().value();
    let (first, second) = race(pop, pop);
    assert_eq!((first + second, map.len()), (3, 0));
}

#[syncpetri::test]
fn an_iterator_passes_an_entry_that_is_being_freed() {
    let map = with_keys(&[1, 2, 3]);
    let remove = || {
        map.remove(&2);
        (0..3).for_each(|_| crossbeam_epoch::pin().flush());
    };
    let (seen, ()) = race(|| values(&map), remove);
    assert!(seen == [1, 2, 3] || seen == [1, 3], "{seen:?}");
}
