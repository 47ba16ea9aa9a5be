//! sharded-slab's `Slab` and `Pool`. A key depends on the thread that got it, so it is a handle and no result.

/// Few shards and small pages, so that a scenario reaches a second page.
struct Small;

impl sharded_slab::Config for Small {
    const MAX_THREADS: usize = 16;
    const INITIAL_PAGE_SIZE: usize = 1;
}

#[syncpetri::scenarios]
mod slab {
    use super::Small;

    type Slab = sharded_slab::Slab<Msg, Small>;
    struct Key(usize);

    fn new() -> Slab {
        sharded_slab::Slab::new_with_config()
    }
    fn insert(slab: &Slab, m: Msg) -> Option<Key> {
        slab.insert(m).map(Key)
    }
    // The entry is dropped at once, since `take` spins until then.
    fn get(slab: &Slab, key: &Key) -> Option<Msg> {
        slab.get(key.0).map(|entry| Msg::clone(&entry))
    }
    fn contains(slab: &Slab, key: &Key) -> bool {
        slab.contains(key.0)
    }
    fn remove(slab: &Slab, key: &Key) -> bool {
        slab.remove(key.0)
    }
    fn take(slab: &Slab, key: &Key) -> Option<Msg> {
        slab.take(key.0)
    }

    syncpetri::accept! {
        "a call that finds the value marked for removal goes on as if it had marked it";
        scenario removed_twice {
            let Some(key) = insert(slab, m1); par { { remove(slab, key?); } { remove(slab, key?); } }
        }
    }
}

#[syncpetri::scenarios]
mod pool {
    use super::Small;

    type Pool = sharded_slab::Pool<Vec<u8>, Small>;
    type Ref<'a> = sharded_slab::pool::Ref<'a, Vec<u8>, Small>;
    struct Key(usize);

    fn new() -> Pool {
        sharded_slab::Pool::new_with_config()
    }
    fn create(pool: &Pool, value: u8) -> Option<Key> {
        pool.create_with(|object| object.push(value)).map(Key)
    }
    fn get<'a>(pool: &'a Pool, key: &Key) -> Option<Ref<'a>> {
        pool.get(key.0)
    }
    fn read(object: &Ref<'_>) -> Vec<u8> {
        object.to_vec()
    }
    fn clear(pool: &Pool, key: &Key) -> bool {
        pool.clear(key.0)
    }

    syncpetri::accept! {
        "a call that finds the value marked for removal goes on as if it had marked it";
        scenario cleared_by_the_later {
            let Some(key) = create(pool, 0);
            par { { let Some(the_ref) = get(pool, key?); clear(pool, key?); } { clear(pool, key?); } }
        }
    }
}

mod plain {
    #[test]
    #[ignore = "it fails, and shows a fault of sharded-slab's without SyncPetri"]
    fn a_value_is_removed_once() {
        let slab = sharded_slab::Slab::new();
        let key = slab.insert(1).unwrap();
        let _entry = slab.get(key);
        assert_eq!([slab.remove(key), slab.remove(key)], [true, false]);
    }
}
