syncpetri::cached! {
    format 1;
    by "claude";
    digest "be0bd9c5eda89c15";
    legal scenario legal_drop_owned_permit_after_reserve_owned for mpsc<3> {
        1: reserve_many(tx, 4).await;
        2: let Reserved(owned) = reserve_owned(tx).await;
        3: let f = poll_recv(rx);
        4: poll f;
        5: drop owned;
        6: poll f;
        7: is_empty(rx);
        8: try_recv(rx);
    }
}

use tokio::sync::mpsc::error::{SendError, TryRecvError};

fn run(t: &Run) -> Option<()> {
    let (tx, mut rx) = t.start(|| adapter::new(3))?;
    t.wait(1, || {
        tx.reserve_many(4).outcome(|result| match result {
            Ok(permits) => ReserveMany::Reserved(permits),
            Err(SendError(())) => ReserveMany::Failed,
        })
    })?;
    let owned = t
        .wait(2, || {
            tx.reserve_owned().outcome(|result| match result {
                Ok(owned) => ReserveOwned::Reserved(owned),
                Err(SendError(())) => ReserveOwned::Closed,
            })
        })?
        .reserved()?;
    let mut f = t.create(3, || {
        std::future::poll_fn(|cx| rx.poll_recv(cx)).outcome(|result| match result {
            Some(m) => PollRecv::Got(m),
            None => PollRecv::Disconnected,
        })
    })?;
    t.poll(4, &mut f)?;
    t.drop(5, owned)?;
    t.poll(6, &mut f)?;
    drop(f);
    t.call(7, || IsEmpty::Done(rx.is_empty()))?;
    t.call(8, || match rx.try_recv() {
        Ok(m) => TryRecv::Got(m),
        Err(TryRecvError::Disconnected) => TryRecv::Disconnected,
        Err(TryRecvError::Empty) => TryRecv::Empty,
    })?;
    t.finish(&[&rx])
}
