syncpetri::cached! {
    format 1;
    by "template";
    digest "969d14b97e2cd9c7";
    legal scenario legal_try_recv_after_close for bounded<1> {
        1: try_send(tx, m1);
        2: let f = reserve(tx);
        3: poll f;
        4: try_reserve(tx);
        5: close(rx);
        6: try_recv(rx);
        7: try_send(tx, m2);
        8: poll f;
        9: let f2 = recv(rx);
        10: poll f2;
        11: capacity(tx);
        12: try_recv(rx);
    }
}

fn run(t: &Run) -> Option<()> {
    let (tx, mut rx) = t.start(|| adapter::new(1))?;
    t.call(1, || adapter::try_send(&tx, t.message(1)))?;
    let mut f = t.create(2, || adapter::reserve(&tx))?;
    t.poll(3, &mut f)?;
    t.call(4, || adapter::try_reserve(&tx))?;
    t.call(5, || {
        adapter::close(&mut rx);
        Close::Done
    })?;
    t.call(6, || adapter::try_recv(&mut rx))?;
    t.call(7, || adapter::try_send(&tx, t.message(2)))?;
    t.poll(8, &mut f)?;
    drop(f);
    let mut f2 = t.create(9, || adapter::recv(&mut rx))?;
    t.poll(10, &mut f2)?;
    drop(f2);
    t.call(11, || Capacity::Done(adapter::capacity(&tx) as usize))?;
    t.call(12, || adapter::try_recv(&mut rx))?;
    t.finish(&[&tx, &rx])
}
