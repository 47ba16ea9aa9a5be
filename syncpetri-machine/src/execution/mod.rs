//! One execution: applies each hook to the scheduler, the model of memory and the livelock detector.
//!
//! Each method acts for the thread that is running, and none switches by itself. While there is
//! only one thread, most hooks do not even get here, since there is nothing to race with.

mod accesses;
mod atomics;
mod channels;
mod classes;
mod files;
mod futexes;
mod lifetimes;
mod locks;
mod own_code;
mod spins;
mod std_calls;
mod threads;

use std::num::NonZeroU16;
use std::ops::Range;
use std::time::Duration;

use rustc_hash::FxHashMap;
use syncpetri_sys::sites::{self, News};
use syncpetri_sys::{dispatch, heap};

use self::classes::{Previous, Recognised};
use self::locks::Locks;
use self::own_code::OwnCode;
use self::spins::Spin;
use self::std_calls::StdCalls;
use self::threads::PendingPanic;
use crate::choice::{Chooser, Rare, SwitchPoint};
use crate::config::{Config, Unchecked};
use crate::ending::Ending;
use crate::evidence::{Evidence, Oddity};
use crate::fault::{Fault, Misuse};
use crate::memory::{Action, Actor, Channel, Event, Memory};
use crate::outcome::{HookCounts, Novelty, Outcome};
use crate::scheduler::{Change, LivelockDetector, Scheduler, digest};
use crate::stacks::SharedStacks;
use crate::step::{Footprint, Role};
use crate::thread::{Label, ThreadId};

/// A livelock is looked for after this many operations under one label, and again at each fourfold.
/// A look slows the machine tenfold, and few calls are so long.
const FIRST_LOOK: u64 = 30_000;
/// The registers that a suspended fiber has saved lie within this distance below its last local.
const SAVED_REGISTERS: usize = 256;

/// It is made once and begun again and again, only to keep its allocations.
pub(crate) struct Execution {
    pub(crate) scheduler: Scheduler,
    memory: Memory,
    evidence: Evidence,
    unchecked: &'static [Unchecked],
    checks_races: bool,
    tolerated_races: Vec<Vec<Option<usize>>>,
    pub(crate) survives_crashes: bool,
    /// For each instruction that has written in a race, whether it is part of a `write_volatile`.
    volatile_writes: FxHashMap<usize, bool>,
    threads: Vec<ThreadState>,
    /// How many threads have been spawned.
    spawned: usize,
    panics: Vec<PendingPanic>,
    locks: Locks,
    std_calls: StdCalls,
    /// It is found when an execution first needs it.
    own_code: Option<OwnCode>,
    finds_own_calls: bool,
    recognised: Recognised,
    /// Whether any thread has been spawned in a scope.
    has_scopes: bool,
    /// That of the active thread.
    spin: Spin,
    /// See [`Config::seed`].
    seed: u64,
    /// How many more atomic operations the hooks were last told to let pass.
    skipping: u32,
    /// The thread whose fiber is running, which may have lost its turn already.
    active: ThreadId,
    /// The same, with its label.
    actor: Actor,
    /// Whether there is another thread to race with.
    is_concurrent: bool,
    /// Whether accesses are checked for races, and neither the detector nor a report needs more of them.
    is_usual: bool,
    shared_stacks: SharedStacks,
    sees_all: bool,
    /// Whether freed blocks have skipped the quarantine at any time, as they do while the livelock detector runs.
    reuses_blocks: bool,
    /// Whether the configuration has them skip it for the whole execution.
    always_reuses: bool,
    detector: Option<LivelockDetector>,
    /// How many detectors have found nothing under the present label.
    looks: u32,
    sampled_turn: u64,
    recent: accesses::Recent,
    counts: HookCounts,
    digest: u64,
    novelties: Vec<Novelty>,
}

#[derive(Default)]
struct ThreadState {
    stack: Range<usize>,
    /// The lowest address in use when it last lost its turn.
    suspended_at: Option<usize>,
    /// No other thread has reached a live frame below this.
    lowest_reached: Option<usize>,
    actor: Actor,
    /// Each thread has its own random bytes, so that to draw them conflicts with no other thread.
    dice: Option<fastrand::Rng>,
    previous: Previous,
    /// If it was watched as a spinner when it lost its turn, the digest of its context then, if that is known.
    spin: Option<Option<u64>>,
    result: usize,
    is_joined: bool,
}

/// Synchronisation that a tool's own code gives, and that goes through no atomic.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Barrier {
    /// Makes all that came before earlier fences visible.
    Fence,
    /// The release half of a future's wake-up.
    Wake,
    /// The acquire half of one.
    Woken,
}

