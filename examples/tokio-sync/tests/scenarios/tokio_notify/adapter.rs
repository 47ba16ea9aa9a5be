syncpetri::cached! {
    format 1;
    by "claude";
    digest "21b4d21679fb3ece";
    adapter;
}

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

fn pin_notified<'a>(notify: &'a Notify) -> Pinned<'a> {
    Box::pin(notify.notified())
}

fn enable(pinned: &mut Pinned<'_>) -> bool {
    pinned.as_mut().enable()
}

fn wait(pinned: &mut Pinned<'_>) -> impl Future<Output = ()> {
    pinned.as_mut()
}

fn wait_and_enable(pinned: &mut Pinned<'_>) -> impl Future<Output = ()> {
    std::future::poll_fn(move |cx| {
        if pinned.as_mut().poll(cx).is_ready() || pinned.as_mut().enable() {
            Poll::Ready(())
        } else {
            Poll::Pending
        }
    })
}

fn pin_notified_owned(notify: &Notify) -> OwnedPinned {
    Box::pin(Arc::clone(notify).notified_owned())
}

fn owned_enable(owned: &mut OwnedPinned) -> bool {
    owned.as_mut().enable()
}

fn owned_wait(owned: &mut OwnedPinned) -> impl Future<Output = ()> {
    owned.as_mut()
}
