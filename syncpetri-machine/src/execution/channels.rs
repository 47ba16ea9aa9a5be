//! Recognises a send or a receive on one of std's channels, so that a search treats it as a single step.
//!
//! Each takes about six atomic operations, and none runs the user's code. They are generic, so they
//! are compiled with the test and known only by the names of their functions. One that has been
//! inlined into the user's function is searched inside, like any other code.
//!
//! `recv` on an unbounded channel is no step at all. It gets the same message whether it comes before
//! the send or after, and no other thread can tell that it has happened.

use std::ops::Range;

use syncpetri_sys::symbol_table::SymbolTable;
use syncpetri_sys::{Atomic, Caller, Operation, frames};

use crate::scheduler::digest;

/// The module of std that has the channels, in each of Rust's manglings.
const MODULE: [&str; 2] = ["3std4sync4mpmc", "std..sync..mpmc"];
/// A function with one of these in its name may drop messages, and so run the user's code.
const DROPPING: [&str; 4] = ["drop", "release", "discard", "disconnect"];
/// The function that receives from an unbounded channel has both of these in its name.
const UNBOUNDED_RECEIVE: [&str; 2] = ["4mpmc4list", "4recv"];
/// Unoptimised, a channel's method is the third caller of a hook.
const DEPTH: usize = 3;
/// No call has so many operations unless it spins, and then its thread must be able to lose its turn.
const MAX_OPERATIONS: u32 = 200;

/// The functions that send and receive, in the order of their addresses.
#[derive(Default)]
pub(super) struct ChannelCode(Vec<Function>);

struct Function {
    code: Range<usize>,
    is_unbounded_receive: bool,
}

/// A send or a receive that a thread has begun.
#[derive(Clone, Copy)]
pub(super) struct ChannelCall {
    /// The user's call of the channel's outermost function.
    origin: Caller,
    /// A digest of the callers of its first operation.
    start: u64,
    operations: u32,
    /// Whether its order with the steps of other threads can matter.
    pub(super) is_step: bool,
    /// Whether it has waited, and so will make its first operation again.
    pub(super) has_waited: bool,
}

/// Where an operation stands in a channel's call.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Part {
    First,
    Rest,
}

impl ChannelCode {
    pub(super) fn of(symbols: &SymbolTable) -> Self {
        let is_wanted = |name: &str| {
            MODULE.iter().any(|module| name.contains(module))
                && !DROPPING.iter().any(|word| name.contains(word))
        };
        let functions = symbols.functions().filter(|(_, name)| is_wanted(name));
        let function = |(code, name): (_, &str)| Function {
            code,
            is_unbounded_receive: UNBOUNDED_RECEIVE.iter().all(|part| name.contains(part)),
        };
        let mut functions: Vec<Function> = functions.map(function).collect();
        functions.sort_unstable_by_key(|function| function.code.start);
        Self(functions)
    }

    /// The one that has made this call.
    fn function_of(&self, call: &Caller) -> Option<&Function> {
        let after = self
            .0
            .partition_point(|function| function.code.start <= call.code);
        self.0[..after]
            .last()
            .filter(|function| call.code < function.code.end)
    }

    /// Follows the thread, whose latest operation was part of `call`, to its next operation.
    /// `has_read_clock` says that it has done so in between, as `recv_timeout` does first.
    #[inline]
    pub(super) fn follow(
        &self,
        call: &mut Option<ChannelCall>,
        atomic: &Atomic,
        stack: &Range<usize>,
        has_read_clock: bool,
    ) -> Option<Part> {
        // Each call that is not under a lock starts by loading an index.
        let may_start = (atomic.operation, atomic.size) == (Operation::Load, 8);
        if let Some(current) = call.as_mut()
            && current.operations < MAX_OPERATIONS
            && let Some(path) = current.path_to(atomic.caller, stack)
        {
            // A loop makes its next call from the same frame, and only the first operation shows that.
            if path != current.start || std::mem::take(&mut current.has_waited) {
                current.operations += 1;
                return Some(Part::Rest);
            }
        }
        *call = may_start
            .then(|| self.call_of(atomic.caller, stack))
            .flatten()
            .map(|new| ChannelCall {
                is_step: new.is_step || has_read_clock,
                ..new
            });
        call.map(|_| Part::First)
    }

    fn call_of(&self, hook: Caller, stack: &Range<usize>) -> Option<ChannelCall> {
        let inside = callers(hook, stack)
            .take(DEPTH)
            .find(|call| self.function_of(call).is_some())?;
        let origin = callers(inside, stack).find(|call| self.function_of(call).is_none())?;
        let mut functions = callers(inside, stack).map_while(|call| self.function_of(&call));
        let mut call = ChannelCall {
            origin,
            start: 0,
            operations: 0,
            is_step: !functions.any(|function| function.is_unbounded_receive),
            has_waited: false,
        };
        call.start = call.path_to(hook, stack)?;
        Some(call)
    }
}

impl ChannelCall {
    /// A digest of the callers from this call's origin to `hook`. None if the call has returned.
    fn path_to(&self, hook: Caller, stack: &Range<usize>) -> Option<u64> {
        let mut path = 0;
        for call in callers(hook, stack) {
            if call.frame >= self.origin.frame {
                let is_origin = (call.frame, call.code) == (self.origin.frame, self.origin.code);
                return is_origin.then_some(path);
            }
            path = digest(path, [call.code as u64]);
        }
        None
    }

    /// Whether `hook` is called from within it.
    pub(super) fn contains(&self, hook: Caller, stack: &Range<usize>) -> bool {
        self.path_to(hook, stack).is_some()
    }
}

/// `first` and its callers, innermost first.
fn callers(first: Caller, stack: &Range<usize>) -> impl Iterator<Item = Caller> {
    let parent =
        |call: &Caller| frames::parent(*call, stack).filter(|parent| parent.frame > call.frame);
    std::iter::successors(Some(first), parent)
}
