//! What a scenario can do next, and the swarm of it that one scenario draws from.

use smallvec::SmallVec;

use crate::dice::Dice;
use crate::{Context, Settings};
use syncpetri_model::firing::Fault;
use syncpetri_model::net::creation_matters;
use syncpetri_model::net::{Class, Net, Op, ParamKind, Passing, Payload, Type};
use syncpetri_model::replay::Ownership;
use syncpetri_model::scenario::{Action, Scenario, VarKind, Waker};
use syncpetri_model::{HandleId, OpId, Value, Values, VarId};

/// The most operations that a swarm picks by chance. It adds those that make their handles.
const SWARM_SIZE: usize = 8;
/// The share of swarms, in percent, that have everything. They reach states that mix many operations.
const UNRESTRICTED: u32 = 35;

/// An action whose arguments are still open.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Gesture {
    Call(OpId),
    Create(OpId),
    Poll(Waker),
    Await,
    Cancel,
}

/// The available operations, by the part that they play.
pub(crate) struct Menu {
    /// Neither probes nor drops.
    pub(crate) calls: Vec<OpId>,
    pub(crate) probes: Vec<OpId>,
    /// The calls whose outcome says something about the state.
    pub(crate) observers: Vec<OpId>,
    /// The calls that return a message which they were not given.
    pub(crate) receives: Vec<OpId>,
    /// The calls that return a future.
    pub(crate) futures: Vec<OpId>,
    /// Those of them whose future counts for something before its first poll.
    eager: Vec<OpId>,
    /// The calls that wait on their thread.
    pub(crate) blocking: Vec<OpId>,
    /// Everything but probes.
    pub(crate) gestures: Vec<Gesture>,
}

impl Menu {
    pub(crate) fn new(net: &Net, settings: &Settings) -> Self {
        let those = |wanted: fn(&Op) -> bool| -> Vec<OpId> {
            let available = |op: &OpId| {
                settings
                    .available
                    .as_ref()
                    .is_none_or(|set| set.contains(op))
            };
            net.ops
                .indices()
                .filter(available)
                .filter(|op| wanted(&net.ops[*op]))
                .collect()
        };
        let calls = those(is_call);
        let mut gestures = gestures_of(net, &calls);
        if gestures.len() > calls.len() {
            gestures.extend([
                Gesture::Poll(Waker::Same),
                Gesture::Poll(Waker::New),
                Gesture::Await,
                Gesture::Cancel,
            ]);
        }
        gestures.extend(net.handles.iter().map(|handle| Gesture::Call(handle.drop)));
        let mut eager = those(Op::has_future);
        eager.retain(|op| creation_matters(net, *op));
        Self {
            calls,
            eager,
            probes: those(Op::is_probe),
            observers: those(|op| is_call(op) && observes(op)),
            receives: those(|op| is_call(op) && receives(op)),
            futures: those(Op::has_future),
            blocking: those(Op::is_blocking),
            gestures,
        }
    }
}

