//! st3's work-stealing queues. A worker is not `Sync`, so each of its calls takes `&mut`.

#[syncpetri::scenarios]
mod fifo {
    use st3::StealError;

    type Worker = st3::fifo::Worker<Msg>;
    type Stealer = st3::fifo::Stealer<Msg>;

    fn new() -> (Worker, Stealer) {
        let worker = Worker::new(2);
        let stealer = worker.stealer();
        (worker, stealer)
    }
    fn push(worker: &mut Worker, m: Msg) -> Result<(), Msg> {
        worker.push(m)
    }
    fn pop(worker: &mut Worker) -> Option<Msg> {
        worker.pop()
    }
    fn is_empty(worker: &mut Worker) -> bool {
        worker.is_empty()
    }
    // These two give `Busy` during a steal.
    #[not_atomic]
    fn drain(worker: &mut Worker, count: usize) -> Result<Vec<Msg>, StealError> {
        worker.drain(|_| count).map(Iterator::collect)
    }
    #[not_atomic]
    fn steal(stealer: &Stealer, count: usize) -> Result<(Msg, usize), StealError> {
        stealer.steal_and_pop(&Worker::new(2), |_| count)
    }
}

#[syncpetri::scenarios]
mod lifo {
    use st3::StealError;

    type Worker = st3::lifo::Worker<Msg>;
    type Stealer = st3::lifo::Stealer<Msg>;

    fn new() -> (Worker, Stealer) {
        let worker = Worker::new(2);
        let stealer = worker.stealer();
        (worker, stealer)
    }
    fn push(worker: &mut Worker, m: Msg) -> Result<(), Msg> {
        worker.push(m)
    }
    fn pop(worker: &mut Worker) -> Option<Msg> {
        worker.pop()
    }
    fn is_empty(worker: &mut Worker) -> bool {
        worker.is_empty()
    }
    // These two give `Busy` during a steal.
    #[not_atomic]
    fn drain(worker: &mut Worker, count: usize) -> Result<Vec<Msg>, StealError> {
        worker.drain(|_| count).map(Iterator::collect)
    }
    #[not_atomic]
    fn steal(stealer: &Stealer, count: usize) -> Result<(Msg, usize), StealError> {
        stealer.steal_and_pop(&Worker::new(2), |_| count)
    }
}
