//! Scenarios: a sequential prefix, at most one race, and a sequential suffix.

mod print;

pub use self::print::Printer;
pub use crate::events::{
    Action, Binding, Event, Expected, Family, MAX_TASKS, Scenario, Task, Var, VarKind, Waker,
};
use crate::firing::{Activity, Phase};
use crate::net::{Net, Param, ParamKind, Passing};
use crate::{EventId, IndexVec, Marking, OpId, Value, VarId};

impl Event {
    /// The variables that it uses, and how.
    pub fn inputs<'a>(&'a self, net: &'a Net) -> impl Iterator<Item = (VarId, Passing)> + 'a {
        let (params, args, mut future): (&[Param], &[Value], _) = match &self.action {
            Action::Call(op, args) | Action::Create(op, args, _) => {
                (&net.ops[*op].params, args, None)
            }
            Action::Poll(var, _) => (&[], &[], Some((*var, Passing::Exclusive))),
            Action::Await(var) | Action::Cancel(var) => (&[], &[], Some((*var, Passing::Moved))),
        };
        let mut pairs = params.iter().zip(args);
        std::iter::from_fn(move || {
            for (param, arg) in &mut pairs {
                if let (ParamKind::Handle(_, passing), Value::Handle(var)) = (&param.kind, arg) {
                    return Some((*var, *passing));
                }
            }
            future.take()
        })
    }
}

impl Scenario {
    /// Whether one of its calls may give up after a time.
    pub fn has_time_limit(&self, net: &Net) -> bool {
        self.events.iter().any(|event| match event.action {
            Action::Call(op, _) | Action::Create(op, ..) => net.ops[op].time_limit.is_some(),
            _ => false,
        })
    }

    /// A scenario that has only the constructor's handles.
    pub fn empty(net: &Net, name: String, family: Family, args: Vec<i64>) -> Self {
        let mut scenario = Self {
            name,
            family,
            args,
            vars: IndexVec::new(),
            events: IndexVec::new(),
        };
        for kind in net.initial_handles() {
            scenario.add_var(&net.handles[kind].variable, VarKind::Handle(kind));
        }
        scenario
    }

    /// The first blocking operation that it calls, if there is one.
    pub fn blocking_op(&self, net: &Net) -> Option<OpId> {
        let mut ops = self.events.indices().map(|event| self.op_of(event));
        ops.find(|op| net.ops[*op].is_blocking())
    }

    /// The same, or else a blocking drop that teardown may make. Only the interpreter can run such a scenario.
    pub fn blocking_op_or_drop(&self, net: &Net) -> Option<OpId> {
        let mut drops = self.vars.indices().map(|var| self.blocking_drop(net, var));
        self.blocking_op(net)
            .or_else(|| drops.find_map(|drop| drop))
    }

    /// The operation that drops `var`, if it may block.
    pub fn blocking_drop(&self, net: &Net, var: VarId) -> Option<OpId> {
        let VarKind::Handle(kind) = self.vars[var].kind else {
            return None;
        };
        Some(net.handles[kind].drop).filter(|drop| net.ops[*drop].is_blocking())
    }

    /// The action that drops a handle or cancels a future.
    pub fn drop_of(&self, net: &Net, var: VarId) -> Action {
        match self.vars[var].kind {
            VarKind::Handle(kind) => {
                let args = [Value::Handle(var)].into_iter().collect();
                Action::Call(net.handles[kind].drop, args)
            }
            VarKind::Future(_) => Action::Cancel(var),
        }
    }

    /// What an event does next in `marking`. An awaited call is first created, then polled.
    pub fn activity(&self, net: &Net, event: EventId, marking: &Marking) -> Activity<'_> {
        let phase = match &self.events[event].action {
            Action::Call(op, _) if !net.ops[*op].can_wait() => Phase::Invoke,
            Action::Call(..) if marking.call(event).is_some() => Phase::Poll,
            Action::Call(..) | Action::Create(..) => Phase::Create,
            Action::Poll(..) | Action::Await(_) => Phase::Poll,
            Action::Cancel(_) => Phase::Cancel,
        };
        self.activity_in(event, phase)
    }

    /// An event's activity in a given phase.
    pub fn activity_in(&self, event: EventId, phase: Phase) -> Activity<'_> {
        let (call, op, args) = self.call_of(event);
        Activity {
            call,
            op,
            args,
            phase,
            bindings: &self.events[event].bindings,
            overlapped: false,
        }
    }
}
