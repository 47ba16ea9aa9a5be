//! The firing rule, which compile-time checks, synthesis and the oracle all share.
//!
//! A call is a token. It acts only during an [`Activity`]: the call itself if it is synchronous,
//! or else its creation, one poll, or its cancellation. An activity is a sequence of [`Move`]s,
//! and each move is one rule of the call's state followed by every `auto` rule that this enables.
//! Whoever drives the net decides whether other calls come between two moves.

mod auto;
mod eval;
mod execute;
mod explain;
mod fault;
mod model;
mod set_aside;
mod visited;
mod waiting;

use std::borrow::Cow;

use smallvec::SmallVec;

use self::eval::Env;
use self::execute::Execution;
pub use self::explain::Unmet;
pub use self::fault::Fault;
pub use self::model::Model;
use self::set_aside::Margins;
use self::waiting::Due;
use crate::events::Binding;
use crate::marking::{Call, LiveHandle};
use crate::net::{OpKind, Passing, Rule, RuleKind, Yield};
use crate::value::copy_of;
use crate::{ClassId, EventId, Marking, OpId, Outcome, Value, Values, VarId};

/// A stretch of time in which one call may fire its rules.
#[derive(Clone, Copy, Debug)]
pub struct Activity<'a> {
    /// The event that started the call.
    pub call: EventId,
    /// What is called.
    pub op: OpId,
    /// Its arguments.
    pub args: &'a [Value],
    /// Which part of the call's life this is.
    pub phase: Phase,
    /// Where the handles that it returns go.
    pub bindings: &'a [Binding],
    /// Whether a call of another task runs at the same time, which enables `contended` cases.
    pub overlapped: bool,
}

/// A part of a call's life.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
pub enum Phase {
    /// All of a synchronous call.
    Invoke,
    /// Creating a future.
    Create,
    /// One poll. It may stop after any move; see [`Model::left_pending`].
    Poll,
    /// Dropping a future that has not ended.
    Cancel,
}

/// One atomic change of the marking.
#[derive(Clone, Debug)]
pub struct Move {
    /// The marking after it.
    pub marking: Marking,
    /// What it means for the activity.
    pub progress: Progress,
    /// The rule's position in the call's state; none if the move is a default.
    pub rule: Option<usize>,
    /// Whether the rule may fire early under weak memory.
    pub stale: bool,
    /// Whether the call gives up, which it may only do after its time limit.
    pub timed: bool,
}

/// What a move means for its activity.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Progress {
    /// The activity goes on.
    Continues,
    /// The future has been created, or cancelled.
    Done,
    /// The call has ended.
    Returned(Outcome),
}

/// The moves that an activity can make next.
pub type Moves = SmallVec<[Move; 1]>;

impl Phase {
    fn includes(self, kind: &RuleKind) -> bool {
        match kind {
            RuleKind::Case(..) | RuleKind::Step | RuleKind::Pending => {
                matches!(self, Self::Invoke | Self::Poll)
            }
            RuleKind::Create => self == Self::Create,
            RuleKind::Cancel => self == Self::Cancel,
            RuleKind::Auto => false,
        }
    }
}

impl Model {
    /// The moves that `activity` can make in `marking`. There are none if one of its inputs is absent.
    pub fn moves(&self, marking: &Marking, activity: Activity<'_>) -> Result<Moves, Fault> {
        let mut moves = Moves::new();
        self.moves_or_wait(marking, activity, &mut moves)?;
        Ok(moves)
    }

    /// Puts the activity's moves in `moves`, which is empty. For a poll, it also tells whether the
    /// call [may wait](Self::may_wait), which the same rules decide.
    pub(crate) fn moves_or_wait(
        &self,
        marking: &Marking,
        activity: Activity<'_>,
        moves: &mut Moves,
    ) -> Result<bool, Fault> {
        let Some(call) = self.token_of(marking, activity) else {
            return Ok(false);
        };
        let mut due = None;
        self.each_view(marking, call.id, &mut |view, hidden, margins| {
            let first = moves.len();
            let own = self.own_moves(view, &call, activity, margins, moves)?;
            due.get_or_insert(own);
            for found in &mut moves[first..] {
                hidden.restore_to(self.net(), &mut found.marking);
            }
            Ok(())
        })?;
        let may_wait = activity.phase == Phase::Poll
            && (due.and_then(|due| due.at_once()).is_none()
                || self.rivals(marking, &call).next().is_some());
        // A future becomes a waiter by returning `Pending`, and a blocking call by a move.
        if may_wait
            && self.net().ops[activity.op].is_blocking()
            && marking.call(call.id).is_some_and(|stored| !stored.polled)
        {
            moves.push(Move {
                marking: self.left_pending(marking, call.id),
                progress: Progress::Continues,
                rule: None,
                stale: false,
                timed: false,
            });
        }
        if moves
            .iter()
            .any(|found| self.has_urgent_rules(&found.marking))
        {
            for found in std::mem::take(moves) {
                for marking in self.settle(found.marking)? {
                    moves.push(Move {
                        marking,
                        progress: found.progress.clone(),
                        rule: found.rule,
                        stale: found.stale,
                        timed: found.timed,
                    });
                }
            }
        }
        Ok(may_wait)
    }

    /// Whether the operation's `requires` clause holds.
    pub fn permits(&self, marking: &Marking, activity: Activity<'_>) -> Result<bool, Fault> {
        match (&self.net().ops[activity.op].requires, activity.phase) {
            (None, _) | (_, Phase::Cancel) => Ok(true),
            (Some(condition), _) => match self.token_of(marking, activity) {
                Some(call) => Env::new(self, marking, Some(&call)).truth(&condition.expr),
                None => Ok(true),
            },
        }
    }

