//! Visits every state of a program, with no reduction, and finds the least cost of each outcome.
//!
//! The cost is what the manual says a schedule may count for. A switch from a thread that has more
//! to do costs 1, even if it waits for a lock or the channel, or spins. So does a yield, a stale read, a late store
//! and a hold-up, and a spurious event costs 2.

use std::collections::BTreeMap;
use std::sync::atomic::Ordering::Acquire;

use rustc_hash::FxHashSet;

use crate::memory::Memory;
use crate::program::{DISCONNECTED, Instruction, Outcome, Program, THREADS};

/// For how many milliseconds in all threads may be held up.
const HOLD_UP: u16 = 25;
const MAX_SPURIOUS: u8 = 2;
/// The queue of the condition variable. Those of futexes go by location.
const CONDITION: u8 = u8::MAX;

/// Each with the least cost of a schedule that ends so.
pub type Outcomes = BTreeMap<Outcome, usize>;

#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
struct State {
    memory: Memory,
    threads: [Thread; THREADS],
    /// The thread that it would cost something to switch from.
    running: Option<u8>,
    now: u16,
    held_up: u16,
    spurious: u8,
    is_raised: bool,
    is_locked: bool,
    times_locked: u8,
    readers: u8,
    is_written: bool,
    times_written: u8,
    shares: u8,
    /// The messages in the channel, a byte for each. The oldest is the lowest.
    messages: u64,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
struct Thread {
    next: u8,
    log: u64,
    wait: Option<Wait>,
    /// Whether its wait on the condition variable has ended, and it has yet to take the mutex.
    relocks: bool,
    has_hung_up: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Wait {
    /// None for a sleep.
    queue: Option<u8>,
    /// How many are before it there.
    place: u8,
    deadline: Option<u16>,
}

/// States that can come next, each with its cost.
type Successors = Vec<(State, usize)>;

/// All that the program can do.
pub fn outcomes(program: &Program) -> Outcomes {
    let start = State {
        shares: program.shares() as u8,
        ..State::default()
    };
    let mut by_cost = vec![vec![start]];
    let mut seen = FxHashSet::default();
    let mut outcomes = Outcomes::new();
    while let Some((cost, state)) = by_cost
        .iter_mut()
        .enumerate()
        .find_map(|(cost, states)| Some((cost, states.pop()?)))
    {
        if !seen.insert(state) {
            continue;
        }
        let successors = state.successors(program);
        if successors.is_empty() {
            outcomes.entry(state.outcome(program)).or_insert(cost);
        }
        for (next, more) in successors {
            by_cost.resize(by_cost.len().max(cost + more + 1), Vec::new());
            by_cost[cost + more].push(next);
        }
    }
    outcomes
}

impl State {
    fn instruction(&self, program: &Program, thread: usize) -> Option<Instruction> {
        let own = &self.threads[thread];
        let next = program
            .threads
            .get(thread)?
            .get(usize::from(own.next))
            .copied();
        next.filter(|_| own.wait.is_none())
    }

    fn outcome(&self, program: &Program) -> Outcome {
        let has_ended = |(code, thread): (&Vec<_>, &Thread)| usize::from(thread.next) == code.len();
        let is_finished = program.threads.iter().zip(&self.threads).all(has_ended);
        Outcome {
            logs: self.threads.map(|thread| thread.log),
            values: is_finished
                .then(|| [0, 1].map(|at| self.memory.value(at, self.memory.last(at)))),
        }
    }

    fn successors(&self, program: &Program) -> Successors {
        let mut all = Successors::new();
        let mut add = |thread: usize, (mut next, cost): (Self, usize), may_switch: bool| {
            let preempts = self
                .running
                .is_some_and(|running| usize::from(running) != thread);
            next.running = next
                .instruction(program, thread)
                .filter(|_| !may_switch)
                .map(|_| thread as u8);
            all.push((next, cost + usize::from(preempts)));
        };
        let mut can_run = false;
        for thread in 0..THREADS {
            if let Some(instruction) = self.instruction(program, thread) {
                for next in self.step(program, thread, instruction) {
                    can_run = true;
                    let is_spurious_wake = next.0.spurious > self.spurious
                        && !matches!(instruction, Instruction::Exchange { .. });
                    add(
                        thread,
                        next,
                        instruction == Instruction::Yield || is_spurious_wake,
                    );
                }
            }
        }
        let deadlines =
            (0..THREADS).filter_map(|thread| Some((self.threads[thread].wait?.deadline?, thread)));
        if let Some((deadline, thread)) = deadlines.min() {
            let mut next = *self;
            next.now = deadline;
            next.held_up += u16::from(can_run) * (deadline - self.now);
            if next.held_up <= HOLD_UP {
                next.end_wait(thread, 2);
                add(thread, (next, usize::from(can_run)), !can_run);
            }
        }
        all
    }

