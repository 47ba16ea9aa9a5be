//! Places, handles and states as collections of tokens.
//!
//! A state name that several operations share stands for several sources. Their slots differ, so
//! whatever ranges over the name is lowered once for each.

use proc_macro2::Ident;
use syncpetri_model::StateId;
use syncpetri_model::net::{BinaryOp, Expr, Fold, PlaceKind, Source};

use super::types::Ty;
use super::{Global, Lowerer};
use crate::errors::{Checked, all};
use crate::parse::expr::{self as written, ExprKind};

impl Lowerer<'_> {
    /// Whether `expr` names a source rather than a value.
    pub(super) fn is_source(&self, expr: &written::Expr) -> bool {
        let global = |name: &Ident| self.globals.get(&name.to_string());
        match &expr.kind {
            ExprKind::Name(name) if self.scope.get(name).is_none() => matches!(
                global(name),
                Some(Global::Place(_) | Global::Handle(_) | Global::States(_))
            ),
            ExprKind::Path(op, _) => self.net.op_named(&op.to_string()).is_some(),
            _ => false,
        }
    }

    /// The one or more sources that `expr` names.
    pub(super) fn sources(&mut self, expr: &written::Expr) -> Checked<Vec<Source>> {
        if self.scope.constant {
            let message = format!("`{expr}` changes as the net runs; only constants fit here");
            return self.fail(expr.span, message);
        }
        match &expr.kind {
            ExprKind::Name(name) if self.scope.get(name).is_none() => {
                self.global(name, "place, handle or state", |global| match global {
                    Global::Place(place) => Some(vec![Source::Place(*place)]),
                    Global::Handle(kind) => Some(vec![Source::Handle(*kind)]),
                    Global::States(ids) => Some(ids.iter().copied().map(Source::State).collect()),
                    _ => None,
                })
            }
            ExprKind::Path(op, state) => {
                let Some(id) = self.net.op_named(&op.to_string()) else {
                    let known = self.net.ops.iter().map(|op| op.name.clone()).collect();
                    return Err(self.unknown("operation", op, known));
                };
                let own = self.sibling_state(self.net.ops[id].start, state)?;
                let states = std::iter::once(own).chain(self.twin_states(op, state));
                Ok(states.map(Source::State).collect())
            }
            _ => self.fail(expr.span, "expected a place, a handle or a state"),
        }
    }

    /// The state called `name` in the operation that `state` belongs to.
    pub(super) fn sibling_state(&mut self, state: StateId, name: &Ident) -> Checked<StateId> {
        let op = self.net.states[state].op;
        self.state_of(op, &name.to_string()).ok_or_else(|| {
            let states = self.net.states.iter().filter(|state| state.op == op);
            let known = states.map(|state| state.name.clone()).collect();
            let what = format!("`{}` state", self.net.ops[op].name);
            self.unknown(&what, name, known)
        })
    }

    /// The type of the tokens in `source`, which `expr` names.
    pub(super) fn token_type(&mut self, source: Source, expr: &written::Expr) -> Checked<Ty> {
        match source {
            Source::Handle(kind) => Ok(Ty::Handle(kind)),
            Source::State(state) => Ok(Ty::Call(state)),
            Source::Place(place) => match &self.net.places[place].kind {
                PlaceKind::Fifo(ty, _) | PlaceKind::Bag(ty, _) => Ok(Ty::Value(ty.clone())),
                PlaceKind::Count(_) => self.fail(
                    expr.span,
                    format!("`{expr}` holds plain tokens, which have no value"),
                ),
            },
        }
    }

    pub(super) fn is_fifo(&self, source: Source) -> bool {
        match source {
            Source::Place(place) => matches!(self.net.places[place].kind, PlaceKind::Fifo(..)),
            Source::State(state) => self.net.states[state].fifo,
            Source::Handle(_) => false,
        }
    }

    pub(super) fn count(&mut self, expr: &written::Expr) -> Checked<Expr> {
        let sources = self.sources(expr)?.into_iter();
        let counts = sources.map(|source| self.charge(expr.span).map(|()| Expr::Count(source)));
        Ok(combine(BinaryOp::Add, all(counts)?))
    }

    /// `over.any(|variable| body)` and its kin.
    pub(super) fn fold(
        &mut self,
        fold: Fold,
        over: &written::Expr,
        variable: &Ident,
        body: &written::Expr,
    ) -> Checked<(Expr, Ty)> {
        let (body_type, combiner, ty) = match fold {
            Fold::Any => (Ty::BOOL, BinaryOp::Or, Ty::BOOL),
            Fold::All => (Ty::BOOL, BinaryOp::And, Ty::BOOL),
            Fold::Count => (Ty::BOOL, BinaryOp::Add, Ty::INT),
            Fold::Sum => (Ty::INT, BinaryOp::Add, Ty::INT),
            Fold::Max => (Ty::INT, BinaryOp::Max, Ty::INT),
        };
        let folds = self.sources(over)?.into_iter().map(|source| {
            let token = self.token_type(source, over)?;
            let local = self.scope.new_local();
            self.scope.bind(variable, local, Ok(token));
            let body = self.expect(body, &body_type);
            self.scope.bindings.pop();
            Ok(Expr::Fold(fold, source, local, Box::new(body?)))
        });
        Ok((combine(combiner, folds.collect::<Checked<_>>()?), ty))
    }
}

/// Joins one or more operands as a balanced tree, so that many states make no deep expression.
fn combine(op: BinaryOp, mut operands: Vec<Expr>) -> Expr {
    if operands.len() == 1 {
        return operands.remove(0);
    }
    let right = combine(op, operands.split_off(operands.len() / 2));
    Expr::Binary(op, Box::new(combine(op, operands)), Box::new(right))
}
