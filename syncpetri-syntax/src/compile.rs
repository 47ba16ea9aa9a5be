//! Everything that `petri_net!` does, short of writing Rust.

use proc_macro2::{Ident, TokenStream, TokenTree};
use syn::{Error, LitStr, Visibility};

use crate::errors::{Checked, Errors};
use crate::invocation::{Definition, Entry, Invocation, Status};
use crate::load::{self, Instance};
use crate::tokens::respan;

/// What one `petri_net!` comes to.
pub struct Compiled {
    /// A module for each net that needs nothing from outside.
    pub modules: Vec<Module>,
    /// The nets that do.
    pub deferred: Vec<Deferred>,
    /// Every error.
    pub error: Option<Error>,
}

/// A net or an instance.
pub struct Module {
    /// Its doc comment or, for an instance without one, that of its net.
    pub doc: String,
    /// Its visibility.
    pub vis: Visibility,
    /// Its name.
    pub name: Ident,
    /// The net, and source from which [`load`](crate::load) makes it again. Absent if it is broken.
    pub content: Option<(Instance, String)>,
}

/// Items that wait for a net from another invocation.
pub struct Deferred {
    /// The path of that net.
    pub base: TokenStream,
    /// What to [`compile`] once the source of that net, as a string literal, is put before it.
    pub items: TokenStream,
}

/// Parses and checks the input of `petri_net!`.
pub fn compile(input: TokenStream) -> Compiled {
    let mut errors = Errors::default();
    let mut input = input.into_iter().peekable();
    let source = input.next_if(|token| matches!(token, TokenTree::Literal(_)));
    let mut invocation = Invocation::parse(input.collect(), &mut errors);
    match source.map(|source| import(source, &invocation, &mut errors)) {
        None => invocation.define(None, &mut errors),
        Some(Ok(base)) => invocation.define(Some(&base), &mut errors),
        Some(Err(_)) => {}
    }
    crate::check::check(&invocation, &mut errors);
    let positions = 0..invocation.entries.len();
    Compiled {
        modules: invocation.entries.iter().filter_map(module).collect(),
        deferred: positions
            .filter_map(|at| deferred(&invocation, at))
            .collect(),
        error: errors.finish(),
    }
}

/// Reads the base of the first net. Errors that involve its members land on the path that names it.
fn import(source: TokenTree, invocation: &Invocation, errors: &mut Errors) -> Checked<Definition> {
    let base = invocation.entries.first().and_then(Entry::base);
    let literal = syn::parse2::<LitStr>(source.clone().into());
    let (Some(base), Ok(literal)) = (base, literal) else {
        return Err(errors.at(source.span(), "expected `net` or `schema`"));
    };
    let tokens = syn::parse_str(&literal.value()).map(|tokens| respan(tokens, base.span()));
    errors.check(tokens.and_then(|tokens| load::definition(tokens, None)))
}

fn module(entry: &Entry) -> Option<Module> {
    let definition = match &entry.status {
        Status::Defined(definition) => Some(definition),
        Status::Broken => None,
        Status::Deferred(_) => return None,
    };
    let header = entry.header.clone();
    Some(Module {
        doc: match definition {
            Some(definition) if header.doc.is_empty() => definition.flat.doc.clone(),
            _ => header.doc,
        },
        vis: header.vis,
        name: header.name,
        content: definition.map(|net| (net.instance(), net.flat.source(&net.args))),
    })
}

/// The entry at `root` and all that are built on it, if its base is elsewhere.
fn deferred(invocation: &Invocation, root: usize) -> Option<Deferred> {
    let waits = |at: &usize| matches!(invocation.entries[*at].status, Status::Deferred(needed) if needed == root);
    let base = invocation.entries[root].base().filter(|_| waits(&root))?;
    let others = (0..invocation.entries.len()).filter(|at| *at != root && waits(at));
    let nets = std::iter::once(root).chain(others);
    let nets = nets.map(|at| invocation.entries[at].tokens.clone());
    let schemas = invocation.schemas.iter().map(|user| user.tokens.clone());
    Some(Deferred {
        base: base.path.clone(),
        items: nets.chain(schemas).collect(),
    })
}
