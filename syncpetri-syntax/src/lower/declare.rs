//! Constants, colors and places.

use proc_macro2::Ident;
use syncpetri_model::net::{Color, Const, Domain, Expr, Key, Place, PlaceKind, Type};
use syncpetri_model::{ColorId, ConstId, PlaceId, Value};

use super::types::{BUILT_IN, Ty};
use super::{Global, Lowerer};
use crate::ast::{self, Member, MemberKind};
use crate::errors::{Checked, all};
use crate::order;
use crate::parse::expr::{self as written, ExprKind};
use crate::tokens::Words;

const ZERO: Expr = Expr::Lit(Value::Int(0));

impl<'a> Lowerer<'a> {
    /// Declares and defines everything that operations refer to.
    pub(super) fn declarations(&mut self) {
        for param in &self.flat.params {
            let name = param.to_string();
            let value = None;
            let id = self.net.consts.push(Const { name, value });
            self.declare(param, Global::Const(id));
        }
        let members = self.in_dependency_order();
        let declared: Vec<_> = members.iter().map(|(it, _)| self.placeholder(it)).collect();
        for ((member, cyclic), global) in members.into_iter().zip(declared) {
            let name = member.name();
            let defined = match (&member.kind, global) {
                _ if cyclic => self.fail(
                    name.span(),
                    format!("`{name}` is defined in terms of itself"),
                ),
                (MemberKind::Const(_, value), Global::Const(id)) => self.define_const(id, value),
                (MemberKind::Color(_, color), Global::Color(id)) => self.define_color(id, color),
                (MemberKind::Place(place), Global::Place(id)) => self.define_place(id, place),
                (MemberKind::Handle(handle), Global::Handle(id)) => self.define_handle(id, handle),
                _ => Ok(()),
            };
            if defined.is_err() {
                self.globals.insert(name.to_string(), Global::Broken);
            }
        }
    }

    /// Constants, then colors, then places and handles; each with whether it depends on itself.
    fn in_dependency_order(&self) -> Vec<(&'a Member, bool)> {
        let members = &self.flat.members;
        let uses = |position: usize| {
            let mut words = Words::default();
            match &members[position].kind {
                MemberKind::Const(..) => {
                    words.add(members[position].tokens.clone().into_iter().skip(2))
                }
                MemberKind::Color(_, ast::Color::Alias(ty)) => {
                    words.add(ty.names().into_iter().map(|name| name.clone().into()));
                }
                _ => return Vec::new(),
            }
            let is_used = |other: &usize| {
                stage(&members[*other]) == stage(&members[position])
                    && words.contains(members[*other].name())
            };
            (0..members.len()).filter(is_used).collect()
        };
        let order = order::by_dependency(members.len(), uses).into_iter();
        let mut ordered: Vec<_> = order.map(|it| (&members[it.position], it.cyclic)).collect();
        ordered.retain(|(member, _)| stage(member).is_some());
        ordered.sort_by_key(|(member, _)| stage(member));
        ordered
    }

    /// Gives a member its id and its name, so that others can refer to it.
    fn placeholder(&mut self, member: &Member) -> Global {
        let name = member.name().to_string();
        let global = match &member.kind {
            MemberKind::Const(..) => {
                let value = Some(ZERO);
                Global::Const(self.net.consts.push(Const { name, value }))
            }
            MemberKind::Color(..) => Global::Color(self.net.colors.push(Color {
                name,
                domain: Domain::Bool,
                variants: Vec::new(),
            })),
            MemberKind::Handle(handle) => Global::Handle(self.handle_placeholder(handle)),
            _ => Global::Place(self.net.places.push(Place {
                name,
                kind: PlaceKind::Count(ZERO),
                ordered: false,
            })),
        };
        self.declare(member.name(), global.clone());
        global
    }

