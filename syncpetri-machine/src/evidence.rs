//! Says who did what in a failing execution, and where in the source.
//!
//! A backtrace is far too slow to take at each access. So a failing execution is repeated, and takes
//! them only for the actions that the first has shown to matter.

use std::backtrace::Backtrace;
use std::fmt;
use std::num::NonZeroU16;
use std::time::Duration;

use syncpetri_sys::{Operation, Order};

use crate::choice::SwitchPoint;
use crate::fault::{Fault, FaultKind};
use crate::interleaving::Interleaving;
use crate::memory::{Action, Event};
use crate::places::{self, Frame, Owner};
use crate::thread::{Label, ThreadName};

/// Without an interleaving, a report shows this many switches besides the preemptions, and this many frames of each place.
const MAX_SWITCHES: usize = 8;
const MAX_FRAMES: usize = 3;
/// Each takes some microseconds and kilobytes. An access after so many of its like has no place.
const MAX_BACKTRACES: usize = 20_000;

/// A misuse of memory, as a report tells it.
#[derive(Clone, Debug)]
pub struct FaultReport {
    /// Which kind it is.
    pub kind: FaultKind,
    /// In the order that they happened. The last is at fault.
    pub accesses: Vec<Access>,
    /// For each plain access of a race, the offset of its instruction in the program, or none for one
    /// that a tool has [reported](syncpetri_sys::touch). Unlike places, these are known without a backtrace.
    pub sites: Vec<Option<usize>>,
    /// A store and a read of it that would have ordered the accesses of a race, and on what condition.
    weak_link: Option<([Access; 2], &'static str)>,
}

/// One step of a fault.
#[derive(Clone, Debug)]
pub struct Access {
    /// Who makes it.
    pub thread: ThreadName,
    /// What that thread is doing.
    pub label: Label,
    /// A verb with its object, and then the lines that say where.
    what: String,
}

#[derive(Default)]
pub(crate) struct Evidence {
    /// None unless backtraces are taken.
    traced: Option<Vec<Action>>,
    backtraces: Vec<Backtrace>,
    switches: Vec<Switch>,
    /// If there is one, it takes the place of `switches`.
    pub(crate) interleaving: Option<Box<Interleaving>>,
    /// The names that threads have given themselves, if backtraces are taken.
    names: Vec<(ThreadName, String)>,
    /// Each load that was given an old value, and the store that it missed.
    stale_reads: Vec<(Event, Event)>,
    /// The other rare events, each with its thread and the number of its backtrace.
    oddities: Vec<(ThreadName, Oddity, u16)>,
    /// The first address that was refused, and the number of its backtrace.
    refusal: Option<(String, u16)>,
}

/// A rare event that a report must mention.
#[derive(PartialEq)]
pub(crate) enum Oddity {
    LateStore,
    SpuriousFailure,
    SpuriousWake,
    /// The thread's timeout has fired, while these could have run for so long.
    HoldUp {
        held: Vec<ThreadName>,
        length: Duration,
    },
}

/// A thread losing its turn in the code under test.
struct Switch {
    from: ThreadName,
    /// None if no thread ran again.
    to: Option<ThreadName>,
    point: SwitchPoint,
    backtrace: u16,
}

impl FaultReport {
    /// A note for each access. `name` says who makes one.
    pub fn notes(&self, name: impl Fn(&Access) -> String) -> Vec<String> {
        let tell = |access: &Access| format!("{} {}", name(access), access.what);
        let mut notes: Vec<String> = self.accesses.iter().map(tell).collect();
        if let Some((link, condition)) = &self.weak_link {
            notes.push(format!("these two would order them, if {condition}:"));
            notes.extend(link.iter().map(tell));
        }
        notes
    }
}

impl Evidence {
    pub(crate) fn new(traced: Option<Vec<Action>>, tells_interleaving: bool) -> Self {
        Self {
            interleaving: (traced.is_some() && tells_interleaving).then(Box::default),
            traced,
            ..Self::default()
        }
    }

    /// The number of a new backtrace, or 0.
    #[cold]
    pub(crate) fn capture(&mut self) -> u16 {
        if self.traced.is_none() || self.backtraces.len() == usize::from(u16::MAX) {
            return 0;
        }
        self.backtraces.push(Backtrace::force_capture());
        self.backtraces.len() as u16
    }

    pub(crate) fn wants_backtraces(&self) -> bool {
        self.traced
            .as_ref()
            .is_some_and(|actions| !actions.is_empty())
    }

