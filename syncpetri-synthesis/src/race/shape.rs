//! The patterns that races follow. If the state does not allow the chosen one, a free race is drawn
//! instead.

use syncpetri_model::firing::Fault;

use super::plan::Script;
use super::{blocking, crowd, last_handles, overlaps, sections, undo, waking};
use crate::context::Context;
use crate::walk::Walk;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Shape {
    /// A pending future, and what releases it.
    Waking,
    /// The release of a whole crowd, and a task that polls its oldest and its newest waiter.
    Batched,
    /// Two waits, and two releases.
    Streaming,
    /// A blocking call that has to wait, and what releases it.
    Released,
    /// A call, and probes.
    Probed,
    /// A call, and a task that closes something and then observes the state.
    Closing,
    /// A call, and another that is repeated.
    Lapping,
    /// A call, and others that undo each other.
    Undoing,
    /// The ends of the last two handles of a kind.
    LastTwo,
    /// The end of the last handle of a kind, and the same call twice.
    LastHandle,
    /// Tasks that each take a handle, use it and drop it.
    Sections,
    /// Any conflicts.
    Free,
}

impl Shape {
    pub(super) fn draw(cx: &mut Context<'_>) -> Self {
        let overlap = cx.settings.calls_overlap;
        let closes = overlap && cx.ops.calls.iter().any(|op| cx.conflicts.closes(*op));
        // `Streaming` needs a future that returns no handle. A task that waits twice for a guard
        // would wait for itself.
        let makes_nothing = |op| cx.ops.makers.iter().all(|makers| !makers.contains(op));
        let streams = overlap && cx.ops.futures.iter().any(makes_nothing);
        let weights = [
            (Self::Waking, if cx.ops.futures.is_empty() { 0 } else { 30 }),
            (Self::Streaming, if streams { 5 } else { 0 }),
            (
                Self::Released,
                if cx.ops.blocking.is_empty() { 0 } else { 26 },
            ),
            (Self::Probed, if can_probe(cx) { 20 } else { 0 }),
            (Self::Closing, if closes { 5 } else { 0 }),
            (Self::Lapping, 15),
            (Self::Undoing, 5),
            (Self::LastTwo, 6),
            (Self::LastHandle, 6),
            (Self::Sections, sections::weight(cx)),
            (Self::Free, 20),
        ];
        let position = cx.random.weighted(&weights.map(|(_, weight)| weight));
        position.map_or(Self::Free, |position| weights[position].0)
    }

    /// A shape that continues with the calls of the cycle that `walk` has repeated.
    pub(super) fn after_cycle(cx: &mut Context<'_>, walk: &Walk<'_>) -> Self {
        if walk.futures().count() > cx.settings.limits.futures {
            Self::Waking
        } else if can_probe(cx) && cx.random.percent(20) {
            // A probe may then catch the library while it adds a block, or grows a table.
            Self::Probed
        } else if cx.random.percent(40) {
            Self::Lapping
        } else {
            Self::Free
        }
    }

    /// Whether it adds many events of its own, so that a short prefix will do.
    pub(super) fn prepares_itself(self) -> bool {
        matches!(
            self,
            Self::Waking | Self::Streaming | Self::Released | Self::LastHandle | Self::Sections
        )
    }

    /// Adds to `walk` what the race needs, and gives its tasks. There are none for a free race.
    pub(super) fn script<'m>(
        self,
        cx: &mut Context<'m>,
        walk: &mut Walk<'m>,
    ) -> Result<Script, Fault> {
        match self {
            Self::Waking => waking::waking(cx, walk),
            Self::Batched => crowd::batched(cx, walk),
            Self::Streaming => waking::streaming(cx, walk),
            Self::Released => blocking::any_released(cx, walk),
            Self::Probed => overlaps::probed(cx, walk),
            Self::Closing => overlaps::closing(cx, walk),
            Self::Lapping => overlaps::lapping(cx, walk),
            Self::Undoing => undo::undoing(cx, walk),
            Self::LastTwo => last_handles::last_two(cx, walk),
            Self::LastHandle => last_handles::last_handle(cx, walk),
            Self::Sections => sections::sections(cx, walk),
            Self::Free => Ok(Script::new()),
        }
    }
}

fn can_probe(cx: &Context<'_>) -> bool {
    cx.settings.probes_in_races && !cx.ops.probes.is_empty()
}
