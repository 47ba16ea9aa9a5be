//! tokio's `Notify`.

#[syncpetri::scenarios(model = syncpetri::nets::notify)]
mod tokio_notify {
    use std::future::poll_fn;
    use std::pin::Pin;
    use std::sync::Arc;
    use std::task::Poll;

    type Notify = Arc<tokio::sync::Notify>;
    type Pinned<'a> = Pin<Box<tokio::sync::futures::Notified<'a>>>;
    type OwnedPinned = Pin<Box<tokio::sync::futures::OwnedNotified>>;

    fn new() -> Notify {
        Arc::new(tokio::sync::Notify::new())
    }
    fn notify_one(notify: &Notify) {
        notify.notify_one()
    }
    fn notify_last(notify: &Notify) {
        notify.notify_last()
    }
    fn notify_waiters(notify: &Notify) {
        notify.notify_waiters()
    }
    fn notified(notify: &Notify) -> impl Future<Output = ()> {
        notify.notified()
    }
    fn notified_owned(notify: &Notify) -> impl Future<Output = ()> {
        Arc::clone(notify).notified_owned()
    }
    fn pin_notified(notify: &Notify) -> Pinned<'_> {
        Box::pin(notify.notified())
    }
    fn enable(pinned: &mut Pinned<'_>) -> bool {
        pinned.as_mut().enable()
    }
    fn wait(pinned: &mut Pinned<'_>) -> impl Future<Output = ()> {
        pinned.as_mut()
    }
    fn wait_and_enable(pinned: &mut Pinned<'_>) -> impl Future<Output = ()> {
        poll_fn(|cx| match pinned.as_mut().poll(cx) {
            Poll::Pending if pinned.as_mut().enable() => Poll::Ready(()),
            polled => polled,
        })
    }
    fn pin_notified_owned(notify: &Notify) -> OwnedPinned {
        Box::pin(Arc::clone(notify).notified_owned())
    }
    fn owned_enable(pinned: &mut OwnedPinned) -> bool {
        pinned.as_mut().enable()
    }
    fn owned_wait(pinned: &mut OwnedPinned) -> impl Future<Output = ()> {
        pinned.as_mut()
    }
}
