//! Each accepted finding, without SyncPetri: `cargo test -p mpmc -- --ignored plain::`.

use plain_threads::{Task, race_until};

#[test]
#[ignore = "it repeats a race, and fails once the fault shows"]
fn async_channel_loses_a_close() {
    race_until(
        || {
            let (tx, rx) = async_channel::bounded(2);
            (0..2).for_each(|m| tx.try_send(m).unwrap());
            (tx, rx)
        },
        |tx| _ = tx.force_send(2),
        |rx| assert!(rx.close()),
        |tx, _rx| !tx.is_closed(),
    );
}

#[test]
#[ignore = "it repeats a race, and fails once the fault shows"]
fn async_channel_is_empty_and_full_at_once() {
    race_until(
        || {
            let (tx, rx) = async_channel::bounded(1);
            tx.try_send(1).unwrap();
            (rx.clone(), (tx, rx, false))
        },
        |rx| _ = rx.try_recv(),
        |(tx, rx, seen)| *seen = rx.try_recv().is_err() && tx.try_send(2).is_err(),
        |_, (.., seen)| seen,
    );
}

#[test]
#[ignore = "it fails, and shows the fault without SyncPetri"]
fn flume_drains_without_waking_a_sender() {
    let (tx, rx) = flume::bounded(1);
    tx.send(1).unwrap();
    let sender = Task::waiting(tx.into_send_async(2));
    assert_eq!(Vec::from_iter(rx.drain()), [1]);
    assert!(!sender.is_asleep(), "it sleeps beside a free slot");
}

#[test]
#[ignore = "it fails, and shows the fault without SyncPetri"]
fn flume_lists_a_receiver_twice_and_overfills() {
    let (tx, rx) = flume::bounded(1);
    let mut receiver = Task::waiting(rx.clone().into_recv_async());
    tx.send(1).unwrap();
    rx.recv().unwrap();
    receiver.poll();
    receiver.poll();
    (2..4).for_each(|m| _ = tx.try_send(m));
    assert_eq!((tx.len(), tx.is_full()), (1, true));
}

#[test]
#[ignore = "it fails, and shows the fault without SyncPetri"]
fn flume_stays_overfull_after_a_receiver_is_cancelled() {
    let (tx, rx) = flume::bounded(1);
    let receivers = [(); 2].map(|()| Task::waiting(rx.clone().into_recv_async()));
    (1..3).for_each(|m| _ = tx.try_send(m));
    drop(receivers);
    assert_eq!((tx.len(), tx.is_full()), (1, true));
}

#[test]
#[ignore = "it repeats a race, and fails once the fault shows"]
fn flume_leaves_a_receiver_asleep_beside_a_message() {
    race_until(
        || {
            let (tx, rx) = flume::bounded(1);
            let receiver = Task::waiting(rx.clone().into_recv_async());
            tx.send(1).unwrap();
            rx.recv().unwrap();
            (receiver, tx)
        },
        Task::poll,
        |tx| tx.try_send(2).unwrap(),
        |receiver, tx| receiver.is_asleep() && tx.len() == 1,
    );
}
