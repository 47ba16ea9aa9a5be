syncpetri::cached! {
    format 1;
    by "claude";
    digest "eaefb19f9b59eb67";
    legal scenario legal_upgrade_after_drop_sender for mpsc<1> {
        1: close(rx);
        2: let weak = downgrade(tx);
        3: drop tx;
        4: recv(rx).await;
        5: poll_recv(rx).await;
        6: poll_recv_many(rx, 2, true, m1).await;
        7: poll_recv_many(rx, 3, false, m2).await;
        8: sender_weak_count(rx);
        9: try_recv(rx);
        10: upgrade(weak);
    }
}

use tokio::sync::mpsc::error::TryRecvError;

fn run(t: &Run) -> Option<()> {
    let (tx, mut rx) = t.start(|| adapter::new(1))?;
    t.call(1, || {
        rx.close();
        Close::Done
    })?;
    let weak = t.call(2, || Downgrade::Done(tx.downgrade()))?.done()?;
    t.drop(3, tx)?;
    t.wait(4, || {
        rx.recv().outcome(|result| match result {
            Some(m) => Recv::Got(m),
            None => Recv::Disconnected,
        })
    })?;
    t.wait(5, || {
        std::future::poll_fn(|cx| rx.poll_recv(cx)).outcome(|result| match result {
            Some(m) => PollRecv::Got(m),
            None => PollRecv::Disconnected,
        })
    })?;
    t.wait(6, || {
        adapter::poll_recv_many(&mut rx, 2, true, t.message(1))
            .outcome(|(count, added)| PollRecvMany::Done(count, added))
    })?;
    t.wait(7, || {
        adapter::poll_recv_many(&mut rx, 3, false, t.message(2))
            .outcome(|(count, added)| PollRecvMany::Done(count, added))
    })?;
    t.call(8, || SenderWeakCount::Done(rx.sender_weak_count()))?;
    t.call(9, || match rx.try_recv() {
        Ok(m) => TryRecv::Got(m),
        Err(TryRecvError::Disconnected) => TryRecv::Disconnected,
        Err(TryRecvError::Empty) => TryRecv::Empty,
    })?;
    t.call(10, || match weak.upgrade() {
        Some(sender) => Upgrade::Upgraded(sender),
        None => Upgrade::Gone,
    })?;
    t.finish(&[&rx, &weak])
}
