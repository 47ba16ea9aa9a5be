//! Random arguments that the borrow checker allows.

use syncpetri_model::firing::Fault;
use syncpetri_model::net::{ParamKind, Passing};
use syncpetri_model::replay::Ownership;
use syncpetri_model::scenario::{Action, Scenario, VarKind};
use syncpetri_model::{HandleId, Value, Values, VarId};

use crate::context::Context;
use crate::operations::ActionKind;
use crate::random::Random;

/// The variables that an action may use.
pub(crate) struct Variables<'a> {
    pub(crate) scenario: &'a Scenario,
    pub(crate) ownership: &'a Ownership,
    pub(crate) is_usable: &'a dyn Fn(VarId, Passing) -> bool,
}

impl Variables<'_> {
    /// A random handle of this kind, or a future if `kind` is none. A variable in `taken` is picked
    /// again only if `passing` is shared.
    fn pick(
        &self,
        random: &mut Random,
        kind: Option<HandleId>,
        passing: Passing,
        taken: &[Value],
    ) -> Option<VarId> {
        let mut chosen = None;
        let mut fitting = 0;
        for var in self.ownership.alive() {
            let held = match self.scenario.vars[var].kind {
                VarKind::Handle(kind) => Some(kind),
                VarKind::Future(_) => None,
            };
            if held == kind
                && (passing == Passing::Shared || !taken.contains(&Value::Handle(var)))
                && self.ownership.borrower(var, passing).is_none()
                && (self.is_usable)(var, passing)
            {
                if random.between(0, fitting) == 0 {
                    chosen = Some(var);
                }
                fitting += 1;
            }
        }
        chosen
    }
}

impl Context<'_> {
    /// An action of this kind, if there are variables for it.
    pub(crate) fn action(
        &mut self,
        kind: ActionKind,
        variables: &Variables<'_>,
    ) -> Result<Option<Action>, Fault> {
        let mut future = |passing| variables.pick(&mut self.random, None, passing, &[]);
        let op = match kind {
            ActionKind::Call(op) | ActionKind::Create(op) => op,
            ActionKind::Poll(waker) => {
                return Ok(future(Passing::Exclusive).map(|var| Action::Poll(var, waker)));
            }
            ActionKind::Await => return Ok(future(Passing::Moved).map(Action::Await)),
            ActionKind::Cancel => return Ok(future(Passing::Moved).map(Action::Cancel)),
        };
        let mut args = Values::new();
        for param in &self.model.net().ops[op].params {
            let arg = match &param.kind {
                ParamKind::Handle(kind, passing) => variables
                    .pick(&mut self.random, Some(*kind), *passing, &args)
                    .map(Value::Handle),
                ParamKind::Value(domain) => {
                    let mut pick = |size| self.random.argument(size);
                    self.model.sample(domain, &mut pick, &mut || 0)?
                }
            };
            let Some(arg) = arg else { return Ok(None) };
            args.push(arg);
        }
        Ok(Some(match kind {
            ActionKind::Create(_) => Action::Create(op, args, VarId::UNBOUND),
            _ => Action::Call(op, args),
        }))
    }
}
