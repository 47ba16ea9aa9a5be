//! Plays a stretch of a scenario on the net, in every interleaving of its moves.

use std::ops::Range;

use rustc_hash::FxHashSet;
use smallvec::SmallVec;

use super::{Facts, Refusal, ReplayError};
use crate::firing::{Activity, Move, Moves, Phase, Progress};
use crate::net::{Class, Op, RuleKind, Source};
use crate::scenario::{Action, MAX_TASKS, Scenario, VarKind};
use crate::{EventId, Marking, Model, Outcome, SortShort, VarId};

/// The most states of one stretch.
const STATE_LIMIT: usize = 50_000;

/// So many states of a single event are not remembered. Nearly all events have fewer, in a line.
const UNTRACKED: usize = 8;

/// What playing a stretch showed.
#[derive(Clone, Debug)]
pub struct Played {
    /// The markings in which it can end, if it does.
    pub markings: Vec<Marking>,
    /// One entry for each of its events.
    pub facts: SmallVec<[Facts; 1]>,
}

/// What a replay does about probes, which change nothing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Probes {
    /// It works out what they may read.
    Evaluate,
    /// It only checks that they can be called. Their facts have no outcomes.
    Skip,
}

#[derive(Clone, PartialEq, Eq, Hash)]
struct Node {
    /// How many events of each lane are over.
    done: [u16; MAX_TASKS],
    marking: Marking,
    /// The events that took a `stale` case ahead of their turn.
    early: Vec<EventId>,
}

struct Search<'a> {
    model: &'a Model,
    scenario: &'a Scenario,
    lanes: &'a [Range<usize>],
    probes: Probes,
    open: Vec<Node>,
    played: Played,
}

/// Plays `lanes`, which are adjacent ranges of events that run concurrently, from each marking.
pub(super) fn play(
    model: &Model,
    scenario: &Scenario,
    lanes: &[Range<usize>],
    from: &[Marking],
    probes: Probes,
) -> Result<Played, ReplayError> {
    let mut search = Search {
        model,
        scenario,
        lanes,
        probes,
        open: Vec::with_capacity(4),
        played: Played {
            markings: Vec::new(),
            facts: SmallVec::new(),
        },
    };
    for _ in lanes[0].start..lanes[lanes.len() - 1].end {
        search.played.facts.push(Facts::default());
    }
    for marking in from {
        search.open.push(Node {
            marking: marking.clone(),
            done: [0; MAX_TASKS],
            early: Vec::new(),
        });
    }
    let mut untracked = if lanes.len() == 1 { UNTRACKED } else { 0 };
    let mut seen = FxHashSet::default();
    while let Some(node) = search.open.pop() {
        if untracked > 0 {
            untracked -= 1;
        } else if !seen.insert(node.clone()) {
            continue;
        }
        search.expand(node)?;
        if seen.len() > STATE_LIMIT {
            return Err(Refusal::TooLarge.at(EventId::new(lanes[0].start)));
        }
    }
    for facts in &mut search.played.facts {
        facts.outcomes.sort_short();
        facts.outcomes.dedup();
    }
    Ok(search.played)
}

