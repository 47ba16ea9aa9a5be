syncpetri::cached! {
    format 1;
    by "template";
    digest "8333e2b440191fab";
    concurrent scenario race_try_send_commit for bounded<2> {
        1: let Reserved(permit) = try_reserve(tx);
        2: close(rx);
        3: try_recv(rx);
        par {
            {
                4: drop rx;
            }
            {
                5: try_reserve(tx);
                6: try_send(tx, m1);
            }
            {
                7: commit(permit, m2);
            }
        }
        8: capacity(tx);
        9: try_send(tx, m3);
    }
}

fn run(t: &Run) -> Option<()> {
    let (tx, mut rx) = t.start(|| adapter::new(2))?;
    let permit = t.call(1, || adapter::try_reserve(&tx))?.reserved()?;
    t.call(2, || {
        adapter::close(&mut rx);
        Close::Done
    })?;
    t.call(3, || adapter::try_recv(&mut rx))?;
    t.par3(
        |t| {
            t.drop(4, rx)?;
            Some(())
        },
        |t| {
            t.call(5, || adapter::try_reserve(&tx))?;
            t.call(6, || adapter::try_send(&tx, t.message(1)))?;
            Some(())
        },
        |t| {
            t.call(7, || {
                adapter::commit(permit, t.message(2));
                Commit::Done
            })?;
            Some(())
        },
    )?;
    t.call(8, || Capacity::Done(adapter::capacity(&tx) as usize))?;
    t.call(9, || adapter::try_send(&tx, t.message(3)))?;
    t.finish(&[&tx])
}
