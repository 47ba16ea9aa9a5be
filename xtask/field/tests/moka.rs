//! moka's cache with no bound, on the stock net of a map.

#[syncpetri::scenarios(model = syncpetri::nets::map<2>)]
mod moka_cache {
    type Map = moka::sync::Cache<usize, Msg>;

    fn new(_: usize) -> Map {
        Map::builder().build()
    }
    fn get_or_insert(map: &Map, k: usize, m: Msg) -> Msg {
        map.get_with(k, || m)
    }
    fn get(map: &Map, k: usize) -> Get {
        map.get(&k).map_or(Get::Absent, Get::Found)
    }
    fn contains_key(map: &Map, k: usize) -> bool {
        map.contains_key(&k)
    }
    fn remove(map: &Map, k: usize) -> Remove {
        map.remove(&k).map_or(Remove::Absent, Remove::Removed)
    }

    syncpetri::accept! {
        "the docs let a `get_with` share the value of one that overlaps it, though that has been removed";
        scenario coalesced {
            par { { remove(map, 0); get_or_insert(map, 0, m1); } { get_or_insert(map, 0, m2); } }
        }
        scenario coalesced_and_removed {
            par { { remove(map, 0); get_or_insert(map, 0, m1); remove(map, 0); } { get_or_insert(map, 0, m2); } }
        }
    }

    syncpetri::accept! {
        "a `get_with` that loses the race to register its waiter leaks that";
        scenario loser_leaks {
            par { { get_or_insert(map, 0, m1); } { get_or_insert(map, 0, m2); } }
        }
    }

    syncpetri::accept! {
        "a `remove` takes the length below zero, and the table then grows and leaks";
        scenario length_wraps {
            par { { get_or_insert(map, 0, m1); } { remove(map, 0); remove(map, 0); } }
        }
    }
}

/// After a failed exchange, `insert_if_not_present` drops a bucket whose value is a `MaybeUninit`.
#[syncpetri::test(check_leaks)]
#[ignore = "it fails, and shows a leak in moka"]
fn plain_racing_calls_of_get_with_leak_nothing() {
    let cache = moka::sync::Cache::<u8, u8>::builder().build();
    field::race(|| cache.get_with(0, || 1), || cache.get_with(0, || 2));
}

/// `insert` counts its entry only after publishing it, so a `remove` in between wraps the length
/// around. The next call doubles the table until the `insert` goes on, and `swing` frees only the
/// first of the old tables.
#[syncpetri::test(check_leaks)]
#[ignore = "it fails, and shows a leak in moka"]
fn plain_a_remove_during_an_insert_leaks_nothing() {
    let cache = moka::sync::Cache::<u8, u8>::builder().build();
    field::race(
        || cache.insert(0, 1),
        || (cache.remove(&0), cache.remove(&0)),
    );
    drop(cache);
    // The first table points to the others until the collector frees it.
    for _ in 0..16 {
        crossbeam_epoch::pin().flush();
    }
}