impl Execution {
    pub(crate) fn new(tasks: usize) -> Self {
        Self {
            scheduler: Scheduler::new(tasks),
            memory: Memory::default(),
            evidence: Evidence::default(),
            unchecked: &[],
            checks_races: false,
            tolerated_races: Vec::new(),
            survives_crashes: false,
            volatile_writes: FxHashMap::default(),
            threads: Vec::new(),
            spawned: 0,
            panics: Vec::new(),
            locks: Locks::default(),
            std_calls: StdCalls::default(),
            own_code: None,
            finds_own_calls: false,
            recognised: Recognised::default(),
            has_scopes: false,
            spin: Spin::default(),
            seed: 0,
            skipping: 0,
            active: ThreadId::MAIN,
            actor: Actor::default(),
            is_concurrent: false,
            is_usual: false,
            shared_stacks: SharedStacks::default(),
            sees_all: false,
            reuses_blocks: false,
            always_reuses: false,
            detector: None,
            looks: 0,
            sampled_turn: 0,
            recent: accesses::Recent::default(),
            counts: HookCounts::default(),
            digest: 0,
            novelties: Vec::new(),
        }
    }

    /// Starts on the main task, which has this stack.
    pub(crate) fn begin(
        &mut self,
        chooser: Option<Box<dyn Chooser>>,
        config: &Config,
        unchecked: &'static [Unchecked],
        stack: Range<usize>,
    ) {
        self.unchecked = unchecked;
        self.checks_races = unchecked.is_empty();
        self.scheduler.begin(chooser, config, self.checks_races);
        dispatch::offer_failures(self.scheduler.offers(Rare::SpuriousFailure));
        self.evidence = Evidence::new(config.traced.clone(), config.tells_interleaving);
        self.tolerated_races.clone_from(&config.tolerated_races);
        self.survives_crashes = config.survives_crashes;
        self.finds_own_calls = config.finds_own_calls;
        if config.finds_own_calls && self.own_code.is_none() {
            let symbols = self.std_calls.symbols();
            self.own_code = symbols.map(|symbols| OwnCode::of(symbols, &config.own_crates));
        }
        self.threads.clear();
        self.spawned = 0;
        self.locks.clear();
        self.recognised.clear();
        self.has_scopes = false;
        self.spin = Spin::default();
        self.seed = config.seed;
        self.skipping = 0;
        self.is_concurrent = false;
        self.shared_stacks.clone_from(&config.shared_stacks);
        self.sees_all = config.sees_all;
        self.reuses_blocks = config.reuses_blocks;
        self.always_reuses = config.reuses_blocks;
        heap::reuse_at_once(config.reuses_blocks);
        self.detector = None;
        self.looks = 0;
        self.sampled_turn = 0;
        self.recent = accesses::Recent::default();
        self.counts = HookCounts::default();
        self.digest = 0;
        dispatch::skip_atomics(0);
        self.add_thread(ThreadId::MAIN, stack);
        if config.sees_all {
            self.become_concurrent();
        }
    }

    pub(crate) fn end(&mut self) -> Outcome {
        dispatch::ignore_all();
        dispatch::want_accesses(false);
        dispatch::keep_registers(false);
        dispatch::offer_failures(false);
        self.count_skipped();
        self.counts.threads = self.spawned as u64;
        self.counts.turns = self.scheduler.turns;
        self.raise_suspect();
        let ending = match self.scheduler.ending.take().expect("nothing is running") {
            Ending::Finished if self.has_wait_cycle() => Ending::Deadlock(Vec::new()),
            ending => ending,
        };
        let trace = self.scheduler.take_trace();
        let time = self.scheduler.now().as_nanos() as u64;
        let skipped = dispatch::atomics_left_to_skip().into();
        Outcome {
            ending,
            unjoined_panics: self.panics.drain(..).map(|pending| pending.panic).collect(),
            unchecked: self.unchecked,
            leaves_threads: self.scheduler.has_live_spawned_threads(),
            retained_blocks: 0,
            novelties: std::mem::take(&mut self.novelties),
            digest: digest(self.digest, [trace.digest(), time, skipped]),
            counts: std::mem::take(&mut self.counts),
            trace,
            evidence: std::mem::take(&mut self.evidence),
            shared_stacks: std::mem::take(&mut self.shared_stacks),
        }
    }

    fn become_concurrent(&mut self) {
        if !std::mem::replace(&mut self.is_concurrent, true) {
            self.memory.reset(self.scheduler.thread_count());
        }
    }

