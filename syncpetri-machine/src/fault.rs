//! Misuses of memory.

use std::fmt;

use syncpetri_sys::{Block, Origin, program};

use crate::memory::{Action, Actor, Event, Race};

/// A misuse of memory. [`Outcome::fault_report`](crate::Outcome::fault_report) tells it in full.
#[derive(Debug)]
pub struct Fault(pub(crate) Misuse);

#[derive(Debug)]
pub(crate) enum Misuse {
    Race(Race),
    /// An event at an address that is in no live block, with the block that it is in or after.
    Heap(Event, Option<Block>, usize),
    Leak(Block),
    /// An event in a frame of another thread's that has ended.
    DeadFrame(Event),
}

/// The kinds of [`Fault`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum FaultKind {
    /// Two accesses conflict, and neither happens before the other.
    Race,
    /// The same, where the later is a free.
    RacingFree,
    /// A freed block is accessed.
    UseAfterFree,
    /// A freed block is freed.
    DoubleFree,
    /// A local is accessed after its function has returned, or with nothing to order the two.
    UseAfterReturn,
    /// An access has a byte that is in no block.
    OutOfBounds,
    /// A block is never freed.
    Leak,
}

impl Fault {
    /// Which kind it is.
    pub fn kind(&self) -> FaultKind {
        let is_free = |event: &Event| matches!(event.action, Action::Free(_));
        let is_freed = |block: &Block, address: usize| {
            block.freed.is_some() && address < block.start + block.size.max(1)
        };
        match &self.0 {
            Misuse::Race(race) if race.later.action == Action::Return => FaultKind::UseAfterReturn,
            Misuse::DeadFrame(_) => FaultKind::UseAfterReturn,
            Misuse::Race(race) if is_free(&race.later) => FaultKind::RacingFree,
            Misuse::Race(_) => FaultKind::Race,
            Misuse::Heap(event, Some(block), address) if is_freed(block, *address) => {
                if is_free(event) {
                    FaultKind::DoubleFree
                } else {
                    FaultKind::UseAfterFree
                }
            }
            Misuse::Heap(..) => FaultKind::OutOfBounds,
            Misuse::Leak(_) => FaultKind::Leak,
        }
    }

    /// Its events in the order that they happened, but for those that only explain it.
    pub(crate) fn events(&self) -> Vec<Event> {
        let event = |origin: Origin, action| Event {
            actor: Actor::from(origin),
            action,
        };
        let life = |block: &Block| {
            let freed = block.freed.map(|by| event(by, Action::Free(block.size)));
            let made = event(block.made, Action::Allocate(block.size));
            [made].into_iter().chain(freed)
        };
        match &self.0 {
            Misuse::Race(race) => vec![race.earlier, race.later],
            Misuse::Heap(last, block, _) => block.iter().flat_map(life).chain([*last]).collect(),
            Misuse::Leak(block) => life(block).collect(),
            Misuse::DeadFrame(event) => vec![*event],
        }
    }

    /// See [`FaultReport::sites`](crate::FaultReport::sites).
    pub(crate) fn sites(&self) -> Vec<Option<usize>> {
        match &self.0 {
            Misuse::Race(race) => race.sites(),
            _ => Vec::new(),
        }
    }

    pub(crate) fn weak_link(&self) -> Option<(Event, Event)> {
        match &self.0 {
            Misuse::Race(race) => race.weak_link,
            Misuse::Heap(..) | Misuse::Leak(_) | Misuse::DeadFrame(_) => None,
        }
    }
}

impl fmt::Display for FaultKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Race => "a data race",
            Self::RacingFree => "a data race between a free and an access",
            Self::UseAfterFree => "a use after free",
            Self::UseAfterReturn => "a use of a local after its function has returned",
            Self::DoubleFree => "a double free",
            Self::OutOfBounds => "an access outside any block of the heap",
            Self::Leak => "a leak that grows each time this runs",
        })
    }
}

impl Race {
    pub(crate) fn sites(&self) -> Vec<Option<usize>> {
        let site = |event: Event| match event.action {
            Action::Plain(_, 0) => Some(None),
            Action::Plain(_, code) => Some(Some(code.wrapping_sub(program::load_bias()))),
            _ => None,
        };
        [self.earlier, self.later]
            .into_iter()
            .filter_map(site)
            .collect()
    }
}
