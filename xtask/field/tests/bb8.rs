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
}