    /// The fiber of `thread` is about to be resumed.
    pub(crate) fn activate(&mut self, thread: ThreadId) {
        let path = std::mem::take(&mut self.recent.path);
        self.scheduler.extend_path(self.active, path);
        self.active = thread;
        self.recent.forget();
        self.resume_spin();
        self.configure_hooks();
    }

    /// The thread that is running, or that ran last.
    pub(crate) fn active(&self) -> ThreadId {
        self.active
    }

    pub(crate) fn actor(&self) -> Actor {
        self.actor
    }

    /// Tells the hooks what to pass on. A lone thread needs the machine only now and then.
    fn configure_hooks(&mut self) {
        let is_watched = self.detector.is_some();
        self.is_usual = self.tracks() && !is_watched && !self.evidence.wants_backtraces();
        let ThreadState { stack, actor, .. } = &self.threads[self.active.0];
        self.actor = *actor;
        dispatch::ignore(if self.sees_all {
            [0..0, 0..0]
        } else if self.is_concurrent {
            self.shared_stacks.private_parts(self.active, stack)
        } else {
            [stack.clone(), 0..0]
        });
        dispatch::want_accesses(self.is_concurrent || is_watched);
        dispatch::keep_registers(is_watched || self.spin.is_watched);
        self.count_skipped();
        self.digest = digest(self.digest, [dispatch::atomics_left_to_skip().into()]);
        let unseen = self.next_look().saturating_sub(self.scheduler.operations);
        let unseen = u32::try_from(unseen).unwrap_or(u32::MAX);
        self.skipping = if self.is_concurrent || is_watched {
            0
        } else {
            unseen
        };
        dispatch::skip_atomics(self.skipping);
    }

    fn count_skipped(&mut self) {
        self.counts.unseen += u64::from(self.skipping - dispatch::atomics_left_to_skip());
    }

    /// Counts the accesses that the active thread has made while it was alone. It must be the caller.
    pub(super) fn count_lone_accesses(&mut self) {
        self.counts.unseen += sites::take_access_count();
    }

    fn next_look(&self) -> u64 {
        FIRST_LOOK << (2 * self.looks).min(32)
    }

    #[inline(always)]
    fn event(&mut self, action: Action) -> Event {
        let actor = Actor {
            backtrace: self.evidence.capture_if_wanted(action),
            ..self.actor
        };
        Event { actor, action }
    }

    /// Ends the active thread's part of the interleaving, other than by a switch. With no `point`, the thread has ended.
    pub(crate) fn end_story_turn(&mut self, point: Option<SwitchPoint>) {
        if let Some(interleaving) = &mut self.evidence.interleaving {
            interleaving.end_turn(self.actor.name(), point);
        }
    }

    pub(crate) fn note_name(&mut self, name: &str) {
        self.evidence.note_name(self.actor.name(), name);
    }

    fn fail(&mut self, misuse: Misuse) {
        if self.scheduler.ending.is_none() {
            self.end_story_turn(Some(SwitchPoint::Failing));
        }
        self.scheduler
            .ending
            .get_or_insert(Ending::Fault(Fault(misuse)));
    }

    /// Tells whether the active thread goes on. It would stop at `point` in the code under test, or
    /// with none in a tool's own code.
    #[inline(always)]
    pub(crate) fn keeps_turn(&mut self, point: Option<SwitchPoint>) -> bool {
        let is_quiet = self.detector.is_none() && self.scheduler.operations < FIRST_LOOK;
        is_quiet && self.scheduler.running() == Some(self.active)
            || self.keeps_turn_after_all(point)
    }

    #[inline(never)]
    fn keeps_turn_after_all(&mut self, point: Option<SwitchPoint>) -> bool {
        if self.detector.is_some() || self.scheduler.operations >= self.next_look() {
            self.look_for_livelock(point);
        }
        let next = self.scheduler.running();
        if next == Some(self.active) {
            return true;
        }
        // A fault has been noted where it was found.
        if let Some(point) =
            point.filter(|_| !matches!(self.scheduler.ending, Some(Ending::Fault(_))))
        {
            let next = next.map(|next| self.threads[next.0].actor.name());
            self.evidence.note_switch(self.actor.name(), next, point);
        }
        if point.is_none() {
            self.end_story_turn(None);
        }
        self.suspend_spin();
        let local = (&raw const next).addr();
        self.threads[self.active.0].suspended_at = Some(local - SAVED_REGISTERS);
        false
    }