    /// None if the thread must wait for a lock or the channel, or spins.
    fn step(&self, program: &Program, thread: usize, instruction: Instruction) -> Successors {
        let mut next = *self;
        next.threads[thread].next += 1;
        let mut cost = 0;
        let is_full = program.is_bounded && self.messages != 0;
        let senders = &self.threads[1..program.threads.len()];
        let has_senders = senders.iter().any(|sender| !sender.has_hung_up);
        let with_message = |message: u8| {
            let length = self.messages.checked_ilog(256).map_or(0, |last| last + 1);
            self.messages | u64::from(message) << (8 * length)
        };
        match instruction {
            Instruction::Load { .. } | Instruction::Store { .. } | Instruction::Exchange { .. } => {
                return next.weak_steps(thread, instruction);
            }
            Instruction::Add { at, order } => {
                let last = self.memory.last(at);
                let old = next.memory.read(thread, at, last, order);
                next.memory.write(thread, (at, last), old + 16, order, true);
                next.log(thread, old);
            }
            Instruction::Fence(order) => next.memory.fence(thread, order),
            Instruction::FutexWait {
                at,
                expected,
                milliseconds,
            } => {
                if next.memory.read(thread, at, self.memory.last(at), Acquire) == expected {
                    return next.waits(thread, at as u8, milliseconds);
                }
                next.log(thread, 1);
            }
            Instruction::FutexWake { at } => {
                let has_woken = next.wake(thread, at as u8);
                next.log(thread, has_woken.into());
            }
            Instruction::Sleep { milliseconds } => {
                next.begin_wait(thread, None, Some(milliseconds))
            }
            Instruction::Yield => cost = 1,
            Instruction::Raise => next.is_raised = true,
            Instruction::Spin { .. } if self.is_raised => {}
            Instruction::Wait if !self.threads[thread].relocks => {
                next.is_locked = false;
                return next.waits(thread, CONDITION, None);
            }
            Instruction::Lock | Instruction::Wait if !self.is_locked => {
                next.memory.lock(thread);
                next.log(thread, self.times_locked);
                (next.is_locked, next.times_locked) = (true, self.times_locked + 1);
                next.threads[thread].relocks = false;
            }
            Instruction::Unlock => {
                next.memory.unlock(thread);
                next.is_locked = false;
            }
            Instruction::NotifyOne => _ = next.wake(thread, CONDITION),
            Instruction::NotifyAll => while next.wake(thread, CONDITION) {},
            Instruction::Read if !self.is_written => {
                next.log(thread, self.times_written);
                next.readers += 1;
            }
            Instruction::Write if !self.is_written && self.readers == 0 => {
                next.log(thread, self.times_written);
                (next.is_written, next.times_written) = (true, self.times_written + 1);
            }
            Instruction::Leave => {
                (next.is_written, next.readers) = (false, self.readers.saturating_sub(1))
            }
            Instruction::DropShare => {
                next.shares -= 1;
                next.log(thread, (next.shares == 0).into());
            }
            Instruction::Send(_) | Instruction::TrySend(_) if self.threads[0].has_hung_up => {
                next.log(thread, 0)
            }
            Instruction::Send(message) | Instruction::TrySend(message) if !is_full => {
                next.messages = with_message(message);
                next.log(thread, 1);
            }
            Instruction::TrySend(_) => next.log(thread, 0),
            Instruction::Receive | Instruction::TryReceive if self.messages != 0 => {
                next.log(thread, self.messages as u8);
                next.messages >>= 8;
            }
            Instruction::Receive | Instruction::TryReceive if !has_senders => {
                next.log(thread, DISCONNECTED)
            }
            Instruction::TryReceive => next.log(thread, 0),
            Instruction::HangUp => next.threads[thread].has_hung_up = true,
            Instruction::Spin { .. }
            | Instruction::Send(_)
            | Instruction::Receive
            | Instruction::Lock
            | Instruction::Wait
            | Instruction::Read
            | Instruction::Write => {
                return Vec::new();
            }
        }
        vec![(next, cost)]
    }

