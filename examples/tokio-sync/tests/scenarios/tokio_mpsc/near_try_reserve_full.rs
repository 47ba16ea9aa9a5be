syncpetri::cached! {
    format 1;
    by "claude";
    digest "498bdbb1f111bd10";
    near_legal scenario near_try_reserve_full for mpsc<2> {
        1: let Reserved(permit) = reserve(tx).await;
        2: let f = reserve_many(tx, 2);
        3: try_reserve_many(tx, 3);
        4: poll f;
        5: rx_capacity(rx);
        6: try_recv(rx);
        7: try_reserve(tx);
    }
}

use tokio::sync::mpsc::error::{SendError, TryRecvError, TrySendError};

fn run(t: &Run) -> Option<()> {
    let (tx, mut rx) = t.start(|| adapter::new(2))?;
    let permit = t
        .wait(1, || {
            tx.reserve().outcome(|result| match result {
                Ok(permit) => Reserve::Reserved(permit),
                Err(SendError(())) => Reserve::Closed,
            })
        })?
        .reserved()?;
    let mut f = t.create(2, || {
        tx.reserve_many(2).outcome(|result| match result {
            Ok(permits) => ReserveMany::Reserved(permits),
            Err(SendError(())) => ReserveMany::Failed,
        })
    })?;
    t.call(3, || match tx.try_reserve_many(3) {
        Ok(permits) => TryReserveMany::Reserved(permits),
        Err(TrySendError::Closed(())) => TryReserveMany::Closed,
        Err(TrySendError::Full(())) => TryReserveMany::Full,
    })?;
    t.poll(4, &mut f)?;
    t.call(5, || RxCapacity::Done(rx.capacity()))?;
    t.call(6, || match rx.try_recv() {
        Ok(m) => TryRecv::Got(m),
        Err(TryRecvError::Disconnected) => TryRecv::Disconnected,
        Err(TryRecvError::Empty) => TryRecv::Empty,
    })?;
    t.call(7, || match tx.try_reserve() {
        Ok(permit) => TryReserve::Reserved(permit),
        Err(TrySendError::Closed(())) => TryReserve::Closed,
        Err(TrySendError::Full(())) => TryReserve::Full,
    })?;
    t.finish(&[&tx, &rx, &permit, &f])
}
