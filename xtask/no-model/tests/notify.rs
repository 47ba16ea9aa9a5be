#[syncpetri::scenarios(reentrant_wakers = [wake, drop])]
mod signal {
    type Notify = tokio::sync::Notify;

    fn new() -> Notify { Notify::new() }
    fn notify_one(notify: &Notify) { notify.notify_one() }
    fn notify_waiters(notify: &Notify) { notify.notify_waiters() }
    fn notified(notify: &Notify) -> impl Future<Output = ()> { notify.notified() }
}
