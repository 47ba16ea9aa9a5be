syncpetri::cached! {
    format 1;
    by "claude";
    digest "24f3fcffca5bfcd6";
    near_legal scenario near_recv_disconnected for mpsc<1> {
        1: let Reserved(permits) = try_reserve_many(tx, 0);
        2: close(rx);
        3: close(rx);
        4: try_reserve_many(tx, 2);
        5: next(permits);
        6: try_reserve(tx);
        7: sender_strong_count(rx);
        8: recv(rx).await;
        9: recv_many(rx, 1, false, m1).await;
    }
}

use tokio::sync::mpsc::error::TrySendError;

fn run(t: &Run) -> Option<()> {
    let (tx, mut rx) = t.start(|| adapter::new(1))?;
    let mut permits = t
        .call(1, || match tx.try_reserve_many(0) {
            Ok(permits) => TryReserveMany::Reserved(permits),
            Err(TrySendError::Closed(())) => TryReserveMany::Closed,
            Err(TrySendError::Full(())) => TryReserveMany::Full,
        })?
        .reserved()?;
    t.call(2, || {
        rx.close();
        Close::Done
    })?;
    t.call(3, || {
        rx.close();
        Close::Done
    })?;
    t.call(4, || match tx.try_reserve_many(2) {
        Ok(permits) => TryReserveMany::Reserved(permits),
        Err(TrySendError::Closed(())) => TryReserveMany::Closed,
        Err(TrySendError::Full(())) => TryReserveMany::Full,
    })?;
    t.call(5, || match permits.next() {
        Some(permit) => Next::Next(permit),
        None => Next::Exhausted,
    })?;
    t.call(6, || match tx.try_reserve() {
        Ok(permit) => TryReserve::Reserved(permit),
        Err(TrySendError::Closed(())) => TryReserve::Closed,
        Err(TrySendError::Full(())) => TryReserve::Full,
    })?;
    t.call(7, || SenderStrongCount::Done(rx.sender_strong_count()))?;
    t.wait(8, || {
        rx.recv().outcome(|result| match result {
            Some(m) => Recv::Got(m),
            None => Recv::Disconnected,
        })
    })?;
    t.wait(9, || {
        adapter::recv_many(&mut rx, 1, false, t.message(1))
            .outcome(|(count, added)| RecvMany::Done(count, added))
    })?;
    t.finish(&[&tx, &rx, &permits])
}
