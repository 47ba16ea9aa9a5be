//! What the stock nets leave out of crossbeam-channel: `select!` and timeouts.

use std::time::Duration;

use crossbeam_channel::{bounded, select_biased, unbounded};
use field::{race, race3};

#[syncpetri::test]
fn a_select_takes_one_message_at_a_time() {
    let (tx1, rx1) = bounded(0);
    let (tx2, rx2) = unbounded();
    let next = || -> Box<i32> {
        select_biased! {
            recv(rx1) -> m => m.unwrap(),
            recv(rx2) -> m => m.unwrap(),
        }
    };
    let (sum, (), ()) = race3(
        || *next() + *next(),
        || tx1.send(Box::new(1)).unwrap(),
        || tx2.send(Box::new(2)).unwrap(),
    );
    assert_eq!(sum, 3);
}

#[syncpetri::test]
fn both_ends_agree_on_a_timeout() {
    let (tx, rx) = bounded(0);
    let patience = Duration::from_nanos(1);
    let (got, sent) = race(
        || rx.recv_timeout(patience).ok(),
        || tx.send_timeout(Box::new(7), patience).is_ok(),
    );
    assert_eq!(got, sent.then(|| Box::new(7)));
}
