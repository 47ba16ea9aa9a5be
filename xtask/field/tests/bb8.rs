//! bb8's pool, on the stock net. It makes its connections in tasks of tokio's.

struct Manager;

impl bb8::ManageConnection for Manager {
    type Connection = ();
    type Error = ();

    async fn connect(&self) -> Result<(), ()> {
        Ok(())
    }
    async fn is_valid(&self, (): &mut ()) -> Result<(), ()> {
        Ok(())
    }
    fn has_broken(&self, (): &mut ()) -> bool {
        false
    }
}

#[syncpetri::scenarios(model = syncpetri::nets::pool<{1, 2}>, runtime = tokio)]
mod bb8_pool {
    type Pool = bb8::Pool<super::Manager>;
    type Object<'a> = bb8::PooledConnection<'a, super::Manager>;

    fn new(max: usize) -> Pool {
        // The net has no timeouts.
        let year = std::time::Duration::from_secs(365 * 86_400);
        let builder = Pool::builder().max_size(max as u32);
        builder
            .connection_timeout(year)
            .build_unchecked(super::Manager)
    }
    fn get(pool: &Pool) -> impl Future<Output = Get<Object<'_>>> {
        pool.get().outcome(|object| Get::Got(object.unwrap()))
    }

    syncpetri::accept! {
        "two new connections leave one notification";
        scenario both_wait for pool<2> {
            par { { let Got(first) = get(pool).await; } { let Got(second) = get(pool).await; } }
        }
    }
}

/// `get` looks for a connection, and only then listens to a `Notify`, which stores at most one permit.
#[test]
#[ignore = "it fails, and shows a fault of bb8's without SyncPetri"]
fn plain_every_get_is_served_by_a_pool_with_room() {
    const SIZE: usize = 4;
    const ROUNDS: usize = 200_000;
    let mut runtime = tokio::runtime::Builder::new_current_thread();
    runtime.enable_time().build().unwrap().block_on(async {
        for _ in 0..ROUNDS {
            let builder = bb8::Pool::builder().max_size(SIZE as u32);
            let builder = builder.connection_timeout(std::time::Duration::from_secs(5));
            let pool = builder.build_unchecked(Manager);
            let gets = [(); SIZE].map(|()| {
                let pool = pool.clone();
                tokio::task::spawn_blocking(move || field::block_on(pool.get_owned()))
            });
            let mut lent = Vec::new();
            for get in gets {
                lent.push(get.await.unwrap().expect("the pool has room"));
            }
        }
    });
}