    #[inline]
    pub(crate) fn capture_if_wanted(&mut self, action: Action) -> u16 {
        let is_wanted = self
            .traced
            .as_ref()
            .is_some_and(|actions| actions.contains(&action));
        if is_wanted && self.backtraces.len() < MAX_BACKTRACES {
            self.capture()
        } else {
            0
        }
    }

    pub(crate) fn note_switch(
        &mut self,
        from: ThreadName,
        to: Option<ThreadName>,
        point: SwitchPoint,
    ) {
        if let Some(interleaving) = &mut self.interleaving {
            return interleaving.end_turn(from, Some(point));
        }
        if self.traced.is_none() {
            return;
        }
        // Threads that spin take turns again and again.
        let mut latest = self
            .switches
            .iter()
            .rev()
            .filter(|switch| switch.from == from);
        let is_repeat = point == SwitchPoint::Spinning
            && latest.next().is_some_and(|switch| switch.point == point);
        if point.is_preemption() || !is_repeat && self.switches.len() < MAX_SWITCHES {
            let backtrace = self.capture();
            self.switches.push(Switch {
                from,
                to,
                point,
                backtrace,
            });
        }
    }

    /// Adds an operation of the running thread to the interleaving, if there is one.
    #[inline(always)]
    pub(crate) fn note_operation(&mut self, atomic: Option<(Operation, Order, [u128; 2])>) {
        if let Some(interleaving) = &mut self.interleaving {
            interleaving.add(atomic);
        }
    }

    pub(crate) fn note_name(&mut self, thread: ThreadName, name: &str) {
        if self.traced.is_some() {
            self.names.push((thread, name.to_owned()));
        }
    }

    pub(crate) fn name_of(&self, thread: ThreadName) -> Option<&str> {
        let named = self.names.iter().rfind(|(own, _)| *own == thread);
        named.map(|(_, name)| name.as_str())
    }

    pub(crate) fn note_stale_read(&mut self, load: Event, missed: Event) {
        self.stale_reads.push((load, missed));
    }

    pub(crate) fn note_oddity(&mut self, thread: ThreadName, oddity: Oddity) {
        let backtrace = self.capture();
        self.oddities.push((thread, oddity, backtrace));
    }

    pub(crate) fn note_refusal(&mut self, address: String) {
        if self.refusal.is_none() {
            self.refusal = Some((address, self.capture()));
        }
    }

    pub(crate) fn refusal(&self) -> Option<String> {
        let (address, backtrace) = self.refusal.as_ref()?;
        let backtrace = usize::from(*backtrace)
            .checked_sub(1)
            .map(|position| &self.backtraces[position]);
        Some(format!(
            "{address}{}",
            backtrace.map(places::own_place).unwrap_or_default()
        ))
    }

    pub(crate) fn has_weak_behaviour(&self) -> bool {
        let is_weak =
            |oddity: &Oddity| matches!(oddity, Oddity::LateStore | Oddity::SpuriousFailure);
        !self.stale_reads.is_empty() || self.oddities.iter().any(|(_, oddity, _)| is_weak(oddity))
    }

    /// The actions whose places a report needs, and that only a repetition can find.
    pub(crate) fn actions_to_trace(&self, fault: Option<&Fault>) -> Vec<Action> {
        let mut events = fault.map(Fault::events).unwrap_or_default();
        if let Some((store, load)) = fault.and_then(Fault::weak_link) {
            events.extend([store, load]);
        }
        events.extend(self.stale_reads.iter().map(|(_, missed)| missed));
        events.iter().map(|event| event.action).collect()
    }

    pub(crate) fn describe(&self, fault: &Fault) -> FaultReport {
        let access = |event: &Event| Access {
            thread: event.actor.name(),
            label: event.actor.label,
            what: format!("{}{}", event.action, self.places(event.actor.backtrace)),
        };
        FaultReport {
            kind: fault.kind(),
            sites: fault.sites(),
            accesses: fault.events().iter().map(access).collect(),
            weak_link: fault.weak_link().map(|(store, load)| {
                (
                    [access(&store), access(&load)],
                    advice(store.action, load.action),
                )
            }),
        }
    }

