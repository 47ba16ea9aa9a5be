//! Recognises the calls of std's channels, so that a search treats each as a single step.
//!
//! A send or a receive takes about six atomic operations. Those functions are generic, so they are
//! compiled with the test and known only by their names. One that has been inlined is searched
//! inside, like any other code. A channel with no buffer works under a `Mutex`, and needs none of this.

use std::ops::Range;

use rustc_hash::FxHashMap;
use syncpetri_sys::symbol_table::SymbolTable;
use syncpetri_sys::{Atomic, Caller, Operation, frames, heap};

/// A function is of a kind if its mangled name has both of these parts.
const FUNCTIONS: [([&str; 2], Kind); 13] = [
    (["3std4sync4mpmc5array", "4send"], Kind::Transfer),
    (["3std4sync4mpmc5array", "4recv"], Kind::Transfer),
    (["3std4sync4mpmc5array", "8try_send"], Kind::Transfer),
    (["3std4sync4mpmc5array", "8try_recv"], Kind::Transfer),
    (["3std4sync4mpmc4list", "4send"], Kind::Transfer),
    (["3std4sync4mpmc4list", "8try_recv"], Kind::Transfer),
    (["3std4sync4mpmc4list", "4recv"], Kind::Receive),
    (["3std4sync4mpmc7counter", "7acquire"], Kind::Count),
    (["3std4sync4mpmc7counter", "7release"], Kind::Count),
    (
        ["$LT$std..sync..mpmc..Sender", "Clone$GT$5clone"],
        Kind::Count,
    ),
    (
        ["$LT$std..sync..mpmc..Sender", "Drop$GT$4drop"],
        Kind::Count,
    ),
    (
        ["$LT$std..sync..mpmc..Receiver", "Clone$GT$5clone"],
        Kind::Count,
    ),
    (
        ["$LT$std..sync..mpmc..Receiver", "Drop$GT$4drop"],
        Kind::Count,
    ),
];
/// Unoptimised, one of those is at most the fourth caller of its first hook.
const DEPTH: usize = 4;
/// No call has so many operations unless it spins, and then its thread must be able to lose its turn.
const MAX_OPERATIONS: u32 = 200;
/// The block with a channel's counts and indices is smaller than this.
const CHANNEL_BYTES: usize = 1_024;

/// Where the [`FUNCTIONS`] lie in the program.
#[derive(Default)]
pub(super) struct ChannelCode {
    functions: Vec<(Range<usize>, Kind)>,
    /// The kind at each address that has been looked up.
    known: FxHashMap<usize, Option<Kind>>,
}

/// What a call does.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Kind {
    /// It sends or receives, and runs none of the user's code.
    Transfer,
    /// It is `recv` on an unbounded channel. That gets the same message whether it comes before the
    /// send or after, and no other thread can tell that it has happened. So it races with nothing.
    Receive,
    /// It clones or drops an end. That may drop messages, whose destructors are the user's code.
    Count,
}

/// A call that a thread has begun.
#[derive(Clone, Copy)]
pub(super) struct ChannelCall {
    pub(super) kind: Kind,
    /// Where the function returns to.
    origin: Caller,
    /// The address that its first operation accesses.
    first_address: usize,
    /// A digest of that operation's callers.
    first_path: u64,
    operations: u32,
    /// Whether it has waited, and so will make its first operation again.
    pub(super) has_waited: bool,
}

/// Where an operation stands in a call.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Part {
    First,
    Rest,
}

impl ChannelCode {
    pub(super) fn of(symbols: &SymbolTable) -> Self {
        let kind_of = |name: &str| {
            let mut kinds = FUNCTIONS.iter();
            let (_, kind) =
                kinds.find(|(parts, _)| parts.iter().all(|part| name.contains(part)))?;
            Some(*kind)
        };
        // The name of a destructor has that of its type, which may be a closure in one of the functions.
        let named = symbols.functions();
        let named =
            named.filter(|(_, name)| name.contains("mpmc") && !name.contains("drop_in_place"));
        let functions: Vec<(Range<usize>, Kind)> = named
            .filter_map(|(code, name)| Some((code, kind_of(name)?)))
            .collect();
        Self {
            functions,
            known: FxHashMap::default(),
        }
    }

