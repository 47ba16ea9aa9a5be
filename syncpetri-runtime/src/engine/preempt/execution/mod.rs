//! One execution: joins the machine, the memory model and the watch for livelocks.
//!
//! Each method acts for the thread that is running, and none switches by itself.

mod accesses;
mod stacks;

use std::ops::Range;

use syncpetri_hooks::engine::Timeout;
use syncpetri_hooks::sites::{self, News};
use syncpetri_hooks::{Order, dispatch, heap};
use syncpetri_model::EventId;
use syncpetri_synthesis::Discovery;

pub(super) use self::stacks::SharedStacks;
use super::evidence::{Evidence, Fault};
use super::machine::{Cause, Machine, Point, Watch, digest};
use super::memory::{Action, Actor, Channel, Memory, Step};
use super::platform::{context_digest, read_word};
use super::strategy::Footprint;
use super::{Checks, Ending, Executed, Setup};
use crate::record::{Barrier, Stage, Thread};

/// A livelock is looked for after this many operations without a marker, and again at each fourfold.
const FIRST_WATCH: u64 = 30_000;
const RANDOM_SEED: u64 = 0x5eed;

/// It is made once and begun again and again, since the library's threads may go on from one to the next.
pub(super) struct Execution {
    pub(super) machine: Machine,
    memory: Memory,
    evidence: Evidence,
    number: u16,
    checks: Checks,
    threads: Vec<ThreadState>,
    /// The thread whose fiber is running, which may have lost its turn already.
    active: Thread,
    /// The same, in the event that it is in.
    actor: Actor,
    /// Whether there is another thread to race with.
    is_concurrent: bool,
    /// Whether accesses are checked for races, and neither a watch nor a report needs more of them.
    is_usual: bool,
    shared_stacks: SharedStacks,
    sees_all: bool,
    reuses_blocks: bool,
    watch: Option<Watch>,
    watches: u32,
    sampled_turn: u64,
    dice: fastrand::Rng,
    recent: accesses::Recent,
    seen: Seen,
    discoveries: Vec<Discovery>,
}

#[derive(Clone, Default)]
struct ThreadState {
    stack: Range<usize>,
    event: u16,
}

/// How often each sort of hook has reached the engine.
#[derive(Clone, Copy, Default)]
pub(crate) struct Seen {
    pub(crate) atomics: u64,
    /// The address of the last of those.
    pub(crate) latest_atomic: usize,
    pub(crate) accesses: u64,
    pub(crate) blocks: u64,
    pub(crate) waits: u64,
}

impl Execution {
    pub(super) fn new() -> Self {
        Self {
            machine: Machine::new(),
            memory: Memory::default(),
            evidence: Evidence::default(),
            number: 0,
            checks: Checks::default(),
            threads: Vec::new(),
            active: Thread::MAIN,
            actor: Actor::default(),
            is_concurrent: false,
            is_usual: false,
            shared_stacks: SharedStacks::default(),
            sees_all: false,
            reuses_blocks: false,
            watch: None,
            watches: 0,
            sampled_turn: 0,
            dice: fastrand::Rng::with_seed(RANDOM_SEED),
            recent: accesses::Recent::default(),
            seen: Seen::default(),
            discoveries: Vec::new(),
        }
    }

    pub(super) fn begin(&mut self, setup: Setup) {
        self.number = self.number.checked_add(1).unwrap_or(1);
        (self.machine).begin(setup.picker, setup.threads_are_tasks, setup.checks.races);
        self.evidence = Evidence::new(setup.is_exact, setup.wanted);
        self.checks = setup.checks;
        self.shared_stacks = setup.shared_stacks;
        self.sees_all = setup.sees_all;
        self.reuses_blocks = setup.reuses_blocks;
        heap::recycle(setup.reuses_blocks);
        self.watch = None;
        self.watches = 0;
        self.dice.seed(RANDOM_SEED);
        self.recent = accesses::Recent::default();
        self.seen = Seen::default();
        self.is_concurrent = false;
        if setup.sees_all || self.machine.has_library_threads() {
            self.become_concurrent();
        }
    }

