syncpetri::cached! {
    format 1;
    by "template";
    digest "4a070f040761d017";
    legal scenario legal_try_reserve_full for bounded<2> {
        1: let Reserved(permit) = try_reserve(tx);
        2: let Reserved(permit2) = try_reserve(tx);
        3: try_send(tx, m1);
        4: try_reserve(tx);
        5: capacity(tx);
        6: let f = recv(rx);
        7: poll f;
    }
}

fn run(t: &Run) -> Option<()> {
    let (tx, mut rx) = t.start(|| adapter::new(2))?;
    let permit = t.call(1, || adapter::try_reserve(&tx))?.reserved()?;
    let permit2 = t.call(2, || adapter::try_reserve(&tx))?.reserved()?;
    t.call(3, || adapter::try_send(&tx, t.message(1)))?;
    t.call(4, || adapter::try_reserve(&tx))?;
    t.call(5, || Capacity::Done(adapter::capacity(&tx) as usize))?;
    let mut f = t.create(6, || adapter::recv(&mut rx))?;
    t.poll(7, &mut f)?;
    t.finish(&[&tx, &permit, &permit2, &f])
}
