//! The available operations, sorted by what they are good for.

use syncpetri_model::net::{Class, Net, Op, ParamKind, Passing, Payload, Type, creation_matters};
use syncpetri_model::scenario::Waker;
use syncpetri_model::{HandleId, IndexVec, OpId};

use crate::Settings;

/// An action whose arguments are still open.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum ActionKind {
    Call(OpId),
    Create(OpId),
    Poll(Waker),
    Await,
    Cancel,
}

/// The available operations, by the part that they play.
pub(crate) struct Operations {
    /// Neither probes nor drops.
    pub(crate) calls: Vec<OpId>,
    pub(crate) probes: Vec<OpId>,
    /// The calls whose outcome says something about the state.
    pub(crate) observers: Vec<OpId>,
    /// The calls that return a message which they were not given.
    pub(crate) receives: Vec<OpId>,
    /// The calls that return a future.
    pub(crate) futures: Vec<OpId>,
    /// The calls in `futures` whose future has an effect before its first poll.
    eager: Vec<OpId>,
    /// The calls that wait on their thread.
    pub(crate) blocking: Vec<OpId>,
    /// The calls that have more than one class.
    pub(crate) fallible: Vec<OpId>,
    /// The calls that the net allows to panic.
    pub(crate) panicking: Vec<OpId>,
    /// Everything but probes.
    pub(crate) kinds: Vec<ActionKind>,
    /// For each kind of handle, the calls that may return one more.
    pub(crate) makers: IndexVec<HandleId, Vec<OpId>>,
}

impl Operations {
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
        let mut kinds = kinds_of(net, &calls);
        if kinds.len() > calls.len() {
            kinds.extend([
                ActionKind::Poll(Waker::Same),
                ActionKind::Poll(Waker::New),
                ActionKind::Await,
                ActionKind::Cancel,
            ]);
        }
        kinds.extend(
            net.handles
                .iter()
                .map(|handle| ActionKind::Call(handle.drop)),
        );
        let mut eager = those(Op::has_future);
        eager.retain(|op| creation_matters(net, *op));
        let makers_of = |kind| {
            let makers = calls.iter().filter(|op| adds(&net.ops[**op], kind));
            makers.copied().collect()
        };
        Self {
            makers: net.handles.indices().map(makers_of).collect(),
            calls,
            eager,
            probes: those(Op::is_probe),
            observers: those(|op| is_call(op) && observes(op)),
            receives: those(|op| is_call(op) && receives(op)),
            futures: those(Op::has_future),
            blocking: those(Op::is_blocking),
            fallible: those(|op| is_call(op) && op.classes.len() > 1),
            panicking: those(|op| is_call(op) && op.panic_class().is_some()),
            kinds,
        }
    }

    /// Whether the action does anything in the net if no poll follows it.
    pub(crate) fn acts_alone(&self, kind: ActionKind) -> bool {
        !matches!(kind, ActionKind::Create(op) if !self.eager.contains(&op))
    }
}

pub(crate) fn kinds_of(net: &Net, ops: &[OpId]) -> Vec<ActionKind> {
    let creates = ops.iter().copied().filter(|op| net.ops[*op].has_future());
    ops.iter()
        .copied()
        .map(ActionKind::Call)
        .chain(creates.map(ActionKind::Create))
        .collect()
}

fn is_call(op: &Op) -> bool {
    !op.is_probe() && !op.is_drop()
}

/// Whether `op` may return more handles of this kind than it consumes.
fn adds(op: &Op, kind: HandleId) -> bool {
    let consumed = op
        .handle_params()
        .filter(|(_, own, how)| *own == kind && *how == Passing::Moved);
    let consumed = consumed.count();
    let returned = |class: &Class| class.handles().filter(|own| *own == kind).count();
    op.classes.iter().any(|class| returned(class) > consumed)
}

/// Whether `op` has a parameter of this kind.
pub(crate) fn takes(op: &Op, kind: HandleId) -> bool {
    op.handle_params().any(|(_, own, _)| own == kind)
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
