syncpetri::cached! {
    format 1;
    by "template";
    digest "b01a9b48b074db93";
    near_legal scenario near_try_send_closed for bounded<1> {
        1: let f = recv(rx);
        2: poll f;
        3: drop f;
        4: drop rx;
        5: try_reserve(tx);
        6: capacity(tx);
        7: try_send(tx, m1);
    }
}

fn run(t: &Run) -> Option<()> {
    let (tx, mut rx) = t.start(|| adapter::new(1))?;
    let mut f = t.create(1, || adapter::recv(&mut rx))?;
    t.poll(2, &mut f)?;
    t.cancel(3, f)?;
    t.drop(4, rx)?;
    t.call(5, || adapter::try_reserve(&tx))?;
    t.call(6, || Capacity::Done(adapter::capacity(&tx) as usize))?;
    t.call(7, || adapter::try_send(&tx, t.message(1)))?;
    t.finish(&[&tx])
}
