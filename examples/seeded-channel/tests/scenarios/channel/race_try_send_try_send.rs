syncpetri::cached! {
    format 1;
    by "template";
    digest "b836828806d1f80f";
    concurrent scenario race_try_send_try_send for bounded<2> {
        1: close(rx);
        par {
            {
                2: try_reserve(tx);
            }
            {
                3: try_send(tx, m1);
            }
            {
                4: try_recv(rx);
                5: try_send(tx, m2);
            }
        }
        6: capacity(tx);
        7: try_recv(rx);
        8: recv(rx).await;
    }
}

fn run(t: &Run) -> Option<()> {
    let (tx, mut rx) = t.start(|| adapter::new(2))?;
    t.call(1, || {
        adapter::close(&mut rx);
        Close::Done
    })?;
    t.par3(
        |t| {
            t.call(2, || adapter::try_reserve(&tx))?;
            Some(())
        },
        |t| {
            t.call(3, || adapter::try_send(&tx, t.message(1)))?;
            Some(())
        },
        |t| {
            t.call(4, || adapter::try_recv(&mut rx))?;
            t.call(5, || adapter::try_send(&tx, t.message(2)))?;
            Some(())
        },
    )?;
    t.call(6, || Capacity::Done(adapter::capacity(&tx) as usize))?;
    t.call(7, || adapter::try_recv(&mut rx))?;
    t.wait(8, || adapter::recv(&mut rx))?;
    t.finish(&[&tx, &rx])
}
