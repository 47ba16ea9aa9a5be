//! Four ways to run every order of seven calls in three tasks, on tokio's channel.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

use bench::{CALLS, measure, tasks};
use tokio::sync::mpsc::channel;

bench::suite!(tokio::sync::mpsc, tokio::sync::mpsc::error);

/// A switch point before each call is the least that makes a checker try every order.
macro_rules! plain {
    ($check:expr, $spawn:path, $new_switch_point:expr) => {
        measure(|| {
            let executions = Arc::new(AtomicUsize::new(0));
            let count = Arc::clone(&executions);
            $check(move || {
                count.fetch_add(1, Relaxed);
                let switch_point = Arc::new($new_switch_point);
                for (mut task, calls) in tasks!(channel(2)).into_iter().zip(CALLS) {
                    let switch_point = Arc::clone(&switch_point);
                    $spawn(move || {
                        for call in 0..calls {
                            switch_point();
                            task(call);
                        }
                    });
                }
            });
            executions.load(Relaxed)
        })
    };
}

#[test]
fn plain_loom() {
    let check = |test| loom::model::Builder::new().check(test);
    plain!(check, loom::thread::spawn, {
        let marker = loom::sync::atomic::AtomicUsize::new(0);
        move || marker.fetch_add(1, Relaxed)
    });
}

#[test]
fn plain_shuttle() {
    let check = |test| shuttle::check_dfs(test, None);
    plain!(check, shuttle::thread::spawn, || shuttle::thread::sleep(
        Duration::ZERO
    ));
}

/// One thread makes the calls in each order, and checks nothing.
#[test]
fn bare() {
    fn each_order(left: [usize; 3], order: &mut Vec<(usize, usize)>) -> usize {
        if left == [0; 3] {
            let mut tasks = tasks!(channel(2));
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
        let unfinished = (0..3).filter(|task| left[*task] > 0);
        unfinished.map(starting_with).sum()
    }
    measure(|| each_order(CALLS, &mut Vec::new()));
}