    #[cold]
    fn look_for_livelock(&mut self, point: Option<SwitchPoint>) {
        let has_new_turn = self.sampled_turn != self.scheduler.turns;
        self.sampled_turn = self.scheduler.turns;
        let Some(detector) = &mut self.detector else {
            self.detector = Some(LivelockDetector::new(self.looks));
            self.scheduler.set_jitter(true);
            // In quarantine, no address would ever come back.
            self.reuses_blocks = true;
            heap::reuse_at_once(true);
            return self.configure_hooks();
        };
        if has_new_turn && !detector.is_over() && self.scheduler.ending.is_none() {
            match point.zip(dispatch::context(&self.threads[self.active.0].stack)) {
                Some((point, context)) => {
                    let context = digest(u64::from(point == SwitchPoint::Blocking), context);
                    detector.sample(
                        &mut self.scheduler,
                        self.active,
                        context,
                        dispatch::read_word,
                    );
                }
                None => detector.give_up(),
            }
        }
        if detector.is_over() {
            self.end_look();
            self.looks += 1;
            self.scheduler.set_jitter(false);
            self.configure_hooks();
        }
    }

    fn end_look(&mut self) {
        if self.detector.take().is_some() {
            heap::reuse_at_once(self.always_reuses);
        }
    }

    /// Something has changed that the livelock detector cannot follow.
    fn give_up_look(&mut self) {
        self.detector.iter_mut().for_each(LivelockDetector::give_up);
    }

    /// The active task goes on to something else, so there is no livelock so far.
    pub(crate) fn set_label(&mut self, label: Label) {
        let ended = std::mem::replace(&mut self.threads[self.active.0].actor.label, label);
        if let Some(news) = sites::take_news().filter(|_| !self.is_concurrent) {
            self.novelties.push(Novelty {
                label: ended,
                is_first: news == News::Ever,
            });
        }
        self.scheduler.note_progress();
        self.end_spin();
        self.end_look();
        self.looks = 0;
        self.configure_hooks();
    }

    pub(crate) fn known_time(&self, thread: ThreadId) -> Option<u32> {
        self.tracks()
            .then(|| self.memory.time_known(self.active, thread))
    }

    pub(crate) fn backtrace(&mut self) -> Option<NonZeroU16> {
        NonZeroU16::new(self.evidence.capture())
    }

    pub(crate) fn synchronize(&mut self, barrier: Barrier) {
        if !self.is_concurrent {
            return;
        }
        match barrier {
            Barrier::Wake => {
                self.scheduler.touch(Footprint::WAKE, Role::Access);
                self.memory.release(self.active, Channel::Waker);
            }
            Barrier::Woken => {
                self.scheduler.touch(Footprint::AWAIT, Role::Access);
                self.memory.acquire(self.active, Channel::Waker);
            }
            Barrier::Fence if self.scheduler.is_alone() => {
                self.is_concurrent = false;
                self.configure_hooks();
            }
            Barrier::Fence => {
                self.memory.acquire(self.active, Channel::Join);
                self.memory.release(self.active, Channel::Join);
            }
        }
    }

    pub(super) fn note_oddity(&mut self, oddity: Oddity) {
        self.end_spin();
        self.evidence.note_oddity(self.actor.name(), oddity);
    }

    /// Gives the point at which the thread may have lost its turn. A loop that only watches the clock is spinning too.
    pub(crate) fn before_clock(&mut self) -> SwitchPoint {
        self.note_input();
        self.scheduler.count_operation(Change::NONE);
        if self.scheduler.due_threads().next().is_some() {
            return self.reach(Footprint::CLOCK, SwitchPoint::Clock);
        }
        self.scheduler.yield_if_due();
        SwitchPoint::Spinning
    }

    pub(crate) fn read_clock(&mut self) -> Duration {
        self.threads[self.active.0].previous.has_read_clock = true;
        if self.is_concurrent {
            self.scheduler.touch(Footprint::CLOCK, Role::Access);
        }
        self.scheduler.read_clock()
    }

    pub(super) fn note_input(&mut self) {
        self.end_spin();
        self.detector
            .iter_mut()
            .for_each(LivelockDetector::note_input);
    }

    pub(crate) fn random(&mut self, bytes: &mut [u8]) {
        self.note_input();
        self.counts.draws += 1;
        let seed = digest(
            self.seed,
            [self.scheduler.salt, self.thread_number().into()],
        );
        let dice = &mut self.threads[self.active.0].dice;
        dice.get_or_insert(fastrand::Rng::with_seed(seed))
            .fill(bytes);
    }
}
