//! Each task of a work-stealing deque is taken exactly once.

use std::iter;

use crossbeam_deque::{Injector, Steal, Worker};
use field::{race, race3};

type Task = Box<usize>;

fn with_tasks(worker: Worker<Task>, count: usize) -> Worker<Task> {
    (0..count).for_each(|task| worker.push(Box::new(task)));
    worker
}

fn rest(worker: &Worker<Task>) -> Vec<Task> {
    iter::from_fn(|| worker.pop()).collect()
}

/// All that a steal into a new worker takes.
fn batch(steal: impl FnOnce(&Worker<Task>) -> Steal<Task>) -> Vec<Task> {
    let own = Worker::new_fifo();
    let first = steal(&own).success();
    first.into_iter().chain(rest(&own)).collect()
}

fn assert_each_once(count: usize, shares: impl IntoIterator<Item = Vec<Task>>) {
    let mut taken = Vec::from_iter(shares.into_iter().flatten().map(|task| *task));
    taken.sort_unstable();
    assert_eq!(taken, Vec::from_iter(0..count));
}

#[syncpetri::test]
fn the_owner_and_two_thieves_meet_at_the_last_task() {
    let worker = with_tasks(Worker::new_lifo(), 2);
    let stealer = worker.stealer();
    let steal = || Vec::from_iter(stealer.steal().success());
    let (own, first, second) = race3(|| rest(&worker), steal, steal);
    assert_each_once(2, [own, first, second, rest(&worker)]);
}

#[syncpetri::test]
fn a_batch_is_stolen_while_the_owner_pushes_and_pops() {
    let worker = with_tasks(Worker::new_fifo(), 3);
    let stealer = worker.stealer();
    let work = || {
        worker.push(Box::new(3));
        Vec::from_iter(worker.pop())
    };
    let (own, stolen) = race(work, || batch(|own| stealer.steal_batch_and_pop(own)));
    assert_each_once(4, [own, stolen, rest(&worker)]);
}

#[syncpetri::test]
fn the_buffer_grows_under_a_thief() {
    let worker = with_tasks(Worker::new_lifo(), 64);
    let stealer = worker.stealer();
    let ((), stolen) = race(|| worker.push(Box::new(64)), || stealer.steal().success());
    assert_each_once(65, [Vec::from_iter(stolen), rest(&worker)]);
}

#[syncpetri::test]
fn an_injector_crosses_the_end_of_a_block() {
    let injector = Injector::new();
    // A steal may ask to be tried again even when no other thread is there.
    let take = || iter::repeat_with(|| injector.steal()).find(|steal| !steal.is_retry())?.success();
    for _ in 0..61 {
        injector.push(Box::new(0));
        assert!(take().is_some());
    }
    injector.push(Box::new(0));
    let ((), first, second) = race3(
        || (1..3).for_each(|task| injector.push(Box::new(task))),
        || Vec::from_iter(injector.steal().success()),
        || batch(|own| injector.steal_batch_and_pop(own)),
    );
    let left = iter::from_fn(take).collect();
    assert_each_once(3, [first, second, left]);
}
