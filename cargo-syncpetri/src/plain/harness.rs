//! Repeats a history of calls, with nothing but std.

use std::cell::Cell;
use std::future::{Future, IntoFuture};
use std::pin::Pin;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicIsize, AtomicUsize};
use std::sync::{Arc, Mutex, mpsc};
use std::task::{Context, Poll, Wake, Waker};
use std::time::{Duration, Instant};
use std::{fmt, hint, panic, thread};

/// How long a race is repeated.
const STRESS: Duration = Duration::from_secs(20);
/// How long a wake-up, or a call's turn, may take.
const PATIENCE: Duration = Duration::from_millis(500);
/// How long a round may take.
const HANG: Duration = Duration::from_secs(10);

/// A call, or the creation, one poll or the drop of a future: the number of its event, its task,
/// how many entries of the history have ended when it begins, and its answer if it gives one.
pub struct Stay(pub usize, pub usize, pub usize, pub Option<&'static str>);

/// What is wrong with the history.
#[derive(Clone, Copy, PartialEq)]
pub enum Flaw {
    Answers,
    /// The future of this event has not been woken at the end.
    Unwoken(usize),
    /// The library panics, or never returns.
    Crash,
    /// A message is not dropped exactly once.
    Messages,
}

/// Runs `scenario`, again and again if its calls overlap, and panics once the history has recurred.
pub fn repeat(
    finding: &str,
    history: &'static [Stay],
    flaw: Flaw,
    scenario: fn(&Run) -> Option<()>,
) {
    let overlaps = history
        .iter()
        .enumerate()
        .any(|(ended, stay)| stay.2 < ended);
    let (verdicts, heard) = mpsc::channel();
    thread::spawn(move || {
        let start = Instant::now();
        for number in 0.. {
            let round = Arc::new(Round::new(number, history, flaw));
            let before = MESSAGES.load(SeqCst);
            let run = panic::AssertUnwindSafe(|| scenario(&Run::new(&round, 0)));
            let panicked = panic::catch_unwind(run).is_err();
            let is_unbalanced = flaw == Flaw::Messages && MESSAGES.load(SeqCst) != before;
            let failed = panicked || is_unbalanced || round.has_recurred.load(SeqCst);
            if verdicts.send(failed).is_err() || failed || !overlaps || start.elapsed() > STRESS {
                break;
            }
        }
    });
    for round in 1_u64.. {
        match heard.recv_timeout(HANG) {
            Ok(false) => {}
            Ok(true) => panic!("reproduced in round {round}: {finding}"),
            Err(mpsc::RecvTimeoutError::Timeout) => {
                panic!("a call hangs in round {round}: {finding}")
            }
            Err(mpsc::RecvTimeoutError::Disconnected) => return,
        }
    }
}

struct Round {
    number: usize,
    history: &'static [Stay],
    flaw: Flaw,
    ended: Vec<AtomicBool>,
    /// Once the round has left the history, or come to its end, no call is held back.
    is_free: AtomicBool,
    has_recurred: AtomicBool,
    /// The latest waker of the future that must be woken.
    watched: Mutex<Option<Arc<Flag>>>,
}

impl Round {
    fn new(number: usize, history: &'static [Stay], flaw: Flaw) -> Self {
        Self {
            number,
            history,
            flaw,
            ended: history.iter().map(|_| AtomicBool::new(false)).collect(),
            is_free: AtomicBool::new(history.is_empty()),
            has_recurred: AtomicBool::new(false),
            watched: Mutex::new(None),
        }
    }

    fn has_ended(&self, count: usize) -> bool {
        self.ended[..count].iter().all(|ended| ended.load(SeqCst))
    }

    /// The whole history has happened.
    fn conclude(&self) {
        let watched = self.watched.lock().unwrap().clone();
        let is_unwoken = watched.is_some_and(|flag| !wait_until(PATIENCE, || flag.0.load(SeqCst)));
        if self.flaw == Flaw::Answers || is_unwoken {
            self.has_recurred.store(true, SeqCst);
        }
        self.is_free.store(true, SeqCst);
    }
}

fn wait_until(limit: Duration, condition: impl Fn() -> bool) -> bool {
    let start = Instant::now();
    let mut spins = 0..200;
    while !condition() {
        if spins.next().is_some() {
            hint::spin_loop();
        } else if start.elapsed() < limit {
            thread::yield_now();
        } else {
            return false;
        }
    }
    true
}

/// One task's part in a round. A method that takes a number runs that event.
pub struct Run {
    round: Arc<Round>,
    task: usize,
    /// The position in the history after this task's last stay.
    next: Cell<usize>,
}

/// A future, until it has ended.
pub struct Call<F> {
    event: usize,
    future: Option<Pin<Box<F>>>,
    flag: Arc<Flag>,
}

#[derive(Default)]
struct Flag(AtomicBool);

impl Wake for Flag {
    fn wake(self: Arc<Self>) {
        self.0.store(true, SeqCst);
    }
}

/// An outcome, as the history spells it.
pub trait Answer {
    fn text(&self) -> String;
}

pub trait Alive {}

impl<T> Alive for T {}

macro_rules! par {
    ($name:ident: $($task:ident $output:ident $number:literal),*) => {
        pub fn $name<A, $($output: Send),*>(
            &self,
            first: impl FnOnce(&Run) -> Option<A>,
            $($task: impl FnOnce(&Run) -> Option<$output> + Send),*
        ) -> Option<(A, $($output),*)> {
            let round = &self.round;
            let late = AtomicUsize::new([1, $($number),*].len());
            let start = &|task| {
                late.fetch_sub(1, SeqCst);
                wait_until(HANG, || late.load(SeqCst) == 0);
                Run::new(round, task)
            };
            thread::scope(|scope| {
                $(let $task = scope.spawn(move || $task(&start($number)));)*
                let first = first(&start(1));
                $(let $task = $task.join().unwrap();)*
                Some((first?, $($task?),*))
            })
        }
    };
}

impl Run {
    par!(par2: second B 2);
    par!(par3: second B 2, third C 3);
    par!(par4: second B 2, third C 3, fourth D 4);

    fn new(round: &Arc<Round>, task: usize) -> Self {
        Self {
            round: Arc::clone(round),
            task,
            next: Cell::new(0),
        }
    }

    /// Enters the library when the history says so, and compares the answer.
    fn stay<T>(
        &self,
        event: usize,
        enter: impl FnOnce() -> T,
        text: impl FnOnce(&T) -> String,
    ) -> T {
        let Round {
            history, is_free, ..
        } = &*self.round;
        let own = (self.next.get()..history.len()).find(|at| history[*at].1 == self.task);
        // What the history lacks comes after it.
        let is_due = || own.is_some_and(|at| self.round.has_ended(history[at].2));
        if !wait_until(2 * PATIENCE, || is_free.load(SeqCst) || is_due()) {
            is_free.store(true, SeqCst);
        }
        let delay = (self.round.number * (2 * self.task + 1) * (event + 7)) >> self.task;
        (0..delay % 61).for_each(|_| hint::spin_loop());
        let result = enter();
        if let Some(at) = own.filter(|_| !is_free.load(SeqCst)) {
            self.next.set(at + 1);
            if history[at].0 != event || history[at].3 != Some(&text(&result)) {
                is_free.store(true, SeqCst);
                return result;
            }
            self.round.ended[at].store(true, SeqCst);
            if self
                .round
                .has_ended(history.iter().filter(|it| it.3.is_some()).count())
            {
                self.round.conclude();
            }
        }
        result
    }

    pub fn start<T>(&self, construct: impl FnOnce() -> T) -> Option<T> {
        Some(construct())
    }

    pub fn finish(&self, _: &[&dyn Alive]) -> Option<()> {
        Some(())
    }

    pub fn message(&self, number: u32) -> Message {
        Message::new(number)
    }

    pub fn call<T: Answer>(&self, event: usize, call: impl FnOnce() -> T) -> Option<T> {
        Some(self.stay(event, call, T::text))
    }

    pub fn drop<H>(&self, event: usize, handle: H) -> Option<()> {
        self.stay(event, || drop(handle), |()| String::new());
        Some(())
    }

    pub fn create<F>(&self, event: usize, create: impl FnOnce() -> F) -> Option<Call<F>> {
        let future = Some(self.stay(event, || Box::pin(create()), |_| String::new()));
        Some(Call {
            event,
            future,
            flag: Arc::default(),
        })
    }

    pub fn cancel<F>(&self, event: usize, call: Call<F>) -> Option<()> {
        call.future
            .map_or(Some(()), |future| self.drop(event, future))
    }

    /// A future that wakes itself is polled again.
    pub fn poll<T: Answer, F: Future<Output = T>>(
        &self,
        event: usize,
        call: &mut Call<F>,
    ) -> Option<Option<T>> {
        for _ in 0..100 {
            if call.future.is_none() {
                break;
            }
            let text = |it: &Option<T>| it.as_ref().map_or("Pending".to_owned(), T::text);
            let output = self.stay(event, || call.poll(&self.round), text);
            let is_listed = self.round.history[self.next.get()..]
                .iter()
                .any(|it| it.0 == event);
            if output.is_some() || !is_listed || !call.flag.0.load(SeqCst) {
                return Some(output);
            }
        }
        Some(None)
    }

    pub fn poll_with_new_waker<T: Answer, F: Future<Output = T>>(
        &self,
        event: usize,
        call: &mut Call<F>,
    ) -> Option<Option<T>> {
        call.flag = Arc::default();
        self.poll(event, call)
    }

    /// None if the future is not woken in time, which ends this task.
    pub fn resume<T: Answer, F: Future<Output = T>>(
        &self,
        event: usize,
        mut call: Call<F>,
    ) -> Option<Option<T>> {
        loop {
            let output = self.poll(event, &mut call)?;
            if call.future.is_none() {
                return Some(output);
            }
            let is_woken = || call.flag.0.load(SeqCst);
            wait_until(2 * PATIENCE, || {
                is_woken() || self.round.is_free.load(SeqCst)
            });
            if !wait_until(PATIENCE / 50, is_woken) {
                return None;
            }
        }
    }

    pub fn wait<T: Answer, F: Future<Output = T>>(
        &self,
        event: usize,
        create: impl FnOnce() -> F,
    ) -> Option<T> {
        self.resume(event, self.create(event, create)?)?
    }
}

impl<F: Future> Call<F> {
    fn poll(&mut self, round: &Round) -> Option<F::Output> {
        if round.flaw == Flaw::Unwoken(self.event) {
            *round.watched.lock().unwrap() = Some(Arc::clone(&self.flag));
        }
        self.flag.0.store(false, SeqCst);
        let waker = Waker::from(Arc::clone(&self.flag));
        match self
            .future
            .as_mut()?
            .as_mut()
            .poll(&mut Context::from_waker(&waker))
        {
            Poll::Ready(output) => {
                self.future = None;
                Some(output)
            }
            Poll::Pending => None,
        }
    }
}

/// Adds `.outcome(|result| …)` to every future.
pub trait OutcomeExt: IntoFuture + Sized {
    fn outcome<T>(self, map: impl FnOnce(Self::Output) -> T) -> impl Future<Output = T> {
        let future = self.into_future();
        async move { map(future.await) }
    }
}

impl<F: IntoFuture> OutcomeExt for F {}

/// How many messages have been made and not dropped.
static MESSAGES: AtomicIsize = AtomicIsize::new(0);

#[derive(PartialEq, Eq)]
pub struct Message(u32);

impl Message {
    fn new(number: u32) -> Self {
        MESSAGES.fetch_add(1, SeqCst);
        Self(number)
    }
}

impl Clone for Message {
    fn clone(&self) -> Self {
        Self::new(self.0)
    }
}

impl Drop for Message {
    fn drop(&mut self) {
        MESSAGES.fetch_sub(1, SeqCst);
    }
}

impl fmt::Debug for Message {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "m{}", self.0)
    }
}
