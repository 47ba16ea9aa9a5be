syncpetri::cached! {
    format 1;
    by "template";
    digest "b2bafa307ed87a06";
    scenario permit_survives_close for bounded<1> {
        1: let Reserved(p) = try_reserve(tx);
        par {
            {
                2: commit(p, m1);
            }
            {
                3: close(rx);
            }
        }
        4: recv(rx).await;
    }
}

fn run(t: &Run) -> Option<()> {
    let (tx, mut rx) = t.start(|| adapter::new(1))?;
    let p = t.call(1, || adapter::try_reserve(&tx))?.reserved()?;
    t.par2(
        |t| {
            t.call(2, || {
                adapter::commit(p, t.message(1));
                Commit::Done
            })?;
            Some(())
        },
        |t| {
            t.call(3, || {
                adapter::close(&mut rx);
                Close::Done
            })?;
            Some(())
        },
    )?;
    t.wait(4, || adapter::recv(&mut rx))?;
    t.finish(&[&tx, &rx])
}
