//! Each race of the seeded channel as a plain test on loom or shuttle. xtask has the same as scenarios.

#![cfg(any(feature = "on-loom", feature = "on-shuttle"))]

use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::task::{Context, Wake, Waker};
use std::time::Instant;

#[cfg(feature = "on-loom")]
use loom::thread::spawn;
use seeded_channel::{Fault, Receiver, Sender, TryRecvError::Disconnected};
#[cfg(not(feature = "on-loom"))]
use shuttle::thread::spawn;

type Channel = (Sender<u8>, Receiver<u8>);

/// Prints how long the search takes to its first panic, if it has one. `CORRECT` leaves the fault out.
fn time(fault: Fault, capacity: usize, test: fn(Channel)) {
    let is_faulty = std::env::var_os("CORRECT").is_none();
    let faults = is_faulty.then_some(fault).into_iter().collect();
    let test = move || test(seeded_channel::channel(capacity, faults));
    let start = Instant::now();
    std::panic::set_hook(Box::new(move |panic| {
        // loom ends each of its threads with a panic that has no text.
        if panic.payload().is::<&str>() || panic.payload().is::<String>() {
            println!("\nfound in: {}\n{panic}", start.elapsed().as_secs_f64());
            std::process::exit(0)
        }
    }));
    #[cfg(feature = "on-loom")]
    loom::model::Builder::new().check(test);
    #[cfg(not(feature = "on-loom"))]
    shuttle::check_dfs(test, None);
}

#[derive(Default)]
struct Woken(AtomicBool);

impl Wake for Woken {
    fn wake(self: Arc<Self>) {
        self.0.store(true, Relaxed);
    }
}

/// Polls the future once while `release` runs. It must end, or be woken.
fn poll_beside<T: Send + 'static>(
    future: impl Future,
    release: impl FnOnce() -> T + Send + 'static,
) {
    let woken = Arc::new(Woken::default());
    let other = spawn(release);
    let waker = Waker::from(Arc::clone(&woken));
    let is_ready = pin!(future)
        .poll(&mut Context::from_waker(&waker))
        .is_ready();
    let _kept = other.join().unwrap();
    assert!(is_ready || woken.0.load(Relaxed));
}

fn send_and_receive((tx, mut rx): Channel) {
    let receiver = spawn(move || (rx.try_recv(), rx));
    tx.try_send(1).unwrap();
    let (first, mut rx) = receiver.join().unwrap();
    assert_eq!(first.or_else(|_| rx.try_recv()), Ok(1));
}

macro_rules! races {
    ($($fault:ident $capacity:literal $test:expr;)*) => {$(
        #[test]
        #[expect(non_snake_case, reason = "xtask names it by its fault")]
        fn $fault() {
            time(Fault::$fault, $capacity, $test);
        }
    )*};
}

races! {
    RelaxedPublish 1 send_and_receive;
    RelaxedReceive 1 send_and_receive;
    PublishesEarly 1 send_and_receive;
    CheckThenTake 1 |(tx, _rx)| {
        let tx2 = tx.clone();
        let other = spawn(move || (tx2.try_send(2).is_ok(), tx2));
        assert_ne!(tx.try_send(1).is_ok(), other.join().unwrap().0);
    };
    TornFreeCount 2 |(tx, mut rx)| {
        tx.try_send(1).unwrap();
        let receiver = spawn(move || (rx.try_recv(), rx));
        tx.try_send(2).unwrap();
        let _kept = receiver.join().unwrap();
        assert_eq!(tx.capacity(), 1);
    };
    CheckOpenThenTake 1 |(tx, mut rx)| {
        let receiver = spawn(move || {
            rx.close();
            (rx.try_recv(), rx)
        });
        let is_sent = tx.try_send(1).is_ok();
        assert_eq!(is_sent, receiver.join().unwrap().0.is_ok());
    };
    NoSecondLook 1 |(tx, mut rx)| {
        let receiver = spawn(move || (rx.try_recv(), rx));
        tx.try_send(1).unwrap();
        drop(tx);
        assert_ne!(receiver.join().unwrap().0, Err(Disconnected));
    };
    PermitEndsEarly 1 |(tx, mut rx)| {
        let permit = tx.try_reserve().unwrap();
        rx.close();
        let receiver = spawn(move || (rx.try_recv(), rx));
        permit.send(1);
        assert_ne!(receiver.join().unwrap().0, Err(Disconnected));
    };
    TornSenderCount 1 |(tx, mut rx)| {
        let tx2 = tx.clone();
        let other = spawn(move || drop(tx2));
        drop(tx);
        other.join().unwrap();
        assert_eq!(rx.try_recv(), Err(Disconnected));
    };
    RegistersLate 1 |(tx, mut rx)| poll_beside(rx.recv(), move || (tx.try_send(1), tx));
    SenderRegistersLate 1 |(tx, mut rx)| {
        tx.try_send(1).unwrap();
        poll_beside(tx.reserve(), move || (rx.try_recv(), rx));
    };
}
