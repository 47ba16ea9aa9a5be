syncpetri::cached! {
    format 1;
    by "claude";
    digest "0b5aa76507ad20ab";
    legal scenario legal_reserve_owned_after_drop_receiver for mpsc<1> {
        1: drop rx;
        2: closed(tx).await;
        3: reserve(tx).await;
        4: send(tx, m1).await;
        5: closed(tx).await;
        6: reserve_many(tx, 1).await;
        7: reserve_owned(tx).await;
    }
}

use tokio::sync::mpsc::error::SendError;

fn run(t: &Run) -> Option<()> {
    let (tx, rx) = t.start(|| adapter::new(1))?;
    t.drop(1, rx)?;
    t.wait(2, || tx.closed().outcome(|()| Closed::Done))?;
    t.wait(3, || {
        tx.reserve().outcome(|result| match result {
            Ok(permit) => Reserve::Reserved(permit),
            Err(SendError(())) => Reserve::Closed,
        })
    })?;
    t.wait(4, || {
        tx.send(t.message(1)).outcome(|result| match result {
            Ok(()) => Send::Sent,
            Err(SendError(m)) => Send::Closed(m),
        })
    })?;
    t.wait(5, || tx.closed().outcome(|()| Closed::Done))?;
    t.wait(6, || {
        tx.reserve_many(1).outcome(|result| match result {
            Ok(permits) => ReserveMany::Reserved(permits),
            Err(SendError(())) => ReserveMany::Failed,
        })
    })?;
    t.wait(7, || {
        tx.reserve_owned().outcome(|result| match result {
            Ok(owned) => ReserveOwned::Reserved(owned),
            Err(SendError(())) => ReserveOwned::Closed,
        })
    })?;
    t.finish(&[])
}
