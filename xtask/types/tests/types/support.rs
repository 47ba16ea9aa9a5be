//! What several suites need.

use std::future::poll_fn;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::task::Poll;

/// Gives `value` at the second poll, so that a scenario can overlap or cancel an initialiser.
pub async fn after_a_yield<T>(value: T) -> T {
    let mut has_yielded = false;
    poll_fn(|cx| {
        if std::mem::replace(&mut has_yielded, true) {
            return Poll::Ready(());
        }
        cx.waker().wake_by_ref();
        Poll::Pending
    })
    .await;
    value
}

/// The condition that the waiters of an eventcount wait for.
///
/// It is relaxed, since an eventcount must itself order the condition with the notification.
#[derive(Default)]
pub struct Tokens(AtomicUsize);

impl Tokens {
    pub fn add(&self, count: usize) {
        self.0.fetch_add(count, Ordering::Relaxed);
    }

    pub fn take(&self) -> Option<()> {
        self.0
            .fetch_update(Ordering::Relaxed, Ordering::Relaxed, |count| {
                count.checked_sub(1)
            })
            .ok()
            .map(drop)
    }
}
