//! st3's work-stealing queues.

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
    fn push(worker: &Worker, m: Msg) -> Result<(), Msg> {
        worker.push(m)
    }
    fn pop(worker: &Worker) -> Option<Msg> {
        worker.pop()
    }
    fn is_empty(worker: &Worker) -> bool {
        worker.is_empty()
    }
    // These two give `Busy` during a steal.
    #[not_atomic]
    fn drain(worker: &Worker, count: usize) -> Result<Vec<Msg>, StealError> {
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
    fn push(worker: &Worker, m: Msg) -> Result<(), Msg> {
        worker.push(m)
    }
    fn pop(worker: &Worker) -> Option<Msg> {
        worker.pop()
    }
    fn is_empty(worker: &Worker) -> bool {
        worker.is_empty()
    }
    // These two give `Busy` during a steal.
    #[not_atomic]
    fn drain(worker: &Worker, count: usize) -> Result<Vec<Msg>, StealError> {
        worker.drain(|_| count).map(Iterator::collect)
    }
    #[not_atomic]
    fn steal(stealer: &Stealer, count: usize) -> Result<(Msg, usize), StealError> {
        stealer.steal_and_pop(&Worker::new(2), |_| count)
    }
}
