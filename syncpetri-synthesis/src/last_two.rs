//! Races in which the last two handles of a kind end at once, so that each may leave the clean-up to the other.

use crate::Context;
use crate::menu::Gesture;
use crate::overlaps::Tasks;
use crate::walk::Walk;
use syncpetri_model::firing::Fault;
use syncpetri_model::net::{Class, Net, Passing, Source};
use syncpetri_model::{HandleId, OpId};

/// How many calls may go into making or dropping handles until two are left.
const PREPARATIONS: usize = 4;

impl<'m> Walk<'m> {
    pub(crate) fn last_two_race(&mut self, cx: &mut Context<'m>) -> Result<Tasks, Fault> {
        let net = cx.model.net();
        let makers = |kind| those(&cx.menu.calls, |op| returns(net, op, kind));
        let mut kinds = Vec::from_iter(net.handles.indices());
        kinds.retain(|kind| net.handles[*kind].max > 1 && !makers(*kind).is_empty());
        let Some(kind) = cx.dice.pick(&kinds) else {
            return Ok(Tasks::new());
        };
        let (makers, drop) = (makers(kind), net.handles[kind].drop);
        let count = |walk: &Self| walk.draft.replay.markings[0].count(Source::Handle(kind));
        for _ in 0..PREPARATIONS {
            let op = match count(self) {
                2 => break,
                ..2 => cx.dice.pick(&makers).unwrap_or(drop),
                _ => drop,
            };
            self.perform_any(cx, Gesture::Call(op))?;
        }
        let mut enders = those(&cx.menu.calls, |op| consumes(net, op, kind));
        enders.push(drop);
        let [first, second] = [(); 2].map(|()| cx.dice.pick(&enders).unwrap_or(drop));
        let Some(first) = self.fill(cx, Gesture::Call(first))? else {
            return Ok(Tasks::new());
        };
        let second = self.beside(cx, Gesture::Call(second), Some(&first))?;
        Ok(second.map_or_else(Tasks::new, |second| vec![vec![first], vec![second]]))
    }
}

fn those(ops: &[OpId], wanted: impl Fn(OpId) -> bool) -> Vec<OpId> {
    ops.iter().copied().filter(|op| wanted(*op)).collect()
}

fn returns(net: &Net, op: OpId, kind: HandleId) -> bool {
    let mut returned = net.ops[op].classes.iter().flat_map(Class::handles);
    returned.any(|made| made == kind) && !consumes(net, op, kind)
}

fn consumes(net: &Net, op: OpId, kind: HandleId) -> bool {
    let mut params = net.ops[op].handle_params();
    params.any(|(_, taken, passing)| taken == kind && passing == Passing::Moved)
}
