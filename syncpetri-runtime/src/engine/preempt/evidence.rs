//! Says who did what in a failing execution, and where in the library's source.
//!
//! A backtrace is far too slow to take at each access. So a failing execution is repeated, and takes
//! them only for the actions that the first has shown to matter.

use std::backtrace::Backtrace;
use std::fmt;
use std::path::{Component, Path, PathBuf};

use syncpetri_hooks::heap::{Block, Origin};
use syncpetri_hooks::{Operation, Order};
use syncpetri_model::scenario::MAX_TASKS;

use super::machine::{Point, is_task};
use super::memory::{Action, Actor, Race, Step};
use super::platform::start_of_program;
use crate::record::Thread;
use crate::record::fault::{Deed, FaultKind, MemoryFault, Party, Site};
use crate::record::log::Mark;

/// A report shows this many switches, and this many frames of each place.
const MAX_SWITCHES: usize = 8;
const MAX_FRAMES: usize = 3;
const MAX_BACKTRACES: usize = 20_000;

/// A misuse of memory.
#[derive(Debug)]
pub(crate) enum Fault {
    Race(Race),
    /// A step at an address that is in no live block, with the block that it is in or after.
    Heap(Step, Option<Block>, usize),
    /// A block that each repetition leaves behind.
    Leak(Block),
}

#[derive(Default)]
pub(crate) struct Evidence {
    is_kept: bool,
    wanted: Vec<Action>,
    backtraces: Vec<Backtrace>,
    switches: Vec<Switch>,
    /// Each load that was given an old value, and the store that it missed.
    stale_reads: Vec<(Step, Step)>,
}

/// A thread losing its turn inside a call.
struct Switch {
    from: Thread,
    /// None if no thread ran again.
    to: Option<Thread>,
    point: Point,
    backtrace: u16,
}

impl Fault {
    /// Its steps in the order that they happened, but for those that only explain it.
    fn steps(&self) -> Vec<Step> {
        let step = |origin: Origin, action| Step {
            actor: Actor::from_bits(origin.0),
            action,
        };
        let life = |block: &Block| {
            let freed = block.freed.map(|by| step(by, Action::Free(block.size)));
            let made = step(block.made, Action::Allocate(block.size));
            [made].into_iter().chain(freed)
        };
        match self {
            Self::Race(race) => vec![race.earlier, race.later],
            Self::Heap(step, block, _) => block.iter().flat_map(life).chain([*step]).collect(),
            Self::Leak(block) => life(block).collect(),
        }
    }

    pub(super) fn kind(&self) -> FaultKind {
        let is_free = |step: &Step| matches!(step.action, Action::Free(_));
        let is_freed = |block: &Block, address: usize| {
            block.freed.is_some() && address < block.start + block.size.max(1)
        };
        match self {
            Self::Race(race) if is_free(&race.later) => FaultKind::RacingFree,
            Self::Race(_) => FaultKind::Race,
            Self::Heap(step, Some(block), address) if is_freed(block, *address) => {
                if is_free(step) {
                    FaultKind::DoubleFree
                } else {
                    FaultKind::UseAfterFree
                }
            }
            Self::Heap(..) => FaultKind::OutOfBounds,
            Self::Leak(_) => FaultKind::Leak,
        }
    }

    fn sites(&self) -> Vec<Site> {
        let Self::Race(race) = self else {
            return Vec::new();
        };
        let site = |step: Step| match step.action {
            Action::Plain(_, 0) => Some(Site::Message),
            Action::Plain(_, code) => Some(Site::Code(code.wrapping_sub(start_of_program()))),
            _ => None,
        };
        Vec::from_iter([race.earlier, race.later].into_iter().filter_map(site))
    }

    fn weak_link(&self) -> Option<(Step, Step)> {
        match self {
            Self::Race(race) => race.weak_link,
            Self::Heap(..) | Self::Leak(_) => None,
        }
    }
}

impl Evidence {
    pub(super) fn new(is_kept: bool, wanted: Vec<Action>) -> Self {
        Self {
            is_kept,
            wanted,
            ..Self::default()
        }
    }

    /// The number of a new backtrace, or 0.
    #[cold]
    pub(super) fn capture(&mut self) -> u16 {
        if !self.is_kept || self.backtraces.len() == usize::from(u16::MAX) {
            return 0;
        }
        self.backtraces.push(Backtrace::force_capture());
        self.backtraces.len() as u16
    }

    pub(super) fn wants_backtraces(&self) -> bool {
        !self.wanted.is_empty()
    }

    #[inline]
    pub(super) fn capture_if_wanted(&mut self, action: Action) -> u16 {
        if self.wanted.contains(&action) && self.backtraces.len() < MAX_BACKTRACES {
            self.capture()
        } else {
            0
        }
    }

