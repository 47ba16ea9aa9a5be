//! Says what each atomic operation is to the search: a step of the program's, or a part of std's own work.

use rustc_hash::FxHashMap;
use syncpetri_sys::arcs::{self, Held};
use syncpetri_sys::dispatch::latest_value;
use syncpetri_sys::{Atomic, Caller, Operation, Order, frames};

use super::channels::{ChannelCall, Kind, Part};
use super::std_calls::{Attempt, Chain, Function};
use super::{Execution, ThreadState};
use crate::step::Role;
use crate::thread::ThreadId;

/// What an operation is.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Class {
    /// Whether its thread may lose its turn before it.
    pub(super) is_point: bool,
    /// Whether it may read an old store, or take its place before others.
    pub(super) may_be_weak: bool,
    /// Whether it counts up or down, so that only reaching zero depends on the order.
    pub(super) is_count: bool,
    /// Whether its order with the steps of other threads can matter.
    pub(super) is_step: bool,
    /// This alone may depend on what has been [learned](super::std_calls).
    pub(super) role: Role,
}

/// What std uses a word for.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum StdWord {
    /// The state of a lock, or some other on which std waits in a loop.
    Lock,
    Condvar,
    Parker,
    /// A scope's count of running threads.
    Scope,
}

/// What has been recognised in this execution.
#[derive(Default)]
pub(super) struct Recognised {
    /// By address.
    pub(super) words: FxHashMap<usize, StdWord>,
    /// The words on which there has been a learned attempt.
    locks: Vec<usize>,
    /// The threads that hold a lock for reading, each with its address and the count of plain writes then.
    readers: Vec<(ThreadId, usize, u64)>,
    /// For the latest channels that have lost all their senders or their receiver, the address of that count.
    half_closed: Vec<usize>,
}

/// The last operations of a thread.
#[derive(Default)]
pub(super) struct Previous {
    /// Its latest load and its latest exchange that were like attempts, with their addresses.
    load: Option<(usize, Chain)>,
    exchange: Option<(usize, Chain)>,
    /// Whether its latest operation was in the middle of one of std's calls.
    is_inside: bool,
    /// Whether that was the load of `RwLock::read`.
    is_reading: bool,
    /// Whether it has just been the last thread to leave a scope, and so wakes the owner next.
    pub(super) ends_scope: bool,
    /// The send or receive that its latest operation was part of.
    pub(super) channel_call: Option<ChannelCall>,
    /// Whether it has read the clock since that operation.
    pub(super) has_read_clock: bool,
}

impl Class {
    pub(super) const ORDINARY: Self = Self {
        is_point: true,
        may_be_weak: true,
        is_count: false,
        is_step: true,
        role: Role::Access,
    };
    const INNER: Self = Self {
        is_point: false,
        ..Self::of_std(Role::Inner)
    };

    const fn of_std(role: Role) -> Self {
        Self {
            may_be_weak: false,
            role,
            ..Self::ORDINARY
        }
    }

    const fn counting(self) -> Self {
        Self {
            is_count: true,
            ..self
        }
    }
}

impl Recognised {
    pub(super) fn clear(&mut self) {
        self.words.clear();
        self.locks.clear();
        self.readers.clear();
        self.half_closed.clear();
    }

    /// The role of the operation with which `call` counts an end of a channel. Once the receiver has
    /// gone, nobody can tell which sender is the last to go.
    fn role_of_count(&mut self, call: &ChannelCall, atomic: &Atomic) -> Role {
        let mut counts = self.half_closed.iter();
        let other_side = counts.position(|count| call.is_in_channel(*count));
        if atomic.order == Order::AcqRel && latest_value(atomic) == 1 {
            match other_side {
                Some(position) => _ = self.half_closed.remove(position),
                None => remember(&mut self.half_closed, atomic.address),
            }
        }
        other_side.map_or(Role::Access, |_| Role::Bookkeeping)
    }

    fn is_lock(&self, address: usize) -> bool {
        self.locks.contains(&address) || self.words.get(&address) == Some(&StdWord::Lock)
    }
}

