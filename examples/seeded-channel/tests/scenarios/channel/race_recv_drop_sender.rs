syncpetri::cached! {
    format 1;
    by "template";
    digest "6e69530fa4ecaff0";
    concurrent scenario race_recv_drop_sender for bounded<1> {
        1: try_send(tx, m1);
        2: try_send(tx, m2);
        3: recv(rx).await;
        4: let Reserved(permit) = reserve(tx).await;
        par {
            {
                5: commit(permit, m3);
            }
            {
                6: let f = recv(rx);
            }
            {
                7: let tx2 = clone_sender(tx);
                8: drop tx2;
            }
        }
        9: poll f;
        10: capacity(tx);
        11: try_recv(rx);
        12: try_send(tx, m4);
    }
}

fn run(t: &Run) -> Option<()> {
    let (tx, mut rx) = t.start(|| adapter::new(1))?;
    t.call(1, || adapter::try_send(&tx, t.message(1)))?;
    t.call(2, || adapter::try_send(&tx, t.message(2)))?;
    t.wait(3, || adapter::recv(&mut rx))?;
    let permit = t.wait(4, || adapter::reserve(&tx))?.reserved()?;
    let ((), mut f, ()) = t.par3(
        |t| {
            t.call(5, || {
                adapter::commit(permit, t.message(3));
                Commit::Done
            })?;
            Some(())
        },
        |t| {
            let mut f = t.create(6, || adapter::recv(&mut rx))?;
            Some(f)
        },
        |t| {
            let tx2 = t
                .call(7, || CloneSender::Done(adapter::clone_sender(&tx)))?
                .done()?;
            t.drop(8, tx2)?;
            Some(())
        },
    )?;
    t.poll(9, &mut f)?;
    drop(f);
    t.call(10, || Capacity::Done(adapter::capacity(&tx) as usize))?;
    t.call(11, || adapter::try_recv(&mut rx))?;
    t.call(12, || adapter::try_send(&tx, t.message(4)))?;
    t.finish(&[&tx, &rx])
}
