//! Sorts the types of a signature into handles and values, by the module's declarations.

use proc_macro2::Ident;
use quote::ToTokens;
use syn::{Attribute, Generics, Item, Type};

use super::MESSAGE;
use crate::suite::mentions::mentions;

const INTEGERS: [&str; 10] = [
    "u8", "u16", "u32", "u64", "usize", "i8", "i16", "i32", "i64", "isize",
];

/// The types that a module declares.
pub(super) struct Types<'a>(Vec<Declared<'a>>);

/// A type alias, a struct or an enum.
#[derive(Clone, Copy)]
pub(super) struct Declared<'a> {
    pub(super) name: &'a Ident,
    pub(super) generics: &'a Generics,
    attrs: &'a [Attribute],
    alias_of: Option<&'a Type>,
}

/// A type whose values synthesis can make up.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Drawn {
    Integer,
    Bool,
    Message,
}

impl<'a> Types<'a> {
    pub(super) fn new(items: &'a [Item]) -> Self {
        let declared = items.iter().filter_map(|item| {
            let (name, generics, attrs, alias_of) = match item {
                Item::Type(item) => (&item.ident, &item.generics, &item.attrs, Some(&*item.ty)),
                Item::Struct(item) => (&item.ident, &item.generics, &item.attrs, None),
                Item::Enum(item) => (&item.ident, &item.generics, &item.attrs, None),
                _ => return None,
            };
            Some(Declared {
                name,
                generics,
                attrs,
                alias_of,
            })
        });
        Self(declared.collect())
    }

    pub(super) fn declares(&self, name: &str) -> bool {
        self.0.iter().any(|declared| declared.name == name)
    }

    /// All the declared types but aliases of drawn ones, and those that derive `PartialEq` to be results.
    pub(super) fn handles(&self) -> impl Iterator<Item = Declared<'a>> {
        self.0.iter().copied().filter(|declared| {
            let is_drawn = declared.alias_of.is_some_and(|ty| self.drawn(ty).is_some());
            !is_drawn && !declared.derives_equality()
        })
    }

    pub(super) fn handle(&self, ty: &Type) -> Option<Declared<'a>> {
        let name = bare_name(ty)?;
        self.handles().find(|declared| declared.name == name)
    }

    pub(super) fn drawn(&self, mut ty: &'a Type) -> Option<Drawn> {
        // A cycle of aliases is for rustc to report.
        for _ in 0..=self.0.len() {
            let name = bare_name(ty)?;
            match self.0.iter().find(|declared| declared.name == name) {
                Some(declared) => ty = declared.alias_of?,
                None if name == "bool" => return Some(Drawn::Bool),
                None if name == MESSAGE => return Some(Drawn::Message),
                None => {
                    let is_integer = INTEGERS.iter().any(|integer| name == integer);
                    return is_integer.then_some(Drawn::Integer);
                }
            }
        }
        None
    }
}

impl Declared<'_> {
    pub(super) fn has_lifetime(self) -> bool {
        self.generics.lifetimes().next().is_some()
    }

    fn derives_equality(self) -> bool {
        self.attrs.iter().any(|attr| {
            attr.path().is_ident("derive") && mentions(attr.to_token_stream(), "PartialEq")
        })
    }
}

/// The type without parentheses, and without the invisible ones of a macro's `$ty`.
pub(super) fn ungrouped(ty: &Type) -> &Type {
    match ty {
        Type::Group(group) => ungrouped(&group.elem),
        Type::Paren(paren) => ungrouped(&paren.elem),
        _ => ty,
    }
}

/// `Guard` of `Guard<'_>`. A longer path names no type of the module's.
fn bare_name(ty: &Type) -> Option<&Ident> {
    match ungrouped(ty) {
        Type::Path(ty) if ty.qself.is_none() && ty.path.segments.len() == 1 => {
            Some(&ty.path.segments[0].ident)
        }
        _ => None,
    }
}
