//! Plays a stretch of a scenario on the net, in every interleaving of its moves.

use std::ops::Range;

use super::{Facts, Refusal, ReplayError};
use crate::firing::{Activity, Move, Phase, Progress};
use crate::net::{Op, RuleKind, Source};
use crate::scenario::{Action, MAX_TASKS, Scenario, VarKind};
use crate::visited::Visited;
use crate::{EventId, Marking, Model, VarId};

/// The most states of one stretch.
const STATE_LIMIT: usize = 50_000;

/// What playing a stretch showed.
#[derive(Clone, Debug)]
pub struct Played {
    /// The markings in which it can end, if it does.
    pub markings: Vec<Marking>,
    /// One entry for each of its events.
    pub facts: Vec<Facts>,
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
    open: Vec<Node>,
    played: Played,
}

/// Plays `lanes`, which are adjacent ranges of events that run concurrently, from each marking.
pub(super) fn play(
    model: &Model,
    scenario: &Scenario,
    lanes: &[Range<usize>],
    from: &[Marking],
) -> Result<Played, ReplayError> {
    let events = lanes.iter().map(ExactSizeIterator::len).sum();
    let start = |marking: &Marking| Node {
        marking: marking.clone(),
        done: [0; MAX_TASKS],
        early: Vec::new(),
    };
    let mut search = Search {
        model,
        scenario,
        lanes,
        open: from.iter().map(start).collect(),
        played: Played {
            markings: Vec::new(),
            facts: vec![Facts::default(); events],
        },
    };
    let mut seen = Visited::new();
    while let Some(node) = search.open.pop() {
        if seen.insert(node.clone()) {
            search.expand(&node)?;
        }
        if seen.len() > STATE_LIMIT {
            return Err(Refusal::TooLarge.at(EventId::new(lanes[0].start)));
        }
    }
    search
        .played
        .facts
        .iter_mut()
        .for_each(|facts| facts.outcomes.sort());
    Ok(search.played)
}

impl Search<'_> {
    fn expand(&mut self, node: &Node) -> Result<(), ReplayError> {
        let first = EventId::new(self.lanes[0].start);
        let background = self.model.background_moves(&node.marking);
        for marking in background.map_err(|fault| Refusal::from(fault).at(first))? {
            self.open.push(Node {
                marking,
                done: node.done,
                early: node.early.clone(),
            });
        }
        let (mut blocked, mut running, mut unfinished) = (None, false, false);
        for lane in 0..self.lanes.len() {
            let mut ahead = self.ahead(node, lane);
            let Some(event) = ahead.next() else { continue };
            unfinished = true;
            let before = self.open.len();
            let alive = self
                .advance(node, lane, event)
                .map_err(|reason| reason.at(event))?;
            running |= self.open.len() > before;
            if !alive {
                blocked = Some(event);
            }
            for later in ahead {
                self.read_early(node, later)
                    .map_err(|reason| reason.at(later))?;
            }
        }
        if !unfinished {
            self.played.markings.push(node.marking.clone());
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
        let (model, scenario, marking) = (self.model, self.scenario, &node.marking);
        self.facts(event).reached = true;
        let inputs = scenario.events[event].inputs(model.net());
        let absent: Vec<VarId> = inputs
            .map(|(var, _)| var)
            .filter(|var| !self.holds(marking, *var))
            .collect();
        if !absent.is_empty() || node.early.contains(&event) {
            absent
                .into_iter()
                .for_each(|var| insert(&mut self.facts(event).absent, var));
            self.finish(node, lane, event, marking.clone())?;
            return Ok(true);
        }
        let activity = scenario.activity(model.net(), event, marking);
        if !model.permits(marking, activity)? {
            let condition = model.net().ops[activity.op].requires.as_ref();
            return Err(Refusal::Requires(
                condition.map(|c| c.text.clone()).unwrap_or_default(),
            ));
        }
        let moves = model.moves(marking, activity)?;
        let alive = !moves.is_empty() || activity.phase == Phase::Poll;
        let awaits = matches!(scenario.events[event].action, Action::Call(..));
        for Move {
            marking, progress, ..
        } in moves
        {
            match progress {
                Progress::Returned(outcome) => {
                    let panics = model.net().ops[activity.op].panic_class() == Some(outcome.class);
                    let mut made = model.net().ops[activity.op].classes[outcome.class].handles();
                    self.facts(event).may_exceed_max |= made.any(|kind| {
                        marking.count(Source::Handle(kind)) > model.net().handles[kind].max.into()
                    });
                    insert(&mut self.facts(event).outcomes, outcome);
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
            self.stay_pending(node, lane, event, activity)?;
        }
        Ok(alive)
    }

    fn stay_pending(
        &mut self,
        node: &Node,
        lane: usize,
        event: EventId,
        activity: Activity<'_>,
    ) -> Result<(), Refusal> {
        let Some(call) = node.marking.call(activity.call) else {
            return Ok(());
        };
        let may_wait = self.model.may_wait(&node.marking, call)?;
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
        let events = self.lanes[lane].clone();
        events.skip(node.done[lane].into()).map(EventId::new)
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
                insert(&mut self.facts(event).outcomes, outcome);
                let mut next = node.clone();
                next.early.push(event);
                next.early.sort();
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

    fn facts(&mut self, event: EventId) -> &mut Facts {
        &mut self.played.facts[event.index() - self.lanes[0].start]
    }
}

fn insert<T: PartialEq>(set: &mut Vec<T>, item: T) {
    if !set.contains(&item) {
        set.push(item);
    }
}
