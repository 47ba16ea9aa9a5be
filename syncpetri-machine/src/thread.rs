//! How threads, and what they are doing, are named.

/// A thread's place on the machine. Tasks come first, in the order of [`Options::tasks`](crate::Options::tasks).
///
/// A spawned thread may take the place of one that has ended, so reports use a [`ThreadName`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct ThreadId(pub usize);

impl ThreadId {
    /// The task that runs the closure.
    pub const MAIN: Self = Self(0);
}

/// A thread, as a report tells it from the others.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ThreadName {
    /// The task with this position, from 0.
    Task(usize),
    /// The thread that the execution has spawned as its first, its second and so on.
    Spawned(usize),
    /// Code that ran before the execution, such as a constructor of the program's.
    Startup,
}

/// A tool's own note of what a task is doing. Reports give it back with each access.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Label(pub u16);

impl Label {
    /// What each thread starts with. A block that a task allocates under it may be leaked, with all that it points to.
    pub const SETUP: Self = Self(0);
}
