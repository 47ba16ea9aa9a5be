//! Recognises the operations of std's locks, so that a search treats each call of one as a single step.
//!
//! A library's own locks are what is under test, and std's are not. Their slow paths are precompiled,
//! so those are known by the names of their functions, and nothing is decided inside them. Their fast
//! paths are inlined. One of those is known once it has failed and led into a slow path, and is told
//! by its chain of callers from then on.
//!
//! What is learned only labels steps, and never changes what an execution does or decides. So a
//! schedule replays in a process that has learned nothing.

use std::ops::Range;

use rustc_hash::FxHashMap;
use syncpetri_sys::symbol_table::SymbolTable;
use syncpetri_sys::{Atomic, Caller, Operation, Order, frames};

use super::channels::ChannelCode;
use crate::scheduler::digest;

/// Unoptimised, a lock's method is the third caller of its hook.
const DEPTH: usize = 4;

/// The ends of mangled names.
const FUNCTIONS: [(&str, Function); 17] = [
    ("5Mutex14lock_contended", Function::SlowLock),
    ("6RwLock15write_contended", Function::SlowLock),
    ("6RwLock14read_contended", Function::SlowRead),
    ("6RwLock22wake_writer_or_readers", Function::SlowUnlock),
    ("5futex10futex_wait", Function::FutexWait),
    ("5futex7Condvar4wait", Function::Wait),
    ("_7Condvar4wait", Function::Wait),
    ("7Condvar12wait_timeout", Function::Wait),
    ("7Condvar21wait_optional_timeout", Function::Wait),
    ("7Condvar10notify_one", Function::Notify),
    ("7Condvar10notify_all", Function::Notify),
    ("6Thread4park", Function::Park),
    ("6Thread12park_timeout", Function::Park),
    ("6thread4park", Function::Park),
    ("6thread12park_timeout", Function::Park),
    ("9functions4park", Function::Park),
    ("9functions12park_timeout", Function::Park),
];

/// The function that has called a hook.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Function {
    Other,
    /// The slow path of `Mutex::lock` or of `RwLock::write`.
    SlowLock,
    SlowRead,
    SlowUnlock,
    FutexWait,
    /// Of a `Condvar`.
    Wait,
    Notify,
    Park,
    WeakExchange,
}

/// The first operation of a lock's fast path.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Attempt {
    /// The exchange of `Mutex::lock` or of `RwLock::write`.
    Exchange,
    /// The load of `RwLock::read`, which an exchange follows.
    Load,
}

/// The callers of a hook, innermost first.
#[derive(Clone, Copy, Default)]
pub(super) struct Chain([Caller; DEPTH]);

/// What is known of the program's code. It holds for all executions.
#[derive(Default)]
pub(super) struct StdCalls {
    symbols: Option<SymbolTable>,
    channels: Option<ChannelCode>,
    functions: FxHashMap<usize, Function>,
    /// By the digest of a chain, up to the function that calls the slow path.
    attempts: FxHashMap<u64, Attempt>,
}

impl Function {
    fn named(symbol: &str) -> Self {
        if symbol.contains("4core") && symbol.contains("28atomic_compare_exchange_weak") {
            return Self::WeakExchange;
        }
        // LLVM may add a suffix after a dot. The older of Rust's two manglings ends in a hash.
        let name = symbol.split('.').next().unwrap_or(symbol);
        let hash = name.rfind("17h").filter(|_| name.starts_with("_ZN"));
        let name = &name[..hash.unwrap_or(name.len())];
        let is_named = |(end, _): &&(&str, Self)| name.ends_with(end) && name.contains("3std");
        FUNCTIONS
            .iter()
            .find(is_named)
            .map_or(Self::Other, |(_, function)| *function)
    }
}

impl Chain {
    /// That of an operation of the running thread, if a lock's fast path might start so.
    #[inline]
    pub(super) fn of_attempt(atomic: &Atomic, stack: &Range<usize>) -> Option<Self> {
        let is_like = match atomic.operation {
            Operation::Load => atomic.order == Order::Relaxed,
            Operation::CompareExchange => atomic.order == Order::Acquire,
            Operation::Store | Operation::Update => false,
        };
        (is_like && atomic.size == 4).then(|| {
            let mut chain = [atomic.caller; DEPTH];
            for depth in 1..DEPTH {
                chain[depth] = frames::parent(chain[depth - 1], stack).unwrap_or_default();
            }
            Self(chain)
        })
    }

    /// Each caller, with a digest of the code of all up to it.
    #[inline]
    fn prefixes(&self) -> impl Iterator<Item = (Caller, u64)> {
        self.0.iter().scan(0, |sum, call| {
            *sum = digest(*sum, [call.code as u64]);
            Some((*call, *sum))
        })
    }
}

impl StdCalls {
    #[inline]
    pub(super) fn function_of(&mut self, atomic: &Atomic) -> Function {
        match self.functions.get(&atomic.caller.code) {
            Some(function) => *function,
            None => self.look_up(atomic.caller.code),
        }
    }

    #[inline]
    pub(super) fn channels(&mut self) -> &mut ChannelCode {
        if self.channels.is_none() {
            self.channels = self.symbols().map(ChannelCode::of);
        }
        self.channels.get_or_insert_default()
    }

    /// Without them, std's locks and channels are searched inside, and no exchange is known to be weak.
    pub(super) fn symbols(&mut self) -> Option<&SymbolTable> {
        if self.symbols.is_none() {
            self.symbols = SymbolTable::open().ok();
        }
        self.symbols.as_ref()
    }

    #[cold]
    fn look_up(&mut self, code: usize) -> Function {
        let name = self.symbols().and_then(|symbols| symbols.name_at(code));
        let function = name.map_or(Function::Other, Function::named);
        self.functions.insert(code, function);
        function
    }

    #[inline]
    pub(super) fn attempt_of(&self, chain: &Chain) -> Option<Attempt> {
        let mut prefixes = chain.prefixes().take_while(|_| !self.attempts.is_empty());
        prefixes.find_map(|(_, sum)| self.attempts.get(&sum).copied())
    }

    /// The function that has made the operation with this chain, or had it made, has gone on to `slow_path`.
    pub(super) fn learn(&mut self, chain: &Chain, attempt: Attempt, slow_path: Caller) {
        let mut prefixes = chain.prefixes();
        if let Some((_, sum)) = prefixes.find(|(call, _)| call.frame == slow_path.frame) {
            self.attempts.insert(sum, attempt);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn functions_are_known_in_both_manglings() {
        for (symbol, function) in [
            (
                "_RNvMNtNtNtNtCs1_3std3sys4sync5mutex5futexNtB2_5Mutex14lock_contended",
                Function::SlowLock,
            ),
            (
                "_ZN3std3sys4sync7condvar5futex7Condvar4wait17h0123456789abcdefE.llvm.7",
                Function::Wait,
            ),
            (
                "_ZN3std4sync6poison7condvar7Condvar4wait17h0123456789abcdefE",
                Function::Other,
            ),
            (
                "_ZN9async_std6thread4park17h0123456789abcdefE",
                Function::Other,
            ),
        ] {
            assert_eq!(Function::named(symbol), function, "{symbol}");
        }
    }
}
