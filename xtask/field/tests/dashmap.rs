//! `DashMap`, with two shards so that keys meet.

use dashmap::DashMap;
use field::{race, race3};

#[syncpetri::test]
fn an_entry_is_updated_under_its_lock() {
    let map = DashMap::with_shard_amount(2);
    let bump = || **map.entry(0).or_insert_with(|| Box::new(0)) += 1;
    let downgrade = || {
        let mut entry = map.entry(0).or_default();
        **entry += 1;
        let seen = **entry;
        assert_eq!(**entry.downgrade(), seen);
    };
    race3(bump, bump, downgrade);
    assert_eq!(map.remove(&0), Some((0, Box::new(3))));
}

#[syncpetri::test]
fn an_iterator_sees_what_stays_while_the_table_grows() {
    let map = DashMap::with_shard_amount(2);
    map.insert(0, Box::new(1));
    let change = || {
        (1..8).for_each(|key| _ = map.insert(key, Box::new(0)));
        map.retain(|key, _| *key == 0);
    };
    let (sum, ()) = race(|| map.iter().map(|entry| **entry).sum::<i32>(), change);
    assert_eq!((sum, map.len()), (1, 1));
}
