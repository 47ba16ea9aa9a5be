syncpetri::cached! {
    format 1;
    by "template";
    digest "f20c3eb3fcc4b11c";
    concurrent scenario race_reserve_reserve for bounded<1> {
        par {
            {
                1: try_send(tx, m1);
            }
            {
                2: close(rx);
                3: let f = reserve(tx);
            }
            {
                4: let Reserved(permit) = reserve(tx).await;
            }
        }
        5: poll f;
        6: drop permit?;
        7: capacity(tx);
        8: recv(rx).await;
        9: recv(rx).await;
        10: try_reserve(tx);
    }
}

fn run(t: &Run) -> Option<()> {
    let (tx, mut rx) = t.start(|| adapter::new(1))?;
    let ((), mut f, permit) = t.par3(
        |t| {
            t.call(1, || adapter::try_send(&tx, t.message(1)))?;
            Some(())
        },
        |t| {
            t.call(2, || {
                adapter::close(&mut rx);
                Close::Done
            })?;
            let mut f = t.create(3, || adapter::reserve(&tx))?;
            Some(f)
        },
        |t| {
            let permit = t.wait(4, || adapter::reserve(&tx))?.reserved();
            Some(permit)
        },
    )?;
    t.poll(5, &mut f)?;
    drop(f);
    if let Some(permit) = { permit } {
        t.drop(6, permit)?;
    }
    t.call(7, || Capacity::Done(adapter::capacity(&tx) as usize))?;
    t.wait(8, || adapter::recv(&mut rx))?;
    t.wait(9, || adapter::recv(&mut rx))?;
    t.call(10, || adapter::try_reserve(&tx))?;
    t.finish(&[&tx, &rx])
}
