syncpetri::cached! {
    format 1;
    by "claude";
    digest "b0d07721e03b3aff";
    concurrent scenario race_drop_permit_iterator_reserve_many for mpsc<2> {
        1: let Reserved(permits) = reserve_many(tx, 2).await;
        2: let f = recv(rx);
        par {
            {
                3: let f2 = send(tx, m1);
            }
            {
                4: drop permits;
            }
            {
                5: let Reserved(permits2) = reserve_many(tx, 2).await;
            }
        }
        6: poll f;
        7: poll f2;
        8: capacity(tx);
        9: try_send(tx, m2);
    }
}

use tokio::sync::mpsc::error::{SendError, TrySendError};

fn run(t: &Run) -> Option<()> {
    let (tx, mut rx) = t.start(|| adapter::new(2))?;
    let permits = t
        .wait(1, || {
            tx.reserve_many(2).outcome(|result| match result {
                Ok(permits) => ReserveMany::Reserved(permits),
                Err(SendError(())) => ReserveMany::Failed,
            })
        })?
        .reserved()?;
    let mut f = t.create(2, || {
        rx.recv().outcome(|result| match result {
            Some(m) => Recv::Got(m),
            None => Recv::Disconnected,
        })
    })?;
    let (mut f2, (), permits2) = t.par3(
        |t| {
            let mut f2 = t.create(3, || {
                tx.send(t.message(1)).outcome(|result| match result {
                    Ok(()) => Send::Sent,
                    Err(SendError(m)) => Send::Closed(m),
                })
            })?;
            Some(f2)
        },
        |t| {
            t.drop(4, permits)?;
            Some(())
        },
        |t| {
            let permits2 = t
                .wait(5, || {
                    tx.reserve_many(2).outcome(|result| match result {
                        Ok(permits) => ReserveMany::Reserved(permits),
                        Err(SendError(())) => ReserveMany::Failed,
                    })
                })?
                .reserved()?;
            Some(permits2)
        },
    )?;
    t.poll(6, &mut f)?;
    t.poll(7, &mut f2)?;
    t.call(8, || Capacity::Done(tx.capacity()))?;
    t.call(9, || match tx.try_send(t.message(2)) {
        Ok(()) => TrySend::Sent,
        Err(TrySendError::Closed(m)) => TrySend::Closed(m),
        Err(TrySendError::Full(m)) => TrySend::Full(m),
    })?;
    t.finish(&[&tx, &f, &f2, &permits2])
}
