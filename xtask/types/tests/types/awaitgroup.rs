//! awaitgroup's `WaitGroup`.

#[syncpetri::scenarios]
mod group {
    type Group = awaitgroup::WaitGroup;
    type Worker = awaitgroup::Worker;

    fn new() -> Group {
        Group::new()
    }
    fn worker(group: &Group) -> Worker {
        group.worker()
    }
    fn clone(worker: &Worker) -> Worker {
        worker.clone()
    }
    async fn wait(group: &mut Group) {
        group.wait().await
    }
}
