syncpetri::cached! {
    format 1;
    by "claude";
    digest "a021b7bc05e2e7b8";
    scenario permit_survives_close for mpsc<1> {
        1: let tx2 = clone(tx);
        2: let Reserved(p) = reserve_owned(tx2).await;
        3: try_send(tx, m1);
        par {
            {
                4: let tx3 = owned_send(p, m2);
            }
            {
                5: close(rx);
            }
        }
        6: try_send(tx, m3);
        7: recv(rx).await;
    }
}

use tokio::sync::mpsc::error::{SendError, TrySendError};

fn run(t: &Run) -> Option<()> {
    let (tx, mut rx) = t.start(|| adapter::new(1))?;
    let tx2 = t.call(1, || Clone::Done(tx.clone()))?.done()?;
    let p = t
        .wait(2, || {
            tx2.reserve_owned().outcome(|result| match result {
                Ok(owned) => ReserveOwned::Reserved(owned),
                Err(SendError(())) => ReserveOwned::Closed,
            })
        })?
        .reserved()?;
    t.call(3, || match tx.try_send(t.message(1)) {
        Ok(()) => TrySend::Sent,
        Err(TrySendError::Closed(m)) => TrySend::Closed(m),
        Err(TrySendError::Full(m)) => TrySend::Full(m),
    })?;
    let (tx3, ()) = t.par2(
        |t| {
            let tx3 = t
                .call(4, || OwnedSend::Done(p.send(t.message(2))))?
                .done()?;
            Some(tx3)
        },
        |t| {
            t.call(5, || {
                rx.close();
                Close::Done
            })?;
            Some(())
        },
    )?;
    t.call(6, || match tx.try_send(t.message(3)) {
        Ok(()) => TrySend::Sent,
        Err(TrySendError::Closed(m)) => TrySend::Closed(m),
        Err(TrySendError::Full(m)) => TrySend::Full(m),
    })?;
    t.wait(7, || {
        rx.recv().outcome(|result| match result {
            Some(m) => Recv::Got(m),
            None => Recv::Disconnected,
        })
    })?;
    t.finish(&[&tx, &rx, &tx3])
}
