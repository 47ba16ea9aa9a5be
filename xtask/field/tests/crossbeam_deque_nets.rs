//! crossbeam's work-stealing deque, on the stock net.

#[syncpetri::scenarios(model = syncpetri::nets::deque<{0, 1}>)]
mod crossbeam_worker {
    type Worker = crossbeam_deque::Worker<Msg>;
    type Stealer = crossbeam_deque::Stealer<Msg>;

    fn new(lifo: usize) -> (Worker, Stealer) {
        let worker = if lifo == 1 {
            Worker::new_lifo()
        } else {
            Worker::new_fifo()
        };
        let stealer = worker.stealer();
        (worker, stealer)
    }
    fn stealer(worker: &Worker) -> Stealer {
        worker.stealer()
    }
    fn clone(stealer: &Stealer) -> Stealer {
        stealer.clone()
    }
    fn push(worker: &Worker, m: Msg) {
        worker.push(m)
    }
    fn pop(worker: &Worker) -> Pop {
        worker.pop().map_or(Pop::Empty, Pop::Got)
    }
    fn steal(stealer: &Stealer) -> Steal {
        match stealer.steal() {
            crossbeam_deque::Steal::Success(m) => Steal::Got(m),
            crossbeam_deque::Steal::Empty => Steal::Empty,
            crossbeam_deque::Steal::Retry => Steal::Retry,
        }
    }
    fn len(worker: &Worker) -> usize {
        worker.len()
    }
    fn is_empty(worker: &Worker) -> bool {
        worker.is_empty()
    }
    fn stealer_len(stealer: &Stealer) -> usize {
        stealer.len()
    }
    fn stealer_is_empty(stealer: &Stealer) -> bool {
        stealer.is_empty()
    }
}

#[test]
#[ignore = "it fails, and shows a fault of crossbeam-deque's without SyncPetri"]
fn plain_a_steal_pops_from_its_destination() {
    let [source, destination] = [(); 2].map(|()| crossbeam_deque::Worker::new_fifo());
    destination.push(1);
    source.push(2);
    let popped = source.stealer().steal_batch_and_pop(&destination);
    assert_eq!(popped.success(), Some(1));
}