    /// A line for each switch and each rare event. `name` names a thread.
    pub(crate) fn notes(&self, name: impl Fn(ThreadName) -> String) -> Vec<String> {
        let switches = self.switches.iter().map(|switch| {
            let next = switch.to.map(|to| format!(", and {} runs", name(to)));
            let next = next.unwrap_or_default();
            let place = self.places(switch.backtrace);
            format!("{} {}{next}{place}", name(switch.from), switch.point)
        });
        let stale_reads = self.stale_reads.iter().flat_map(|(load, missed)| {
            let [reader, writer] = [load, missed].map(|event| name(event.actor.name()));
            let [here, there] = [load, missed].map(|event| self.places(event.actor.backtrace));
            [
                format!(
                    "stale read: {reader} {} and gets an old value{here}",
                    load.action
                ),
                format!("it has missed that {writer} {}{there}", missed.action),
            ]
        });
        let oddities = self.oddities.iter().map(|(thread, oddity, backtrace)| {
            let (thread, place) = (name(*thread), self.places(*backtrace));
            match oddity {
                Oddity::LateStore => format!(
                    "late store: {thread} makes an atomic store, which one that ran earlier overwrites{place}"
                ),
                Oddity::SpuriousFailure => format!("spurious failure: a weak exchange of {thread} fails for no reason{place}"),
                Oddity::SpuriousWake => format!("spurious wake-up: a wait of {thread} returns for no reason{place}"),
                Oddity::HoldUp { held, length } => {
                    let verb = if held.len() == 1 { "is" } else { "are" };
                    let held: Vec<String> = held.iter().map(|thread| name(*thread)).collect();
                    let held = held.join(" and ");
                    format!("{held} {verb} held up for {length:.1?}, until a sleep or a timeout of {thread} ends{place}")
                }
            }
        });
        stale_reads.chain(oddities).chain(switches).collect()
    }

    pub(crate) fn preemptions(&self) -> Vec<(ThreadName, NonZeroU16)> {
        let switches = self.switches.iter();
        switches
            .filter(|switch| switch.point.is_preemption())
            .filter_map(|switch| Some((switch.from, NonZeroU16::new(switch.backtrace)?)))
            .collect()
    }

    pub(crate) fn callers(&self, backtrace: NonZeroU16) -> Vec<String> {
        let mut frames = places::frames(&self.backtraces[usize::from(backtrace.get()) - 1]);
        frames.retain(Frame::is_tested);
        let innermost = frames.chunk_by(|a, b| a.owner == b.owner).next();
        let place = |frame: &Frame| frame.place.display().to_string();
        innermost.unwrap_or_default().iter().map(place).collect()
    }

    /// The lines that follow a note to say where it happened, innermost first.
    fn places(&self, backtrace: u16) -> String {
        let position = usize::from(backtrace).checked_sub(1);
        let frames = position.map_or_else(Vec::new, |at| places::frames(&self.backtraces[at]));
        let mut shown: Vec<&Frame> = frames.iter().filter(|frame| frame.is_tested()).collect();
        // Deep in a dependency, the user's own line is still the one to start from.
        let own = shown
            .iter()
            .skip(MAX_FRAMES)
            .find(|frame| frame.owner == Owner::User)
            .copied();
        shown.truncate(MAX_FRAMES);
        shown.extend(own.filter(|_| shown.iter().all(|frame| frame.owner != Owner::User)));
        let words = ["at"].into_iter().chain(std::iter::repeat("from"));
        let line =
            |(word, frame): (&str, &Frame)| format!("\n        {word} {}", frame.place.display());
        words.zip(shown).map(line).collect()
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
            Self::Return => f.write_str("has returned from the function that owns the memory"),
            Self::Free(_) => f.write_str("frees the block"),
        }
    }
}

impl fmt::Display for SwitchPoint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Explicit => f.write_str("pauses between calls"),
            Self::Before(operation) => {
                write!(f, "is preempted before an atomic {}", name(*operation))
            }
            Self::After(operation) => {
                write!(f, "is preempted after an atomic {}", name(*operation))
            }
            Self::Volatile => f.write_str("is preempted before a volatile access"),
            Self::Fence => f.write_str("is preempted before a fence"),
            Self::Waiting => f.write_str("is preempted before it waits"),
            Self::Waking => f.write_str("is preempted before it wakes a thread"),
            Self::Io => f.write_str("is preempted before it uses a pipe or a socket"),
            Self::Clock => f.write_str("is preempted before it reads the clock"),
            Self::Spinning => f.write_str("spins"),
            Self::Blocking => f.write_str("blocks"),
            Self::Panicking => f.write_str("panics"),
            Self::Failing => f.write_str("fails"),
        }
    }
}
