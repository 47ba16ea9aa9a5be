//! The items of one `petri_net!`, taken in the order in which they depend on each other.

use std::rc::Rc;

use proc_macro2::{Ident, Span, TokenStream};
use syncpetri_schemas::Schema;

use crate::errors::{Checked, Errors, Reported, wrong_count};
use crate::expand::Expander;
use crate::flat::Flat;
use crate::lower::{Lowered, lower};
use crate::parse::expr::{Expr, ExprKind};
use crate::parse::item::{self, Base, Header, Item, NetItem, UserSchema};
use crate::parse::member::keywords;
use crate::tokens::{self, Words};
use crate::{limits, order, parse};

/// A net without errors, with the const arguments that are fixed so far.
#[derive(Clone)]
pub struct Definition {
    pub flat: Rc<Flat>,
    pub lowered: Rc<Lowered>,
    pub args: Vec<i64>,
}

/// One `net` item.
pub struct Entry {
    pub header: Header,
    pub tokens: TokenStream,
    /// Absent if it could not be parsed.
    pub item: Option<NetItem>,
    pub status: Status,
}

#[derive(Clone)]
pub enum Status {
    Defined(Definition),
    Broken,
    /// It needs the base of the entry at this position, which is not in this invocation.
    Deferred(usize),
}

#[derive(Default)]
pub struct Invocation {
    pub schemas: Vec<UserSchema>,
    pub entries: Vec<Entry>,
    built_in: Vec<Schema>,
    refused: Words,
}

impl Invocation {
    pub fn parse(input: TokenStream, errors: &mut Errors) -> Self {
        let mut invocation = Self {
            built_in: syncpetri_schemas::built_in(),
            ..Self::default()
        };
        let input = errors.check(tokens::admit(input, &mut { limits::TOKENS }));
        let items = tokens::split(input.unwrap_or_default(), &[]);
        if let Some(extra) = items.get(limits::ITEMS) {
            let message = format!("a `petri_net!` has at most {} items", limits::ITEMS);
            errors.at(extra[0].span(), message);
            return invocation;
        }
        for tokens in items {
            let mut header = None;
            let item = parse::entry(&tokens, |input| item::item(input, &mut header));
            let tokens = TokenStream::from_iter(tokens);
            match (errors.check(item), header) {
                (Ok(Item::Schema(schema)), _) => invocation.add_schema(schema, errors),
                (Ok(Item::Net(net)), _) => {
                    invocation.add_net(net.header.clone(), tokens, Some(net), errors);
                }
                (Err(Reported), Some(header)) => invocation.add_net(header, tokens, None, errors),
                (Err(Reported), None) => invocation.refused.add(tokens),
            }
        }
        invocation
    }

    fn add_schema(&mut self, schema: UserSchema, errors: &mut Errors) {
        let name = schema.schema.name();
        if keywords().any(|keyword| name == keyword) {
            let message = format!("`{name}` begins a member, so it cannot name a schema");
            errors.at(name.span(), message);
        } else if self.schemas.iter().any(|other| other.schema.name() == name) {
            errors.at(name.span(), format!("the schema `{name}` is defined twice"));
        } else {
            self.schemas.push(schema);
        }
    }

    fn add_net(
        &mut self,
        header: Header,
        tokens: TokenStream,
        item: Option<NetItem>,
        errors: &mut Errors,
    ) {
        let name = &header.name;
        if self.position(name).is_some() {
            errors.at(name.span(), format!("the net `{name}` is defined twice"));
            return;
        }
        self.entries.push(Entry {
            header,
            tokens,
            item,
            status: Status::Broken,
        });
    }

    fn position(&self, name: &Ident) -> Option<usize> {
        let mut entries = self.entries.iter();
        entries.position(|entry| entry.header.name == *name)
    }

    fn local_base(&self, position: usize) -> Option<usize> {
        let base = self.entries[position].base()?;
        self.position(&base.name).filter(|_| base.is_bare())
    }

