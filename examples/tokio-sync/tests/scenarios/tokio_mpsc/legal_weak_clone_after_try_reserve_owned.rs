syncpetri::cached! {
    format 1;
    by "claude";
    digest "b4be6a4a02f60b46";
    legal scenario legal_weak_clone_after_try_reserve_owned for mpsc<2> {
        1: let weak = downgrade(tx);
        2: drop rx;
        3: let Closed(tx2) = try_reserve_owned(tx);
        4: let weak2 = weak_clone(weak);
        5: reserve(tx2).await;
        6: same_channel(tx2, tx2, false);
    }
}

use tokio::sync::mpsc::error::{SendError, TrySendError};

fn run(t: &Run) -> Option<()> {
    let (tx, rx) = t.start(|| adapter::new(2))?;
    let weak = t.call(1, || Downgrade::Done(tx.downgrade()))?.done()?;
    t.drop(2, rx)?;
    let tx2 = t
        .call(3, || match tx.try_reserve_owned() {
            Ok(owned) => TryReserveOwned::Reserved(owned),
            Err(TrySendError::Closed(sender)) => TryReserveOwned::Closed(sender),
            Err(TrySendError::Full(sender)) => TryReserveOwned::Full(sender),
        })?
        .closed()?;
    let weak2 = t.call(4, || WeakClone::Done(weak.clone()))?.done()?;
    t.wait(5, || {
        tx2.reserve().outcome(|result| match result {
            Ok(permit) => Reserve::Reserved(permit),
            Err(SendError(())) => Reserve::Closed,
        })
    })?;
    t.call(6, || {
        SameChannel::Done(adapter::same_channel(&tx2, &tx2, false))
    })?;
    t.finish(&[&weak, &tx2, &weak2])
}