    pub(super) fn end(&mut self) -> Executed {
        dispatch::ignore_all();
        dispatch::want_accesses(false);
        dispatch::keep_registers(false);
        self.raise_suspect();
        Executed {
            ending: self.machine.ending.take().expect("nothing is running"),
            trace: self.machine.take_trace(),
            evidence: std::mem::take(&mut self.evidence),
            shared_stacks: std::mem::take(&mut self.shared_stacks),
            leaves_threads: false,
            unheard_panic: None,
            seen: self.seen,
            discoveries: std::mem::take(&mut self.discoveries),
            number: self.number,
        }
    }

    fn become_concurrent(&mut self) {
        if !std::mem::replace(&mut self.is_concurrent, true) {
            self.memory.reset(self.machine.thread_count());
        }
    }

    pub(super) fn set_stack(&mut self, thread: Thread, stack: Range<usize>) {
        if self.threads.len() <= thread.0 {
            self.threads.resize(thread.0 + 1, ThreadState::default());
        }
        self.threads[thread.0] = ThreadState {
            stack,
            event: Actor::CONSTRUCTING,
        };
    }

    /// The fiber of `thread` is about to be resumed.
    pub(super) fn activate(&mut self, thread: Thread) {
        self.active = thread;
        self.recent.forget();
        self.configure_hooks();
    }

    /// Tells the hooks what to pass on. A lone thread needs the engine only now and then.
    fn configure_hooks(&mut self) {
        let is_watched = self.watch.is_some();
        self.is_usual = self.tracks() && !is_watched && !self.evidence.wants_backtraces();
        self.actor = Actor {
            thread: self.active.0 as u16,
            event: self.threads[self.active.0].event,
            backtrace: 0,
            execution: self.number,
        };
        let stack = &self.threads[self.active.0].stack;
        dispatch::ignore(if self.sees_all {
            [0..0, 0..0]
        } else if self.is_concurrent {
            self.shared_stacks.private_parts(self.active, stack)
        } else {
            [stack.clone(), 0..0]
        });
        dispatch::want_accesses(self.is_concurrent || is_watched);
        dispatch::keep_registers(is_watched);
        let unseen = self.next_watch().saturating_sub(self.machine.operations);
        let unseen = u32::try_from(unseen).unwrap_or(u32::MAX);
        dispatch::skip_atomics(if self.is_concurrent || is_watched {
            0
        } else {
            unseen
        });
    }

    fn next_watch(&self) -> u64 {
        FIRST_WATCH << (2 * self.watches).min(32)
    }

    #[inline(always)]
    fn step(&mut self, action: Action) -> Step {
        let actor = Actor {
            backtrace: self.evidence.capture_if_wanted(action),
            ..self.actor
        };
        Step { actor, action }
    }

    fn fail(&mut self, fault: Fault) {
        self.machine.ending.get_or_insert(Ending::Fault(fault));
    }

    /// Tells whether the active thread goes on. It would stop at `point` in the library, or with none in the runtime.
    #[inline(always)]
    pub(super) fn keeps_turn(&mut self, point: Option<Point>) -> bool {
        let is_quiet = self.watch.is_none() && self.machine.operations < FIRST_WATCH;
        is_quiet && self.machine.running() == Some(self.active) || self.keeps_turn_after_all(point)
    }

    #[inline(never)]
    fn keeps_turn_after_all(&mut self, point: Option<Point>) -> bool {
        if self.watch.is_some() || self.machine.operations >= self.next_watch() {
            self.look_for_livelock(point);
        }
        let next = self.machine.running();
        if next == Some(self.active) {
            return true;
        }
        if let Some(point) = point {
            self.evidence.note_switch(self.active, next, point);
        }
        false
    }

    #[cold]
    fn look_for_livelock(&mut self, point: Option<Point>) {
        let has_new_turn = self.sampled_turn != self.machine.turns;
        self.sampled_turn = self.machine.turns;
        let Some(watch) = &mut self.watch else {
            self.watch = Some(Watch::new(self.watches));
            self.machine.set_jitter(true);
            // In quarantine, no address would ever come back.
            self.reuses_blocks = true;
            heap::recycle(true);
            return self.configure_hooks();
        };
        if has_new_turn && !watch.is_over() && self.machine.ending.is_none() {
            match point.zip(context_digest(&self.threads[self.active.0].stack)) {
                Some((point, context)) => {
                    let context = digest(context, [u64::from(point == Point::Blocking)]);
                    watch.sample(&mut self.machine, self.active, context, read_word);
                }
                None => watch.give_up(),
            }
        }
        if watch.is_over() {
            self.watch = None;
            self.watches += 1;
            self.machine.set_jitter(false);
            self.configure_hooks();
        }
    }