/// Keeps the latest few. A lock that is forgotten is recognised again at its next attempt, and a
/// channel only costs more schedules.
fn remember(addresses: &mut Vec<usize>, address: usize) {
    if !addresses.contains(&address) {
        if addresses.len() == 16 {
            addresses.remove(0);
        }
        addresses.push(address);
    }
}

impl Execution {
    #[inline]
    pub(super) fn classify(&mut self, atomic: &Atomic) -> Class {
        let class = self.classify_alone(atomic);
        let ThreadState {
            previous, stack, ..
        } = &mut self.threads[self.active.0];
        let channels = self.std_calls.channels();
        let has_read_clock = std::mem::take(&mut previous.has_read_clock);
        let part = channels.follow(&mut previous.channel_call, atomic, stack, has_read_clock);
        let Some((part, call)) = part.zip(previous.channel_call) else {
            return class;
        };
        let class = Class {
            is_point: part == Part::First,
            may_be_weak: false,
            ..class
        };
        match call.kind {
            Kind::Count if part == Part::First => Class {
                role: self.recognised.role_of_count(&call, atomic),
                ..class.counting()
            },
            // Its one step marks the message as read, and so follows the send of that message.
            Kind::Receive => Class {
                is_step: (atomic.operation, atomic.order) == (Operation::Update, Order::AcqRel),
                role: Role::Inner,
                ..class
            },
            Kind::Count | Kind::Transfer => class,
        }
    }

    /// The send or receive on one of std's channels from within which this hook is called.
    pub(super) fn channel_call(&self, hook: Caller) -> Option<ChannelCall> {
        let state = &self.threads[self.active.0];
        let call = state.previous.channel_call;
        call.filter(|call| call.has_made(hook, &state.stack))
    }

    /// Its class where it is no part of a channel's call.
    #[inline]
    fn classify_alone(&mut self, atomic: &Atomic) -> Class {
        let previous = &mut self.threads[self.active.0].previous;
        let was_inside = std::mem::take(&mut previous.is_inside);
        let was_reading = std::mem::take(&mut previous.is_reading);
        let ends_scope = std::mem::take(&mut previous.ends_scope);
        match atomic.size {
            4 if ends_scope => Class::INNER,
            4 => self.classify_futex_word(atomic, was_inside, was_reading),
            8 => self.classify_count(atomic),
            _ => Class::ORDINARY,
        }
    }

    #[inline]
    fn classify_count(&self, atomic: &Atomic) -> Class {
        let is_count = atomic.operation == Operation::Update
            && atomic.operand == 1
            && matches!(atomic.order, Order::Relaxed | Order::Release);
        let is_down = is_count && atomic.order == Order::Release;
        match arcs::held_at(atomic.address) {
            Some(Held::Value) if is_count => Class::ORDINARY.counting(),
            Some(Held::Value) => Class::ORDINARY,
            // `JoinHandle::is_finished` looks at this count, so there the order matters.
            Some(Held::Thread) => Class {
                is_point: is_down
                    || (atomic.operation, atomic.order) == (Operation::Load, Order::Relaxed),
                is_count,
                ..Class::of_std(Role::Bookkeeping)
            },
            None if self.has_scopes
                && self.recognised.words.get(&atomic.address) == Some(&StdWord::Scope) =>
            {
                let role = match atomic.operation {
                    Operation::Load => Role::Join,
                    _ if is_down => Role::End,
                    _ => Role::Inner,
                };
                Class {
                    is_count,
                    role,
                    ..Class::INNER
                }
            }
            None => Class::ORDINARY,
        }
    }

