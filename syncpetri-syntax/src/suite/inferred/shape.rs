//! Where the handles are in a function's result, and the cases that this gives its operation.

use proc_macro2::{Ident, Span, TokenStream};
use quote::{ToTokens, format_ident, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{GenericArgument, PathArguments, Type};
use syncpetri_model::net::Class;

use super::refuse;
use super::types::{Types, ungrouped};
use crate::errors::{Checked, Errors, all};
use crate::suite::mentions::mentions;

/// Equal values of these print in different ways, and answers are compared as they print.
const UNORDERED: [&str; 2] = ["HashMap", "HashSet"];
/// Names that give a future away.
const FUTURES: [&str; 4] = ["Future", "IntoFuture", "BoxFuture", "LocalBoxFuture"];

/// A result type, taken apart as far as it holds handles.
#[derive(Clone)]
pub enum Shape {
    /// `()`
    Unit,
    /// A type without handles, written at this place.
    Value(Span),
    /// A handle of this name.
    Handle(Ident),
    /// An `Option`.
    Option(Box<Self>),
    /// A `Result`.
    Result(Box<Self>, Box<Self>),
    /// A tuple.
    Tuple(Vec<Self>),
}

/// One form that a result can take, such as `Ok((handle, value))`.
#[derive(Clone, Default)]
pub struct Case {
    /// Its variants, from the outside in: `OkSome`.
    variants: String,
    /// A pattern that matches it.
    pub pattern: TokenStream,
    /// A format string that prints it, with a `{:?}` for each value.
    pub format: String,
    /// The variables of the pattern that are values.
    pub values: Vec<Ident>,
    /// The others, each after the name of its handle.
    pub handles: Vec<(Ident, Ident)>,
}

impl Shape {
    pub(super) fn read(ty: &Type, types: &Types<'_>, errors: &mut Errors) -> Checked<Self> {
        let names = |name: &str| mentions(ty.to_token_stream(), name);
        if let Some(handle) = types.handle(ty) {
            return Ok(Self::Handle(handle.name.clone()));
        }
        if FUTURES.into_iter().any(names) {
            let message =
                "write a call that waits as an `async fn`, or return `impl Future<Output = …>`";
            return Err(refuse(errors, ty, message));
        }
        let mut handles = types.handles();
        let Some(handle) = handles.find(|handle| names(&handle.name.to_string())) else {
            return Self::value(ty, errors);
        };
        let mut part = |ty: &Type| Self::read(ty, types, errors);
        match (ungrouped(ty), wrapped(ty, "Option"), wrapped(ty, "Result")) {
            (Type::Tuple(tuple), ..) => all(tuple.elems.iter().map(part)).map(Self::Tuple),
            (_, Some((some, None)), _) => Ok(Self::Option(Box::new(part(some)?))),
            (_, _, Some((ok, err))) => {
                // An alias such as `io::Result<T>` has its error built in.
                let (ok, err) = (part(ok), err.map_or(Ok(Self::Value(ty.span())), part));
                Ok(Self::Result(Box::new(ok?), Box::new(err?)))
            }
            _ => {
                let message = format!(
                    "`{}` is a handle, so return it alone or in an `Option`, a `Result` or a \
                     tuple; a struct or an enum that is only an answer must derive `PartialEq`",
                    handle.name
                );
                Err(refuse(errors, ty, message))
            }
        }
    }

    fn value(ty: &Type, errors: &mut Errors) -> Checked<Self> {
        let names = |name: &&str| mentions(ty.to_token_stream(), name);
        match (ungrouped(ty), UNORDERED.into_iter().find(names)) {
            (Type::Tuple(tuple), _) if tuple.elems.is_empty() => Ok(Self::Unit),
            (_, Some(name)) => {
                let message = format!(
                    "answers are compared as `Debug` prints them, and a `{name}` prints in any \
                     order; return a `{}`",
                    name.replace("Hash", "BTree")
                );
                Err(refuse(errors, ty, message))
            }
            _ => Ok(Self::Value(ty.span())),
        }
    }

    /// Its cases, with `Some` before `None` and `Ok` before `Err`.
    pub fn cases(&self) -> Vec<Case> {
        self.cases_from(&mut 0)
    }

    /// `leaves` counts the variables so far, so that each has a name of its own.
    fn cases_from(&self, leaves: &mut usize) -> Vec<Case> {
        let mut variable = |span: Span| {
            *leaves += 1;
            format_ident!("result{leaves}", span = span)
        };
        match self {
            Self::Unit => vec![Case::tuple(&[])],
            Self::Value(span) => {
                let value = variable(*span);
                vec![Case {
                    pattern: quote!(#value),
                    format: "{:?}".to_owned(),
                    values: vec![value],
                    ..Case::default()
                }]
            }
            Self::Handle(name) => {
                let handle = variable(name.span());
                vec![Case {
                    pattern: quote!(#handle),
                    format: name.to_string(),
                    handles: vec![(name.clone(), handle)],
                    ..Case::default()
                }]
            }
            Self::Option(some) => {
                let none = Case {
                    variants: "None".to_owned(),
                    pattern: quote!(::core::option::Option::None),
                    format: "None".to_owned(),
                    ..Case::default()
                };
                let some = some.cases_in(quote!(option::Option), "Some", leaves);
                [some, vec![none]].concat()
            }
            Self::Result(ok, err) => [
                ok.cases_in(quote!(result::Result), "Ok", leaves),
                err.cases_in(quote!(result::Result), "Err", leaves),
            ]
            .concat(),
            Self::Tuple(parts) => {
                let mut combinations = vec![Vec::new()];
                for part in parts {
                    let cases = part.cases_from(leaves);
                    let extend = |start: &Vec<Case>| -> Vec<_> {
                        let longer = |case: &Case| [start.clone(), vec![case.clone()]].concat();
                        cases.iter().map(longer).collect()
                    };
                    combinations = combinations.iter().flat_map(extend).collect();
                }
                let tuples = combinations.iter().map(|parts| Case::tuple(parts));
                tuples.collect()
            }
        }
    }

    /// Its cases inside one variant of an enum of `core`.
    fn cases_in(&self, path: TokenStream, variant: &str, leaves: &mut usize) -> Vec<Case> {
        let name = format_ident!("{variant}");
        let wrap = |inner: Case| {
            let pattern = &inner.pattern;
            Case {
                variants: format!("{variant}{}", inner.variants),
                pattern: quote!(::core::#path::#name(#pattern)),
                format: format!("{variant}({})", inner.format),
                ..inner
            }
        };
        self.cases_from(leaves).into_iter().map(wrap).collect()
    }
}

impl Case {
    /// The name of its class in the net.
    pub fn class(&self) -> &str {
        if self.variants.is_empty() {
            Class::DONE
        } else {
            &self.variants
        }
    }

    /// Its head in the net, as in `Ok(Guard)`. It has a constant for its values, since synthesis ends
    /// a scenario with calls that have results.
    pub(super) fn head(&self, span: Span) -> TokenStream {
        let class = Ident::new(self.class(), span);
        let handles = self.handles.iter().map(|(name, _)| name);
        match (self.handles.is_empty(), self.values.is_empty()) {
            (true, true) => quote!(#class),
            (true, false) => quote_spanned!(span=> #class(true)),
            (false, _) => quote_spanned!(span=> #class(#(#handles),*)),
        }
    }

    fn tuple(parts: &[Self]) -> Self {
        let patterns = parts.iter().map(|part| &part.pattern);
        let formats: Vec<_> = parts.iter().map(|part| part.format.as_str()).collect();
        Self {
            variants: parts.iter().map(|part| part.variants.as_str()).collect(),
            pattern: quote!((#(#patterns,)*)),
            format: format!("({})", formats.join(", ")),
            values: parts.iter().flat_map(|part| part.values.clone()).collect(),
            handles: parts.iter().flat_map(|part| part.handles.clone()).collect(),
        }
    }
}

/// The first two type arguments of `ty`, if it has this name.
fn wrapped<'a>(ty: &'a Type, name: &str) -> Option<(&'a Type, Option<&'a Type>)> {
    let Type::Path(ty) = ungrouped(ty) else {
        return None;
    };
    let last = ty.path.segments.last().filter(|last| last.ident == name)?;
    let PathArguments::AngleBracketed(arguments) = &last.arguments else {
        return None;
    };
    let mut types = arguments.args.iter().filter_map(|argument| match argument {
        GenericArgument::Type(ty) => Some(ty),
        _ => None,
    });
    Some((types.next()?, types.next()))
}
