//! The signatures and states of operations.

use proc_macro2::Ident;
use syncpetri_model::net::{Op, OpKind, Passing, State};
use syncpetri_model::{IndexVec, OpId};

use super::scope::Slot;
use super::types::Ty;
use super::{Global, Lowerer, each};
use crate::ast::{self, Key, MemberKind};
use crate::errors::{Checked, all};
use crate::{naming, parse};

/// The adapter's constructor, and the words that begin a line of a scenario.
const RESERVED: [&str; 4] = ["new", "poll", "par", "woken"];

impl<'a> Lowerer<'a> {
    /// Declares every operation before lowering any rule, since rules see each other's states.
    pub(super) fn ops(&mut self) -> Checked<()> {
        let (docs, mut ops): (Vec<_>, Vec<_>) = self.written_ops().into_iter().unzip();
        ops.iter_mut().for_each(each::give_state);
        for (doc, op) in docs.into_iter().zip(&ops) {
            self.declare_op(doc, op)?;
        }
        self.declare_effects();
        let ops = IndexVec::<OpId, _>::from(ops);
        for (id, op) in ops.iter_enumerated() {
            self.define_op(id, op);
        }
        for (id, op) in ops.iter_enumerated() {
            self.check_cancel_rules(id, &ops);
            self.check_rust_names(id, op);
        }
        Ok(())
    }

    /// Each with its doc comment, and with a drop for each handle that has none.
    fn written_ops(&mut self) -> Vec<(&'a str, ast::Op)> {
        let members = &self.flat.members;
        let keys: Vec<_> = members.iter().map(ast::Member::key).collect();
        let mut ops = Vec::new();
        let mut drops = Vec::new();
        for member in members {
            let doc = member.doc.as_str();
            match &member.kind {
                MemberKind::Op(op) => ops.push((doc, op.clone())),
                MemberKind::Waits(waits) => ops.extend(self.waiting_op(waits).map(|op| (doc, op))),
                MemberKind::Twin(twin) => ops.extend(self.twin_op(twin).map(|op| (doc, op))),
                MemberKind::Handle(it) if !keys.contains(&Key::Drop(it.name.to_string())) => {
                    drops.push(("", implicit_drop(&it.name)));
                }
                _ => {}
            }
        }
        [ops, drops].concat()
    }

    fn declare_op(&mut self, doc: &str, op: &ast::Op) -> Checked<()> {
        if RESERVED.iter().any(|word| op.name == word) {
            let message = format!("`{}` is reserved; give the operation another name", op.name);
            self.errors.at(op.name.span(), message);
        }
        let (params, slots) = self.params(op);
        let kind = match op.kind {
            ast::OpKind::Sync => OpKind::Sync,
            ast::OpKind::Async => OpKind::Async,
            ast::OpKind::Blocking => OpKind::Blocking,
            ast::OpKind::Drop => OpKind::Drop,
            ast::OpKind::BlockingDrop => OpKind::BlockingDrop,
            ast::OpKind::Probe(_) => OpKind::Probe(None),
        };
        let id = self.net.ops.push(Op {
            name: op.name.to_string(),
            doc: doc.to_owned(),
            kind,
            params,
            requires: None,
            classes: IndexVec::new(),
            start: self.net.states.next_idx(),
            hand_overs: Vec::new(),
            time_limit: None,
        });
        self.spans.ops.push(op.dropped().unwrap_or(&op.name).span());
        if let (Some(_), Some((_, kind, _))) =
            (op.dropped(), self.net.ops[id].handle_params().next())
        {
            self.net.handles[kind].drop = id;
        }
        self.declare_states(id, op, &slots)
    }

    fn declare_states(&mut self, id: OpId, op: &ast::Op, params: &[Slot]) -> Checked<()> {
        self.distinct("state", op.states.iter().map(|state| &state.name));
        let (start, others): (Vec<_>, Vec<_>) =
            op.states.iter().partition(|it| it.name == ast::START);
        if let Some((field, _)) = start.iter().flat_map(|state| &state.fields).next() {
            let message = "`New` has no fields but the call's arguments";
            self.errors.at(field.span(), message);
        }
        let implicit = ast::State::plain(Ident::new(ast::START, op.name.span()));
        let start = start.first().copied().cloned().unwrap_or(implicit);
        for state in std::iter::once(&start).chain(others) {
            self.charge(state.name.span())?;
            self.declare_state(id, state, params);
            self.declare_rounds(op, self.net.states.last_idx());
        }
        Ok(())
    }

