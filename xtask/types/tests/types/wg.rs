//! wg's two wait groups.

#[syncpetri::scenarios]
mod blocking {
    type Group = wg::WaitGroup;

    fn new() -> Group {
        Group::from(1)
    }
    fn add(group: &Group, count: usize) {
        group.add(count);
    }
    fn done(group: &Group) -> usize {
        group.done()
    }
    fn remaining(group: &Group) -> usize {
        group.remaining()
    }
    #[blocking]
    fn wait(group: &Group) {
        group.wait()
    }
}

#[syncpetri::scenarios]
mod future {
    type Group = wg::future::WaitGroup;

    fn new() -> Group {
        Group::from(1)
    }
    fn add(group: &Group, count: usize) {
        group.add(count);
    }
    fn done(group: &Group) -> usize {
        group.done()
    }
    fn remaining(group: &Group) -> usize {
        group.remaining()
    }
    async fn wait(group: &Group) {
        group.wait().await
    }
    #[blocking]
    fn wait_blocking(group: &Group) {
        group.wait_blocking()
    }

    syncpetri::accept! {
        "no bug: the docs forbid an `add` for a new round before all waits of the last have returned";
        scenario reused_too_early {
            let f = wait(group); poll f; let f2 = wait(group); poll f2; done(group);
            par { { add(group, 1); poll f?; } { poll f2?; } }
        }
    }
}
