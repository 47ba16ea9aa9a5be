//! Says where in the library's source each switch happened.

use std::backtrace::Backtrace;
use std::fmt;
use std::path::{Component, Path, PathBuf};

use syncpetri_hooks::atomics::Operation;

use crate::record::Thread;

/// A report shows this many switches, and this many frames of each.
pub(super) const MAX_SWITCHES: usize = 8;
const MAX_FRAMES: usize = 3;

/// Where a thread can lose its turn.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Point {
    BetweenCalls,
    Before(Operation),
    After(Operation),
    Waking,
    Spinning,
    Blocking,
}

/// A thread losing its turn inside a call.
pub(crate) struct Switch {
    pub(super) from: Thread,
    /// None if no thread ran again.
    pub(super) to: Option<Thread>,
    pub(super) point: Point,
    pub(super) stack: Backtrace,
}

impl fmt::Display for Switch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "task {} {}", self.from.0 + 1, self.point)?;
        if let Some(to) = self.to {
            write!(f, ", and task {} runs", to.0 + 1)?;
        }
        // std has no other way to read a backtrace.
        let stack = self.stack.to_string();
        library_frames(&stack)
            .take(MAX_FRAMES)
            .zip(["at", "from"].into_iter().chain(std::iter::repeat("from")))
            .try_for_each(|(place, word)| write!(f, "\n        {word} {}", place.display()))
    }
}

impl fmt::Display for Point {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = |operation: &Operation| match operation {
            Operation::Load => "load",
            Operation::Store => "store",
            Operation::Update => "update",
            Operation::CompareExchange => "compare-and-exchange",
        };
        match self {
            Self::BetweenCalls => f.write_str("pauses between calls"),
            Self::Before(operation) => {
                write!(f, "is preempted before an atomic {}", name(operation))
            }
            Self::After(operation) => write!(f, "is preempted after an atomic {}", name(operation)),
            Self::Waking => f.write_str("is preempted after waking a thread"),
            Self::Spinning => f.write_str("spins"),
            Self::Blocking => f.write_str("blocks"),
        }
    }
}

/// The places of the frames that are neither std's nor ours, innermost first.
fn library_frames(backtrace: &str) -> impl Iterator<Item = PathBuf> {
    let places = backtrace
        .lines()
        .filter_map(|line| line.trim().strip_prefix("at "));
    let is_foreign = |place: &&str| {
        let ours = ["syncpetri-hooks", "syncpetri-runtime", "corosensei"];
        let std = ["/rustc/", "/rustlib/src/"];
        ours.iter().chain(&std).any(|part| place.contains(part))
    };
    places
        .filter(move |place| place.contains(".rs:") && !is_foreign(place))
        .map(|place| within_registry(Path::new(place)))
}

/// Shortens the path of a downloaded crate to start at its name and version.
fn within_registry(path: &Path) -> PathBuf {
    let parts: Vec<Component<'_>> = path.components().collect();
    let registry = parts
        .windows(2)
        .position(|pair| pair[0].as_os_str() == "registry" && pair[1].as_os_str() == "src");
    let skipped = registry.map_or(0, |position| position + 3);
    parts.iter().skip(skipped).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_librarys_frames_are_kept() {
        let backtrace = "
   0: syncpetri_hooks::atomics::bits64::load
             at /home/a/.cargo/registry/src/index/syncpetri-hooks-0.1.0/src/atomics.rs:5:1
   1: core::sync::atomic::atomic_load
             at /rustc/1234/library/core/src/sync/atomic.rs:7:2
   2: queue::len
             at /home/a/.cargo/registry/src/index/queue-1.0.0/src/lib.rs:12:9
   3: suite::len
             at ./tests/suite.rs:3:4
   4: start_thread
             at ./nptl/pthread_create.c:442:8";
        let frames: Vec<_> = library_frames(backtrace).collect();
        assert_eq!(
            frames,
            ["queue-1.0.0/src/lib.rs:12:9", "./tests/suite.rs:3:4"].map(PathBuf::from)
        );
    }
}
