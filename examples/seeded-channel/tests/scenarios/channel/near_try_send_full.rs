syncpetri::cached! {
    format 1;
    by "template";
    digest "34e5c559f55b3779";
    near_legal scenario near_try_send_full for bounded<1> {
        1: let tx2 = clone_sender(tx);
        2: let Reserved(permit) = try_reserve(tx2);
        3: drop tx;
        4: try_send(tx2, m1);
        5: capacity(tx2);
        6: try_recv(rx);
        7: try_recv(rx);
    }
}

fn run(t: &Run) -> Option<()> {
    let (tx, mut rx) = t.start(|| adapter::new(1))?;
    let tx2 = t
        .call(1, || CloneSender::Done(adapter::clone_sender(&tx)))?
        .done()?;
    let permit = t.call(2, || adapter::try_reserve(&tx2))?.reserved()?;
    t.drop(3, tx)?;
    t.call(4, || adapter::try_send(&tx2, t.message(1)))?;
    t.call(5, || Capacity::Done(adapter::capacity(&tx2) as usize))?;
    t.call(6, || adapter::try_recv(&mut rx))?;
    t.call(7, || adapter::try_recv(&mut rx))?;
    t.finish(&[&rx, &tx2, &permit])
}
