//! What a suite says that its library's drops do, beyond the net.
//!
//! In a race, another task may rightly be using the waker, or be the one that drops a message. So a
//! drop in the race is held only to `frees_messages`, and only once the race is over.

use std::sync::Arc;

use syncpetri_model::net::{Net, Passing};
use syncpetri_model::scenario::{Scenario, Task, VarKind};
use syncpetri_model::{EventId, HandleId, Model, VarId};
use syncpetri_suite::Promises;

use super::injection::Injection;

/// A shorter scenario has too few rounds of any cycle to show that memory keeps growing.
const STEADY_EVENTS: usize = 200;

/// The promises, and how one run of a scenario tests them.
#[derive(Clone, Default)]
pub(crate) struct PromiseChecks {
    pub(crate) promises: Arc<Promises>,
    pub(crate) injection: Injection,
}

impl PromiseChecks {
    /// The handle that `event` drops, if the suite promises that its drop frees its wakers.
    pub(crate) fn must_free_wakers(
        &self,
        net: &Net,
        scenario: &Scenario,
        event: EventId,
    ) -> Option<VarId> {
        dropped(net, scenario, event, &self.promises.frees_wakers)
    }

    /// The first event by which every handle of a `frees_messages` kind has been dropped.
    pub(crate) fn must_free_messages(&self, net: &Net, scenario: &Scenario) -> Option<EventId> {
        let drop_of = |var: VarId| {
            scenario.events.indices().find(|event| {
                let mut inputs = scenario.events[*event].inputs(net);
                net.ops[scenario.op_of(*event)].is_drop() && inputs.any(|(own, _)| own == var)
            })
        };
        let last_drop = |kind: &HandleId| {
            let vars = scenario.vars.iter_enumerated();
            let own = vars.filter(|(_, var)| var.kind == VarKind::Handle(*kind));
            let drops: Option<Vec<_>> = own.map(|(var, _)| drop_of(var)).collect();
            drops?.into_iter().max()
        };
        let kinds = self.promises.frees_messages.iter();
        kinds.filter_map(last_drop).min()
    }

    /// Whether a handle of a `keeps_messages` kind that the constructor made is still alive after `done` events.
    pub(crate) fn must_keep_messages(
        &self,
        model: &Model,
        scenario: &Scenario,
        done: usize,
    ) -> bool {
        let is_consumed = |var: VarId| {
            let events = scenario.events.iter().take(done);
            let mut inputs = events.flat_map(|event| event.inputs(model.net()));
            inputs.any(|input| input == (var, Passing::Moved))
        };
        self.promises.keeps_messages.iter().any(|kind| {
            let mut initial = model.initial().handles().iter().map(|handle| handle.var);
            initial
                .any(|var| scenario.vars[var].kind == VarKind::Handle(*kind) && !is_consumed(var))
        })
    }

    pub(crate) fn must_keep_memory_steady(&self, scenario: &Scenario) -> bool {
        self.promises.steady_memory
            && self.injection == Injection::None
            && scenario.events.len() >= STEADY_EVENTS
    }

    pub(crate) fn must_survive_unwinding(
        &self,
        net: &Net,
        scenario: &Scenario,
        event: EventId,
    ) -> bool {
        dropped(net, scenario, event, &self.promises.unwind_safe).is_some()
    }
}

/// The handle that `event` drops outside the race, if it is of one of these kinds.
fn dropped(net: &Net, scenario: &Scenario, event: EventId, kinds: &[HandleId]) -> Option<VarId> {
    let is_drop = || net.ops[scenario.op_of(event)].is_drop();
    if kinds.is_empty() || scenario.events[event].task != Task::MAIN || !is_drop() {
        return None;
    }
    let (var, _) = scenario.events[event].inputs(net).next()?;
    matches!(scenario.vars[var].kind, VarKind::Handle(kind) if kinds.contains(&kind)).then_some(var)
}
