//! The decisions of an execution. All that a real machine may decide goes through one [`Chooser`].

use std::hash::BuildHasher;

use rustc_hash::FxBuildHasher;
use smallvec::SmallVec;
use syncpetri_sys::Operation;

use crate::thread::ThreadId;

/// Room for these fits in a block that the allocator keeps at hand.
const USUAL_DECISIONS: usize = 40;

/// Makes the decisions of one execution.
pub trait Chooser {
    /// Gives one of the decision's options.
    fn choose(&mut self, decision: Decision<'_>) -> u16;

    /// The thread has given up its turn, as one that spins does. To choose it again soon would starve the others.
    fn yielded(&mut self, _: ThreadId) {}
}

/// A point of an execution at which there are several options.
#[derive(Clone, Copy, Debug)]
pub struct Decision<'a> {
    /// How many decisions came before it.
    pub number: usize,
    /// What it is about.
    pub question: Question,
    /// The numbers of threads, or of values. The default comes first.
    pub options: &'a [u16],
    /// Whether two of the options are tasks.
    pub is_between_tasks: bool,
}

/// What a decision is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Question {
    /// Whether the running thread, which is the first option, goes on.
    Preempt,
    /// Who runs next, where a switch is due anyway.
    Next {
        /// To choose any option after so many counts as a preemption.
        free: u16,
    },
    /// What a load reads. Option 0 is the latest store, and the others are ever older.
    Value,
}

/// Where a thread can lose its turn.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum SwitchPoint {
    /// At [`task::switch_point`](crate::task::switch_point).
    Explicit,
    Before(Operation),
    After(Operation),
    Volatile,
    Waking,
    Spinning,
    Blocking,
}

pub(crate) type OptionList = SmallVec<[u16; 8]>;

/// The numbers of the decisions at which a preemption is worth an execution.
pub(crate) type Backtracks = SmallVec<[u16; 8]>;

/// The decisions of one execution.
#[derive(Debug, Default)]
pub(crate) struct Trace {
    pub(crate) choices: Vec<Choice>,
    offers: Vec<OptionList>,
    pub(crate) backtracks: Backtracks,
    /// Whether the code under test gave the machine a chance to preempt it.
    pub(crate) could_preempt: bool,
}

/// A decision that has been made.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Choice {
    pub(crate) question: Question,
    pub(crate) offer: Offer,
    pub(crate) chosen: u16,
    /// A hash of all decisions that were offered up to here.
    pub(crate) digest: u64,
}

/// Options that a trace holds. Most decisions have those of the one before.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Offer {
    position: u16,
    pub(crate) default: u16,
    pub(crate) is_between_tasks: bool,
    digest: u32,
}

impl Trace {
    /// Later decisions take their default, so that a number fits 16 bits and a trace stays small.
    pub(crate) const MAX_DECISIONS: usize = 10_000;

    pub(crate) fn with_room() -> Self {
        Self {
            choices: Vec::with_capacity(USUAL_DECISIONS),
            offers: Vec::with_capacity(USUAL_DECISIONS / 4),
            ..Self::default()
        }
    }

    /// Keeps the options of the next decision, and perhaps of more.
    pub(crate) fn offer(&mut self, options: OptionList, is_between_tasks: bool) -> Offer {
        let offer = Offer {
            position: self.offers.len() as u16,
            default: options[0],
            is_between_tasks,
            digest: FxBuildHasher.hash_one(&options) as u32,
        };
        self.offers.push(options);
        offer
    }

    #[inline]
    pub(crate) fn options(&self, offer: Offer) -> &[u16] {
        &self.offers[usize::from(offer.position)]
    }

    /// Has the chooser make the next decision, and records it.
    #[inline(always)]
    pub(crate) fn ask(
        &mut self,
        chooser: &mut dyn Chooser,
        point: SwitchPoint,
        question: Question,
        offer: Offer,
    ) -> u16 {
        let options = self.options(offer);
        let wanted = chooser.choose(Decision {
            number: self.choices.len(),
            question,
            options,
            is_between_tasks: offer.is_between_tasks,
        });
        // A program that is not deterministic may offer other options than a schedule expects.
        let is_offered = wanted == offer.default || options.contains(&wanted);
        let chosen = if is_offered { wanted } else { offer.default };
        self.choices.push(Choice {
            digest: FxBuildHasher.hash_one((self.digest(), point, offer.digest)),
            question,
            offer,
            chosen,
        });
        chosen
    }

    /// Two traces with the same one were offered the same decisions.
    #[inline]
    pub(crate) fn digest(&self) -> u64 {
        self.choices.last().map_or(0, |choice| choice.digest)
    }
}
