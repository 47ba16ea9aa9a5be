//! deadpool's managed pool, on the stock net.

use deadpool::managed::{self, Metrics, Object, Pool, PoolError, RecycleResult, Timeouts};

struct Manager;

impl managed::Manager for Manager {
    type Type = ();
    type Error = ();

    async fn create(&self) -> Result<(), ()> {
        Ok(())
    }
    async fn recycle(&self, (): &mut (), _: &Metrics) -> RecycleResult<()> {
        Ok(())
    }
}

/// A `get` that may wait for no time is never pending.
fn try_get(pool: &Pool<Manager>) -> Result<Object<Manager>, PoolError<()>> {
    field::block_on(pool.timeout_get(&Timeouts::wait_millis(0)))
}

#[syncpetri::scenarios(model = syncpetri::nets::pool<{1, 2}>)]
mod deadpool_pool {
    use deadpool::managed::{self, PoolError};

    type Pool = managed::Pool<super::Manager>;
    type Object<'a> = managed::Object<super::Manager>;

    fn new(max: usize) -> Pool {
        Pool::builder(super::Manager).max_size(max).build().unwrap()
    }
    fn get(pool: &Pool) -> impl Future<Output = Get<Object<'_>>> {
        pool.get().outcome(|result| match result {
            Ok(object) => Get::Got(object),
            Err(PoolError::Closed) => Get::Closed,
            Err(error) => panic!("{error:?}"),
        })
    }
    fn try_get(pool: &Pool) -> TryGet<Object<'_>> {
        match super::try_get(pool) {
            Ok(object) => TryGet::Got(object),
            Err(PoolError::Closed) => TryGet::Closed,
            Err(_) => TryGet::Exhausted,
        }
    }
    fn detach(object: Object<'_>) {
        Object::take(object)
    }
    fn resize(pool: &Pool, size: usize) {
        pool.resize(size)
    }
    fn close(pool: &Pool) {
        pool.close()
    }
    fn is_closed(pool: &Pool) -> bool {
        pool.is_closed()
    }

    syncpetri::accept! {
        "`resize` takes away no room for objects that have not been made";
        scenario lends_from_an_empty_pool for pool<1> { resize(pool, 0); get(pool).await; }
    }
    syncpetri::accept! {
        "`resize` adds room for an object that is still out";
        scenario shrinks_and_grows for pool<1> {
            let Got(object) = get(pool).await;
            resize(pool, 0);
            resize(pool, 2);
            let Got(object2) = get(pool).await;
            try_get(pool);
        }
        // `close` starts with a `resize` to 0.
        scenario closes_and_grows for pool<1> {
            let Got(object) = try_get(pool);
            par { { close(pool); } { resize(pool, 1); try_get(pool); } }
        }
    }
}

#[test]
#[ignore = "it fails, and shows a fault of deadpool's without SyncPetri"]
fn plain_a_pool_that_has_shrunk_lends_no_more_than_its_size() {
    let pool = Pool::builder(Manager).max_size(2).build().unwrap();
    pool.resize(1);
    let _first = try_get(&pool).unwrap();
    assert!(
        try_get(&pool).is_err(),
        "two objects are out of a pool of one"
    );
}

#[test]
#[ignore = "it fails, and shows a fault of deadpool's without SyncPetri"]
fn plain_a_pool_that_has_grown_back_lends_no_more_than_its_size() {
    let pool = Pool::builder(Manager).max_size(1).build().unwrap();
    let _first = try_get(&pool).unwrap();
    pool.resize(0);
    pool.resize(1);
    assert!(
        try_get(&pool).is_err(),
        "two objects are out of a pool of one"
    );
}

struct Supplied(syncpetri::Supply<syncpetri::Message>);

impl managed::Manager for Supplied {
    type Type = syncpetri::Message;
    type Error = syncpetri::Refused;

    async fn create(&self) -> Result<Self::Type, Self::Error> {
        self.0.make().await
    }
    async fn recycle(&self, _: &mut Self::Type, _: &Metrics) -> RecycleResult<Self::Error> {
        Ok(())
    }
}

#[syncpetri::scenarios(model = syncpetri::nets::managed_pool<{1, 2}>)]
mod deadpool_manager {
    use deadpool::managed;

    type Pool = managed::Pool<super::Supplied>;
    type Object<'a> = managed::Object<super::Supplied>;

    fn new(max: usize) -> Pool {
        let manager = super::Supplied(syncpetri::Supply::new());
        Pool::builder(manager).max_size(max).build().unwrap()
    }
    fn offer(pool: &Pool, m: Msg) {
        pool.manager().0.offer(m)
    }
    fn refuse(pool: &Pool) {
        pool.manager().0.refuse()
    }
    fn get(pool: &Pool) -> impl Future<Output = Get<Object<'_>>> {
        pool.get().outcome(|it| it.map_or(Get::Failed, Get::Got))
    }
    fn peek(object: &Object<'_>) -> Msg {
        Msg::clone(object)
    }
    fn detach(object: Object<'_>) -> Msg {
        Object::take(object)
    }
}