    /// An access that need not be to the last message.
    fn weak_steps(&self, thread: usize, instruction: Instruction) -> Successors {
        let memory = &self.memory;
        let read = |at, position, order| {
            let mut next = *self;
            let value = next.memory.read(thread, at, position, order);
            next.log(thread, value);
            (next, usize::from(position != memory.last(at)))
        };
        match instruction {
            Instruction::Load { at, order } => memory
                .visible(thread, at, order)
                .map(|position| read(at, position, order))
                .collect(),
            Instruction::Store { at, value, order } => {
                let gaps = memory
                    .visible(thread, at, order)
                    .filter(|position| memory.is_gap_after(at, *position));
                let write = |position| {
                    let mut next = *self;
                    next.memory
                        .write(thread, (at, position), value, order, false);
                    (next, usize::from(position != memory.last(at)))
                };
                gaps.map(write).collect()
            }
            Instruction::Exchange {
                at,
                expected,
                value,
                success,
                failure,
                is_weak,
            } => {
                let last = memory.last(at);
                let is_expected = |position: &u8| memory.value(at, *position) == expected;
                let others = memory
                    .visible(thread, at, failure)
                    .filter(|position| !is_expected(position));
                let mut all: Successors =
                    others.map(|position| read(at, position, failure)).collect();
                all.iter_mut().for_each(|(next, _)| next.log(thread, 0));
                if is_expected(&last) {
                    let (mut next, _) = read(at, last, success);
                    next.memory.write(thread, (at, last), value, success, true);
                    next.log(thread, 1);
                    all.push((next, 0));
                }
                if is_expected(&last) && is_weak && self.spurious < MAX_SPURIOUS {
                    let (mut next, _) = read(at, last, failure);
                    next.spurious += 1;
                    next.log(thread, 0);
                    all.push((next, 2));
                }
                all
            }
            _ => unreachable!("it is no such access"),
        }
    }

    /// The thread begins to wait in a queue, or returns for no reason.
    fn waits(mut self, thread: usize, queue: u8, milliseconds: Option<u8>) -> Successors {
        self.begin_wait(thread, Some(queue), milliseconds);
        let mut spurious = self;
        spurious.end_wait(thread, 0);
        spurious.spurious += 1;
        let spurious = Some((spurious, 2)).filter(|_| self.spurious < MAX_SPURIOUS);
        [(self, 0)].into_iter().chain(spurious).collect()
    }

    fn begin_wait(&mut self, thread: usize, queue: Option<u8>, milliseconds: Option<u8>) {
        let waits = self.threads.iter().filter_map(|thread| thread.wait);
        let wait = Wait {
            queue,
            place: waits.filter(|wait| wait.queue == queue).count() as u8,
            deadline: milliseconds.map(|length| self.now + u16::from(length)),
        };
        self.threads[thread].wait = Some(wait);
        self.threads[thread].next -= 1;
    }

    /// Wakes the thread that has waited longest, if there is one.
    fn wake(&mut self, waker: usize, queue: u8) -> bool {
        let is_first = |thread: &Thread| {
            thread
                .wait
                .is_some_and(|wait| (wait.queue, wait.place) == (Some(queue), 0))
        };
        let first = self.threads.iter().position(is_first);
        if let Some(thread) = first {
            self.memory.wake(waker, thread);
            self.end_wait(thread, 0);
        }
        first.is_some()
    }

    fn end_wait(&mut self, thread: usize, result: u8) {
        let ended = self.threads[thread].wait.take().expect("it waits");
        for wait in self
            .threads
            .iter_mut()
            .filter_map(|thread| thread.wait.as_mut())
        {
            wait.place -= u8::from(wait.queue == ended.queue && wait.place > ended.place);
        }
        if ended.queue == Some(CONDITION) {
            return self.threads[thread].relocks = true;
        }
        self.threads[thread].next += 1;
        if ended.queue.is_some() {
            self.log(thread, result);
        }
    }

    fn log(&mut self, thread: usize, value: u8) {
        let log = &mut self.threads[thread].log;
        *log = *log << 8 | u64::from(value + 1);
    }
}
