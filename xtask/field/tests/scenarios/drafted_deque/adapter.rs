syncpetri::cached! {
    format 1;
    by "claude";
    digest "01d3e22d87f2657e";
    adapter;
}

type Worker = crossbeam_deque::Worker<Msg>;
type Stealer = crossbeam_deque::Stealer<Msg>;
type DestWorker = crossbeam_deque::Worker<Msg>;

fn new(newest: usize) -> (Worker, Stealer, DestWorker) {
    let worker = if newest == 0 {
        crossbeam_deque::Worker::new_fifo()
    } else {
        crossbeam_deque::Worker::new_lifo()
    };
    let stealer = worker.stealer();
    (worker, stealer, crossbeam_deque::Worker::new_lifo())
}

fn stealer(worker: &Worker) -> Stealer {
    worker.stealer()
}

fn clone(original: &Stealer) -> Stealer {
    original.clone()
}

fn push(worker: &Worker, m: Msg) {
    worker.push(m)
}

fn pop(worker: &Worker) -> Pop {
    match worker.pop() {
        Some(m) => Pop::Got(m),
        None => Pop::Empty,
    }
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

fn dest_new_fifo(dest: DestWorker) -> DestWorker {
    drop(dest);
    crossbeam_deque::Worker::new_fifo()
}

fn steal_batch(stealer: &Stealer, dest: &DestWorker) -> StealBatch {
    match stealer.steal_batch(dest) {
        crossbeam_deque::Steal::Success(()) => StealBatch::Stolen,
        crossbeam_deque::Steal::Empty => StealBatch::Empty,
        crossbeam_deque::Steal::Retry => StealBatch::Retry,
    }
}

fn steal_batch_with_limit(
    stealer: &Stealer,
    dest: &DestWorker,
    limit: usize,
) -> StealBatchWithLimit {
    match stealer.steal_batch_with_limit(dest, limit) {
        crossbeam_deque::Steal::Success(()) => StealBatchWithLimit::Stolen,
        crossbeam_deque::Steal::Empty => StealBatchWithLimit::Empty,
        crossbeam_deque::Steal::Retry => StealBatchWithLimit::Retry,
    }
}

fn steal_batch_and_pop(stealer: &Stealer, dest: &DestWorker) -> StealBatchAndPop {
    match stealer.steal_batch_and_pop(dest) {
        crossbeam_deque::Steal::Success(m) => StealBatchAndPop::Got(m),
        crossbeam_deque::Steal::Empty => StealBatchAndPop::Empty,
        crossbeam_deque::Steal::Retry => StealBatchAndPop::Retry,
    }
}

fn steal_batch_with_limit_and_pop(
    stealer: &Stealer,
    dest: &DestWorker,
    limit: usize,
) -> StealBatchWithLimitAndPop {
    match stealer.steal_batch_with_limit_and_pop(dest, limit) {
        crossbeam_deque::Steal::Success(m) => StealBatchWithLimitAndPop::Got(m),
        crossbeam_deque::Steal::Empty => StealBatchWithLimitAndPop::Empty,
        crossbeam_deque::Steal::Retry => StealBatchWithLimitAndPop::Retry,
    }
}

fn dest_pop(dest: &DestWorker) -> DestPop {
    match dest.pop() {
        Some(m) => DestPop::Got(m),
        None => DestPop::Empty,
    }
}

fn dest_len(dest: &DestWorker) -> usize {
    dest.len()
}

fn dest_is_empty(dest: &DestWorker) -> bool {
    dest.is_empty()
}