    /// Gives each entry its status. `imported` is the base of the first entry.
    pub fn define(&mut self, imported: Option<&Definition>, errors: &mut Errors) {
        for next in order::by_dependency(self.entries.len(), |at| self.local_base(at)) {
            let entry = &self.entries[next.position];
            let Some(item) = &entry.item else { continue };
            let local = self.local_base(next.position);
            let base = match (&item.base, local.map(|at| &self.entries[at].status)) {
                (None, _) => Ok(None),
                (Some(base), _) if next.cyclic => {
                    let message = format!("`{}` is defined in terms of itself", item.header.name);
                    errors.at(base.span(), message);
                    Err(Status::Broken)
                }
                (Some(_), Some(Status::Defined(base))) => Ok(Some(base)),
                (Some(_), Some(status)) => Err(status.clone()),
                (Some(_), None) if next.position == 0 && imported.is_some() => Ok(imported),
                (Some(base), None) if self.refused.contains(&base.path) => Err(Status::Broken),
                (Some(_), None) => Err(Status::Deferred(next.position)),
            };
            self.entries[next.position].status = match base {
                Ok(base) => (self.definition(item, item.base.as_ref().zip(base), errors))
                    .map_or(Status::Broken, Status::Defined),
                Err(status) => status,
            };
        }
    }

    fn definition(
        &self,
        item: &NetItem,
        base: Option<(&Base, &Definition)>,
        errors: &mut Errors,
    ) -> Checked<Definition> {
        let base = match base {
            Some((written, base)) => Some((base, base_args(written, base, errors)?)),
            None => None,
        };
        if let (None, Some((base, args))) = (&item.body, &base) {
            let args = args.iter().map(|arg| match arg.kind {
                ExprKind::Int(number) => Ok(i64::from(number)),
                _ => Err(errors.at(arg.span, "an instance takes plain numbers")),
            });
            let args = args.collect::<Checked<_>>()?;
            return Ok(Definition {
                args,
                ..(*base).clone()
            });
        }
        let errors_before = errors.count();
        let flat = self.flatten(item, base, errors);
        let lowered = lower(&flat, errors)?;
        if errors.count() > errors_before || !flat.refused.is_empty() {
            return Err(Reported);
        }
        Ok(Definition {
            flat: Rc::new(flat),
            lowered: Rc::new(lowered),
            args: Vec::new(),
        })
    }

    fn flatten(
        &self,
        item: &NetItem,
        base: Option<(&Definition, Vec<Expr>)>,
        errors: &mut Errors,
    ) -> Flat {
        let inherited = base.iter().flat_map(|(base, _)| &base.flat.schemas);
        let is_hidden = |old: &UserSchema| {
            (self.schemas.iter()).any(|new| new.schema.name() == old.schema.name())
        };
        let visible = inherited.filter(|old| !is_hidden(old)).chain(&self.schemas);
        let schemas: Vec<_> = visible.cloned().collect();
        let usable = (self.built_in.iter()).chain(schemas.iter().map(|user| &user.schema));
        let expander = Expander::new(usable.collect(), &self.refused, errors);
        let (members, refused) = expander.run(item.body.clone().unwrap_or_default());
        let mut flat = Flat {
            name: item.header.name.clone(),
            doc: item.header.doc.clone(),
            params: item.params.clone(),
            schemas,
            members: Vec::new(),
            refused,
        };
        if let Some((base, args)) = base {
            flat.inherit(&base.flat, &args, errors);
        }
        flat.add(members, errors);
        flat
    }
}

impl Entry {
    pub fn base(&self) -> Option<&Base> {
        self.item.as_ref()?.base.as_ref()
    }
}

/// A value for each parameter of `base`: those written, or those that an instance has fixed.
fn base_args(written: &Base, base: &Definition, errors: &mut Errors) -> Checked<Vec<Expr>> {
    let open = base.flat.params.len() - base.args.len();
    if written.args.len() != open {
        let error = wrong_count(&written.name, "parameter", open, written.args.len());
        return Err(errors.add(error));
    }
    let fixed = base.args.iter().map(|arg| number(*arg, written.span()));
    Ok(fixed.chain(written.args.iter().cloned()).collect())
}

fn number(value: i64, span: Span) -> Expr {
    let kind = ExprKind::Int(value.try_into().expect("arguments are written as `u32`"));
    Expr { span, kind }
}