    fn declare_state(&mut self, op: OpId, state: &ast::State, params: &[Slot]) {
        let fields = self.fields(&state.fields);
        let mut slots = params.to_vec();
        for ((name, _), field) in state.fields.iter().zip(&fields) {
            if params
                .iter()
                .flat_map(|slot| &slot.name)
                .any(|param| name == param)
            {
                let message = format!("`{name}` is already the name of a parameter");
                self.errors.at(name.span(), message);
            }
            slots.push(Slot {
                name: Some(name.to_string()),
                ty: field.clone().map(|field| Ty::Value(field.ty)),
                is_state_field: true,
            });
        }
        self.slots.push(slots);
        self.spans.rules.push(Vec::new());
        let id = self.net.states.push(State {
            name: state.name.to_string(),
            op,
            fields: all(fields).unwrap_or_default(),
            fifo: state.fifo,
            ordered: state.ordered,
            rules: Vec::new(),
        });
        let is_start = state.name == ast::START;
        if is_start && !self.net.ops[op].can_wait() {
            return;
        }
        match self.globals.get_mut(&state.name.to_string()) {
            Some(Global::States(states)) => states.push(id),
            None if is_start => drop(
                self.globals
                    .insert(ast::START.into(), Global::States(vec![id])),
            ),
            _ => self.declare(&state.name, Global::States(vec![id])),
        }
    }

    /// Dropping a future drops what it was given, and the net has to say what that does.
    fn check_cancel_rules(&mut self, id: OpId, ops: &IndexVec<OpId, ast::Op>) {
        let op = &self.net.ops[id];
        let written = &ops[id];
        let has_effects = |drop: &ast::Op| {
            (drop.rules.iter()).any(|rule| ast::Stmt::first_effect(&rule.body).is_some())
        };
        let moved = op.handle_params().filter(|param| param.2 == Passing::Moved);
        let mut moved = moved.map(|(_, kind, _)| &self.net.handles[kind]);
        let Some(handle) = moved.find(|it| op.has_future() && has_effects(&ops[it.drop])) else {
            return;
        };
        for state in self.net.states.iter().filter(|state| state.op == id) {
            let cancels_here = |rule: &ast::Rule| {
                matches!(rule.kind, ast::RuleKind::Cancel) && rule.state_name() == state.name
            };
            if !written.rules.iter().any(cancels_here) {
                let op = &op.name;
                let handle = &handle.name;
                let state = &state.name;
                let message = format!(
                    "cancelling `{op}` drops a `{handle}`, which has effects; \
                     say what happens with a `cancel {{ … }}` in the state `{state}`"
                );
                self.errors.at(written.name.span(), message);
            }
        }
    }

    /// The items that are generated for an operation need valid names of their own.
    fn check_rust_names(&mut self, id: OpId, written: &ast::Op) {
        let op = &self.net.ops[id];
        if op.is_drop() {
            return;
        }
        let name = naming::outcome_enum(op);
        let earlier = self.net.ops.iter().take(id.index());
        let is_taken = self.net.colors.iter().any(|color| color.name == name)
            || earlier
                .filter(|it| !it.is_drop())
                .any(|it| naming::outcome_enum(it) == name);
        if is_taken || !naming::is_plain_name(&name) {
            let fault = if is_taken {
                "is taken"
            } else {
                "is not a name in Rust"
            };
            let message = format!(
                "the outcome enum of `{}` would be `{name}`, which {fault}",
                op.name
            );
            self.errors.at(written.name.span(), message);
        }
        let mut accessors = Vec::new();
        for class in op.classes.iter().filter(|it| it.handles().next().is_some()) {
            let accessor = naming::accessor(class);
            if accessors.contains(&accessor) || !naming::is_plain_name(&accessor) {
                let message = format!(
                    "the case `{}` cannot have the method `{accessor}`",
                    class.name
                );
                self.errors.at(written.name.span(), message);
            }
            accessors.push(accessor);
        }
    }
}

fn implicit_drop(handle: &Ident) -> ast::Op {
    let name = Ident::new("drop", handle.span());
    ast::Op {
        rules: vec![parse::op::done(&name, None)],
        name,
        kind: ast::OpKind::Drop,
        origin: ast::Origin::Written,
        params: vec![ast::Param {
            name: None,
            passing: Passing::Moved,
            ty: ast::Type::Named(handle.clone()),
        }],
        requires: None,
        states: Vec::new(),
    }
}
