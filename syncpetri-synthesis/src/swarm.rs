//! Swarm testing (Groce et al., 2012): each scenario draws from a random subset of the actions.
//! With few to choose from, long combinations become likely.

use syncpetri_model::OpId;
use syncpetri_model::scenario::Waker;

use crate::context::Context;
use crate::operations::{ActionKind, kinds_of, takes};

/// The most operations that a swarm picks by chance. It adds those that make their handles.
const SWARM_SIZE: usize = 8;
/// The share of swarms, in percent, that have everything. They reach states that mix many operations.
const UNRESTRICTED_PERCENT: u32 = 35;

impl Context<'_> {
    pub(crate) fn swarm(&mut self) -> Vec<ActionKind> {
        if self.random.percent(UNRESTRICTED_PERCENT) {
            self.ops.kinds.clone()
        } else {
            self.swarm_around(&[])
        }
    }

    /// A swarm in which the calls of `core` are the most frequent.
    pub(crate) fn swarm_around(&mut self, core: &[OpId]) -> Vec<ActionKind> {
        let net = self.model.net();
        let ops = self.swarm_ops(core.to_vec());
        let mut swarm = kinds_of(net, &ops);
        if swarm.len() > ops.len() {
            swarm.push(ActionKind::Poll(Waker::Same));
            let others = [
                ActionKind::Poll(Waker::New),
                ActionKind::Await,
                ActionKind::Cancel,
            ];
            swarm.extend(others.into_iter().filter(|_| self.random.percent(60)));
        }
        for handle in &net.handles {
            if self.random.percent(50) {
                swarm.push(ActionKind::Call(handle.drop));
            }
        }
        for op in core {
            swarm.extend([ActionKind::Call(*op); 3]);
        }
        swarm
    }

    fn swarm_ops(&mut self, mut ops: Vec<OpId>) -> Vec<OpId> {
        let net = self.model.net();
        for _ in 0..self.random.between(2, SWARM_SIZE) {
            // Half of the picks change what an earlier one depends on.
            let partner = self.random.pick(&ops).filter(|_| self.random.percent(50));
            let fits = |op: &OpId| {
                !ops.contains(op) && partner.is_none_or(|to| self.conflicts.affects(*op, to))
            };
            let choices: Vec<_> = self.ops.calls.iter().copied().filter(fits).collect();
            ops.extend(self.random.pick(&choices));
        }
        // A library has few ways to close, and each changes what all else does.
        for &op in &self.ops.calls {
            if self.conflicts.closes(op) && !ops.contains(&op) && self.random.percent(40) {
                ops.push(op);
            }
        }
        let mut next = 0;
        while let Some(&op) = ops.get(next) {
            next += 1;
            for (_, kind, _) in net.ops[op].handle_params() {
                if !net.handles[kind].initial.is_empty() {
                    continue;
                }
                let makers = self.ops.makers[kind].iter().copied();
                let sources = makers.filter(|maker| !takes(&net.ops[*maker], kind));
                if !sources.clone().any(|source| ops.contains(&source)) {
                    ops.extend(self.random.pick_from(sources));
                }
            }
        }
        ops
    }
}
