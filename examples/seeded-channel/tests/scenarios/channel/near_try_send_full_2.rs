syncpetri::cached! {
    format 1;
    by "template";
    digest "16f55fe8eed10080";
    near_legal scenario near_try_send_full_2 for bounded<2> {
        1: try_recv(rx);
        2: let Reserved(permit) = try_reserve(tx);
        3: let Reserved(permit2) = reserve(tx).await;
        4: try_reserve(tx);
        5: capacity(tx);
        6: try_recv(rx);
        7: try_send(tx, m1);
    }
}

fn run(t: &Run) -> Option<()> {
    let (tx, mut rx) = t.start(|| adapter::new(2))?;
    t.call(1, || adapter::try_recv(&mut rx))?;
    let permit = t.call(2, || adapter::try_reserve(&tx))?.reserved()?;
    let permit2 = t.wait(3, || adapter::reserve(&tx))?.reserved()?;
    t.call(4, || adapter::try_reserve(&tx))?;
    t.call(5, || Capacity::Done(adapter::capacity(&tx) as usize))?;
    t.call(6, || adapter::try_recv(&mut rx))?;
    t.call(7, || adapter::try_send(&tx, t.message(1)))?;
    t.finish(&[&tx, &rx, &permit, &permit2])
}