    pub(super) fn declare(&mut self, name: &Ident, mut global: Global) {
        let text = name.to_string();
        let taken = match self.globals.get(&text) {
            Some(Global::Broken) => return,
            Some(other) => Some(other.noun()),
            None if BUILT_IN.contains(&text.as_str()) => Some("built-in type"),
            None if text == ast::START => Some("state"),
            None => crate::naming::message_digits(&text).map(|_| "message"),
        };
        if let Some(noun) = taken {
            let message = format!("`{name}` is already the name of a {noun}");
            self.errors.at(name.span(), message);
            global = Global::Broken;
        }
        self.globals.insert(text, global);
    }

    fn define_const(&mut self, id: ConstId, value: &written::Expr) -> Checked<()> {
        self.net.consts[id].value = Some(self.constant(value)?);
        Ok(())
    }

    fn define_color(&mut self, id: ColorId, color: &ast::Color) -> Checked<()> {
        self.net.colors[id].domain = match color {
            ast::Color::Fresh => Domain::Fresh(id),
            ast::Color::Alias(ty) => self.domain(ty)?,
            ast::Color::Enum(variants) => {
                self.distinct("variant", variants);
                self.net.colors[id].variants = variants.iter().map(Ident::to_string).collect();
                Domain::Enum(id)
            }
        };
        Ok(())
    }

    fn define_place(&mut self, id: PlaceId, place: &ast::Place) -> Checked<()> {
        self.net.places[id].ordered = place.ordered;
        self.net.places[id].kind = match &place.kind {
            ast::PlaceKind::Count(None) => PlaceKind::Count(ZERO),
            ast::PlaceKind::Count(Some(initial)) => PlaceKind::Count(self.constant(initial)?),
            ast::PlaceKind::Fifo(ty, tokens) | ast::PlaceKind::Bag(ty, tokens) => {
                let ty = self.value_type(ty)?;
                let tokens = all(tokens.iter().map(|token| self.initial_value(token, &ty)))?;
                match place.kind {
                    ast::PlaceKind::Fifo(..) => PlaceKind::Fifo(ty, tokens),
                    _ => PlaceKind::Bag(ty, tokens),
                }
            }
            ast::PlaceKind::Set(color) => {
                self.keyed.insert(id, Key::Whole);
                PlaceKind::Bag(self.value_type(color)?, Vec::new())
            }
            ast::PlaceKind::Map(key, value) => {
                self.keyed.insert(id, Key::FirstPart);
                let entry = ast::Type::Tuple(key.span(), vec![key.clone(), value.clone()]);
                PlaceKind::Bag(self.value_type(&entry)?, Vec::new())
            }
        };
        Ok(())
    }

    /// A constant of type `ty`, in which `m0` may stand for the constructor's message.
    pub(super) fn initial_value(&mut self, value: &written::Expr, ty: &Type) -> Checked<Expr> {
        match (&value.kind, ty) {
            (ExprKind::Name(name), Type::Fresh(color)) if name == "m0" => {
                let first = *self.net.initial_message.get_or_insert(*color);
                if first != *color {
                    let message = format!("`m0` is already a `{}`", self.net.colors[first].name);
                    return self.fail(value.span, message);
                }
                Ok(Expr::Lit(Value::Fresh(0)))
            }
            (_, Type::Fresh(_)) => self.fail(value.span, "the only message at the start is `m0`"),
            (ExprKind::Tuple(parts), Type::Tuple(types)) if parts.len() == types.len() => {
                let parts = parts.iter().zip(types);
                all(parts.map(|(part, ty)| self.initial_value(part, ty))).map(Expr::Tuple)
            }
            _ => self.expect(value, &Ty::Value(ty.clone())),
        }
    }
}

fn stage(member: &Member) -> Option<u8> {
    match member.kind {
        MemberKind::Const(..) => Some(0),
        MemberKind::Color(..) => Some(1),
        MemberKind::Place(_) | MemberKind::Handle(_) => Some(2),
        _ => None,
    }
}
