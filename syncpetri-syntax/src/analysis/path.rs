//! The events by which the search came to a marking.

use syncpetri_model::replay::{Ownership, Replay};
use syncpetri_model::scenario::{Action, Binding, Event, Family, Scenario, Task, VarKind};
use syncpetri_model::{ClassId, HandleId, Model, VarId};

#[derive(Clone)]
pub(super) struct Path {
    pub(super) scenario: Scenario,
    pub(super) ownership: Ownership,
    /// How many messages its calls were given.
    pub(super) messages: u32,
}

/// One more event.
#[derive(Clone)]
pub(super) struct Edge {
    pub(super) action: Action,
    /// The class with which it ends its call, if it does.
    pub(super) class: Option<ClassId>,
    /// How many messages the path has used after it.
    pub(super) messages: u32,
}

impl Path {
    pub(super) fn new(model: &Model) -> Self {
        let args = model.args().to_vec();
        Self {
            scenario: Scenario::empty(model.net(), "trace".into(), Family::Written, args),
            ownership: Replay::new(model).ownership,
            messages: 0,
        }
    }

    /// The variables that the next event's handles would get.
    pub(super) fn next_vars(&self) -> impl Iterator<Item = VarId> + use<> {
        (self.scenario.vars.len()..).map(VarId::new)
    }

    /// The longer path, unless the borrow checker refuses it.
    pub(super) fn extended(&self, model: &Model, edge: &Edge) -> Option<Self> {
        let net = model.net();
        let mut scenario = self.scenario.clone();
        let action = match (&edge.action, edge.class) {
            // This spelling tells the borrow checker that the future is gone.
            (Action::Poll(future, _), Some(_)) => Action::Await(*future),
            (action, _) => action.clone(),
        };
        let id = scenario.events.push(Event::new(Task::MAIN, action));
        if matches!(edge.action, Action::Create(..)) {
            scenario.add_var("f", VarKind::Future(id));
        }
        if let Some(class) = edge.class {
            let kinds = net.ops[scenario.op_of(id)].classes[class].handles();
            let add = |kind: HandleId| {
                scenario.add_var(&net.handles[kind].variable, VarKind::Handle(kind))
            };
            let vars: Vec<_> = kinds.map(add).collect();
            if !vars.is_empty() {
                scenario.events[id].bindings.push(Binding { class, vars });
            }
        }
        let mut ownership = self.ownership.clone();
        ownership.apply(net, &scenario, id).ok()?;
        Some(Self {
            scenario,
            ownership,
            messages: edge.messages,
        })
    }
}
