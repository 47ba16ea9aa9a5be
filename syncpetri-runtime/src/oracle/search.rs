//! Finds the firing sequences that explain one segment.
//!
//! The segment is judged as a whole: two racing sends on one slot may each succeed, but not both.
//! A call's moves fire only inside its own intervals, in any order that the clocks allow. An
//! interval that was still running may have taken effect or not, with any outcome.

use std::borrow::Cow;

use rustc_hash::FxHashSet;
use smallvec::SmallVec;
use syncpetri_model::firing::{Activity, Fault, Move, Moves, Phase, Progress};
use syncpetri_model::{Marking, Model, Outcome, SortShort};

use super::history::{Ending, Interval, Segment};
use super::{Oracle, Order};
use crate::record::log::Clock;

#[derive(Clone, PartialEq, Eq, Hash)]
struct Node {
    marking: Marking,
    done: Clock,
    /// The intervals that took a `stale` case ahead of their turn.
    early: SmallVec<[u16; 4]>,
    /// Whether a token has been [withheld](Withholding), so that the history has left the real one.
    has_withheld: bool,
}

/// Asks whether one interval could have ended as it did, without the `ordered` tokens of the
/// intervals that it has not synchronized with. Once such a token is missing, the others may end in any way.
#[derive(Clone, Copy)]
pub(super) struct Withholding<'a> {
    /// The position of that interval.
    pub(super) taker: usize,
    /// The intervals whose tokens it may have.
    pub(super) givers: Clock,
    /// See [`Model::withholding`].
    pub(super) model: &'a Model,
}

struct FiringSearch<'a> {
    oracle: Oracle<'a>,
    intervals: &'a [Interval],
    withholding: Option<Withholding<'a>>,
    open: Vec<Node>,
    seen: FxHashSet<Node>,
}

impl Oracle<'_> {
    /// The markings in which `segment` can end, starting from one of `from`.
    pub(super) fn follow(self, segment: &Segment, from: &[Marking]) -> Result<Vec<Marking>, Fault> {
        let mut ends = Vec::new();
        self.search(segment, from, |node, complete| {
            if complete && !ends.contains(&node.marking) {
                ends.push(node.marking);
            }
            Ok(())
        })?;
        Ok(ends)
    }

    /// The outcomes that the interval at `position` could have had, given how the others ended.
    pub(super) fn allowed(
        self,
        segment: &Segment,
        from: &[Marking],
        position: usize,
    ) -> Result<Vec<Outcome>, Fault> {
        let mut trial = segment.clone();
        trial.intervals[position].end = None;
        let interval = &segment.intervals[position];
        let mut outcomes = Vec::new();
        self.search(&trial, from, |node, _| {
            let activity = self.activity_among(interval, &segment.intervals);
            for found in self.model.moves(&node.marking, activity)? {
                if let Progress::Returned(outcome) = found.progress {
                    outcomes.push(outcome);
                }
            }
            Ok(())
        })?;
        outcomes.sort_short();
        outcomes.dedup();
        let mut allowed = Vec::new();
        for outcome in outcomes {
            trial.intervals[position].end = Some((Ending::Returned(outcome.clone()), 0));
            if !self.follow(&trial, from)?.is_empty() {
                allowed.push(outcome);
            }
        }
        Ok(allowed)
    }

    /// Whether any firing sequence explains `segment`.
    pub(super) fn fits(
        self,
        segment: &Segment,
        from: &[Marking],
        withholding: Option<Withholding<'_>>,
    ) -> Result<bool, Fault> {
        let mut search = FiringSearch::new(self, segment, from, withholding);
        while let Some(node) = search.open.pop() {
            if search.is_complete(&node) {
                return Ok(true);
            }
            search.expand(&node)?;
        }
        Ok(false)
    }

    /// Visits each reachable node, saying whether it explains every interval that has ended.
    fn search(
        self,
        segment: &Segment,
        from: &[Marking],
        mut visit: impl FnMut(Node, bool) -> Result<(), Fault>,
    ) -> Result<(), Fault> {
        let mut search = FiringSearch::new(self, segment, from, None);
        while let Some(node) = search.open.pop() {
            search.expand(&node)?;
            let complete = search.is_complete(&node);
            visit(node, complete)?;
        }
        Ok(())
    }
}