    fn classify_futex_word(
        &mut self,
        atomic: &Atomic,
        was_inside: bool,
        was_reading: bool,
    ) -> Class {
        let function = self.std_calls.function_of(atomic);
        let (class, word) = match (function, atomic.operation) {
            (Function::Other | Function::WeakExchange, _) => {
                return self.classify_inlined(atomic, was_reading);
            }
            (Function::SlowLock | Function::SlowRead, _) => {
                self.learn_attempt(atomic, function);
                // A thread that has been woken tries for the lock anew.
                let role = if was_inside && self.scheduler.has_stepped() {
                    Role::Inner
                } else {
                    Role::Lock
                };
                (
                    Class {
                        role,
                        ..Class::INNER
                    },
                    StdWord::Lock,
                )
            }
            (Function::SlowUnlock | Function::FutexWait, _) => (Class::INNER, StdWord::Lock),
            (Function::Wait | Function::Park, Operation::Load) if was_inside => {
                (Class::INNER, StdWord::Lock)
            }
            (Function::Wait, Operation::Load) => (Class::of_std(Role::Access), StdWord::Condvar),
            (Function::Wait, Operation::CompareExchange) => {
                (Class::of_std(Role::Lock), StdWord::Lock)
            }
            (Function::Wait, _) => (
                Class {
                    role: Role::Unlock,
                    ..Class::INNER
                },
                StdWord::Lock,
            ),
            (Function::Notify, _) => (Class::of_std(Role::Access).counting(), StdWord::Condvar),
            (Function::Park, _) => (Class::of_std(Role::Access), StdWord::Parker),
        };
        self.threads[self.active.0].previous.is_inside = true;
        let known = self.recognised.words.entry(atomic.address).or_insert(word);
        // The address may have been used for something else before.
        if class.role != Role::Inner {
            *known = word;
        }
        class
    }

    /// An operation that is the program's own, or the fast path of one of std's locks.
    #[inline]
    fn classify_inlined(&mut self, atomic: &Atomic, was_reading: bool) -> Class {
        let (thread, address) = (self.active, atomic.address);
        let state = &mut self.threads[thread.0];
        let recognised = &mut self.recognised;
        let role = if let Some(chain) = Chain::of_attempt(atomic, &state.stack) {
            let previous = &mut state.previous;
            let attempt = self.std_calls.attempt_of(&chain);
            if atomic.operation == Operation::Load {
                (previous.load, previous.exchange) = (Some((address, chain)), None);
            } else {
                previous.exchange = Some((address, chain));
            }
            previous.is_reading = attempt == Some(Attempt::Load);
            if was_reading {
                recognised
                    .readers
                    .push((thread, address, self.counts.writes));
                Role::Inner
            } else if attempt.is_some() {
                remember(&mut recognised.locks, address);
                Role::Lock
            } else {
                Role::Access
            }
        } else if (atomic.operation, atomic.order) == (Operation::Update, Order::Release)
            && recognised.is_lock(address)
        {
            // Two readers must overlap to show a race between them. That takes a write by one.
            let is_own =
                |(reader, lock, _): &(ThreadId, usize, u64)| (*reader, *lock) == (thread, address);
            let reader = recognised.readers.iter().rposition(is_own);
            let writes = reader.map(|position| recognised.readers.swap_remove(position).2);
            let is_exclusive = atomic.operand != 1;
            if is_exclusive || writes == Some(self.counts.writes) {
                Role::Unlock
            } else {
                Role::Access
            }
        } else {
            Role::Access
        };
        Class {
            role,
            ..Class::ORDINARY
        }
    }

    /// The active thread has entered the slow path of a lock, so what it did just before was the fast one.
    fn learn_attempt(&mut self, atomic: &Atomic, function: Function) {
        let state = &mut self.threads[self.active.0];
        let (load, exchange) = (state.previous.load.take(), state.previous.exchange.take());
        let (attempt, made) = match function {
            Function::SlowRead => (Attempt::Load, load),
            // An exchange that fails spuriously is made as a load.
            _ => (Attempt::Exchange, exchange.or(load)),
        };
        let made = made.filter(|(address, _)| *address == atomic.address);
        if let Some(((_, chain), slow_path)) = made.zip(frames::parent(atomic.caller, &state.stack))
        {
            self.std_calls.learn(&chain, attempt, slow_path);
        }
    }

    /// Whether an exchange that is about to be made is known to be that of one of std's locks.
    pub(super) fn is_lock_exchange(&self, exchange: &Atomic) -> bool {
        let state = &self.threads[self.active.0];
        let chain = Chain::of_attempt(exchange, &state.stack);
        state.previous.is_reading
            || chain.is_some_and(|chain| self.std_calls.attempt_of(&chain).is_some())
    }
}
