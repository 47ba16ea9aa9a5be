syncpetri::cached! {
    format 1;
    by "template";
    digest "429273034be39ff0";
    legal scenario legal_try_recv_after_close_2 for bounded<2> {
        1: try_send(tx, m1);
        2: let Reserved(permit) = try_reserve(tx);
        3: drop permit;
        4: close(rx);
        5: try_recv(rx);
        6: try_recv(rx);
        7: try_send(tx, m2);
        8: let f = reserve(tx);
        9: poll f;
        10: capacity(tx);
        11: recv(rx).await;
        12: try_reserve(tx);
    }
}

fn run(t: &Run) -> Option<()> {
    let (tx, mut rx) = t.start(|| adapter::new(2))?;
    t.call(1, || adapter::try_send(&tx, t.message(1)))?;
    let permit = t.call(2, || adapter::try_reserve(&tx))?.reserved()?;
    t.drop(3, permit)?;
    t.call(4, || {
        adapter::close(&mut rx);
        Close::Done
    })?;
    t.call(5, || adapter::try_recv(&mut rx))?;
    t.call(6, || adapter::try_recv(&mut rx))?;
    t.call(7, || adapter::try_send(&tx, t.message(2)))?;
    let mut f = t.create(8, || adapter::reserve(&tx))?;
    t.poll(9, &mut f)?;
    drop(f);
    t.call(10, || Capacity::Done(adapter::capacity(&tx) as usize))?;
    t.wait(11, || adapter::recv(&mut rx))?;
    t.call(12, || adapter::try_reserve(&tx))?;
    t.finish(&[&tx, &rx])
}