    pub(super) fn note_switch(&mut self, from: Thread, to: Option<Thread>, point: Point) {
        if !self.is_kept {
            return;
        }
        // Threads that spin take turns again and again.
        let mut latest = self.switches.iter().rev().filter(|it| it.from == from);
        let is_repeat =
            point == Point::Spinning && latest.next().is_some_and(|it| it.point == point);
        if !is_repeat && self.switches.len() < MAX_SWITCHES {
            let backtrace = self.capture();
            self.switches.push(Switch {
                from,
                to,
                point,
                backtrace,
            });
        }
    }

    pub(super) fn note_stale_read(&mut self, load: Step, missed: Step) {
        self.stale_reads.push((load, missed));
    }

    pub(super) fn has_stale_reads(&self) -> bool {
        !self.stale_reads.is_empty()
    }

    /// The actions whose places a report needs, and that only a repetition can find.
    pub(super) fn missing(&self, fault: Option<&Fault>) -> Vec<Action> {
        let mut steps = fault.map(Fault::steps).unwrap_or_default();
        if let Some((store, load)) = fault.and_then(Fault::weak_link) {
            steps.extend([store, load]);
        }
        steps.extend(self.stale_reads.iter().map(|(_, missed)| missed));
        steps.iter().map(|step| step.action).collect()
    }

    /// A fault of the execution with this number.
    pub(super) fn describe(&self, fault: &Fault, execution: u16) -> MemoryFault {
        let deed = |step: &Step| Deed {
            by: party(step.actor, execution),
            what: step.action.to_string(),
            places: self
                .places(step.actor.backtrace * u16::from(step.actor.execution == execution)),
        };
        MemoryFault {
            kind: fault.kind(),
            sites: fault.sites(),
            deeds: fault.steps().iter().map(deed).collect(),
            weak_link: fault.weak_link().map(|(store, load)| {
                let advice = advice(store.action, load.action).to_owned();
                ([deed(&store), deed(&load)], advice)
            }),
        }
    }

    /// A line for each switch and each stale read. `name` names a thread.
    pub(super) fn notes(&self, name: fn(Thread) -> String) -> Vec<String> {
        let at = |backtrace| Deed::locate(&self.places(backtrace));
        let switches = self.switches.iter().map(|switch| {
            let next = switch.to.map(|to| format!(", and {} runs", name(to)));
            let next = next.unwrap_or_default();
            let place = at(switch.backtrace);
            format!("{} {}{next}{place}", name(switch.from), switch.point)
        });
        let stale_reads = self.stale_reads.iter().flat_map(|(load, missed)| {
            let [reader, writer] = [load, missed].map(|step| name(step.thread()));
            let [here, there] = [load, missed].map(|step| at(step.actor.backtrace));
            [
                format!(
                    "stale read: {reader} {} and gets an old value{here}",
                    load.action
                ),
                format!("it has missed that {writer} {}{there}", missed.action),
            ]
        });
        stale_reads.chain(switches).collect()
    }

    fn places(&self, backtrace: u16) -> Vec<String> {
        let position = usize::from(backtrace).checked_sub(1);
        // std has no other way to read a backtrace.
        let text = position.map_or_else(String::new, |it| self.backtraces[it].to_string());
        let frames = library_frames(&text).take(MAX_FRAMES);
        frames.map(|place| place.display().to_string()).collect()
    }
}

fn party(actor: Actor, execution: u16) -> Party {
    let thread = Thread(actor.thread.into());
    match actor.event {
        _ if actor.execution != execution => Party::Earlier,
        _ if !is_task(thread) => Party::Thread(thread.0 - MAX_TASKS + 1),
        Actor::CONSTRUCTING => Party::Constructor,
        Actor::TEARING_DOWN => Party::Teardown,
        event => Party::Event(Mark(event.into())),
    }
}

/// What a store and a read of it lack, to order what is around them.
fn advice(store: Action, load: Action) -> &'static str {
    let order = |action| match action {
        Action::Atomic(_, order) => order,
        _ => Order::Relaxed,
    };
    match (order(store).releases(), order(load).acquires()) {
        (false, false) => "the first were `Release` and the second `Acquire`",
        (false, true) => "the first were `Release`",
        (true, _) => "the second were `Acquire`",
    }
}

fn name(operation: Operation) -> &'static str {
    match operation {
        Operation::Load => "load",
        Operation::Store => "store",
        Operation::Update => "update",
        Operation::CompareExchange => "compare-and-exchange",
    }
}

impl fmt::Display for Action {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Plain(access, _) if access.writes() => f.write_str("writes"),
            Self::Plain(..) => f.write_str("reads"),
            Self::Atomic(operation, order) => {
                write!(f, "makes an atomic {} (`{order:?}`)", name(*operation))
            }
            Self::Allocate(size) => write!(f, "allocates the block, of {size} bytes"),
            Self::Free(_) => f.write_str("frees the block"),
        }
    }
}

impl fmt::Display for Point {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::BetweenCalls => f.write_str("pauses between calls"),
            Self::Before(operation) => {
                write!(f, "is preempted before an atomic {}", name(*operation))
            }
            Self::After(operation) => {
                write!(f, "is preempted after an atomic {}", name(*operation))
            }
            Self::Volatile => f.write_str("is preempted before a volatile access"),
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
