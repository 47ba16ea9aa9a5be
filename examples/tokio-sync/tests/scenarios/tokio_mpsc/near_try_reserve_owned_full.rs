syncpetri::cached! {
    format 1;
    by "claude";
    digest "8db6a6a38c78f770";
    near_legal scenario near_try_reserve_owned_full for mpsc<2> {
        1: let Reserved(permit) = try_reserve(tx);
        2: let f = send(tx, m1);
        3: poll f;
        4: permit_send(permit, m2);
        5: let Full(tx2) = try_reserve_owned(tx);
        6: capacity(tx2);
        7: poll_recv(rx).await;
        8: poll_recv(rx).await;
        9: let f2 = poll_recv(rx);
        10: poll f2;
        11: send(tx2, m3).await;
    }
}

use std::future::poll_fn;
use tokio::sync::mpsc::error::{SendError, TrySendError};

fn run(t: &Run) -> Option<()> {
    let (tx, mut rx) = t.start(|| adapter::new(2))?;
    let permit = t
        .call(1, || match tx.try_reserve() {
            Ok(permit) => TryReserve::Reserved(permit),
            Err(TrySendError::Closed(())) => TryReserve::Closed,
            Err(TrySendError::Full(())) => TryReserve::Full,
        })?
        .reserved()?;
    let mut f = t.create(2, || {
        tx.send(t.message(1)).outcome(|result| match result {
            Ok(()) => Send::Sent,
            Err(SendError(m)) => Send::Closed(m),
        })
    })?;
    t.poll(3, &mut f)?;
    drop(f);
    t.call(4, || {
        permit.send(t.message(2));
        PermitSend::Done
    })?;
    let tx2 = t
        .call(5, || match tx.try_reserve_owned() {
            Ok(owned) => TryReserveOwned::Reserved(owned),
            Err(TrySendError::Closed(sender)) => TryReserveOwned::Closed(sender),
            Err(TrySendError::Full(sender)) => TryReserveOwned::Full(sender),
        })?
        .full()?;
    t.call(6, || Capacity::Done(tx2.capacity()))?;
    t.wait(7, || {
        poll_fn(|cx| rx.poll_recv(cx)).outcome(|result| match result {
            Some(m) => PollRecv::Got(m),
            None => PollRecv::Disconnected,
        })
    })?;
    t.wait(8, || {
        poll_fn(|cx| rx.poll_recv(cx)).outcome(|result| match result {
            Some(m) => PollRecv::Got(m),
            None => PollRecv::Disconnected,
        })
    })?;
    let mut f2 = t.create(9, || {
        poll_fn(|cx| rx.poll_recv(cx)).outcome(|result| match result {
            Some(m) => PollRecv::Got(m),
            None => PollRecv::Disconnected,
        })
    })?;
    t.poll(10, &mut f2)?;
    t.wait(11, || {
        tx2.send(t.message(3)).outcome(|result| match result {
            Ok(()) => Send::Sent,
            Err(SendError(m)) => Send::Closed(m),
        })
    })?;
    t.finish(&[&tx2, &f2])
}
