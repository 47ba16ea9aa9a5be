//! The decisions of an execution. All that a real machine may decide goes through one [`Chooser`].

use std::hash::BuildHasher;
use std::ops::Range;
use std::time::Duration;

use rustc_hash::FxBuildHasher;
use smallvec::SmallVec;
use syncpetri_sys::Operation;

use crate::step::{Footprint, Role, Step, Turn};
use crate::thread::ThreadId;

/// Room for these fits in a block that the allocator keeps at hand.
const USUAL_LENGTH: usize = 24;

/// Makes the decisions of one execution.
pub trait Chooser {
    /// Gives one of the decision's options.
    fn choose(&mut self, decision: Decision<'_>) -> u16;

    /// The thread has given up its turn, as one that spins does. To choose it again soon would starve the others.
    fn yielded(&mut self, _: ThreadId) {}
}

/// A point of an execution at which there are several options.
#[derive(Clone, Copy)]
pub struct Decision<'a> {
    /// How many decisions came before it.
    pub number: usize,
    /// What it is about.
    pub question: Question,
    /// The numbers of threads, or else 0, 1 and so on. The default comes first.
    pub options: &'a [u16],
    /// Whether two of the options are tasks.
    pub is_between_tasks: bool,
    /// The execution so far.
    pub(crate) trace: &'a Trace,
}

/// What a decision is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Question {
    /// Whether the running thread, which is the first option, goes on.
    Preempt,
    /// Who runs next, where a switch is due anyway.
    Next {
        /// So many of the options, from the first, have a timeout that fires if they are chosen.
        due: u16,
        /// To choose any option after so many counts as a preemption.
        free: u16,
    },
    /// Whether something rare happens. With option 0 it does not.
    Rare(Rare),
}

/// What a real machine may do besides switching threads, and seldom does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Rare {
    /// A load reads a store that is not the latest. Later options are older stores.
    StaleRead,
    /// An exchange does, and fails.
    StaleExchange,
    /// A store takes its place before others to the same atomic that ran earlier.
    LateStore,
    /// A thread that yields or spins keeps its turn, for a long while.
    KeptTurn,
    /// A timeout may fire while threads that can run are held up.
    HoldUp,
    /// `Condvar::wait`, `park` or a wait on a futex returns with no wake-up.
    SpuriousWake,
    /// A weak exchange fails although it finds what it expects.
    SpuriousFailure,
}

/// A set of [`Rare`] events.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct RareSet(u8);

/// Where a thread can lose its turn.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum SwitchPoint {
    /// At [`task::switch_point`](crate::task::switch_point).
    Explicit,
    Before(Operation),
    After(Operation),
    Volatile,
    Fence,
    Waiting,
    Waking,
    Clock,
    Io,
    Spinning,
    Blocking,
    /// It starts to unwind, and keeps its turn.
    Panicking,
    /// It ends the execution.
    Failing,
}

impl SwitchPoint {
    pub(crate) fn is_preemption(self) -> bool {
        !matches!(
            self,
            Self::Explicit | Self::Spinning | Self::Blocking | Self::Panicking | Self::Failing
        )
    }
}

/// The address to which a call in the user's own code returns.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct CallSite(pub(crate) usize);

pub(crate) type OptionList = SmallVec<[u16; 8]>;

/// The decisions of one execution, and the steps between them.
#[derive(Debug, Default)]
pub(crate) struct Trace {
    pub(crate) choices: Vec<Choice>,
    /// The options of all the offers.
    options: Vec<u16>,
    pub(crate) steps: Vec<Step>,
    pub(crate) turns: Vec<Turn>,
    /// By thread.
    pub(crate) positions: SmallVec<[Position; 8]>,
    /// Each call from [own code](crate::Config::own_crates) at whose start its thread could be preempted.
    pub(crate) own_calls: Vec<CallSite>,
    /// See [`Step::preemption`].
    preemption: Option<u32>,
    /// Whether the steps show all that depends on the schedule, which takes a check for data races.
    pub(crate) is_reducible: bool,
    /// Whether the code under test gave the machine a chance to preempt it.
    pub(crate) could_preempt: bool,
}

