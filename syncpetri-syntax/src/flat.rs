//! A net with its schemas expanded and its base's members copied in: one list, each name once.

use std::collections::HashMap;

use proc_macro2::{Ident, Literal, TokenStream};
use quote::{format_ident, quote};

use crate::ast::{Key, Member, MemberKind};
use crate::errors::Errors;
use crate::parse::doc_tokens;
use crate::parse::expr::{Expr, ExprKind};
use crate::parse::item::UserSchema;
use crate::parse::member::INHERITED;
use crate::tokens::{Words, respan};

pub struct Flat {
    pub name: Ident,
    pub doc: String,
    pub params: Vec<Ident>,
    /// The user's schemas, for the nets that extend this one.
    pub schemas: Vec<UserSchema>,
    pub members: Vec<Member>,
    /// The words in members that were refused. Any may have been declared, so none is "unknown".
    pub refused: Words,
}

impl Flat {
    /// Items that need nothing else. The last is this net, or its instance if there are `args`.
    pub fn source(&self, args: &[i64]) -> String {
        let Self { name, params, .. } = self;
        let schemas = self.schemas.iter().map(|schema| &schema.tokens);
        let doc = doc_tokens(&self.doc);
        let members = self.members.iter().map(|member| {
            let doc = doc_tokens(&member.doc);
            let tokens = &member.tokens;
            let default = member.default.then(|| match member.kind {
                MemberKind::Scenario(_) => format_ident!("{INHERITED}"),
                _ => format_ident!("default"),
            });
            quote!(#doc #default #tokens)
        });
        let instance = (!args.is_empty()).then(|| {
            let instance = format_ident!("{name}_instance");
            let args = args.iter().copied().map(Literal::i64_unsuffixed);
            quote!(net #instance = #name<#(#args),*>;)
        });
        let net = quote!(net #name<#(const #params: u32),*> { #(#members)* });
        quote!(#(#schemas)* #doc #net #instance).to_string()
    }

    /// Copies the members of `base`, whose parameters become constants with the values `args`.
    pub fn inherit(&mut self, base: &Self, args: &[Expr], errors: &mut Errors) {
        for (param, arg) in base.params.iter().zip(args) {
            if !self.params.contains(param) {
                self.members.push(constant(param, arg));
            } else if !matches!(&arg.kind, ExprKind::Name(name) if name == param) {
                let own = &self.name;
                let base = &base.name;
                let why = format!("`{param}` would differ in `{base}` and in `{own}`");
                errors.at(arg.span, format!("{why}; rename it in `{own}`"));
            }
        }
        for member in &base.members {
            let inherited = match &member.kind {
                MemberKind::Scenario(scenario) => {
                    let Some(own_args) = self.own_args(scenario.args(), args) else {
                        continue;
                    };
                    let scenario = scenario.retargeted(&self.name, own_args);
                    Member {
                        doc: member.doc.clone(),
                        default: true,
                        tokens: scenario.to_tokens(),
                        kind: MemberKind::Scenario(scenario),
                    }
                }
                _ => member.clone(),
            };
            self.members.push(inherited);
        }
    }

    /// The arguments of this net that give its base the values `wanted`, if exactly one list does.
    fn own_args(&self, wanted: &[i64], base_args: &[Expr]) -> Option<Vec<i64>> {
        if wanted.is_empty() {
            return Some(Vec::new());
        }
        let mut own = vec![None; self.params.len()];
        for (value, arg) in wanted.iter().zip(base_args) {
            let given = match &arg.kind {
                ExprKind::Int(number) => i64::from(*number),
                ExprKind::Name(name) => {
                    let position = self.params.iter().position(|param| param == name)?;
                    *own[position].get_or_insert(*value)
                }
                _ => return None,
            };
            if given != *value {
                return None;
            }
        }
        own.into_iter().collect()
    }

    /// Adds the net's own members, which replace the inherited ones of their names in place.
    pub fn add(&mut self, own: Vec<Member>, errors: &mut Errors) {
        let keys = self.members.iter().map(Member::key);
        let inherited: HashMap<Key, usize> = keys.zip(0..).collect();
        let mut positions = HashMap::new();
        let mut groups: Vec<Vec<Member>> = Vec::new();
        for member in own {
            let position = *positions.entry(member.key()).or_insert(groups.len());
            groups.resize_with(groups.len().max(position + 1), Vec::new);
            groups[position].push(member);
        }
        for group in groups {
            let position = inherited.get(&group[0].key()).copied();
            let is_explicit = |member: &Member| !member.default;
            let inherits_explicit = position.is_some_and(|at| is_explicit(&self.members[at]));
            if inherits_explicit && !group.iter().any(is_explicit) {
                continue;
            }
            let member = self.choose(group, errors);
            match position {
                Some(position) => self.members[position] = member,
                None => self.members.push(member),
            }
        }
    }

    /// The one that counts among members of one name.
    fn choose(&mut self, mut group: Vec<Member>, errors: &mut Errors) -> Member {
        if group.iter().any(|member| !member.default) {
            group.retain(|member| !member.default);
        }
        let first = group.remove(0);
        for other in group {
            let name = match other.key() {
                Key::Drop(handle) => format!("drop({handle})"),
                _ => other.name().to_string(),
            };
            let message = match other.default {
                true if other.tokens.to_string() == first.tokens.to_string() => continue,
                true => format!("`{name}` has two different defaults; write `op {name}` yourself"),
                false => format!("`{name}` is defined twice in this net"),
            };
            errors.at(other.name().span(), message);
            self.refused.add(other.tokens);
        }
        first
    }
}

fn constant(name: &Ident, value: &Expr) -> Member {
    let name = Ident::new(&name.to_string(), value.span);
    let text: TokenStream = value.to_string().parse().unwrap_or_default();
    Member {
        doc: String::new(),
        default: false,
        tokens: respan(quote!(const #name = #text;), value.span),
        kind: MemberKind::Const(name, value.clone()),
    }
}
