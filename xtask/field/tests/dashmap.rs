//! `DashMap`, with two shards so that keys meet.

use dashmap::DashMap;
use field::{race, race3};

syncpetri::petri_net! {
    net map {
        color Msg: fresh + Clone;
        color Key: 0..=2;
        handle Map = 1;
        place Entries: bag<(Key, Msg)>;

        // A call may wait for a shard's lock, but only until another call has ended.
        op insert(&Map, k: Key, m: Msg) {
            Replaced(old) { take Entries((k, old)); put Entries((k, m)); }
            Inserted { otherwise; put Entries((k, m)); }
        }
        op get(&Map, k: Key) {
            Found(m) { take Entries((k, m)); put Entries((k, m)); }
            Absent { otherwise; }
        }
        op remove(&Map, k: Key) {
            Removed(m) { take Entries((k, m)); }
            Absent { otherwise; }
        }
        probe len(&Map) = Entries;
    }
}

#[syncpetri::scenarios(model = map)]
mod dash_map {
    type Map = dashmap::DashMap<usize, Msg>;

    fn new() -> Map {
        Map::with_shard_amount(2)
    }
    fn insert(map: &Map, k: usize, m: Msg) -> Insert {
        map.insert(k, m).map_or(Insert::Inserted, Insert::Replaced)
    }
    fn get(map: &Map, k: usize) -> Get {
        map.get(&k).map_or(Get::Absent, |m| Get::Found(m.clone()))
    }
    fn remove(map: &Map, k: usize) -> Remove {
        map.remove(&k)
            .map_or(Remove::Absent, |(_, m)| Remove::Removed(m))
    }
    fn len(map: &Map) -> usize {
        map.len()
    }
}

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
