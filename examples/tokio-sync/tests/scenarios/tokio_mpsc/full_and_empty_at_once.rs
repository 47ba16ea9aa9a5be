syncpetri::cached! {
    format 1;
    by "claude";
    digest "7c3e6c0d27df90f7";
    scenario full_and_empty_at_once for mpsc<1> {
        1: try_send(tx, m1);
        2: let f = send(tx, m2);
        3: poll f;
        4: try_recv(rx);
        5: try_send(tx, m3);
        6: try_recv(rx);
        7: poll f;
    }
}

use tokio::sync::mpsc::error::{SendError, TryRecvError, TrySendError};

fn run(t: &Run) -> Option<()> {
    let (tx, mut rx) = t.start(|| adapter::new(1))?;
    t.call(1, || match tx.try_send(t.message(1)) {
        Ok(()) => TrySend::Sent,
        Err(TrySendError::Closed(m)) => TrySend::Closed(m),
        Err(TrySendError::Full(m)) => TrySend::Full(m),
    })?;
    let mut f = t.create(2, || {
        tx.send(t.message(2)).outcome(|result| match result {
            Ok(()) => Send::Sent,
            Err(SendError(m)) => Send::Closed(m),
        })
    })?;
    t.poll(3, &mut f)?;
    t.call(4, || match rx.try_recv() {
        Ok(m) => TryRecv::Got(m),
        Err(TryRecvError::Disconnected) => TryRecv::Disconnected,
        Err(TryRecvError::Empty) => TryRecv::Empty,
    })?;
    t.call(5, || match tx.try_send(t.message(3)) {
        Ok(()) => TrySend::Sent,
        Err(TrySendError::Closed(m)) => TrySend::Closed(m),
        Err(TrySendError::Full(m)) => TrySend::Full(m),
    })?;
    t.call(6, || match rx.try_recv() {
        Ok(m) => TryRecv::Got(m),
        Err(TryRecvError::Disconnected) => TryRecv::Disconnected,
        Err(TryRecvError::Empty) => TryRecv::Empty,
    })?;
    t.poll(7, &mut f)?;
    drop(f);
    t.finish(&[&tx, &rx])
}
