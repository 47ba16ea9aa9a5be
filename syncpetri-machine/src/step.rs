//! What threads do that may depend on their order. A search reads it to leave out equivalent schedules.

/// What a step reads or writes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Footprint {
    /// The number of a word of memory, or of something that stands for one.
    pub(crate) word: usize,
    /// A bit for each byte of the word.
    pub(crate) bytes: u8,
    pub(crate) mode: Mode,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Mode {
    #[default]
    Read,
    /// An update whose result does not matter, as when an `Arc` is cloned. Two of these commute.
    Count,
    Write,
}

/// What a step is to the program, which decides whether its order with another can be reversed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Role {
    /// Any that has no other role.
    Access,
    /// An attempt to take one of std's locks, which waits if that is held.
    Lock,
    /// The release of one. A later `Lock` cannot come before it, only before the `Lock` that it ends.
    Unlock,
    /// The rest of what such a lock does.
    Inner,
    /// A wait for the end of a thread, or of all threads of a scope.
    Join,
    /// Such an end.
    End,
    /// An access to the count of an `Arc` in which std keeps its own state of a thread, or to another
    /// count of std's whose order nobody can tell.
    Bookkeeping,
    /// It starts or wakes this thread, and has no footprint.
    Enable(u16),
    /// It ends the wait of this thread, whose timeout could have come first. It has no footprint.
    Forestall(u16),
    /// No thread could run, and time has passed. All earlier steps come before all later ones.
    Barrier,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Step {
    pub(crate) footprint: Footprint,
    pub(crate) role: Role,
    /// Which of its thread's operations it is part of. Nothing can come between the steps of one.
    pub(crate) operation: u32,
    /// The latest decision in its turn at which its thread could have been preempted.
    pub(crate) preemption: Option<u32>,
}

/// What one thread does from being chosen until it waits, yields, ends or is preempted.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Turn {
    pub(crate) thread: u16,
    /// None if no other thread could have had it.
    pub(crate) decision: Option<u32>,
    /// How many decisions and steps came before it. Its own decision is one of those.
    pub(crate) decisions: u32,
    pub(crate) first_step: u32,
    /// The operation that its thread had come to when it ended.
    pub(crate) last_operation: u32,
    /// Whether the thread only went round a spin loop, and is where it was.
    pub(crate) is_stutter: bool,
}

/// No word of memory has a number this high.
const NOT_MEMORY: usize = 1 << 61;

impl Footprint {
    /// Each other footprint counts as a read of this one.
    pub(crate) const EVERYTHING: Self = Self::of_machine(0, Mode::Write);
    /// A wake-up of a future, and a look at whether there has been one.
    pub(crate) const WAKE: Self = Self::of_machine(1, Mode::Write);
    pub(crate) const AWAIT: Self = Self::of_machine(1, Mode::Read);
    /// A `SeqCst` fence, and an operation that those order.
    pub(crate) const FENCE: Self = Self::of_machine(2, Mode::Write);
    pub(crate) const SEQ_CST: Self = Self::of_machine(2, Mode::Read);
    /// A jump of the clock, and a look at it.
    pub(crate) const TIMER: Self = Self::of_machine(3, Mode::Write);
    pub(crate) const CLOCK: Self = Self::of_machine(3, Mode::Read);
    /// A use of any pipe or socket, and a look that finds none ready.
    pub(crate) const IO: Self = Self::of_machine(4, Mode::Write);
    pub(crate) const READINESS: Self = Self::of_machine(4, Mode::Read);

    const fn of_machine(number: usize, mode: Mode) -> Self {
        Self {
            word: NOT_MEMORY + number,
            bytes: u8::MAX,
            mode,
        }
    }

    /// That of an atomic. One of 16 bytes goes by its first word.
    #[inline]
    pub(crate) fn of_memory(address: usize, size: u8, mode: Mode) -> Self {
        Self {
            word: address / 8,
            bytes: (((1_u32 << size) - 1) << (address % 8)) as u8,
            mode,
        }
    }

    /// Whether the thread with this number has ended.
    pub(crate) fn of_thread(thread: usize, mode: Mode) -> Self {
        Self::of_machine(5 + thread, mode)
    }

    /// The threads that wait on the futex at this address.
    pub(crate) fn of_queue(address: usize, mode: Mode) -> Self {
        Self::of_machine(NOT_MEMORY + address, mode)
    }

    #[inline]
    pub(crate) fn conflicts(self, other: Self) -> bool {
        let overlaps = self.word == other.word && self.bytes & other.bytes != 0;
        overlaps && (self.mode != other.mode || self.mode == Mode::Write)
            || self == Self::EVERYTHING
            || other == Self::EVERYTHING
    }
}

impl Step {
    /// Whether it has a footprint.
    #[inline]
    pub(crate) fn touches(&self) -> bool {
        !matches!(
            self.role,
            Role::Enable(_) | Role::Forestall(_) | Role::Barrier
        )
    }
}
