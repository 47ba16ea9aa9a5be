//! The argument lists with which an operation can be called next.

use super::path::Path;
use syncpetri_model::firing::Fault;
use syncpetri_model::marking::LiveHandle;
use syncpetri_model::net::{Op, ParamKind, Passing};
use syncpetri_model::{HandleId, Marking, Model, Value, Values};

/// How many values of one parameter are tried: the first few, and the last.
const WIDTH: u64 = 5;

/// Counts through every combination of some choices, whose number shows only as they are made.
#[derive(Default)]
pub(super) struct Choices {
    /// What is picked, and of how many.
    digits: Vec<(u64, u64)>,
    used: usize,
    /// Whether some values were left out.
    pub(super) narrowed: bool,
}

impl Choices {
    /// Moves to the next combination, if there is one.
    pub(super) fn advance(&mut self) -> bool {
        self.used = 0;
        while let Some((picked, all)) = self.digits.pop() {
            if picked + 1 < all {
                self.digits.push((picked + 1, all));
                return true;
            }
        }
        false
    }

    fn pick(&mut self, alternatives: u64) -> u64 {
        self.narrowed |= alternatives > WIDTH;
        if self.used == self.digits.len() {
            self.digits.push((0, alternatives.min(WIDTH)));
        }
        let (picked, _) = self.digits[self.used];
        self.used += 1;
        if picked + 1 == WIDTH {
            alternatives - 1
        } else {
            picked
        }
    }

    /// The current combination's arguments, and the count of messages after them.
    pub(super) fn arguments(
        &mut self,
        model: &Model,
        op: &Op,
        (marking, path): (&Marking, &Path),
    ) -> Result<Option<(Values, u32)>, Fault> {
        let mut args = Values::new();
        let mut messages = path.messages;
        for param in &op.params {
            let arg = match &param.kind {
                ParamKind::Handle(kind, passing) => {
                    let usable = usable_handles(op, (marking, path), *kind, *passing);
                    let picked = usable.get(self.pick(usable.len() as u64) as usize);
                    picked.map(|handle| Value::Handle(handle.var))
                }
                ParamKind::Value(domain) => {
                    let mut fresh = || {
                        messages += 1;
                        messages
                    };
                    model.sample(domain, &mut |size| self.pick(size), &mut fresh)?
                }
            };
            let Some(arg) = arg else { return Ok(None) };
            args.push(arg);
        }
        Ok((!is_aliased(op, &args)).then_some((args, messages)))
    }
}

/// The handles that can be passed in this way, without those that would do just as another does.
fn usable_handles<'m>(
    op: &Op,
    (marking, path): (&'m Marking, &Path),
    kind: HandleId,
    passing: Passing,
) -> Vec<&'m LiveHandle> {
    let is_idle = |handle: &LiveHandle| {
        let reference = Value::Handle(handle.var);
        !(marking.calls().iter()).any(|call| call.slots.contains(&reference))
    };
    let mut usable: Vec<&LiveHandle> = Vec::new();
    for handle in marking.handles() {
        let is_twin = |other: &&LiveHandle| {
            other.fields == handle.fields
                && is_idle(other)
                && is_idle(handle)
                && op.handle_params().count() == 1
        };
        if handle.kind == kind
            && !usable.iter().any(is_twin)
            && path.ownership.allows(handle.var, passing)
        {
            usable.push(handle);
        }
    }
    usable
}

fn is_aliased(op: &Op, args: &[Value]) -> bool {
    let claims = |(position, _, passing)| {
        let is_same = |other: &&Value| **other == args[position];
        passing != Passing::Shared && args.iter().filter(is_same).count() > 1
    };
    args.len() > 1 && op.handle_params().any(claims)
}
