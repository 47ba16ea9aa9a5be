//! The source of what a library's callback makes. It is here since the twin instruments this crate.

use std::collections::VecDeque;
use std::future::poll_fn;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::task::{Poll, Waker};

/// Lets a scenario decide whether a callback succeeds, fails or waits.
///
/// The adapter gives one clone to the callback, and keeps one for the two operations of the net's
/// `callback` line. Refusals are used up before offers, and offers oldest first.
///
/// ```
/// let supply = syncpetri::Supply::new();
/// assert_eq!(supply.try_make(), None);
/// supply.offer("connection");
/// supply.refuse();
/// assert_eq!(supply.try_make(), Some(Err(syncpetri::Refused)));
/// assert_eq!(supply.try_make(), Some(Ok("connection")));
/// ```
pub struct Supply<T>(Arc<Mutex<Stock<T>>>);

/// The scenario has made a callback fail. See [`Supply`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Refused;

struct Stock<T> {
    offers: VecDeque<T>,
    refusals: usize,
    waiters: Vec<Waker>,
}

impl<T> Supply<T> {
    /// A supply with nothing in it.
    pub fn new() -> Self {
        Self(Arc::new(Mutex::new(Stock {
            offers: VecDeque::new(),
            refusals: 0,
            waiters: Vec::new(),
        })))
    }

    /// Makes one call of the callback succeed with `value`.
    pub fn offer(&self, value: T) {
        self.add(|stock| stock.offers.push_back(value));
    }

    /// Makes one call of the callback fail.
    pub fn refuse(&self) {
        self.add(|stock| stock.refusals += 1);
    }

    /// For a callback that cannot wait. None if the scenario has not decided yet.
    pub fn try_make(&self) -> Option<Result<T, Refused>> {
        self.stock().take()
    }

    /// Waits until the scenario has decided.
    pub async fn make(&self) -> Result<T, Refused> {
        poll_fn(|cx| {
            // A waker may call back into the library, so none is cloned or dropped under the lock.
            let waker = cx.waker().clone();
            let mut stock = self.stock();
            let made = stock.take();
            if made.is_none() {
                stock.waiters.push(waker);
            }
            made.map_or(Poll::Pending, Poll::Ready)
        })
        .await
    }

    fn add(&self, change: impl FnOnce(&mut Stock<T>)) {
        let mut stock = self.stock();
        change(&mut stock);
        let waiters = std::mem::take(&mut stock.waiters);
        drop(stock);
        waiters.into_iter().for_each(Waker::wake);
    }

    fn stock(&self) -> MutexGuard<'_, Stock<T>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl<T> Stock<T> {
    fn take(&mut self) -> Option<Result<T, Refused>> {
        if self.refusals == 0 {
            return self.offers.pop_front().map(Ok);
        }
        self.refusals -= 1;
        Some(Err(Refused))
    }
}

impl<T> Clone for Supply<T> {
    fn clone(&self) -> Self {
        Self(Arc::clone(&self.0))
    }
}

impl<T> Default for Supply<T> {
    fn default() -> Self {
        Self::new()
    }
}
