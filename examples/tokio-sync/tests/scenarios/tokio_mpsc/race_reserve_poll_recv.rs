syncpetri::cached! {
    format 1;
    by "claude";
    digest "de6d788b3996c649";
    concurrent scenario race_reserve_poll_recv for mpsc<3> {
        1: let f = reserve_many(tx, 2);
        2: let Reserved(permits) = poll f;
        3: let weak = downgrade(tx);
        par {
            {
                4: let Upgraded(tx2) = upgrade(weak);
                5: let Reserved(permit) = reserve(tx).await;
            }
            {
                6: poll_recv_many(rx, 0, true, m1).await;
                7: let f2 = poll_recv(rx);
            }
        }
        8: poll f2;
        9: weak_strong_count(weak);
        10: let f3 = reserve_owned(tx2);
        11: poll f3;
    }
}

use tokio::sync::mpsc::error::SendError;

fn run(t: &Run) -> Option<()> {
    let (tx, mut rx) = t.start(|| adapter::new(3))?;
    let mut f = t.create(1, || {
        tx.reserve_many(2).outcome(|result| match result {
            Ok(permits) => ReserveMany::Reserved(permits),
            Err(SendError(())) => ReserveMany::Failed,
        })
    })?;
    let permits = t.poll(2, &mut f)?.and_then(ReserveMany::reserved)?;
    drop(f);
    let weak = t.call(3, || Downgrade::Done(tx.downgrade()))?.done()?;
    let ((tx2, permit), mut f2) = t.par2(
        |t| {
            let tx2 = t
                .call(4, || match weak.upgrade() {
                    Some(sender) => Upgrade::Upgraded(sender),
                    None => Upgrade::Gone,
                })?
                .upgraded()?;
            let permit = t
                .wait(5, || {
                    tx.reserve().outcome(|result| match result {
                        Ok(permit) => Reserve::Reserved(permit),
                        Err(SendError(())) => Reserve::Closed,
                    })
                })?
                .reserved()?;
            Some((tx2, permit))
        },
        |t| {
            t.wait(6, || {
                adapter::poll_recv_many(&mut rx, 0, true, t.message(1))
                    .outcome(|(count, added)| PollRecvMany::Done(count, added))
            })?;
            let mut f2 = t.create(7, || {
                std::future::poll_fn(|cx| rx.poll_recv(cx)).outcome(|result| match result {
                    Some(m) => PollRecv::Got(m),
                    None => PollRecv::Disconnected,
                })
            })?;
            Some(f2)
        },
    )?;
    t.poll(8, &mut f2)?;
    t.call(9, || WeakStrongCount::Done(weak.strong_count()))?;
    let mut f3 = t.create(10, || {
        tx2.reserve_owned().outcome(|result| match result {
            Ok(owned) => ReserveOwned::Reserved(owned),
            Err(SendError(())) => ReserveOwned::Closed,
        })
    })?;
    t.poll(11, &mut f3)?;
    t.finish(&[&tx, &permits, &weak, &permit, &f2, &f3])
}