/// How far a thread has got.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Position {
    /// The number of its latest operation, which it may have yet to make.
    pub(crate) operation: u32,
    /// What that touches, if it has yet to make it.
    pub(crate) pending: Option<Footprint>,
    /// The sum of the addresses of the code of its accesses, up to its last turn.
    pub(crate) path: u64,
    /// The call from own code that it was in when it could last be preempted.
    pub(crate) call_site: Option<CallSite>,
    /// If it is an option only because its timeout may fire, the deadline.
    pub(crate) timeout: Option<Duration>,
}

/// A decision that has been made.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Choice {
    pub(crate) question: Question,
    pub(crate) offer: Offer,
    pub(crate) chosen: u16,
    /// Whether the other options are known to lead to nothing new.
    pub(crate) is_futile: bool,
    /// The thread that was running, and its [`Position::operation`].
    pub(crate) thread: u16,
    pub(crate) operation: u32,
    /// How many steps came before it.
    pub(crate) steps: u32,
    /// A hash of all decisions that were offered up to here.
    pub(crate) digest: u64,
}

/// Options that a trace holds. Most decisions have those of the one before.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Offer {
    start: u32,
    length: u16,
    pub(crate) default: u16,
    pub(crate) is_between_tasks: bool,
    digest: u32,
}

impl Rare {
    /// Each kind.
    pub const ALL: [Self; 7] = [
        Self::StaleRead,
        Self::StaleExchange,
        Self::LateStore,
        Self::KeptTurn,
        Self::HoldUp,
        Self::SpuriousWake,
        Self::SpuriousFailure,
    ];

    /// How many preemptions it counts for. Nearly every spurious event is answered by a loop that
    /// tries again, so those come after the schedules that are likelier to fail.
    pub fn cost(self) -> usize {
        match self {
            Self::SpuriousWake | Self::SpuriousFailure => 2,
            _ => 1,
        }
    }
}

impl RareSet {
    /// Whether it has this kind.
    #[inline]
    pub fn contains(self, rare: Rare) -> bool {
        self.0 >> rare as u8 & 1 == 1
    }

