//! The borrow checker's view of a scenario, so that every scenario can be written in Rust.
//!
//! Borrowing handles that meet in a call share a lifetime, so they join one *region*. A loan lasts
//! while anything in its region is alive. A future also holds, for itself, a loan on each
//! argument that it takes by reference.

use super::{Refusal, ReplayError};
use crate::net::{Net, Passing};
use crate::scenario::{Action, Scenario, Task, VarKind};
use crate::{EventId, Value, VarId};

/// Which variables are alive, and which are borrowed.
#[derive(Clone, Debug, Default)]
pub struct Ownership {
    /// Sorted by variable.
    live: Vec<Live>,
    loans: Vec<Loan>,
}

#[derive(Clone, Copy, Debug)]
struct Live {
    var: VarId,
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
        let initial = (0..net.initial_handles().count()).map(VarId::new);
        Self {
            live: initial.map(|var| Live { var, region: None }).collect(),
            loans: Vec::new(),
        }
    }

    /// The variables that may hold something, oldest first.
    pub fn alive(&self) -> impl DoubleEndedIterator<Item = VarId> + Clone {
        self.live.iter().map(|live| live.var)
    }

    /// Whether `var` can be passed in this way now.
    pub fn allows(&self, var: VarId, passing: Passing) -> bool {
        self.is_alive(var) && self.borrower(var, passing).is_none()
    }

    /// Whether `var` may hold something.
    pub fn is_alive(&self, var: VarId) -> bool {
        self.position(var).is_ok()
    }

    fn position(&self, var: VarId) -> Result<usize, usize> {
        self.live.binary_search_by_key(&var, |live| live.var)
    }

    /// A live variable whose loan keeps `var` from being passed in this way.
    pub fn borrower(&self, var: VarId, passing: Passing) -> Option<VarId> {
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
            Holder::Region(region) => {
                let mut members = self.live.iter().filter(|live| live.region == Some(region));
                members.next().map(|live| live.var)
            }
        }
    }

    pub(super) fn check(
        &self,
        scenario: &Scenario,
        var: VarId,
        passing: Passing,
    ) -> Result<(), Refusal> {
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
        let inputs = || scenario.events[id].inputs(net);
        for (position, (var, passing)) in inputs().enumerate() {
            self.check(scenario, var, passing)
                .map_err(|reason| reason.at(id))?;
            let clashes = |(other, how): (VarId, Passing)| {
                other == var && passing.max(how) != Passing::Shared
            };
            if inputs().take(position).any(clashes) {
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
        self.apply_unchecked(net, scenario, id);
        Ok(())
    }

    pub(super) fn apply_unchecked(&mut self, net: &Net, scenario: &Scenario, id: EventId) {
        let event = &scenario.events[id];
        let loans_before = self.loans.len();
        let live_before = self.live.len();
        match &event.action {
            Action::Call(..) | Action::Create(..) => self.start_call(net, scenario, id),
            Action::Poll(var, _) | Action::Await(var) | Action::Cancel(var) => self.merge(*var, id),
        }
        for (var, passing) in event.inputs(net) {
            if passing == Passing::Moved {
                self.end(var);
            }
        }
        for var in event.outputs() {
            let borrows = match scenario.vars[var].kind {
                VarKind::Handle(kind) => !net.handles[kind].borrows.is_empty(),
                VarKind::Future(_) => true,
            };
            if let Err(position) = self.position(var) {
                let region = borrows.then_some(id);
                self.live.insert(position, Live { var, region });
            }
        }
        if self.loans.len() > loans_before || self.live.len() != live_before {
            let mut loans = std::mem::take(&mut self.loans);
            loans.retain(|loan| self.live_holder(loan).is_some());
            self.loans = loans;
        }
    }

    /// Notes that the variable has been moved, or that a poll has ended its future for certain.
    pub(super) fn end(&mut self, var: VarId) {
        if let Ok(position) = self.position(var) {
            self.live.remove(position);
        }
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
        let Some(old) = self
            .position(var)
            .ok()
            .and_then(|position| self.live[position].region)
        else {
            return;
        };
        for live in self.live.iter_mut().filter(|live| live.region == Some(old)) {
            live.region = Some(into);
        }
        for loan in self
            .loans
            .iter_mut()
            .filter(|loan| loan.holder == Holder::Region(old))
        {
            loan.holder = Holder::Region(into);
        }
    }

    /// A task that has `lender` by `&mut` can only lend it for as long as it has it.
    pub(super) fn make_loans_exclusive(&mut self, task: Task, lender: VarId) {
        for loan in &mut self.loans {
            loan.exclusive |= loan.made_in == task && loan.lender == lender;
        }
    }
}
