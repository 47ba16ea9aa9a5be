syncpetri::cached! {
    format 1;
    by "claude";
    digest "2630f811a28c427d";
    near_legal scenario near_try_reserve_many_closed for mpsc<3> {
        1: let Reserved(owned) = reserve_owned(tx).await;
        2: drop rx;
        3: let tx2 = release(owned);
        4: try_reserve_many(tx2, 1);
        5: weak_count(tx2);
        6: try_reserve_many(tx2, 4);
    }
}

use tokio::sync::mpsc::error::{SendError, TrySendError};

fn run(t: &Run) -> Option<()> {
    let (tx, rx) = t.start(|| adapter::new(3))?;
    let owned = t
        .wait(1, || {
            tx.reserve_owned().outcome(|result| match result {
                Ok(owned) => ReserveOwned::Reserved(owned),
                Err(SendError(())) => ReserveOwned::Closed,
            })
        })?
        .reserved()?;
    t.drop(2, rx)?;
    let tx2 = t.call(3, || Release::Done(owned.release()))?.done()?;
    t.call(4, || match tx2.try_reserve_many(1) {
        Ok(permits) => TryReserveMany::Reserved(permits),
        Err(TrySendError::Closed(())) => TryReserveMany::Closed,
        Err(TrySendError::Full(())) => TryReserveMany::Full,
    })?;
    t.call(5, || WeakCount::Done(tx2.weak_count()))?;
    t.call(6, || match tx2.try_reserve_many(4) {
        Ok(permits) => TryReserveMany::Reserved(permits),
        Err(TrySendError::Closed(())) => TryReserveMany::Closed,
        Err(TrySendError::Full(())) => TryReserveMany::Full,
    })?;
    t.finish(&[&tx2])
}
