//! The borrow checker's view of a scenario, so that every scenario can be written in Rust.
//!
//! Borrowing handles that meet in a call share a lifetime, so they join one *region*. A loan lasts
//! while anything in its region is alive. A future also holds, for itself, a loan on each
//! argument that it takes by reference.

use index_vec::IndexVec;
use smallvec::SmallVec;

use super::{Refusal, ReplayError};
use crate::net::{Net, Passing};
use crate::scenario::{Action, Scenario, Task, VarKind};
use crate::{EventId, Value, VarId};

/// Which variables are alive, and which are borrowed.
#[derive(Clone, Debug, Default)]
pub struct Ownership {
    vars: IndexVec<VarId, Status>,
    loans: Vec<Loan>,
}

#[derive(Clone, Copy, Debug, Default)]
struct Status {
    alive: bool,
    /// Named after an event that made it.
    region: Option<EventId>,
}

#[derive(Clone, Copy, Debug)]
struct Loan {
    holder: Holder,
    lender: VarId,
    exclusive: bool,
    made_in: Task,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Holder {
    Future(VarId),
    Region(EventId),
}

impl Ownership {
    pub(super) fn new(net: &Net) -> Self {
        let vars = net.initial_handles().map(|_| Status {
            alive: true,
            region: None,
        });
        Self {
            vars: vars.collect(),
            loans: Vec::new(),
        }
    }

    /// The variables that may hold something.
    pub fn alive(&self) -> impl Iterator<Item = VarId> {
        self.vars
            .iter_enumerated()
            .filter_map(|(var, status)| status.alive.then_some(var))
    }

    /// Whether `var` can be passed in this way now.
    pub fn allows(&self, var: VarId, passing: Passing) -> bool {
        self.is_alive(var) && self.borrower(var, passing).is_none()
    }

    fn is_alive(&self, var: VarId) -> bool {
        self.vars.get(var).is_some_and(|status| status.alive)
    }

    /// A live variable whose loan keeps `var` from being passed in this way.
    fn borrower(&self, var: VarId, passing: Passing) -> Option<VarId> {
        let blocks =
            |loan: &&Loan| loan.lender == var && (loan.exclusive || passing != Passing::Shared);
        self.loans
            .iter()
            .filter(blocks)
            .find_map(|loan| self.live_holder(loan))
    }

    fn live_holder(&self, loan: &Loan) -> Option<VarId> {
        match loan.holder {
            Holder::Future(var) => self.is_alive(var).then_some(var),
            Holder::Region(region) => self.vars.position(|s| s.alive && s.region == Some(region)),
        }
    }

    fn check(&self, scenario: &Scenario, var: VarId, passing: Passing) -> Result<(), Refusal> {
        let name = |var: VarId| scenario.vars[var].name.clone();
        if !self.is_alive(var) {
            return Err(Refusal::Gone(name(var)));
        }
        self.borrower(var, passing)
            .map_or(Ok(()), |by| Err(Refusal::Borrowed(name(var), name(by))))
    }

    pub(super) fn check_inputs(
        &self,
        net: &Net,
        scenario: &Scenario,
        id: EventId,
    ) -> Result<(), ReplayError> {
        let inputs: SmallVec<[_; 4]> = scenario.events[id].inputs(net).collect();
        for (position, &(var, passing)) in inputs.iter().enumerate() {
            self.check(scenario, var, passing)
                .map_err(|reason| reason.at(id))?;
            let clashes = |&(other, how): &(VarId, Passing)| {
                other == var && passing.max(how) != Passing::Shared
            };
            if inputs[..position].iter().any(clashes) {
                return Err(Refusal::Aliased(scenario.vars[var].name.clone()).at(id));
            }
        }
        Ok(())
    }

    /// Checks one event and takes its moves and loans into account.
    pub fn apply(
        &mut self,
        net: &Net,
        scenario: &Scenario,
        id: EventId,
    ) -> Result<(), ReplayError> {
        self.check_inputs(net, scenario, id)?;
        let event = &scenario.events[id];
        self.vars.resize(scenario.vars.len(), Status::default());
        match &event.action {
            Action::Call(..) | Action::Create(..) => self.start_call(net, scenario, id),
            Action::Poll(var, _) | Action::Await(var) | Action::Cancel(var) => self.merge(*var, id),
        }
        for (var, passing) in event.inputs(net) {
            self.vars[var].alive &= passing != Passing::Moved;
        }
        for var in event.outputs() {
            let borrows = match scenario.vars[var].kind {
                VarKind::Handle(kind) => !net.handles[kind].borrows.is_empty(),
                VarKind::Future(_) => true,
            };
            self.vars[var] = Status {
                alive: true,
                region: borrows.then_some(id),
            };
        }
        let mut loans = std::mem::take(&mut self.loans);
        loans.retain(|loan| self.live_holder(loan).is_some());
        self.loans = loans;
        Ok(())
    }

