//! What `Send`, `Sync` and the borrow checker allow the tasks of a race.
//!
//! Each task is a closure that captures at the fork all that it uses, and returns what it made and
//! did not consume. The first task runs on the thread of the prefix and the suffix, so nothing
//! crosses a thread to get there. Another task takes a `!Sync` handle by `&mut`, as its one user.

use super::{Ownership, Refusal, ReplayError};
use crate::VarId;
use crate::net::{Net, Passing};
use crate::scenario::{Scenario, Task, VarKind};

/// How `task` must capture `var` to pass it in this way. None if it cannot.
pub fn claim(
    net: &Net,
    scenario: &Scenario,
    task: Task,
    var: VarId,
    passing: Passing,
) -> Option<Passing> {
    if task == Task::FIRST || may_cross(net, scenario, var, passing) {
        return Some(passing);
    }
    let may_borrow_alone =
        passing == Passing::Shared && may_cross(net, scenario, var, Passing::Exclusive);
    may_borrow_alone.then_some(Passing::Exclusive)
}

/// Whether `Send` lets `task` return `var`.
pub fn may_leave_task(net: &Net, scenario: &Scenario, task: Task, var: VarId) -> bool {
    task == Task::FIRST || may_cross(net, scenario, var, Passing::Moved)
}

/// Whether each task of the race could be a `Send` closure that uses its variables as they are.
pub fn needs_only_send(net: &Net, scenario: &Scenario) -> bool {
    let race = &scenario.events.raw[scenario.race()];
    let is_made_in_race = |var| {
        race.iter()
            .any(|event| event.outputs().any(|made| made == var))
    };
    let inputs = || race.iter().flat_map(|event| event.inputs(net));
    let may_enter = |(var, passing)| is_made_in_race(var) || may_cross(net, scenario, var, passing);
    let may_leave = |var| {
        may_cross(net, scenario, var, Passing::Moved)
            || inputs().any(|input| input == (var, Passing::Moved))
    };
    inputs().all(may_enter) && race.iter().flat_map(|event| event.outputs()).all(may_leave)
}

/// Whether `var` can be passed to or from another thread in this way.
fn may_cross(net: &Net, scenario: &Scenario, var: VarId, passing: Passing) -> bool {
    match (scenario.vars[var].kind, passing) {
        (VarKind::Handle(kind), Passing::Shared) => net.handles[kind].sync,
        (VarKind::Handle(kind), _) => net.handles[kind].send,
        (VarKind::Future(creator), _) => scenario.events[creator]
            .inputs(net)
            .all(|(var, how)| may_cross(net, scenario, var, how)),
    }
}

impl Ownership {
    /// Checks the race, and takes its moves and loans into account.
    pub(super) fn apply_race(&mut self, net: &Net, scenario: &Scenario) -> Result<(), ReplayError> {
        let name = |var: VarId| scenario.vars[var].name.clone();
        let at_fork = self.clone();
        let mut claims: Vec<(VarId, Passing, Task)> = Vec::new();
        for task in scenario.tasks() {
            let mut made = Vec::new();
            for id in scenario.events_of(task) {
                for (var, passing) in scenario.events[id].inputs(net) {
                    if made.iter().any(|(own, _)| *own == var) {
                        continue;
                    }
                    let contended = |own: Passing| {
                        claims.iter().any(|&(other, how, by)| {
                            other == var && by != task && own.max(how) != Passing::Shared
                        })
                    };
                    if contended(passing) {
                        return Err(Refusal::Contended(name(var)).at(id));
                    }
                    at_fork
                        .check(scenario, var, passing)
                        .map_err(|reason| reason.at(id))?;
                    let captured = claim(net, scenario, task, var, passing)
                        .filter(|how| !contended(*how) && at_fork.allows(var, *how));
                    match (captured, passing) {
                        (Some(how), _) => claims.push((var, how, task)),
                        (None, Passing::Shared) => return Err(Refusal::NotSync(name(var)).at(id)),
                        (None, _) => return Err(Refusal::NotSend(name(var)).at(id)),
                    }
                }
                self.apply(net, scenario, id)?;
                made.extend(scenario.events[id].outputs().map(|var| (var, id)));
            }
            for &(var, id) in made.iter().filter(|(var, _)| self.is_alive(*var)) {
                if !may_leave_task(net, scenario, task, var) {
                    return Err(Refusal::NotSend(name(var)).at(id));
                }
                if let Some(borrower) = self.borrower(var, Passing::Moved) {
                    return Err(Refusal::Escapes(name(borrower), name(var)).at(id));
                }
            }
            for &(var, how, by) in &claims {
                if (how, by) == (Passing::Exclusive, task) {
                    self.make_loans_exclusive(task, var);
                }
            }
            claims.extend(made.into_iter().map(|(var, _)| (var, Passing::Moved, task)));
        }
        Ok(())
    }
}