impl<'a> Oracle<'a> {
    pub(super) fn activity(self, interval: &Interval) -> Activity<'a> {
        self.scenario.activity_in(interval.event, interval.phase)
    }

    /// The activity, which is overlapped if one of `all` is neither before nor after it.
    pub(super) fn activity_among(self, interval: &Interval, all: &[Interval]) -> Activity<'a> {
        let precedes =
            |a: &Interval, b: &Interval| b.after[a.task.index()] > a.after[a.task.index()];
        let overlaps = |other: &Interval| {
            other.task != interval.task && !precedes(other, interval) && !precedes(interval, other)
        };
        Activity {
            overlapped: all.iter().any(overlaps),
            ..self.activity(interval)
        }
    }
}

impl Node {
    fn with(&self, marking: Marking) -> Self {
        Self {
            marking,
            done: self.done,
            early: self.early.clone(),
            has_withheld: self.has_withheld,
        }
    }
}

fn is_done(interval: &Interval, node: &Node) -> bool {
    node.done[interval.task.index()] > interval.after[interval.task.index()]
}

fn may_give_up(interval: &Interval, node: &Node) -> bool {
    let mut counts = node.done.iter().zip(interval.slept_after);
    interval.end.is_none()
        || interval.reached_time_limit && counts.all(|(done, needed)| *done >= needed)
}

impl<'a> FiringSearch<'a> {
    fn new(
        oracle: Oracle<'a>,
        segment: &'a Segment,
        from: &[Marking],
        withholding: Option<Withholding<'a>>,
    ) -> Self {
        let start = |marking: &Marking| Node {
            marking: marking.clone(),
            done: Clock::default(),
            early: SmallVec::new(),
            has_withheld: false,
        };
        Self {
            oracle,
            intervals: &segment.intervals,
            withholding,
            open: from.iter().map(start).collect(),
            seen: FxHashSet::default(),
        }
    }

    fn is_complete(&self, node: &Node) -> bool {
        let mut intervals = self.intervals.iter();
        intervals.all(|interval| interval.end.is_none() || is_done(interval, node))
    }

