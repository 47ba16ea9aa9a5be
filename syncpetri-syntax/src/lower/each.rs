//! `each token in Place { … }`: a loop whose rounds are separate steps, in any order.
//!
//! Its state gets a last field with no name. That holds the tokens which the place had when the
//! call came in, less those whose round is over.

use proc_macro2::Ident;
use syncpetri_model::net::{BinaryOp, Condition, Expr, Field, PlaceKind, Source, Stmt, Type};
use syncpetri_model::{PlaceId, StateId, Value};

use super::Lowerer;
use super::scope::Slot;
use super::types::Ty;
use crate::ast::{self, RuleKind};
use crate::errors::{Checked, Reported};
use crate::parse::expr::Expr as Written;
use crate::parse::op::{done, plain_rule};

/// Where a call goes first if its `each` is written in no state, since `New` can have no field.
const ROUNDS: &str = "Rounds";

/// Moves an `each` out of the state `New`, with the rules that go with it.
pub(super) fn give_state(op: &mut ast::Op) {
    let is_in_start = |rule: &ast::Rule| rule.state_name() == ast::START;
    let Some(each) = op.rules.iter().find(|it| is_each(it) && is_in_start(it)) else {
        return;
    };
    let span = each.head.span();
    let name = Ident::new(ROUNDS, each.head.span());
    if !op
        .rules
        .iter()
        .any(|it| matches!(it.kind, RuleKind::Case(_)))
    {
        op.rules.push(done(&op.name, None));
    }
    let goto = ast::Goto {
        call: None,
        state: name.clone(),
        fields: Vec::new(),
    };
    let mut at_start = vec![ast::Rule {
        body: vec![ast::Stmt::Goto(goto)],
        ..plain_rule(Ident::new("step", span), RuleKind::Step)
    }];
    for rule in op.rules.iter_mut().filter(|rule| is_in_start(rule)) {
        match rule.kind {
            RuleKind::Create => continue,
            RuleKind::Cancel => at_start.push(rule.clone()),
            _ => {}
        }
        rule.state = Some(name.clone());
    }
    op.rules.extend(at_start);
    op.states.push(ast::State::plain(name));
}

fn is_each(rule: &ast::Rule) -> bool {
    matches!(rule.kind, RuleKind::Each(..))
}

impl Lowerer<'_> {
    /// Adds the field to the state `id` of `op`, if that has an `each`.
    pub(super) fn declare_rounds(&mut self, op: &ast::Op, id: StateId) {
        let name = self.net.states[id].name.clone();
        for rule in op.rules.iter().filter(|rule| rule.state_name() == name) {
            let RuleKind::Each(_, place) = &rule.kind else {
                continue;
            };
            if self.rounds.contains_key(&id) {
                let message = "a state has one `each`; give this one a state of its own";
                self.errors.at(rule.head.span(), message);
                continue;
            }
            let found = self.looped_place(place);
            self.rounds
                .insert(id, found.clone().map(|(place, _)| place));
            let ty = found.map(|(_, token)| Type::List(Box::new(token)));
            let name = format!("each {place}");
            self.net.states[id]
                .fields
                .extend(ty.clone().map(|ty| Field { name, ty }));
            self.slots[id].push(Slot {
                name: None,
                ty: ty.map(Ty::Value),
                is_state_field: false,
            });
        }
    }

    fn looped_place(&mut self, name: &Ident) -> Checked<(PlaceId, Type)> {
        let place = self.global(name, "place", super::Global::place)?;
        match &self.net.places[place].kind {
            PlaceKind::Fifo(ty, _) | PlaceKind::Bag(ty, _) => Ok((place, ty.clone())),
            PlaceKind::Count(_) => {
                let message = format!("`{name}` holds plain tokens, which have no value");
                self.fail(name.span(), message)
            }
        }
    }

    /// The value of that field for a call that enters `state`.
    pub(super) fn first_rounds(&self, state: StateId) -> Checked<Option<Expr>> {
        let place = self.rounds.get(&state).cloned().transpose()?;
        Ok(place.map(Expr::Tokens))
    }

    /// What comes before the statements of `rule`: a round picks its token, and others wait for the last.
    pub(super) fn before_body(
        &mut self,
        state: StateId,
        rule: &ast::Rule,
    ) -> Checked<Option<Stmt>> {
        let Some(place) = self.rounds.get(&state).cloned().transpose()? else {
            return if is_each(rule) {
                Err(Reported)
            } else {
                Ok(None)
            };
        };
        let slot = self.slots[state].len() - 1;
        Ok(match &rule.kind {
            RuleKind::Each(variable, name) => {
                let token = self.token_type(Source::Place(place), &Written::name(name.clone()));
                let local = self.scope.new_local();
                self.scope.bind(variable, local, token);
                Some(Stmt::Round(slot, local))
            }
            RuleKind::Case(_) | RuleKind::Step if !rule.may => {
                let left = Box::new(Expr::Len(Box::new(Expr::Slot(slot))));
                Some(Stmt::When(Condition {
                    expr: Expr::Binary(BinaryOp::Eq, left, Box::new(Expr::Lit(Value::Int(0)))),
                    text: "no round is left".to_owned(),
                }))
            }
            _ => None,
        })
    }
}
