//! What instrumented code is about to do.

/// One atomic operation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Atomic {
    /// Where it acts.
    pub address: usize,
    /// On how many bytes.
    pub size: u8,
    /// What it does.
    pub operation: Operation,
    /// Its ordering.
    pub order: Order,
    /// Its ordering if it is an exchange that fails.
    pub failure_order: Order,
    /// The value that a store writes, or that an exchange must find.
    pub operand: u128,
    /// The code that makes it.
    pub caller: Caller,
}

/// A call that is in progress.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Caller {
    /// The address that it returns to.
    pub code: usize,
    /// The frame pointer of the function that has made it.
    pub frame: usize,
}

/// The sorts of atomic operation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Operation {
    /// It only reads.
    Load,
    /// It only writes.
    Store,
    /// It reads and writes.
    Update,
    /// It writes if it reads the expected value.
    CompareExchange,
}

/// A memory ordering, numbered as LLVM passes it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[repr(u32)]
#[expect(missing_docs, reason = "they are std's")]
pub enum Order {
    Relaxed = 0,
    Acquire = 2,
    Release = 3,
    AcqRel = 4,
    SeqCst = 5,
}

/// The sorts of access that are not atomic.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[repr(u8)]
pub enum Access {
    /// A plain read.
    Read,
    /// A plain write.
    Write,
    /// A volatile read.
    VolatileRead,
    /// A volatile write.
    VolatileWrite,
}

impl Order {
    /// Whether a read with it takes over what the store has released.
    pub fn acquires(self) -> bool {
        matches!(self, Self::Acquire | Self::AcqRel | Self::SeqCst)
    }

    /// Whether a write with it passes on what came before.
    pub fn releases(self) -> bool {
        matches!(self, Self::Release | Self::AcqRel | Self::SeqCst)
    }
}

impl Access {
    /// Whether it changes memory.
    pub fn writes(self) -> bool {
        matches!(self, Self::Write | Self::VolatileWrite)
    }
}