    /// How the interval at `position` must end, unless it is still running.
    fn ending(&self, node: &Node, position: u16) -> Option<&'a Ending> {
        let position = usize::from(position);
        let is_free = node.has_withheld
            && self
                .withholding
                .is_some_and(|withholding| withholding.taker != position);
        let end = self.intervals[position].end.as_ref();
        end.map(|(ending, _)| if is_free { &Ending::Any } else { ending })
    }

    /// The interval's moves with its tokens withheld, if they must be and that makes a difference.
    fn moves_withholding(
        &self,
        node: &Node,
        interval: &Interval,
        activity: Activity<'_>,
        moves: &Moves,
    ) -> Result<Option<Moves>, Fault> {
        let task = interval.task.index();
        let Some(withholding) = self.withholding else {
            return Ok(None);
        };
        if interval.after[task] < withholding.givers[task] {
            return Ok(None);
        }
        let without = withholding.model.moves(&node.marking, activity)?;
        let markings = moves.iter().map(|found| &found.marking);
        let differs = markings.ne(without.iter().map(|found| &found.marking));
        Ok(differs.then_some(without))
    }

    fn expand(&mut self, node: &Node) -> Result<(), Fault> {
        for marking in self.oracle.model.background_moves(&node.marking)? {
            self.revisit(node.with(marking));
        }
        for (position, interval) in (0..).zip(self.intervals) {
            // An interval cannot start while an earlier one of its task is still running. It might
            // drop what the earlier one borrows.
            let earlier = &self.intervals[..usize::from(position)];
            let is_running = |other: &Interval| other.task == interval.task && other.end.is_none();
            if is_done(interval, node) || (interval.end.is_none() && earlier.iter().any(is_running))
            {
                continue;
            }
            let in_turn = node
                .done
                .iter()
                .zip(interval.after)
                .all(|(done, needed)| *done >= needed);
            match (in_turn, node.early.contains(&position)) {
                (true, true) => self.finish(node, position, node.marking.clone()),
                (true, false) => self.advance(node, position)?,
                (false, false) if self.oracle.order == Order::Causal => {
                    self.read_early(node, position)?
                }
                (false, _) => {}
            }
        }
        Ok(())
    }

    fn advance(&mut self, node: &Node, position: u16) -> Result<(), Fault> {
        let model = self.oracle.model;
        let interval = &self.intervals[usize::from(position)];
        let activity = self.oracle.activity_among(interval, self.intervals);
        let ending = self.ending(node, position);
        if let Some(Ending::Omitted | Ending::Any) = ending {
            self.finish(node, position, node.marking.clone());
            if ending == Some(&Ending::Omitted) {
                return Ok(());
            }
        }
        let overlapped = self
            .intervals
            .iter()
            .any(|other| other.task != interval.task);
        if let Some(Ending::Returned(outcome)) = ending
            && model.net().ops[activity.op].is_probe()
        {
            let fits = if overlapped {
                model.in_probe_range(&node.marking, activity, &outcome.values[0])?
            } else {
                model.probe_may_read(&node.marking, activity, outcome)?
            };
            if fits {
                self.finish(node, position, node.marking.clone());
            }
            return Ok(());
        }
        let mut moves = model.moves(&node.marking, activity)?;
        let mut node = Cow::Borrowed(node);
        if let Some(without) = self.moves_withholding(&node, interval, activity, &moves)? {
            moves = without;
            node.to_mut().has_withheld = true;
        }
        let node = &*node;
        for Move {
            marking,
            progress,
            timed,
            ..
        } in moves
        {
            if timed && !may_give_up(interval, node) {
                continue;
            }
            if progress == Progress::Continues {
                self.revisit(node.with(marking));
            } else if self.explains(interval, ending, &progress) {
                self.finish(node, position, marking);
            }
        }
        // A poll may always return `Pending`. The liveness layer checks that the call is then
        // woken.
        if interval.phase == Phase::Poll
            && matches!(ending, None | Some(Ending::Pending | Ending::Any))
        {
            self.finish(
                node,
                position,
                model.left_pending(&node.marking, activity.call),
            );
        }
        Ok(())
    }

    fn read_early(&mut self, node: &Node, position: u16) -> Result<(), Fault> {
        let interval = &self.intervals[usize::from(position)];
        let net = self.oracle.model.net();
        let activity = self.oracle.activity(interval);
        let mut rules = net.states[net.ops[activity.op].start].rules.iter();
        if interval.phase != Phase::Invoke || !rules.any(|rule| rule.stale) {
            return Ok(());
        }
        let moves = self.oracle.model.moves(&node.marking, activity)?;
        let ending = self.ending(node, position);
        if moves
            .iter()
            .any(|found| found.stale && self.explains(interval, ending, &found.progress))
        {
            let mut next = node.clone();
            next.early.push(position);
            next.early.sort_short();
            self.revisit(next);
        }
        Ok(())
    }

    fn explains(&self, interval: &Interval, ending: Option<&Ending>, progress: &Progress) -> bool {
        let panic = || {
            self.oracle.model.net().ops[self.oracle.scenario.op_of(interval.event)].panic_class()
        };
        match (ending, progress) {
            (None | Some(Ending::Any), _) | (Some(Ending::Done), Progress::Done) => true,
            (Some(Ending::Done), Progress::Returned(fired)) => Some(fired.class) != panic(),
            (Some(Ending::Returned(seen)), Progress::Returned(fired)) => seen == fired,
            (Some(Ending::Panicked(_)), Progress::Returned(fired)) => Some(fired.class) == panic(),
            _ => false,
        }
    }

    fn finish(&mut self, node: &Node, position: u16, marking: Marking) {
        let mut next = node.with(marking);
        next.done[self.intervals[usize::from(position)].task.index()] += 1;
        next.early.retain(|early| *early != position);
        // A lone interval cannot reach its end twice by different orders, so it needs no hashing.
        if self.intervals.len() == 1 {
            self.open.push(next);
        } else {
            self.revisit(next);
        }
    }

    /// Queues a node that may have been reached before.
    fn revisit(&mut self, node: Node) {
        if self.seen.insert(node.clone()) {
            self.open.push(node);
        }
    }
}
