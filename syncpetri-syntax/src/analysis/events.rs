//! The events that can come next in a marking, and where each leads.

use std::rc::Rc;

use rustc_hash::FxHashSet;

use super::Problem;
use super::choices::Choices;
use super::path::{Edge, Path};
use super::search::Search;
use syncpetri_model::firing::{Activity, Fault, Phase, Progress};
use syncpetri_model::net::OpKind;
use syncpetri_model::scenario::{Action, Binding, Waker};
use syncpetri_model::{ClassId, Marking, OpId};

/// The most futures alive at once.
const MAX_FUTURES: usize = 2;

impl Search<'_> {
    pub(super) fn expand(&mut self, marking: &Marking, path: &Rc<Path>) {
        match self.model.background_moves(marking) {
            Ok(markings) => markings
                .into_iter()
                .for_each(|it| self.reach(it, path, None)),
            Err(fault) => self.report(Problem::Fault(None, fault), marking, path, None),
        }
        for op in self.model.net().ops.indices() {
            if let Err(fault) = self.call(op, marking, path) {
                self.report(Problem::Fault(Some(op), fault), marking, path, None);
            }
        }
        for call in marking.calls() {
            let Action::Create(op, args, future) = &path.scenario.events[call.id].action else {
                continue;
            };
            let poll = (Action::Poll(*future, Waker::Same), Phase::Poll);
            for (action, phase) in [poll, (Action::Cancel(*future), Phase::Cancel)] {
                let activity = Activity {
                    call: call.id,
                    op: *op,
                    args,
                    phase,
                    bindings: &[],
                    overlapped: false,
                };
                let edge = Edge {
                    action,
                    class: None,
                    messages: path.messages,
                };
                self.follow(activity, &edge, marking, path);
            }
        }
    }

    /// Calls `id`, or creates its future, with each list of arguments.
    fn call(&mut self, id: OpId, marking: &Marking, path: &Rc<Path>) -> Result<(), Fault> {
        let op = &self.model.net().ops[id];
        let mut choices = Choices::default();
        loop {
            match choices.arguments(self.model, op, (marking, path))? {
                None => {}
                Some(_) if op.has_future() && marking.calls().len() >= MAX_FUTURES => {
                    self.saw_everything = false;
                    return Ok(());
                }
                Some((args, messages)) => {
                    let (action, phase) = match op.kind {
                        OpKind::Async => (
                            Action::Create(id, args.clone(), path.scenario.vars.next_idx()),
                            Phase::Create,
                        ),
                        OpKind::Blocking | OpKind::BlockingDrop => {
                            (Action::Call(id, args.clone()), Phase::Create)
                        }
                        _ => (Action::Call(id, args.clone()), Phase::Invoke),
                    };
                    let call = path.scenario.events.next_idx();
                    let activity = Activity {
                        call,
                        op: id,
                        args: &args,
                        phase,
                        bindings: &[],
                        overlapped: false,
                    };
                    self.follow(
                        activity,
                        &Edge {
                            action,
                            class: None,
                            messages,
                        },
                        marking,
                        path,
                    );
                }
            }
            self.saw_everything &= !choices.narrowed;
            if !choices.advance() || !self.spend(1) {
                return Ok(());
            }
        }
    }

    /// Follows one event to each of its ends.
    fn follow(&mut self, activity: Activity<'_>, edge: &Edge, marking: &Marking, path: &Rc<Path>) {
        let classes = self.model.net().ops[activity.op].classes.iter_enumerated();
        let bindings = classes.filter_map(|(class, definition)| {
            let vars: Vec<_> = path
                .next_vars()
                .take(definition.handles().count())
                .collect();
            (!vars.is_empty()).then_some(Binding { class, vars })
        });
        let bindings = &bindings.collect::<Vec<_>>();
        if let Err(fault) = self.fire(
            Activity {
                bindings,
                ..activity
            },
            edge,
            marking,
            path,
        ) {
            self.report(
                Problem::Fault(Some(activity.op), fault),
                marking,
                path,
                Some(edge),
            );
        }
    }

    fn fire(
        &mut self,
        mut activity: Activity<'_>,
        edge: &Edge,
        start: &Marking,
        path: &Rc<Path>,
    ) -> Result<(), Fault> {
        if !self.model.permits(start, activity)? {
            return Ok(());
        }
        let mut within = self.step(activity, edge, start, path)?;
        if self.model.net().ops[activity.op].is_blocking() {
            activity.phase = Phase::Poll;
        }
        let mut seen = FxHashSet::default();
        while let Some(marking) = within.pop() {
            if !seen.contains(&marking) {
                within.extend(self.step(activity, edge, &marking, path)?);
                seen.insert(marking);
            }
        }
        Ok(())
    }

    /// Makes each move of `activity`, and gives the markings in which it goes on.
    fn step(
        &mut self,
        activity: Activity<'_>,
        edge: &Edge,
        marking: &Marking,
        path: &Rc<Path>,
    ) -> Result<Vec<Marking>, Fault> {
        let model = self.model;
        let mut within = Vec::new();
        if !self.spend(1) {
            return Ok(within);
        }
        let op = &model.net().ops[activity.op];
        let call = marking.call(activity.call);
        // Only a race can go on from a blocking call that waits.
        if let Some(call) = call.filter(|_| op.is_blocking())
            && model.may_wait(marking, call)?
        {
            self.saw_everything = false;
            return Ok(within);
        }
        let moves = model.moves(marking, activity)?;
        if moves.is_empty() && activity.phase == Phase::Invoke {
            // Half way through, a call may be waiting for one of its own `may auto` rules.
            within = if call.is_some() {
                model.background_moves(marking)?
            } else {
                within
            };
            if within.is_empty() {
                self.report(Problem::NoOutcome(activity.op), marking, path, Some(edge));
            }
        }
        let state = call.map_or(op.start, |call| call.state);
        for found in moves {
            self.fired.extend(found.rule.map(|rule| (state, rule)));
            let ended = |class: Option<ClassId>| {
                Some(Edge {
                    class,
                    ..edge.clone()
                })
            };
            match found.progress {
                Progress::Continues => within.push(found.marking),
                Progress::Done if op.is_blocking() => within.push(found.marking),
                Progress::Done => self.reach(found.marking, path, ended(None)),
                Progress::Returned(outcome)
                    if op.is_probe() || Some(outcome.class) == op.panic_class() => {}
                Progress::Returned(outcome) => {
                    self.reach(found.marking, path, ended(Some(outcome.class)))
                }
            }
        }
        if let (Some(call), Phase::Poll) = (call, activity.phase)
            && model.may_wait(marking, call)?
        {
            self.reach(
                model.left_pending(marking, call.id),
                path,
                Some(edge.clone()),
            );
        }
        Ok(within)
    }
}
