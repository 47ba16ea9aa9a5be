//! Suites for libraries that start threads.

use std::future::poll_fn;
use std::sync::mpsc::{self, Sender};
use std::sync::{LazyLock, Mutex};
use std::task::{Poll, Waker};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use crate::child;

const FORGETS: &str = "OWN_THREADS_FORGETS";

syncpetri::petri_net! {
    net counted {
        handle Counter = 1;
        place Count;
        op bump(&Counter) -> Count { put Count; }
    }
    net latched {
        handle Latch = 1;
        place Open;
        op open(&Latch) { Open = 1; }
        async op wait(&Latch) { when Open > 0; }
    }
}

/// The count lives on a thread, which is joined on drop.
pub struct Counter(Option<(Sender<Sender<usize>>, JoinHandle<()>)>);

impl Drop for Counter {
    fn drop(&mut self) {
        let (requests, thread) = self.0.take().unwrap();
        drop(requests);
        thread.join().unwrap();
    }
}

#[syncpetri::scenarios(model = counted, budget = 16)]
mod on_a_worker {
    use super::{Sender, mpsc, thread};

    type Counter = super::Counter;

    fn new() -> Counter {
        let (requests, queue) = mpsc::channel::<Sender<usize>>();
        let serve = move || {
            (0..)
                .zip(queue)
                .for_each(|(count, reply)| _ = reply.send(count))
        };
        super::Counter(Some((requests, thread::spawn(serve))))
    }
    fn bump(counter: &Counter) -> usize {
        let (reply, answer) = mpsc::channel();
        counter.0.as_ref().unwrap().0.send(reply).unwrap();
        answer.recv().unwrap()
    }
}

/// One thread for the whole process wakes the waiters, a little later.
static WAKER_THREAD: LazyLock<Sender<Waker>> = LazyLock::new(|| {
    let forgets = std::env::var_os(FORGETS).is_some();
    let (sender, wakers) = mpsc::channel::<Waker>();
    thread::spawn(move || {
        for waker in wakers.into_iter().filter(|_| !forgets) {
            thread::sleep(Duration::from_millis(5));
            waker.wake();
        }
    });
    sender
});

#[syncpetri::scenarios(model = latched, budget = 48)]
mod woken_later {
    use super::{Mutex, Poll, WAKER_THREAD, Waker, poll_fn};

    type Latch = Mutex<(bool, Vec<Waker>)>;

    fn new() -> Latch {
        Latch::default()
    }
    fn open(latch: &Latch) {
        let mut state = latch.lock().unwrap();
        state.0 = true;
        for waker in state.1.drain(..) {
            WAKER_THREAD.send(waker).unwrap();
        }
    }
    fn wait(latch: &Latch) -> impl Future<Output = ()> {
        poll_fn(|cx| {
            let mut state = latch.lock().unwrap();
            if state.0 {
                return Poll::Ready(());
            }
            state.1.push(cx.waker().clone());
            Poll::Pending
        })
    }

    syncpetri::scenario! { scenario named { let f = wait(latch); poll f; open(latch); poll f; } }
}

#[test]
fn a_wake_up_that_the_thread_drops_is_still_lost() {
    let tests = child::tests("own_threads::woken_later::named");
    let output = tests.env(FORGETS, "1").fails();
    output.says("has not been woken").blames_only_the_library();
}