    /// Whether a probe that overlaps other calls may read `value` in `marking`.
    pub fn in_probe_range(
        &self,
        marking: &Marking,
        activity: Activity<'_>,
        value: &Value,
    ) -> Result<bool, Fault> {
        let OpKind::Probe(Some((low, high))) = &self.net().ops[activity.op].kind else {
            return Ok(true);
        };
        let Some(call) = self.token_of(marking, activity) else {
            return Ok(false);
        };
        let mut env = Env::new(self, marking, Some(&call));
        Ok((env.eval(low)?..=env.eval(high)?).contains(value))
    }

    /// The call's token as the activity finds it, or a new one if the activity starts the call.
    fn token_of<'m>(&self, marking: &'m Marking, activity: Activity<'_>) -> Option<Cow<'m, Call>> {
        match (marking.call(activity.call), activity.phase) {
            (Some(call), Phase::Poll) if !call.polled => Some(Cow::Owned(Call {
                polled: true,
                ..call.clone()
            })),
            (Some(call), _) => Some(Cow::Borrowed(call)),
            (None, Phase::Poll | Phase::Cancel) => None,
            (None, Phase::Invoke | Phase::Create) => {
                let absent = |arg: &Value| matches!(arg, Value::Handle(var) if marking.handle(*var).is_none());
                (!activity.args.iter().any(absent)).then(|| {
                    Cow::Owned(Call {
                        id: activity.call,
                        state: self.net().ops[activity.op].start,
                        slots: copy_of(activity.args),
                        polled: false,
                    })
                })
            }
        }
    }

    /// Passes each way in which one of the call's chosen rules can run to `fire`, honouring `otherwise`.
    fn each_enabled<'a>(
        &'a self,
        execution: &mut Execution<'a>,
        chosen: &dyn Fn(&Rule) -> bool,
        fire: &mut dyn FnMut(usize, &'a Rule, &mut Execution<'a>) -> Result<(), Fault>,
    ) -> Result<(), Fault> {
        let mut earlier_enabled = false;
        for (position, rule) in self.net().states[execution.state()]
            .rules
            .iter()
            .enumerate()
        {
            if !(rule.otherwise && earlier_enabled) && chosen(rule) {
                let enabled = execution.each(&rule.body, &mut |done| fire(position, rule, done))?;
                earlier_enabled |= enabled && rule.takes_precedence();
            }
        }
        Ok(())
    }

    /// Adds the activity's moves before any `auto` rule.
    fn own_moves(
        &self,
        marking: &Marking,
        call: &Call,
        activity: Activity<'_>,
        margins: Option<&Margins>,
        moves: &mut Moves,
    ) -> Result<Due, Fault> {
        let mut due = Due::default();
        let chosen = |rule: &Rule| {
            activity.phase.includes(&rule.kind) && (activity.overlapped || !rule.contended)
        };
        let mut execution = Execution::new(self, marking, call);
        execution.env.margins = margins;
        self.each_enabled(&mut execution, &chosen, &mut |position, rule, execution| {
            due.note(position, rule);
            let (marking, progress) = match &rule.kind {
                RuleKind::Pending => return Ok(()),
                RuleKind::Case(class, results) => {
                    let mut after = self.end_call(execution, activity);
                    let before = &mut execution.env;
                    let outcome =
                        yield_results(before, &mut after, *class, results, activity.bindings)?;
                    (after, Progress::Returned(outcome))
                }
                _ => self.conclude(execution, activity),
            };
            moves.push(Move {
                marking,
                progress,
                rule: Some(position),
                stale: rule.stale,
                timed: rule.timed,
            });
            Ok(())
        })?;
        if due.rule().is_none() && matches!(activity.phase, Phase::Create | Phase::Cancel) {
            let (marking, progress) = self.conclude(&mut execution, activity);
            moves.push(Move {
                marking,
                progress,
                rule: None,
                stale: false,
                timed: false,
            });
        }
        Ok(due)
    }

    /// Completes a rule that gives no outcome.
    fn conclude(
        &self,
        execution: &mut Execution<'_>,
        activity: Activity<'_>,
    ) -> (Marking, Progress) {
        match activity.phase {
            Phase::Cancel if execution.next_state.is_none() => {
                (self.end_call(execution, activity), Progress::Done)
            }
            Phase::Create => (execution.keep_call(), Progress::Done),
            _ => (execution.keep_call(), Progress::Continues),
        }
    }

    /// The marking without the call, and without the handles that it took by value.
    fn end_call(&self, execution: &mut Execution<'_>, activity: Activity<'_>) -> Marking {
        let mut marking = execution.take_marking();
        marking.remove_call(activity.call);
        for (position, _, passing) in self.net().ops[activity.op].handle_params() {
            if passing == Passing::Moved {
                marking
                    .handles
                    .retain(|handle| Value::Handle(handle.var) != activity.args[position]);
            }
        }
        marking
    }
}

/// Evaluates a case's results on the marking `before` it, and adds its handles to the one `after`.
fn yield_results(
    before: &mut Env<'_>,
    after: &mut Marking,
    class: ClassId,
    results: &[Yield],
    bindings: &[Binding],
) -> Result<Outcome, Fault> {
    let binding = bindings.iter().find(|binding| binding.class == class);
    let mut vars = binding.into_iter().flat_map(|binding| &binding.vars);
    let mut values = Values::new();
    for result in results {
        match result {
            Yield::Value(value) => values.push(before.eval(value)?),
            Yield::Handle(kind, fields) => after.add_handle(LiveHandle {
                var: vars.next().copied().unwrap_or(VarId::UNBOUND),
                kind: *kind,
                fields: before.eval_all(fields)?,
            }),
        }
    }
    Ok(Outcome { class, values })
}
