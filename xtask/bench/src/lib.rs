//! Three ways to run every order of seven calls in three tasks. Each test prints its executions and CPU time.
#![cfg(test)]

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

use tokio::sync::mpsc;

const CALLS: [usize; 3] = [2, 2, 3];

#[syncpetri::scenarios(model = syncpetri::nets::mpsc<2>)]
mod suite {
    use tokio::sync::mpsc::error::{TryRecvError, TrySendError};

    type Sender = tokio::sync::mpsc::Sender<Msg>;
    type Receiver = tokio::sync::mpsc::Receiver<Msg>;

    fn new(cap: usize) -> (Sender, Receiver) {
        tokio::sync::mpsc::channel(cap)
    }
    fn clone(tx: &Sender) -> Sender {
        tx.clone()
    }
    fn try_send(tx: &Sender, m: Msg) -> TrySend {
        match tx.try_send(m) {
            Ok(()) => TrySend::Sent,
            Err(TrySendError::Closed(m)) => TrySend::Closed(m),
            Err(TrySendError::Full(m)) => TrySend::Full(m),
        }
    }
    fn try_recv(rx: &mut Receiver) -> TryRecv {
        match rx.try_recv() {
            Ok(m) => TryRecv::Got(m),
            Err(TryRecvError::Empty) => TryRecv::Empty,
            Err(TryRecvError::Disconnected) => TryRecv::Disconnected,
        }
    }
    fn close(rx: &mut Receiver) {
        rx.close()
    }
}

/// The scenario that xtask passes in `SYNCPETRI_REPLAY`, on the engine that it names.
#[test]
fn ours() {
    measure(|| {
        let report = suite::SUITE.run("replay_seven");
        assert!(
            report.finding().is_none() && report.is_complete(),
            "{report}"
        );
        report.executions()
    });
}

/// An atomic before each call is the least that makes loom try every order.
#[test]
fn plain_loom() {
    measure(|| {
        let executions = Arc::new(AtomicUsize::new(0));
        let count = Arc::clone(&executions);
        loom::model(move || {
            count.fetch_add(1, Relaxed);
            let marker = Arc::new(loom::sync::atomic::AtomicUsize::new(0));
            for (mut task, calls) in tasks().into_iter().zip(CALLS) {
                let marker = Arc::clone(&marker);
                loom::thread::spawn(move || {
                    for call in 0..calls {
                        marker.fetch_add(1, Relaxed);
                        task(call);
                    }
                });
            }
        });
        executions.load(Relaxed)
    });
}

/// One thread makes the calls in each order, and checks nothing.
#[test]
fn bare() {
    fn each_order(left: [usize; 3], order: &mut Vec<(usize, usize)>) -> usize {
        if left == [0; 3] {
            let mut tasks = tasks();
            order.iter().for_each(|(task, call)| tasks[*task](*call));
            return 1;
        }
        let starting_with = |task: usize| {
            let mut left = left;
            order.push((task, CALLS[task] - left[task]));
            left[task] -= 1;
            let orders = each_order(left, order);
            order.pop();
            orders
        };
        (0..3)
            .filter(|task| left[*task] > 0)
            .map(starting_with)
            .sum()
    }
    measure(|| each_order(CALLS, &mut Vec::new()));
}

/// Each makes its first, second or third call.
fn tasks() -> [Box<dyn FnMut(usize)>; 3] {
    let (tx, mut rx) = mpsc::channel(2);
    let mut tx2 = Some(tx.clone());
    [
        Box::new(move |call| _ = tx.try_send(call)),
        Box::new(move |call| match call {
            0 => _ = tx2.as_ref().map(|tx2| tx2.try_send(2)),
            _ => tx2 = None,
        }),
        Box::new(move |call| match call {
            1 => rx.close(),
            _ => _ = rx.try_recv(),
        }),
    ]
}

fn measure(run: impl Fn() -> usize) {
    let executions = run();
    let (start, mut runs) = (cpu_time::ProcessTime::now(), 0);
    while start.elapsed() < Duration::from_millis(200) {
        run();
        runs += 1;
    }
    let seconds = start.elapsed().as_secs_f64() / f64::from(runs);
    println!("\nmeasured: {executions} {seconds}");
}
