//! Guards and effects.

use proc_macro2::Ident;
use syncpetri_model::net::{
    BinaryOp, End, Expr, Pattern, Pick, PlaceKind, Source, Stmt, Target, Type,
};
use syncpetri_model::{LocalId, PlaceId};

use super::scope::Binding;
use super::types::Ty;
use super::{Global, Lowerer};
use crate::ast;
use crate::errors::{Checked, all, wrong_count};
use crate::parse::expr::{Expr as Written, ExprKind};

impl Lowerer<'_> {
    /// The names that they bind stay in scope.
    pub(super) fn statements(&mut self, body: &[ast::Stmt]) -> Checked<Vec<Stmt>> {
        let mut lowered = Vec::new();
        for stmt in body {
            match stmt {
                ast::Stmt::When(guard) => {
                    let conjuncts = guard.conjuncts().into_iter();
                    lowered.extend(conjuncts.map(|it| self.condition(it).map(Stmt::When)));
                }
                ast::Stmt::Let(name, value) => lowered.push(self.name_value(name, value)),
                ast::Stmt::Take(end, arc) => lowered.push(self.take(*end, arc)),
                ast::Stmt::Put(arc) => lowered.push(self.put(arc)),
                ast::Stmt::Assign(to, op, value) => lowered.push(self.assign(to, *op, value)),
                ast::Stmt::If(test, then, other) => lowered.push(self.choose(test, then, other)),
                ast::Stmt::For(each) => lowered.push(self.for_each(each)),
                ast::Stmt::Goto(goto) => lowered.push(self.goto(goto)),
                ast::Stmt::Effect(name) => match self.use_effect(name) {
                    Ok(body) => lowered.extend(body.into_iter().map(Ok)),
                    Err(reported) => lowered.push(Err(reported)),
                },
            }
        }
        all(lowered)
    }

    /// A block with a scope of its own, and the bindings with which it ends.
    fn branch(
        &mut self,
        variable: Option<(&Ident, LocalId, Checked<Ty>)>,
        body: &[ast::Stmt],
    ) -> (Checked<Vec<Stmt>>, Vec<Binding>) {
        let outer = self.scope.bindings.clone();
        if let Some((name, local, ty)) = variable {
            self.scope.bind(name, local, ty);
        }
        let body = self.statements(body);
        (body, std::mem::replace(&mut self.scope.bindings, outer))
    }

    fn name_value(&mut self, name: &Ident, value: &Written) -> Checked<Stmt> {
        let value = self.infer(value);
        let local = self.scope.new_local();
        self.scope
            .bind(name, local, value.clone().map(|(_, ty)| ty));
        Ok(Stmt::Let(local, value?.0))
    }

    fn choose(&mut self, test: &Written, then: &[ast::Stmt], other: &[ast::Stmt]) -> Checked<Stmt> {
        let test = self.boolean(test);
        let (then, after_then) = self.branch(None, then);
        let (other, after_other) = self.branch(None, other);
        self.scope.join(&[after_then, after_other]);
        Ok(Stmt::If(test?, then?, other?))
    }

    fn for_each(&mut self, each: &ast::For) -> Checked<Stmt> {
        let local = self.scope.new_local();
        let mut arms = Vec::new();
        let mut ends = Vec::new();
        for (source, written) in self.loop_sources(each)? {
            self.charge(written.span)?;
            let token = self.token_type(source, written)?;
            let (body, end) = self.branch(Some((&each.variable, local, Ok(token))), &each.body);
            arms.push((source, body?));
            ends.push(end);
        }
        self.scope.join(&ends);
        Ok(Stmt::For(each.pick, local, arms))
    }

    fn loop_sources<'e>(&mut self, each: &'e ast::For) -> Checked<Vec<(Source, &'e Written)>> {
        let mut found = Vec::new();
        for written in &each.sources {
            for source in self.sources(written)? {
                if each.sources.len() > 1 && !matches!(source, Source::State(_)) {
                    return self.fail(written.span, "only states can be joined with `|`");
                }
                if each.pick != Pick::All && !self.is_fifo(source) {
                    let message = format!("`{written}` is not `fifo`, so it has no first or last");
                    return self.fail(written.span, message);
                }
                if found.iter().all(|(earlier, _)| *earlier != source) {
                    found.push((source, written));
                }
            }
        }
        Ok(found)
    }

    fn goto(&mut self, goto: &ast::Goto) -> Checked<Stmt> {
        let (call, from) = match &goto.call {
            None => match self.scope.state {
                Some(state) => (None, state),
                None => return self.fail(goto.state.span(), "an `effect` has no call to move"),
            },
            Some(name) => match self.infer(&Written::name(name.clone()))? {
                (call, Ty::Call(state)) => (Some(call), state),
                (_, ty) => {
                    let message = format!(
                        "only a call has states, but `{name}` is {}",
                        self.describe(&ty)
                    );
                    return self.fail(name.span(), message);
                }
            },
        };
        let state = self.sibling_state(from, &goto.state)?;
        let mut slots = self.slots[state].clone();
        slots.retain(|slot| slot.is_state_field);
        if slots.len() != goto.fields.len() {
            let error = wrong_count(&goto.state, "field", slots.len(), goto.fields.len());
            return Err(self.errors.add(error));
        }
        let fields = goto.fields.iter().zip(slots);
        let mut fields = all(fields.map(|(field, slot)| self.expect(field, &slot.ty?)))?;
        fields.extend(self.first_rounds(state)?);
        if let Some(name) = &goto.call {
            self.scope.leave_state(name);
        }
        Ok(Stmt::Goto {
            call,
            state,
            fields,
        })
    }

    fn assign(&mut self, to: &Written, op: Option<BinaryOp>, value: &Written) -> Checked<Stmt> {
        let (current, ty) = self.infer(to)?;
        // `Place.push(x)` is told about `put`.
        if matches!(&value.kind, ExprKind::Method(_, name, _) if name == "push") {
            self.infer(value)?;
        }
        let target = match (&to.kind, &current) {
            (ExprKind::Name(_), Expr::Count(Source::Place(place))) => {
                let is_count = matches!(self.net.places[*place].kind, PlaceKind::Count(_));
                is_count.then_some(Target::Count(*place))
            }
            (ExprKind::Name(name), Expr::Slot(slot)) => {
                let is_field = self.scope.get(name).is_some_and(|it| it.is_state_field);
                is_field.then_some(Target::Slot(*slot))
            }
            (ExprKind::Field(base, _), Expr::Field(owner, position)) => {
                let is_field = match self.infer(base)?.1 {
                    Ty::Call(state) => self.slots[state][*position].is_state_field,
                    _ => true,
                };
                is_field.then(|| Target::Field((**owner).clone(), *position))
            }
            _ => None,
        };
        let Some(target) = target else {
            let message = format!(
                "`{to}` cannot be set: only a place of plain tokens can, \
                 or a field of a handle or a state"
            );
            return self.fail(to.span, message);
        };
        let value = match op {
            None => self.expect(value, &ty)?,
            Some(op) => Expr::Binary(
                op,
                Box::new(self.integer(to)?),
                Box::new(self.integer(value)?),
            ),
        };
        Ok(Stmt::Assign(target, value))
    }

    /// The place of an arc, and the color of its tokens if they have one.
    fn arc_place(&mut self, arc: &ast::Arc) -> Checked<(PlaceId, Option<Type>)> {
        let name = &arc.place;
        if let Some(Global::Handle(_)) = self.globals.get(&name.to_string()) {
            let message = format!(
                "`{name}` is a handle: a call gets one as a parameter, and makes one as a result"
            );
            return self.fail(name.span(), message);
        }
        let place = self.global(name, "place", Global::place)?;
        match (&self.net.places[place].kind, &arc.token) {
            (PlaceKind::Fifo(ty, _) | PlaceKind::Bag(ty, _), _) => Ok((place, Some(ty.clone()))),
            (PlaceKind::Count(_), None) => Ok((place, None)),
            (PlaceKind::Count(_), Some(token)) => {
                let message = format!(
                    "`{name}` holds plain tokens, which have no value; for several, write `{name} * n`"
                );
                self.fail(token.span, message)
            }
        }
    }

    fn weight(&mut self, arc: &ast::Arc) -> Checked<Option<Expr>> {
        arc.weight.as_ref().map(|it| self.integer(it)).transpose()
    }

    fn put(&mut self, arc: &ast::Arc) -> Checked<Stmt> {
        let weight = self.weight(arc);
        let (place, color) = self.arc_place(arc)?;
        let token = match (color, &arc.token) {
            (Some(color), Some(token)) => Some(self.expect(token, &Ty::Value(color))?),
            (Some(_), None) => {
                let message = format!("`{0}` holds colored tokens; write `put {0}(…)`", arc.place);
                return self.fail(arc.place.span(), message);
            }
            (None, _) => None,
        };
        let key = self.keyed.get(&place).copied();
        if let (Some(_), Some(weight)) = (key, &arc.weight) {
            let message = format!("`{}` holds one token for each key", arc.place);
            return self.fail(weight.span, message);
        }
        Ok(Stmt::Put {
            place,
            weight: weight?,
            token,
            key,
        })
    }

    fn take(&mut self, end: End, arc: &ast::Arc) -> Checked<Stmt> {
        let weight = self.weight(arc);
        let place = self.arc_place(arc);
        let matched = place.clone().and_then(|(place, color)| match color {
            _ if end == End::Newest && !self.is_fifo(Source::Place(place)) => {
                let message = format!("`{}` is not `fifo`, so it has no last", arc.place);
                self.fail(arc.place.span(), message)
            }
            Some(_) if arc.weight.is_some() && !self.is_fifo(Source::Place(place)) => {
                self.fail(arc.place.span(), "a `bag` gives one token at a time")
            }
            Some(color) if arc.weight.is_some() => Ok(Type::List(Box::new(color))),
            color => Ok(color.unwrap_or(Type::Int)),
        });
        let mut text = match end {
            End::Oldest => format!("take {}", arc.place),
            End::Newest => format!("take last {}", arc.place),
        };
        text.extend(arc.token.iter().map(|token| format!("({token})")));
        text.extend(arc.weight.iter().map(|weight| format!(" * {weight}")));
        let pattern = match &arc.token {
            Some(token) => self.pattern(token, matched)?,
            None => matched.map(|_| Pattern::Any)?,
        };
        Ok(Stmt::Take {
            place: place?.0,
            end,
            weight: weight?,
            pattern,
            text,
        })
    }

    /// Binds the new names in `written` even if `ty` is unknown, so that their uses stay quiet.
    fn pattern(&mut self, written: &Written, ty: Checked<Type>) -> Checked<Pattern> {
        match &written.kind {
            ExprKind::Wild => ty.map(|_| Pattern::Any),
            ExprKind::Paren(inner) => self.pattern(inner, ty),
            ExprKind::Name(name)
                if self.scope.get(name).is_none()
                    && !self.globals.contains_key(&name.to_string()) =>
            {
                self.charge(name.span())?;
                let local = self.scope.new_local();
                self.scope.bind(name, local, ty.clone().map(Ty::Value));
                ty.map(|_| Pattern::Bind(local))
            }
            ExprKind::Tuple(parts) => {
                let types = ty.and_then(|ty| match ty {
                    Type::Tuple(types) if types.len() == parts.len() => Ok(types),
                    ty => {
                        let ty = self.describe(&Ty::Value(ty));
                        self.fail(written.span, format!("`{written}` cannot match {ty}"))
                    }
                });
                let type_at = |position: usize| types.clone().map(|types| types[position].clone());
                let parts = parts.iter().enumerate();
                all(parts.map(|(position, part)| self.pattern(part, type_at(position))))
                    .map(Pattern::Tuple)
            }
            _ => self.expect(written, &Ty::Value(ty?)).map(Pattern::Equal),
        }
    }
}
