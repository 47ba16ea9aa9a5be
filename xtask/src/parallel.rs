//! Work on every core.

use std::num::NonZero;
use std::sync::Mutex;

use anyhow::Result;

/// The results of `work`, in the order of `items`.
pub fn map<I: Send, T: Send>(
    items: impl IntoIterator<Item = I>,
    work: impl Fn(I) -> Result<T> + Sync,
) -> Result<Vec<T>> {
    let queue = Mutex::new(Vec::from_iter(items).into_iter().enumerate());
    let next = || queue.lock().expect("no worker panics").next();
    let worker = || {
        let done = std::iter::from_fn(next).map(|(position, item)| Ok((position, work(item)?)));
        done.collect::<Result<Vec<_>>>()
    };
    let cores = std::thread::available_parallelism().map_or(1, NonZero::get);
    let shares = std::thread::scope(|scope| {
        let workers = Vec::from_iter((0..cores).map(|_| scope.spawn(worker)));
        let joined = workers.into_iter().map(|worker| worker.join());
        joined
            .map(|share| share.expect("no worker panics"))
            .collect::<Result<Vec<_>>>()
    })?;
    let mut results = Vec::from_iter(shares.into_iter().flatten());
    results.sort_by_key(|(position, _)| *position);
    Ok(results.into_iter().map(|(_, result)| result).collect())
}
