//! Searches small programs on the scheduler, with no fibers.

use std::collections::BTreeSet;

use syncpetri_sys::Operation;

use super::pct::{ChangePoints, Pct};
use super::schedule::{Bound, Frontier, Schedule};
use crate::choice::{Chooser, SwitchPoint, Trace};
use crate::scheduler::{Footprint, Scheduler};
use crate::thread::ThreadId;

#[derive(Clone, Copy, Debug)]
enum Op {
    Load(usize),
    Store(usize, u8),
    Add(usize),
    /// Skips the next operation unless the word is zero, so that what a thread touches depends on the order.
    IfZero(usize),
    NextCall,
}

/// What each thread has read, and what is left in memory.
type Result = (Vec<Vec<u8>>, [u8; 4]);

/// Also gives the thread of each operation.
fn execute(
    program: &[Vec<Op>],
    chooser: impl Chooser + 'static,
    reduces: bool,
) -> (Result, Vec<usize>, Trace) {
    let mut scheduler = Scheduler::new(program.len());
    scheduler.begin(Some(Box::new(chooser)), true, reduces);
    (0..program.len()).for_each(|thread| scheduler.spawn(ThreadId(thread)));
    scheduler.explicit_switch();
    let mut memory = [0; 4];
    let mut reads = vec![Vec::new(); program.len()];
    let mut next = vec![0; program.len()];
    let mut is_due = vec![false; program.len()];
    let mut order = Vec::new();
    while let Some(ThreadId(thread)) = scheduler.running() {
        let (word, writes) = match program[thread].get(next[thread]) {
            None => {
                scheduler.finish();
                continue;
            }
            Some(Op::NextCall) => {
                next[thread] += 1;
                scheduler.explicit_switch();
                continue;
            }
            Some(Op::Load(word) | Op::IfZero(word)) => (*word, false),
            Some(Op::Store(word, _) | Op::Add(word)) => (*word, true),
        };
        let address = 64 + 8 * word;
        is_due[thread] = !is_due[thread];
        if is_due[thread] {
            scheduler.before(address, SwitchPoint::Before(Operation::Update));
            continue;
        }
        scheduler.after(address, true);
        scheduler.touch(Footprint::new(address..address + 8, writes));
        order.push(thread);
        match program[thread][next[thread]] {
            Op::Store(_, value) => memory[word] = value,
            op => {
                reads[thread].push(memory[word]);
                next[thread] += usize::from(matches!(op, Op::IfZero(_)) && memory[word] != 0);
                memory[word] += u8::from(writes);
            }
        }
        next[thread] += 1;
    }
    ((reads, memory), order, scheduler.take_trace())
}

fn search(program: &[Vec<Op>], bound: Bound, reduces: bool) -> Vec<(Result, Vec<usize>)> {
    let mut search = Frontier::new(bound);
    let mut all = Vec::new();
    while let Some(schedule) = search.next() {
        let (result, order, trace) = execute(program, schedule.clone(), reduces);
        assert!(schedule.is_followed_by(&trace));
        search.branch(&schedule, &trace, usize::MAX);
        all.push((result, order));
    }
    all
}

/// Two threads whose three operations all conflict.
fn rivals() -> Vec<Vec<Op>> {
    vec![vec![Op::Add(0); 3]; 2]
}

fn orders(preemptions: usize, one_thread: bool) -> Vec<Vec<usize>> {
    let bound = Bound {
        preemptions,
        one_thread,
    };
    Vec::from_iter(search(&rivals(), bound, true).into_iter().map(|it| it.1))
}

#[test]
fn each_interleaving_within_the_bound_runs_once() {
    for (bound, count) in [(0, 2), (1, 6), (2, 14), (4, 20)] {
        let orders = orders(bound, false);
        assert_eq!(orders.len(), count);
        assert_eq!(BTreeSet::from_iter(orders).len(), count);
    }
}

#[test]
fn a_search_of_one_thread_leaves_the_others_call_whole() {
    let is_whole = |order: &[usize], thread| order.windows(3).any(|run| run == [thread; 3]);
    let mut expected = orders(2, false);
    expected.retain(|order| is_whole(order, 0) || is_whole(order, 1));
    assert_eq!(
        BTreeSet::from_iter(orders(2, true)),
        BTreeSet::from_iter(expected)
    );
}

#[test]
fn a_random_execution_replays_from_its_schedule() {
    let mut seen = BTreeSet::new();
    for seed in 0..100 {
        let pct = Pct::new(seed, 3, ChangePoints::All, 5, 0);
        let (_, order, trace) = execute(&rivals(), pct, true);
        let (_, again, _) = execute(&rivals(), Schedule::of(&trace), true);
        assert_eq!(again, order);
        seen.insert(order);
    }
    assert!(seen.len() > 14, "{}", seen.len());
}

#[test]
fn threads_that_share_nothing_are_never_preempted() {
    let program = [vec![Op::Add(0); 3], vec![Op::Add(1); 3]];
    let bound = Bound {
        preemptions: 2,
        one_thread: false,
    };
    assert_eq!(search(&program, bound, true).len(), 2);
}

#[test]
fn the_reduction_loses_no_result_within_a_bound() {
    let mut dice = fastrand::Rng::with_seed(1);
    let mut executions = [0; 2];
    for _ in 0..100 {
        let threads = dice.usize(2..=3);
        let mut op = |_| match (dice.u8(..9), dice.usize(..4)) {
            (0 | 1, word) => Op::Load(word),
            (2 | 3, word) => Op::Store(word, dice.u8(..3)),
            (4 | 5, word) => Op::Add(word),
            (6 | 7, word) => Op::IfZero(word),
            _ => Op::NextCall,
        };
        let thread = |_| Vec::from_iter((0..12 / threads).map(&mut op));
        let program = Vec::from_iter((0..threads).map(thread));
        let bound = Bound {
            preemptions: dice.usize(1..=5 - threads),
            one_thread: dice.u8(..4) == 0,
        };
        let [full, reduced] = [false, true].map(|reduces| {
            let all = search(&program, bound, reduces);
            executions[usize::from(reduces)] += all.len();
            BTreeSet::from_iter(all.into_iter().map(|(result, _)| result))
        });
        assert_eq!(reduced, full, "{program:?} within {bound:?}");
    }
    assert!(executions[1] * 4 < executions[0], "{executions:?}");
}
