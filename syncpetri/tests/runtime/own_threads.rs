//! Suites for libraries that start threads.

use std::future::poll_fn;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::sync::mpsc::{self, Sender};
use std::sync::{LazyLock, Mutex};
use std::task::{Poll, Waker};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use crate::child;

const FORGETS: &str = "OWN_THREADS_FORGETS";
const TWO_STEPS: &str = "OWN_THREADS_TWO_STEPS";

syncpetri::petri_net! {
    net counted {
        handle Counter = 1;
        place Count;
        op bump(&Counter) -> Count { put Count; }
    }
    net claimed {
        handle Prize = 1;
        place Taken;
        blocking op claim(&Prize) { Won { when Taken == 0; put Taken; } Lost { otherwise; } }
        async op try_claim(&Prize) { Won { when Taken == 0; put Taken; } Lost { otherwise; } }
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

/// It shares a thread with others, and no two of its executions take the same steps.
pub struct Prize(AtomicBool);

impl Prize {
    fn claim(&self) -> bool {
        static CALLS: AtomicUsize = AtomicUsize::new(0);
        for _ in 0..CALLS.fetch_add(1, SeqCst) % 7 {
            AtomicBool::new(false).store(true, SeqCst);
        }
        if std::env::var_os(TWO_STEPS).is_none() {
            return !self.0.swap(true, SeqCst);
        }
        let is_free = !self.0.load(SeqCst);
        self.0.store(true, SeqCst);
        is_free
    }
}

#[syncpetri::scenarios(model = claimed, budget = 16)]
mod beside_a_thread {
    type Prize = super::Prize;

    fn new() -> Prize {
        super::LazyLock::force(&super::WAKER_THREAD);
        super::Prize(false.into())
    }
    fn claim(prize: &Prize) -> Claim {
        if prize.claim() {
            Claim::Won
        } else {
            Claim::Lost
        }
    }
    fn try_claim(prize: &Prize) -> impl Future<Output = TryClaim> {
        async { prize.claim() }.outcome(|won| if won { TryClaim::Won } else { TryClaim::Lost })
    }

    syncpetri::scenario! {
        scenario blocking { par { { claim(prize); } { claim(prize); } } }
        scenario awaited { par { { try_claim(prize).await; } { try_claim(prize).await; } } }
    }
}

#[test]
fn calls_that_may_wait_overlap_beside_a_thread_of_the_librarys() {
    for scenario in ["blocking", "awaited"] {
        let tests = child::tests(&format!("beside_a_thread::{scenario}"));
        let output = tests.env(TWO_STEPS, "1").fails();
        output.says("gave `Won`").blames_only_the_library();
    }
}
