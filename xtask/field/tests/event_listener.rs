//! `Event`: no notification is lost, whether its listener blocks, is polled, times out or goes.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::{Acquire, Release};
use std::time::Duration;

use event_listener::{Event, IntoNotification, Listener, listener};
use field::{block_on, race, race3};

#[syncpetri::test]
fn a_flag_that_is_set_wakes_threads_and_tasks() {
    let event = Event::new();
    let flag = AtomicBool::new(false);
    let on_the_stack = || {
        listener!(event => listener);
        if !flag.load(Acquire) {
            listener.wait();
        }
        flag.load(Acquire)
    };
    let as_a_future = || {
        let listener = event.listen();
        if !flag.load(Acquire) {
            block_on(listener);
        }
        flag.load(Acquire)
    };
    let set = || {
        flag.store(true, Release);
        event.notify(usize::MAX);
    };
    assert_eq!(race3(on_the_stack, as_a_future, set), (true, true, ()));
}

#[syncpetri::test]
fn a_listener_that_goes_passes_its_notification_on() {
    let event = Event::new();
    let first = event.listen();
    let second = event.listen();
    let ((), (), notified) = race3(|| second.wait(), || drop(first), || event.notify(1));
    assert_eq!((notified, event.total_listeners()), (1, 0));
}

#[syncpetri::test]
fn additional_notifications_add_up() {
    let event = Event::with_tag();
    let listeners = [event.listen(), event.listen()];
    let notify = |tag| event.notify(1.additional().tag(Box::new(tag)));
    let wait = || listeners.map(|listener| *listener.wait());
    let ([first, second], a, b) = race3(wait, || notify(1), || notify(2));
    assert_eq!((first + second, a, b), (3, 1, 1));
}

#[syncpetri::test]
fn a_wait_that_times_out_was_not_notified() {
    let event = Event::new();
    let listener = event.listen();
    let wait = || listener.wait_timeout(Duration::from_nanos(1));
    let (woken, notified) = race(wait, || event.notify(1));
    assert_eq!(usize::from(woken.is_some()), notified);
}
