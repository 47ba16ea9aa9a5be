syncpetri::cached! {
    format 1;
    by "claude";
    digest "5d6c6806d72cea79";
    concurrent scenario race_reserve_close for mpsc<3> {
        1: let Reserved(permit) = try_reserve(tx);
        2: let Reserved(permits) = reserve_many(tx, 2).await;
        3: close(rx);
        4: let Next(permit2) = next(permits);
        par {
            {
                5: permit_send(permit, m1);
                6: let f = reserve(tx);
            }
            {
                7: drop permit2;
                8: close(rx);
            }
        }
        9: poll f;
        10: rx_capacity(rx);
        11: try_recv(rx);
        12: try_recv(rx);
    }
}

use tokio::sync::mpsc::error::{SendError, TryRecvError, TrySendError};

fn run(t: &Run) -> Option<()> {
    let (tx, mut rx) = t.start(|| adapter::new(3))?;
    let permit = t
        .call(1, || match tx.try_reserve() {
            Ok(permit) => TryReserve::Reserved(permit),
            Err(TrySendError::Closed(())) => TryReserve::Closed,
            Err(TrySendError::Full(())) => TryReserve::Full,
        })?
        .reserved()?;
    let mut permits = t
        .wait(2, || {
            tx.reserve_many(2).outcome(|result| match result {
                Ok(permits) => ReserveMany::Reserved(permits),
                Err(SendError(())) => ReserveMany::Failed,
            })
        })?
        .reserved()?;
    t.call(3, || {
        rx.close();
        Close::Done
    })?;
    let permit2 = t
        .call(4, || match permits.next() {
            Some(permit) => Next::Next(permit),
            None => Next::Exhausted,
        })?
        .next()?;
    let (mut f, ()) = t.par2(
        |t| {
            t.call(5, || {
                permit.send(t.message(1));
                PermitSend::Done
            })?;
            let mut f = t.create(6, || {
                tx.reserve().outcome(|result| match result {
                    Ok(permit) => Reserve::Reserved(permit),
                    Err(SendError(())) => Reserve::Closed,
                })
            })?;
            Some(f)
        },
        |t| {
            t.drop(7, permit2)?;
            t.call(8, || {
                rx.close();
                Close::Done
            })?;
            Some(())
        },
    )?;
    t.poll(9, &mut f)?;
    drop(f);
    t.call(10, || RxCapacity::Done(rx.capacity()))?;
    t.call(11, || match rx.try_recv() {
        Ok(m) => TryRecv::Got(m),
        Err(TryRecvError::Disconnected) => TryRecv::Disconnected,
        Err(TryRecvError::Empty) => TryRecv::Empty,
    })?;
    t.call(12, || match rx.try_recv() {
        Ok(m) => TryRecv::Got(m),
        Err(TryRecvError::Disconnected) => TryRecv::Disconnected,
        Err(TryRecvError::Empty) => TryRecv::Empty,
    })?;
    t.finish(&[&tx, &rx, &permits])
}