    /// The runtime does something, so there is no livelock so far.
    pub(super) fn note_progress(&mut self) {
        self.machine.note_progress();
        self.watch = None;
        self.watches = 0;
        self.configure_hooks();
    }

    pub(super) fn enter_stage(&mut self, stage: Stage) {
        let ended = self.threads[self.active.0].event;
        if let Some(news) = sites::take_news()
            && !self.is_concurrent
            && ![Actor::CONSTRUCTING, Actor::TEARING_DOWN].contains(&ended)
        {
            self.discoveries.push(Discovery {
                event: EventId::new(usize::from(ended) - 1),
                is_first: news == News::Ever,
            });
        }
        self.threads[self.active.0].event = match stage {
            Stage::Event(mark) => mark.0.min(usize::from(u16::MAX - 1)) as u16,
            Stage::Teardown => Actor::TEARING_DOWN,
        };
        self.note_progress();
    }

    pub(super) fn spawn(&mut self, thread: Thread) {
        self.become_concurrent();
        self.machine.touch(Footprint::SYSTEM);
        self.machine.spawn(thread);
        self.memory.order(self.active, thread);
        self.watch.iter_mut().for_each(Watch::give_up);
        self.configure_hooks();
    }

    pub(super) fn finish(&mut self) {
        self.watch.iter_mut().for_each(Watch::give_up);
        self.machine.finish();
    }

    /// The thread that ran last.
    pub(super) fn active(&self) -> Thread {
        self.active
    }

    /// Forgets a thread, between executions.
    pub(super) fn remove(&mut self, thread: Thread) {
        self.machine.remove(thread);
        self.threads[thread.0].stack = 0..0;
    }

    /// The active thread has seen `thread` end.
    pub(super) fn join(&mut self, thread: Thread) {
        self.memory.order(thread, self.active);
        self.machine.detach(thread);
    }

    pub(super) fn synchronize(&mut self, barrier: Barrier) {
        if !self.is_concurrent {
            return;
        }
        match barrier {
            Barrier::Wake => {
                self.machine.touch(Footprint::WAKE);
                self.memory.release(self.active, Channel::Waker);
            }
            Barrier::Woken => {
                self.machine.touch(Footprint::AWAIT);
                self.memory.acquire(self.active, Channel::Waker);
            }
            Barrier::Fence if self.machine.is_alone() => {
                self.is_concurrent = false;
                self.configure_hooks();
            }
            Barrier::Fence => {
                self.memory.acquire(self.active, Channel::Join);
                self.memory.release(self.active, Channel::Join);
            }
        }
    }

    /// The kernel has a full fence in each futex call.
    fn enter_futex(&mut self) {
        self.seen.waits += 1;
        if self.is_concurrent {
            self.machine.touch(Footprint::SYSTEM);
            self.memory.fence(self.active, Order::SeqCst);
        }
    }

    /// Blocks if the word `holds` the value that is expected.
    pub(super) fn wait(&mut self, cause: Cause, holds: bool, timeout: Option<Timeout>) {
        self.enter_futex();
        if let Cause::Futex { address, .. } = cause {
            let word = address..address + size_of::<u32>();
            self.machine.touch(Footprint::new(word, false));
        }
        if holds {
            self.machine.block(cause, timeout);
        } else {
            self.machine.count_operation(false);
        }
    }

    pub(super) fn wake(&mut self, cause: Cause, count: usize) -> usize {
        self.enter_futex();
        let order = |woken| self.memory.order(self.active, woken);
        let woken = self.machine.release(count, cause, order);
        if woken > 0 {
            self.machine.decide(Point::Waking);
        }
        woken
    }

    /// A loop that only watches the clock is spinning too.
    pub(super) fn read_clock(&mut self) {
        self.watch.iter_mut().for_each(Watch::note_input);
        self.machine.count_operation(false);
        self.machine.yield_if_due();
    }

    pub(super) fn random(&mut self, bytes: &mut [u8]) {
        self.watch.iter_mut().for_each(Watch::note_input);
        self.machine.touch(Footprint::SYSTEM);
        self.dice.fill(bytes);
    }
}