    /// Notes that a poll has ended the future for certain.
    pub(super) fn end_future(&mut self, var: VarId) {
        self.vars[var].alive = false;
    }

    fn start_call(&mut self, net: &Net, scenario: &Scenario, id: EventId) {
        let event = &scenario.events[id];
        let (_, op, args) = scenario.call_of(id);
        for (position, _, passing) in net.ops[op].handle_params() {
            let Value::Handle(lender) = args[position] else {
                continue;
            };
            let exclusive = passing == Passing::Exclusive;
            let loan = |holder| Loan {
                holder,
                lender,
                exclusive,
                made_in: event.task,
            };
            if net.lends(op, position) {
                self.loans.push(loan(Holder::Region(id)));
            } else {
                self.merge(lender, id);
            }
            if let (Action::Create(_, _, future), false) =
                (&event.action, passing == Passing::Moved)
            {
                self.loans.push(loan(Holder::Future(*future)));
            }
        }
    }

    /// Makes the region of `var`, if it has one, part of `into`.
    fn merge(&mut self, var: VarId, into: EventId) {
        let Some(old) = self.vars[var].region else {
            return;
        };
        for status in self
            .vars
            .iter_mut()
            .filter(|status| status.region == Some(old))
        {
            status.region = Some(into);
        }
        for loan in self
            .loans
            .iter_mut()
            .filter(|loan| loan.holder == Holder::Region(old))
        {
            loan.holder = Holder::Region(into);
        }
    }

    /// Checks the race. Each task is a closure that captures at the fork all that it uses, and
    /// returns what it made and did not consume.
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
                    let contends = |&(other, how, by): &(VarId, Passing, Task)| {
                        other == var && by != task && passing.max(how) != Passing::Shared
                    };
                    if claims.iter().any(contends) {
                        return Err(Refusal::Contended(name(var)).at(id));
                    }
                    at_fork
                        .check(scenario, var, passing)
                        .map_err(|reason| reason.at(id))?;
                    may_cross(net, scenario, var, passing).map_err(|reason| reason.at(id))?;
                    claims.push((var, passing, task));
                }
                self.apply(net, scenario, id)?;
                made.extend(scenario.events[id].outputs().map(|var| (var, id)));
            }
            for &(var, id) in made.iter().filter(|(var, _)| self.is_alive(*var)) {
                may_cross(net, scenario, var, Passing::Moved).map_err(|reason| reason.at(id))?;
                if let Some(borrower) = self.borrower(var, Passing::Moved) {
                    return Err(Refusal::Escapes(name(borrower), name(var)).at(id));
                }
            }
            for loan in self.loans.iter_mut().filter(|loan| loan.made_in == task) {
                loan.exclusive |= claims.contains(&(loan.lender, Passing::Exclusive, task));
            }
            claims.extend(made.into_iter().map(|(var, _)| (var, Passing::Moved, task)));
        }
        Ok(())
    }
}

/// Whether `Send` and `Sync` let `var` be passed to or from a task in this way.
fn may_cross(net: &Net, scenario: &Scenario, var: VarId, passing: Passing) -> Result<(), Refusal> {
    let name = || scenario.vars[var].name.clone();
    match (scenario.vars[var].kind, passing) {
        (VarKind::Handle(kind), Passing::Shared) if !net.handles[kind].sync => {
            Err(Refusal::NotSync(name()))
        }
        (VarKind::Handle(_), Passing::Shared) => Ok(()),
        (VarKind::Handle(kind), _) if net.handles[kind].send => Ok(()),
        (VarKind::Future(creator), _)
            if scenario.events[creator]
                .inputs(net)
                .all(|(var, how)| may_cross(net, scenario, var, how).is_ok()) =>
        {
            Ok(())
        }
        _ => Err(Refusal::NotSend(name())),
    }
}
