syncpetri::cached! {
    format 1;
    by "template";
    digest "ff2b0760e762daf5";
    near_legal scenario near_recv_disconnected for bounded<2> {
        1: drop tx;
        2: try_recv(rx);
        3: recv(rx).await;
    }
}

fn run(t: &Run) -> Option<()> {
    let (tx, mut rx) = t.start(|| adapter::new(2))?;
    t.drop(1, tx)?;
    t.call(2, || adapter::try_recv(&mut rx))?;
    t.wait(3, || adapter::recv(&mut rx))?;
    t.finish(&[&rx])
}