impl Context<'_> {
    /// A random subset of the gestures. With few to choose from, long combinations become likely.
    pub(crate) fn swarm(&mut self) -> Vec<Gesture> {
        let net = self.model.net();
        if !self.settings.guided {
            return [
                self.menu.gestures.clone(),
                gestures_of(net, &self.menu.probes),
            ]
            .concat();
        }
        if self.dice.percent(UNRESTRICTED) {
            return self.menu.gestures.clone();
        }
        let ops = self.swarm_ops();
        let mut swarm = gestures_of(net, &ops);
        if swarm.len() > ops.len() {
            swarm.push(Gesture::Poll(Waker::Same));
            let others = [Gesture::Poll(Waker::New), Gesture::Await, Gesture::Cancel];
            swarm.extend(others.into_iter().filter(|_| self.dice.percent(60)));
        }
        let drops = net.handles.iter().map(|handle| Gesture::Call(handle.drop));
        swarm.extend(drops.filter(|_| self.dice.percent(50)));
        swarm
    }

    fn swarm_ops(&mut self) -> Vec<OpId> {
        let net = self.model.net();
        let mut ops: Vec<OpId> = Vec::new();
        for _ in 0..self.dice.between(2, SWARM_SIZE) {
            // Half of the picks change what an earlier one depends on.
            let partner = self.dice.pick(&ops).filter(|_| self.dice.percent(50));
            let fits = |op: &OpId| {
                !ops.contains(op) && partner.is_none_or(|to| self.conflicts.affects(*op, to))
            };
            let choices: SmallVec<[OpId; 32]> =
                self.menu.calls.iter().copied().filter(fits).collect();
            ops.extend(self.dice.pick(&choices));
        }
        // A library has few ways to close, and each changes what all else does.
        for &op in &self.menu.calls {
            if self.conflicts.closes(op) && !ops.contains(&op) && self.dice.percent(40) {
                ops.push(op);
            }
        }
        let mut next = 0;
        while let Some(&op) = ops.get(next) {
            next += 1;
            for (_, kind, _) in net.ops[op].handle_params() {
                let is_source = |op: &OpId| makes(&net.ops[*op], kind);
                if net.handles[kind].initial.is_empty() && !ops.iter().any(is_source) {
                    let sources: SmallVec<[OpId; 8]> =
                        self.menu.calls.iter().copied().filter(is_source).collect();
                    ops.extend(self.dice.pick(&sources));
                }
            }
        }
        ops
    }

    /// Whether the gesture does anything in the net if no poll follows it.
    pub(crate) fn acts_alone(&self, gesture: Gesture) -> bool {
        !matches!(gesture, Gesture::Create(op) if !self.menu.eager.contains(&op))
    }

    /// The probes that read what one of `ops` writes, or else all.
    pub(crate) fn probes_of(&self, ops: &[OpId]) -> SmallVec<[OpId; 16]> {
        let reads = |probe: &OpId| ops.iter().any(|op| self.conflicts.affects(*op, *probe));
        let probes = self.menu.probes.iter().copied();
        let readers: SmallVec<_> = probes.clone().filter(reads).collect();
        if readers.is_empty() {
            probes.collect()
        } else {
            readers
        }
    }

    /// Fills in a gesture with random arguments that `ownership` allows and `usable` accepts.
    pub(crate) fn action(
        &mut self,
        gesture: Gesture,
        scenario: &Scenario,
        ownership: &Ownership,
        usable: impl Fn(VarId, Passing) -> bool,
    ) -> Result<Option<Action>, Fault> {
        let choose = |dice: &mut Dice, kind: Option<HandleId>, passing, taken: &[Value]| {
            let fits = |var: &VarId| {
                let held = match scenario.vars[*var].kind {
                    VarKind::Handle(kind) => Some(kind),
                    VarKind::Future(_) => None,
                };
                held == kind
                    && (passing == Passing::Shared || !taken.contains(&Value::Handle(*var)))
                    && ownership.allows(*var, passing)
                    && usable(*var, passing)
            };
            dice.pick(
                &ownership
                    .alive()
                    .filter(fits)
                    .collect::<SmallVec<[VarId; 8]>>(),
            )
        };
        let mut future = |passing| choose(&mut self.dice, None, passing, &[]);
        let op = match gesture {
            Gesture::Call(op) | Gesture::Create(op) => op,
            Gesture::Poll(waker) => {
                return Ok(future(Passing::Exclusive).map(|var| Action::Poll(var, waker)));
            }
            Gesture::Await => return Ok(future(Passing::Moved).map(Action::Await)),
            Gesture::Cancel => return Ok(future(Passing::Moved).map(Action::Cancel)),
        };
        let mut args = Values::new();
        for param in &self.model.net().ops[op].params {
            let arg = match &param.kind {
                ParamKind::Handle(kind, passing) => {
                    choose(&mut self.dice, Some(*kind), *passing, &args).map(Value::Handle)
                }
                ParamKind::Value(domain) => {
                    let mut pick = |size| self.dice.argument(size, self.settings.guided);
                    self.model.sample(domain, &mut pick, &mut || 0)?
                }
            };
            let Some(arg) = arg else { return Ok(None) };
            args.push(arg);
        }
        Ok(Some(match gesture {
            Gesture::Create(_) => Action::Create(op, args, VarId::UNBOUND),
            _ => Action::Call(op, args),
        }))
    }
}

pub(crate) fn gestures_of(net: &Net, ops: &[OpId]) -> Vec<Gesture> {
    let creates = ops.iter().copied().filter(|op| net.ops[*op].has_future());
    ops.iter()
        .copied()
        .map(Gesture::Call)
        .chain(creates.map(Gesture::Create))
        .collect()
}

fn is_call(op: &Op) -> bool {
    !op.is_probe() && !op.is_drop()
}

/// Whether `op` can give the first handle of this kind.
fn makes(op: &Op, kind: HandleId) -> bool {
    op.classes
        .iter()
        .flat_map(Class::handles)
        .any(|made| made == kind)
        && op.handle_params().all(|(_, needed, _)| needed != kind)
}

fn returned_types(op: &Op) -> impl Iterator<Item = &Type> {
    let payloads = op.classes.iter().flat_map(|class| &class.payload);
    payloads.filter_map(|payload| match payload {
        Payload::Value(ty) => Some(ty),
        Payload::Handle(_) => None,
    })
}

fn observes(op: &Op) -> bool {
    op.can_wait() || op.classes.len() > 1 || returned_types(op).next().is_some()
}

fn receives(op: &Op) -> bool {
    let given =
        |kind: &ParamKind| matches!(kind, ParamKind::Value(domain) if has_message(&domain.ty()));
    returned_types(op).any(has_message) && !op.params.iter().any(|param| given(&param.kind))
}

fn has_message(ty: &Type) -> bool {
    match ty {
        Type::Fresh(_) => true,
        Type::Tuple(parts) => parts.iter().any(has_message),
        Type::List(item) => has_message(item),
        Type::Int | Type::Bool | Type::Enum(_) => false,
    }
}
