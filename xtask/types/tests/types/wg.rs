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
}