    /// The kinds that are in either.
    pub fn union(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

impl FromIterator<Rare> for RareSet {
    fn from_iter<I: IntoIterator<Item = Rare>>(kinds: I) -> Self {
        Self(
            kinds
                .into_iter()
                .fold(0, |bits, rare| bits | 1 << rare as u8),
        )
    }
}

impl Choice {
    /// How many preemptions the option at this position counts for.
    pub(crate) fn cost(&self, position: usize) -> usize {
        match self.question {
            _ if position == 0 => 0,
            Question::Next { free, .. } => usize::from(position >= free.into()),
            Question::Preempt => 1,
            Question::Rare(rare) => rare.cost(),
        }
    }
}

impl Trace {
    /// Later decisions take their default. A trace of this length takes about 10 MB.
    pub(crate) const MAX_DECISIONS: usize = 100_000;
    /// The same for steps, which a thread makes even when there is nothing to decide.
    const MAX_STEPS: usize = 4 * Self::MAX_DECISIONS;

    /// That of an execution which starts on the main task.
    pub(crate) fn begin(tasks: usize, is_reducible: bool) -> Self {
        let mut trace = Self {
            choices: Vec::with_capacity(USUAL_LENGTH),
            options: Vec::with_capacity(USUAL_LENGTH),
            steps: Vec::with_capacity(USUAL_LENGTH),
            turns: Vec::with_capacity(USUAL_LENGTH),
            positions: SmallVec::from_elem(Position::default(), tasks),
            is_reducible,
            ..Self::default()
        };
        trace.begin_turn(ThreadId::MAIN, None);
        trace
    }

    /// Whether it has no room for the rest of its execution.
    #[inline]
    pub(crate) fn is_full(&self) -> bool {
        self.choices.len() >= Self::MAX_DECISIONS || self.steps.len() >= Self::MAX_STEPS
    }

    pub(crate) fn begin_turn(&mut self, thread: ThreadId, decision: Option<usize>) {
        if let Some(last) = self.turns.last_mut() {
            last.last_operation = self.positions[usize::from(last.thread)].operation;
        }
        self.preemption = None;
        self.turns.push(Turn {
            thread: thread.0 as u16,
            decision: decision.map(|number| number as u32),
            decisions: self.choices.len() as u32,
            first_step: self.steps.len() as u32,
            last_operation: u32::MAX,
            is_stutter: false,
        });
    }

    /// The positions of the steps of a turn.
    pub(crate) fn steps_of(&self, turn: usize) -> Range<usize> {
        let next = self.turns.get(turn + 1);
        let end = next.map_or(self.steps.len(), |next| next.first_step as usize);
        self.turns[turn].first_step as usize..end
    }

    #[inline]
    pub(crate) fn begin_operation(&mut self, thread: ThreadId, pending: Option<Footprint>) {
        let position = &mut self.positions[thread.0];
        position.operation += 1;
        position.pending = pending;
    }

    /// The running thread has not been preempted at the latest decision.
    #[inline]
    pub(crate) fn pass(&mut self) {
        self.preemption = Some(self.choices.len() as u32 - 1);
    }

    #[inline]
    pub(crate) fn add_step(&mut self, thread: ThreadId, footprint: Footprint, role: Role) {
        self.steps.push(Step {
            footprint,
            role,
            operation: self.positions[thread.0].operation,
            preemption: self.preemption,
        });
    }

    /// Keeps the options of the next decision, and perhaps of more.
    pub(crate) fn offer(&mut self, options: &[u16], is_between_tasks: bool) -> Offer {
        let offer = Offer {
            start: self.options.len() as u32,
            length: options.len() as u16,
            default: options[0],
            is_between_tasks,
            digest: FxBuildHasher.hash_one(options) as u32,
        };
        self.options.extend_from_slice(options);
        offer
    }

    #[inline]
    pub(crate) fn options(&self, offer: Offer) -> &[u16] {
        &self.options[offer.start as usize..][..offer.length.into()]
    }

    /// Has the chooser make the next decision, which `thread` has come to, and records it.
    #[inline(always)]
    pub(crate) fn ask(
        &mut self,
        chooser: &mut dyn Chooser,
        (thread, point): (ThreadId, Option<SwitchPoint>),
        question: Question,
        offer: Offer,
    ) -> u16 {
        let options = self.options(offer);
        let wanted = chooser.choose(Decision {
            number: self.choices.len(),
            question,
            options,
            is_between_tasks: offer.is_between_tasks,
            trace: self,
        });
        // A program that is not deterministic may offer other options than a schedule expects.
        let is_offered = wanted == offer.default || options.contains(&wanted);
        let chosen = if is_offered { wanted } else { offer.default };
        self.choices.push(Choice {
            digest: FxBuildHasher.hash_one((self.digest(), point, offer.digest)),
            question,
            offer,
            chosen,
            is_futile: false,
            thread: thread.0 as u16,
            operation: self.positions[thread.0].operation,
            steps: self.steps.len() as u32,
        });
        chosen
    }

    /// How many preemptions the option that a choice has taken counts for.
    pub(crate) fn cost_of(&self, choice: &Choice) -> usize {
        let mut options = self.options(choice.offer).iter();
        choice.cost(
            options
                .position(|option| *option == choice.chosen)
                .unwrap_or(0),
        )
    }

    /// The same for all of its choices.
    pub(crate) fn cost(&self) -> usize {
        self.choices.iter().map(|choice| self.cost_of(choice)).sum()
    }

    /// Two traces with the same one were offered the same decisions.
    #[inline]
    pub(crate) fn digest(&self) -> u64 {
        self.choices.last().map_or(0, |choice| choice.digest)
    }
}
