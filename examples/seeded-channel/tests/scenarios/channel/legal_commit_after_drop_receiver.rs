syncpetri::cached! {
    format 1;
    by "template";
    digest "20e7e22c9819689f";
    legal scenario legal_commit_after_drop_receiver for bounded<1> {
        1: let Reserved(permit) = reserve(tx).await;
        2: let f = reserve(tx);
        3: drop rx;
        4: drop f;
        5: commit(permit, m1);
        6: reserve(tx).await;
        7: capacity(tx);
    }
}

fn run(t: &Run) -> Option<()> {
    let (tx, rx) = t.start(|| adapter::new(1))?;
    let permit = t.wait(1, || adapter::reserve(&tx))?.reserved()?;
    let f = t.create(2, || adapter::reserve(&tx))?;
    t.drop(3, rx)?;
    t.cancel(4, f)?;
    t.call(5, || {
        adapter::commit(permit, t.message(1));
        Commit::Done
    })?;
    t.wait(6, || adapter::reserve(&tx))?;
    t.call(7, || Capacity::Done(adapter::capacity(&tx) as usize))?;
    t.finish(&[&tx])
}
