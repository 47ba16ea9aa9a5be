syncpetri::cached! {
    format 1;
    by "claude";
    digest "1187e21844b0c468";
    concurrent scenario race_drop_permit_iterator_close for mpsc<1> {
        1: let Reserved(permits) = try_reserve_many(tx, 1);
        2: try_reserve(tx);
        3: let f = send(tx, m1);
        4: poll f;
        par {
            {
                5: f.await;
            }
            {
                6: drop permits;
            }
            {
                7: close(rx);
            }
        }
        8: rx_capacity(rx);
        9: poll_recv(rx).await;
        10: poll_recv(rx).await;
        11: recv_many(rx, 0, false, m2).await;
    }
}

use tokio::sync::mpsc::error::{SendError, TrySendError};

fn run(t: &Run) -> Option<()> {
    let (tx, mut rx) = t.start(|| adapter::new(1))?;
    let permits = t
        .call(1, || match tx.try_reserve_many(1) {
            Ok(permits) => TryReserveMany::Reserved(permits),
            Err(TrySendError::Closed(())) => TryReserveMany::Closed,
            Err(TrySendError::Full(())) => TryReserveMany::Full,
        })?
        .reserved()?;
    t.call(2, || match tx.try_reserve() {
        Ok(permit) => TryReserve::Reserved(permit),
        Err(TrySendError::Closed(())) => TryReserve::Closed,
        Err(TrySendError::Full(())) => TryReserve::Full,
    })?;
    let mut f = t.create(3, || {
        tx.send(t.message(1)).outcome(|result| match result {
            Ok(()) => Send::Sent,
            Err(SendError(m)) => Send::Closed(m),
        })
    })?;
    t.poll(4, &mut f)?;
    t.par3(
        |t| {
            t.resume(5, f)?;
            Some(())
        },
        |t| {
            t.drop(6, permits)?;
            Some(())
        },
        |t| {
            t.call(7, || {
                rx.close();
                Close::Done
            })?;
            Some(())
        },
    )?;
    t.call(8, || RxCapacity::Done(rx.capacity()))?;
    t.wait(9, || {
        std::future::poll_fn(|cx| rx.poll_recv(cx)).outcome(|result| match result {
            Some(m) => PollRecv::Got(m),
            None => PollRecv::Disconnected,
        })
    })?;
    t.wait(10, || {
        std::future::poll_fn(|cx| rx.poll_recv(cx)).outcome(|result| match result {
            Some(m) => PollRecv::Got(m),
            None => PollRecv::Disconnected,
        })
    })?;
    t.wait(11, || {
        adapter::recv_many(&mut rx, 0, false, t.message(2))
            .outcome(|(count, added)| RecvMany::Done(count, added))
    })?;
    t.finish(&[&tx, &rx])
}
