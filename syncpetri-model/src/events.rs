//! A scenario as plain data. It knows operations and handles only by index, so a net can hold its
//! own scenarios. What needs the net is in [`scenario`](crate::scenario).

use std::collections::BTreeSet;
use std::ops::Range;

use index_vec::IndexVec;
use serde::{Deserialize, Serialize};

use crate::{ClassId, EventId, HandleId, OpId, Value, Values, VarId};

/// The most tasks in a race. loom has five threads, and one supervises.
pub const MAX_TASKS: usize = 4;

/// Calls to make, and their order.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Scenario {
    /// Its name, which is that of its test and its cache file.
    pub name: String,
    /// How it came about.
    pub family: Family,
    /// The net's const arguments. If empty, it belongs to every instance.
    pub args: Vec<i64>,
    /// Its variables, starting with the constructor's handles.
    pub vars: IndexVec<VarId, Var>,
    /// Its events as written: the prefix, each task in turn, the suffix.
    pub events: IndexVec<EventId, Event>,
}

/// How a scenario came about.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Family {
    /// Someone wrote or pinned it.
    Written,
    /// A trace that reaches deep.
    Legal,
    /// A trace in which one event breaks exactly one precondition.
    NearLegal,
    /// A race.
    Concurrent,
}

/// A name for a handle or a future.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Var {
    /// Its name.
    pub name: String,
    /// What it holds.
    pub kind: VarKind,
}

/// What a variable holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum VarKind {
    /// A handle of this kind.
    Handle(HandleId),
    /// The future that this event creates.
    Future(EventId),
}

impl VarKind {
    /// Whether both are futures, or both are handles of one kind.
    pub fn is_like(self, other: Self) -> bool {
        matches!((self, other), (Self::Future(_), Self::Future(_))) || self == other
    }
}

/// Who makes a call: 0 outside the race, and from 1 inside it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Task(pub u8);

/// One line of a scenario.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Event {
    /// Who does it.
    pub task: Task,
    /// What is done.
    pub action: Action,
    /// The variables that receive the handles of each class.
    pub bindings: Vec<Binding>,
    /// The inputs marked `?`. If one is absent, the event is skipped.
    pub optional: Vec<VarId>,
    /// The outcomes after `=>`, if any.
    pub expected: Vec<Expected>,
    /// The futures in the `woken` lines that follow.
    pub then_woken: Vec<VarId>,
}

/// What an event does. Handle arguments are [`Value::Handle`].
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Action {
    /// Runs a call, a probe or a drop to its end, awaiting it if it is async.
    Call(OpId, Values),
    /// Creates a future, which the variable then holds.
    Create(OpId, Values, VarId),
    /// Polls a future, and again for as long as it wakes itself.
    Poll(VarId, Waker),
    /// Polls a future, and again after each wake-up, until it ends.
    Await(VarId),
    /// Drops a future.
    Cancel(VarId),
}

/// Which waker a poll passes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Waker {
    /// That of the previous poll.
    Same,
    /// Another one. Waking the old one no longer counts.
    New,
}

/// The variables for the handles of one class, in order.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Binding {
    /// The class.
    pub class: ClassId,
    /// One variable for each handle among its results.
    pub vars: Vec<VarId>,
}

/// One alternative after `=>`.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Expected {
    /// The poll leaves the call pending.
    Pending,
    /// This class, with a value or `_` for each result that is not a handle.
    Class(ClassId, Vec<Option<Value>>),
}

impl Task {
    /// The task of the prefix and the suffix.
    pub const MAIN: Self = Self(0);

    /// The first task of a race, which runs on the same thread as [`Self::MAIN`].
    pub const FIRST: Self = Self(1);

    /// Its position in tables that have a row for each task.
    pub fn index(self) -> usize {
        self.0.into()
    }
}

impl Event {
    /// An event that binds and expects nothing.
    pub fn new(task: Task, action: Action) -> Self {
        Self {
            task,
            action,
            bindings: Vec::new(),
            optional: Vec::new(),
            expected: Vec::new(),
            then_woken: Vec::new(),
        }
    }

    /// The variables that it may fill. One that several classes fill comes once for each.
    pub fn outputs(&self) -> impl Iterator<Item = VarId> {
        let future = match self.action {
            Action::Create(_, _, var) => Some(var),
            _ => None,
        };
        let handles = self.bindings.iter().flat_map(|binding| &binding.vars);
        handles.copied().chain(future)
    }

    /// The variables that it fills when it ends with `class`.
    pub fn bound_by(&self, class: ClassId) -> &[VarId] {
        let binding = self.bindings.iter().find(|binding| binding.class == class);
        binding.map_or(&[], |binding| &binding.vars)
    }
}

impl Scenario {
    /// Adds a variable named `stem`, or `stem2`, `stem3`, … if that is taken.
    pub fn add_var(&mut self, stem: &str, kind: VarKind) -> VarId {
        let mut name = stem.to_owned();
        let mut number = 1;
        while self.vars.iter().any(|var| var.name == name) {
            number += 1;
            name = format!("{stem}{number}");
        }
        self.vars.push(Var { name, kind })
    }

    /// Whether it applies to the instance with these const arguments.
    pub fn belongs_to(&self, args: &[i64]) -> bool {
        self.args.is_empty() || self.args == args
    }

    /// The event that creates the future in `var`.
    ///
    /// # Panics
    /// If `var` holds a handle.
    pub fn creator(&self, var: VarId) -> EventId {
        match self.vars[var].kind {
            VarKind::Future(event) => event,
            VarKind::Handle(_) => panic!("`{}` is not a future", self.vars[var].name),
        }
    }

    /// The call that an event starts or continues: the event that starts it, and what is called.
    pub fn call_of(&self, event: EventId) -> (EventId, OpId, &Values) {
        match &self.events[event].action {
            Action::Call(op, args) | Action::Create(op, args, _) => (event, *op, args),
            Action::Poll(var, _) | Action::Await(var) | Action::Cancel(var) => {
                self.call_of(self.creator(*var))
            }
        }
    }

    /// The operation that an event starts or continues.
    pub fn op_of(&self, event: EventId) -> OpId {
        self.call_of(event).1
    }

    /// The positions of the events in the race. With no race, an empty range at the end.
    pub fn race(&self) -> Range<usize> {
        let racing = |event: &Event| event.task != Task::MAIN;
        let events = &self.events.raw;
        match (
            events.iter().position(racing),
            events.iter().rposition(racing),
        ) {
            (Some(first), Some(last)) => first..last + 1,
            _ => events.len()..events.len(),
        }
    }

    /// The tasks of the race.
    pub fn tasks(&self) -> impl ExactSizeIterator<Item = Task> + use<> {
        let last = self.events.iter().map(|event| event.task.0).max();
        (1..last.unwrap_or(0) + 1).map(Task)
    }

    /// The pairs of events of which the first comes directly before the second.
    pub fn successions(&self) -> BTreeSet<(EventId, EventId)> {
        let alone = self.race().is_empty().then_some(Task::MAIN);
        let mut pairs = BTreeSet::new();
        for task in self.tasks().chain(alone) {
            let is_on_path = |id: &EventId| [Task::MAIN, task].contains(&self.events[*id].task);
            let path = Vec::from_iter(self.events.indices().filter(is_on_path));
            pairs.extend(path.windows(2).map(|pair| (pair[0], pair[1])));
        }
        pairs
    }

    /// The events of one task, in order.
    pub fn events_of(&self, task: Task) -> impl Iterator<Item = EventId> {
        let events = self.events.iter_enumerated();
        events.filter_map(move |(id, event)| (event.task == task).then_some(id))
    }
}