impl Search<'_> {
    fn expand(&mut self, node: Node) -> Result<(), ReplayError> {
        let background = self.model.background_moves(&node.marking);
        let blame = |fault| Refusal::from(fault).at(EventId::new(self.lanes[0].start));
        for marking in background.map_err(blame)? {
            self.open.push(Node {
                marking,
                done: node.done,
                early: node.early.clone(),
            });
        }
        let mut blocked = None;
        let mut running = false;
        let mut unfinished = false;
        for lane in 0..self.lanes.len() {
            let mut ahead = self.ahead(&node, lane);
            let Some(event) = ahead.next() else { continue };
            unfinished = true;
            let before = self.open.len();
            let alive = self
                .advance(&node, lane, event)
                .map_err(|reason| reason.at(event))?;
            running |= self.open.len() > before;
            if !alive {
                blocked = Some(event);
            }
            for later in ahead {
                self.read_early(&node, later)
                    .map_err(|reason| reason.at(later))?;
            }
        }
        // Only one of the first few can have come by an untracked state.
        let mut ends = self.played.markings.iter().take(UNTRACKED);
        if !unfinished && !ends.any(|end| *end == node.marking) {
            self.played.markings.push(node.marking);
        }
        match blocked {
            Some(event) if !running => {
                Err(Refusal::NoOutcome(self.op(event).name.clone()).at(event))
            }
            _ => Ok(()),
        }
    }

    /// Follows every move of `event`. False if it can neither move nor wait.
    fn advance(&mut self, node: &Node, lane: usize, event: EventId) -> Result<bool, Refusal> {
        let Self {
            model, scenario, ..
        } = *self;
        let marking = &node.marking;
        self.facts(event).reached = true;
        let mut skipped = node.early.contains(&event);
        for (var, _) in scenario.events[event].inputs(model.net()) {
            if !self.holds(marking, var) {
                skipped = true;
                let absent = &mut self.facts(event).absent;
                if !absent.contains(&var) {
                    absent.push(var);
                }
            }
        }
        if skipped {
            self.finish(node, lane, event, marking.clone())?;
            return Ok(true);
        }
        let activity = Activity {
            overlapped: self.lanes.len() > 1,
            ..scenario.activity(model.net(), event, marking)
        };
        if !model.permits(marking, activity)? {
            let condition = model.net().ops[activity.op].requires.as_ref();
            return Err(Refusal::Requires(
                condition.map(|c| c.text.clone()).unwrap_or_default(),
            ));
        }
        if self.probes == Probes::Skip && model.net().ops[activity.op].is_probe() {
            self.finish(node, lane, event, marking.clone())?;
            return Ok(true);
        }
        let mut moves = Moves::new();
        let may_wait = model.moves_or_wait(marking, activity, &mut moves)?;
        let alive = !moves.is_empty() || activity.phase == Phase::Poll;
        let awaits = matches!(scenario.events[event].action, Action::Call(..));
        for Move {
            marking, progress, ..
        } in moves
        {
            match progress {
                Progress::Returned(outcome) => {
                    let panics =
                        model.net().ops[activity.op].classes[outcome.class].name == Class::PANICS;
                    let mut made = model.net().ops[activity.op].classes[outcome.class].handles();
                    self.facts(event).may_exceed_max |= made.any(|kind| {
                        marking.count(Source::Handle(kind)) > model.net().handles[kind].max.into()
                    });
                    self.add_outcome(event, outcome);
                    if panics {
                        self.check_panic(node, lane)?;
                        self.facts(event).may_stop = true;
                    } else {
                        self.finish(node, lane, event, marking)?;
                    }
                }
                Progress::Done if !awaits => self.finish(node, lane, event, marking)?,
                _ => self.open.push(Node {
                    marking,
                    done: node.done,
                    early: node.early.clone(),
                }),
            }
        }
        if activity.phase == Phase::Poll {
            self.stay_pending(node, lane, event, activity.call, may_wait)?;
        }
        Ok(alive)
    }

    fn stay_pending(
        &mut self,
        node: &Node,
        lane: usize,
        event: EventId,
        call: EventId,
        may_wait: bool,
    ) -> Result<(), Refusal> {
        let Some(call) = node.marking.call(call) else {
            return Ok(());
        };
        let pending = || self.model.left_pending(&node.marking, call.id);
        if matches!(self.scenario.events[event].action, Action::Poll(..)) {
            // In a race a poll may give up on a lock that another call holds, and be woken by it.
            if may_wait || self.lanes.len() > 1 {
                let marking = pending();
                self.facts(event).may_pend = true;
                self.finish(node, lane, event, marking)?;
            }
        } else if may_wait && !call.polled {
            self.open.push(Node {
                marking: pending(),
                done: node.done,
                early: node.early.clone(),
            });
        } else if may_wait && self.all_lanes_wait(node)? {
            if self.current(node).any(|event| self.op(event).is_blocking()) {
                self.check_release(node, event)?;
            } else {
                self.facts(event).may_stop = true;
            }
        }
        Ok(())
    }

    /// All lanes may wait, each taken alone. Refuses a blocking `event` unless one of them must go on.
    fn check_release(&self, node: &Node, event: EventId) -> Result<(), Refusal> {
        // The wake-up may go to a future that nothing polls.
        let is_idle = |call| {
            self.current(node)
                .all(|event| self.scenario.call_of(event).0 != call)
        };
        let op = self.op(event);
        if op.is_blocking() && self.model.stuck_call(&node.marking, is_idle)?.is_none() {
            return Err(Refusal::BlocksForEver(op.name.clone()));
        }
        Ok(())
    }

    /// A panic in `lane` ends the run, so nothing would release another lane's blocking call.
    fn check_panic(&self, node: &Node, lane: usize) -> Result<(), Refusal> {
        let others = (0..self.lanes.len()).filter(|other| *other != lane);
        let mut ops = others
            .flat_map(|other| self.ahead(node, other))
            .map(|event| self.op(event));
        ops.find(|op| op.is_blocking())
            .map_or(Ok(()), |op| Err(Refusal::Strands(op.name.clone())))
    }

    /// The events of `lane` that are not over.
    fn ahead(&self, node: &Node, lane: usize) -> impl Iterator<Item = EventId> + use<> {
        let Range { start, end } = self.lanes[lane];
        (start + usize::from(node.done[lane])..end).map(EventId::new)
    }

    /// The event that each unfinished lane is at.
    fn current(&self, node: &Node) -> impl Iterator<Item = EventId> {
        (0..self.lanes.len()).filter_map(|lane| self.ahead(node, lane).next())
    }

    fn op(&self, event: EventId) -> &Op {
        &self.model.net().ops[self.scenario.op_of(event)]
    }

    fn all_lanes_wait(&self, node: &Node) -> Result<bool, Refusal> {
        for event in self.current(node) {
            let awaits = matches!(
                self.scenario.events[event].action,
                Action::Call(..) | Action::Await(_)
            );
            match node.marking.call(self.scenario.call_of(event).0) {
                Some(call)
                    if awaits && call.polled && self.model.may_wait(&node.marking, call)? => {}
                _ => return Ok(false),
            }
        }
        Ok(true)
    }

    /// Lets `event` take a `stale` case now, ahead of the events before it in its task.
    fn read_early(&mut self, node: &Node, event: EventId) -> Result<(), Refusal> {
        let net = self.model.net();
        let op = &net.ops[self.scenario.op_of(event)];
        let mut rules = net.states[op.start].rules.iter();
        let has_stale_case =
            rules.any(|rule| rule.stale && matches!(rule.kind, RuleKind::Case(..)));
        if !has_stale_case || op.can_wait() || node.early.contains(&event) {
            return Ok(());
        }
        let activity = self.scenario.activity(net, event, &node.marking);
        for found in self.model.moves(&node.marking, activity)? {
            if let (true, Progress::Returned(outcome)) = (found.stale, found.progress) {
                self.add_outcome(event, outcome);
                let mut next = node.clone();
                next.early.push(event);
                next.early.sort_short();
                self.open.push(next);
            }
        }
        Ok(())
    }

    fn finish(
        &mut self,
        node: &Node,
        lane: usize,
        event: EventId,
        marking: Marking,
    ) -> Result<(), Refusal> {
        for var in &self.scenario.events[event].then_woken {
            let call = marking
                .call(self.scenario.creator(*var))
                .filter(|call| call.polled);
            if call.map_or(Ok(true), |call| self.model.may_wait(&marking, call))? {
                return Err(Refusal::NotWoken(self.scenario.vars[*var].name.clone()));
            }
        }
        let mut next = Node {
            marking,
            done: node.done,
            early: node.early.clone(),
        };
        next.done[lane] += 1;
        next.early.retain(|early| *early != event);
        self.open.push(next);
        Ok(())
    }

    fn holds(&self, marking: &Marking, var: VarId) -> bool {
        match self.scenario.vars[var].kind {
            VarKind::Handle(_) => marking.handle(var).is_some(),
            VarKind::Future(call) => marking.call(call).is_some(),
        }
    }

    /// Most repeats are of one of the last few. The others go when the outcomes are sorted.
    fn add_outcome(&mut self, event: EventId, outcome: Outcome) {
        let outcomes = &mut self.facts(event).outcomes;
        if !outcomes.iter().rev().take(8).any(|known| *known == outcome) {
            outcomes.push(outcome);
        }
    }

    fn facts(&mut self, event: EventId) -> &mut Facts {
        &mut self.played.facts[event.index() - self.lanes[0].start]
    }
}
