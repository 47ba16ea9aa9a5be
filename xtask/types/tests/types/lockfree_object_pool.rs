//! lockfree-object-pool's pools.

#[syncpetri::scenarios]
mod linear {
    type Pool = lockfree_object_pool::LinearObjectPool<u8>;
    type Object<'a> = lockfree_object_pool::LinearReusable<'a, u8>;

    // A page has 32 objects. All but one stay lent, so that scenarios reach the second page.
    fn new() -> Pool {
        let pool = Pool::new(|| 0, |value| *value = 0);
        (0..31).for_each(|_| std::mem::forget(pool.pull()));
        pool
    }
    fn pull(pool: &Pool) -> Object<'_> {
        pool.pull()
    }
    fn replace(object: &mut Object<'_>, value: u8) -> u8 {
        std::mem::replace(object, value)
    }

    syncpetri::accept! {
        "the pointer to the next page is loaded with `Relaxed`";
        scenario second_page {
            let object = pull(pool); par { { let object2 = pull(pool); } { let object3 = pull(pool); } }
        }
    }
}

#[syncpetri::scenarios]
mod spin_lock {
    type Pool = lockfree_object_pool::SpinLockObjectPool<u8>;
    type Object<'a> = lockfree_object_pool::SpinLockReusable<'a, u8>;

    fn new() -> Pool {
        Pool::new(|| 0, |value| *value = 0)
    }
    fn pull(pool: &Pool) -> Object<'_> {
        pool.pull()
    }
    fn replace(object: &mut Object<'_>, value: u8) -> u8 {
        std::mem::replace(object, value)
    }
}

mod plain {
    /// `get_or_create_next` follows a pointer that it loaded with `Relaxed`, to a page that the other thread wrote.
    #[syncpetri::test]
    #[ignore = "it fails, and shows a data race in lockfree-object-pool"]
    fn two_threads_can_reach_a_new_page() {
        let pool = lockfree_object_pool::LinearObjectPool::new(|| 0, |_| ());
        let _first_page: Vec<_> = (0..32).map(|_| pool.pull()).collect();
        field::race(|| *pool.pull(), || *pool.pull());
    }
}
