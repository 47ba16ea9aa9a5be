//! Parses the body of a net, replacing each use of a schema with the members that it stands for.

use proc_macro2::{Ident, TokenStream};
use syncpetri_schemas::Schema;

use crate::ast::{Member, MemberKind};
use crate::errors::{Checked, Errors, Reported, unknown};
use crate::parse::member::{self, DECLARATIONS, Entry};
use crate::tokens::{self, Words};
use crate::{limits, parse};

pub struct Expander<'a> {
    /// A later one hides an earlier one of its name.
    schemas: Vec<&'a Schema>,
    /// The words in items that were refused, any of which may have been a schema.
    refused_items: &'a Words,
    errors: &'a mut Errors,
    budget: usize,
    /// Set once a limit is reached, so that it is reported once.
    exhausted: bool,
    refused: Words,
}

impl<'a> Expander<'a> {
    pub fn new(schemas: Vec<&'a Schema>, refused_items: &'a Words, errors: &'a mut Errors) -> Self {
        Self {
            schemas,
            refused_items,
            errors,
            budget: limits::TOKENS,
            exhausted: false,
            refused: Words::default(),
        }
    }

    /// The members, and the words in those that were refused.
    pub fn run(mut self, body: TokenStream) -> (Vec<Member>, Words) {
        (self.members(body, 0), self.refused)
    }

    fn members(&mut self, body: TokenStream, depth: usize) -> Vec<Member> {
        let mut members = Vec::new();
        for tokens in tokens::split(body, &DECLARATIONS) {
            let entry = self.errors.check(parse::entry(&tokens, member::entry));
            let expanded = entry.and_then(|entry| match entry {
                Entry::Member(member) => Ok(vec![*member]),
                Entry::Use {
                    doc,
                    schema,
                    arguments,
                } => Ok(documented(self.expand(&schema, arguments, depth)?, &doc)),
            });
            match expanded {
                Ok(expanded) => members.extend(expanded),
                Err(Reported) => self.refused.add(tokens),
            }
        }
        members
    }

    fn expand(&mut self, name: &Ident, args: TokenStream, depth: usize) -> Checked<Vec<Member>> {
        if self.exhausted {
            return Err(Reported);
        }
        let schema = self.schema(name)?;
        let args: Vec<_> = args.into_iter().collect();
        let expansion = self.errors.check(schema.expand(&args, name.span()))?;
        let admitted = if depth == limits::SCHEMA_DEPTH {
            let message = format!("schemas use each other more than {depth} deep");
            Err(syn::Error::new(name.span(), message))
        } else {
            tokens::admit(expansion, &mut self.budget)
        };
        self.exhausted = admitted.is_err();
        let expansion = self.errors.check(admitted)?;
        Ok(self.members(expansion, depth + 1))
    }

    fn schema(&mut self, name: &Ident) -> Checked<&'a Schema> {
        if let Some(schema) = self.schemas.iter().rfind(|schema| schema.name() == name) {
            return Ok(schema);
        }
        if self.refused_items.contains(name) {
            self.refused.merge(self.refused_items);
            return Err(Reported);
        }
        let schemas = self.schemas.iter().map(|schema| schema.name().to_string());
        let known = schemas.chain(member::keywords().map(String::from));
        Err(self.errors.add(unknown("keyword or schema", name, known)))
    }
}

/// Gives the doc comment of a use to the operations that it defines.
fn documented(mut members: Vec<Member>, doc: &str) -> Vec<Member> {
    for member in &mut members {
        let is_op = matches!(
            member.kind,
            MemberKind::Op(_) | MemberKind::Waits(_) | MemberKind::Twin(_)
        );
        if is_op && !member.default && !doc.is_empty() {
            member.doc = doc.to_owned();
        }
    }
    members
}