    /// Tells which part of a channel's call `atomic` is, if any, and updates the thread's current `call`.
    /// `has_read_clock` says that the thread has just read the clock, as `recv_timeout` does first.
    #[inline]
    pub(super) fn follow(
        &mut self,
        call: &mut Option<ChannelCall>,
        atomic: &Atomic,
        stack: &Range<usize>,
        has_read_clock: bool,
    ) -> Option<Part> {
        if let Some(current) = call.as_mut()
            && current.operations < MAX_OPERATIONS
            && let Some(path) = current.path_to(atomic.caller, stack)
            // A loop makes its next call from the same frame, and only the first operation shows that.
            && (path != current.first_path || std::mem::take(&mut current.has_waited))
        {
            current.operations += u32::from(current.kind != Kind::Count);
            let is_own = current.kind != Kind::Count || current.is_in_channel(atomic.address);
            return is_own.then_some(Part::Rest);
        }
        *call = self.call_begun_by(atomic, stack, has_read_clock);
        call.map(|_| Part::First)
    }

    #[inline]
    fn call_begun_by(
        &mut self,
        atomic: &Atomic,
        stack: &Range<usize>,
        has_read_clock: bool,
    ) -> Option<ChannelCall> {
        let is_count = match (atomic.operation, atomic.size) {
            (Operation::Load, 8) => false,
            (Operation::Update, 8) if atomic.operand == 1 => true,
            _ => return None,
        };
        let mut nearest = callers(atomic.caller, stack).take(DEPTH);
        let (inside, kind) = nearest.find_map(|call| Some((call, self.kind_at(call.code)?)))?;
        let mut call = ChannelCall {
            kind: match kind {
                Kind::Receive if has_read_clock => Kind::Transfer,
                kind => kind,
            },
            origin: frames::parent(inside, stack).filter(|_| is_count == (kind == Kind::Count))?,
            first_address: atomic.address,
            first_path: 0,
            operations: 0,
            has_waited: false,
        };
        call.first_path = call.path_to(atomic.caller, stack)?;
        Some(call)
    }

    #[inline]
    fn kind_at(&mut self, address: usize) -> Option<Kind> {
        *self.known.entry(address).or_insert_with(|| {
            let mut functions = self.functions.iter();
            let (_, kind) = functions.find(|(code, _)| code.contains(&address))?;
            Some(*kind)
        })
    }
}

impl ChannelCall {
    /// Whether `hook` is called from within it, and cannot be of the user's code.
    pub(super) fn has_made(&self, hook: Caller, stack: &Range<usize>) -> bool {
        self.kind != Kind::Count && self.path_to(hook, stack).is_some()
    }

    /// A digest of the callers from this call's origin to `hook`. None if the call has returned.
    fn path_to(&self, hook: Caller, stack: &Range<usize>) -> Option<u64> {
        let mut path = 0_u64;
        for call in callers(hook, stack) {
            if call.frame >= self.origin.frame {
                let is_origin = (call.frame, call.code) == (self.origin.frame, self.origin.code);
                return is_origin.then_some(path);
            }
            path = path.rotate_left(7) ^ call.code as u64;
        }
        None
    }

    /// Whether the address is in the same block as that of its first operation.
    pub(super) fn is_in_channel(&self, address: usize) -> bool {
        let distance = address.abs_diff(self.first_address);
        distance < CHANNEL_BYTES && !heap::is_invalid(address.min(self.first_address), distance + 1)
    }
}

/// `first` and its callers, innermost first.
fn callers(first: Caller, stack: &Range<usize>) -> impl Iterator<Item = Caller> {
    let parent =
        |call: &Caller| frames::parent(*call, stack).filter(|parent| parent.frame > call.frame);
    std::iter::successors(Some(first), parent)
}
