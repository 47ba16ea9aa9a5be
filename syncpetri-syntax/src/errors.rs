//! Collects every error, and words the common ones.

use std::fmt::Display;

use proc_macro2::{Ident, Span};
use syn::Error;
use syncpetri_model::net::{Net, Type};

/// The errors so far.
#[derive(Default)]
pub struct Errors(Vec<Error>);

/// A failure whose cause is already among the errors. Passing it on prevents a cascade.
#[derive(Clone, Copy, Debug)]
pub struct Reported;

pub type Checked<T> = Result<T, Reported>;

impl Errors {
    pub fn add(&mut self, error: Error) -> Reported {
        self.0.extend(error);
        Reported
    }

    pub fn at(&mut self, span: Span, message: impl Display) -> Reported {
        self.add(Error::new(span, message))
    }

    pub fn check<T>(&mut self, result: syn::Result<T>) -> Checked<T> {
        result.map_err(|error| self.add(error))
    }

    pub fn count(&self) -> usize {
        self.0.len()
    }

    /// All of them as one error. Tokens that were copied report each mistake once.
    pub fn finish(self) -> Option<Error> {
        let mut seen = std::collections::HashSet::new();
        let is_new = |error: &Error| {
            let span = error.span();
            seen.insert((format!("{span:?}"), error.to_string()))
        };
        self.0.into_iter().filter(is_new).reduce(|mut all, next| {
            all.combine(next);
            all
        })
    }
}

/// "unknown place `Bfu`; did you mean `Buf`?"
pub fn unknown<S: AsRef<str>>(
    what: &str,
    name: &Ident,
    known: impl IntoIterator<Item = S>,
) -> Error {
    let written = name.to_string().to_lowercase();
    let near = known.into_iter().filter_map(|candidate| {
        let candidate = candidate.as_ref();
        let distance = strsim::osa_distance(&written, &candidate.to_lowercase());
        let is_near = distance <= written.len().div_ceil(3) && distance < written.len();
        is_near.then(|| (distance, candidate.to_owned()))
    });
    let hint = near
        .min()
        .map(|(_, best)| format!("; did you mean `{best}`?"));
    let message = format!("unknown {what} `{name}`{}", hint.unwrap_or_default());
    Error::new(name.span(), message)
}

/// "`send` has 2 arguments, but 1 is given"
pub fn wrong_count(name: &Ident, noun: &str, expected: usize, given: usize) -> Error {
    let plural = if expected == 1 { "" } else { "s" };
    let verb = if given == 1 { "is" } else { "are" };
    let message = format!("`{name}` has {expected} {noun}{plural}, but {given} {verb} given");
    Error::new(name.span(), message)
}

/// Collects results that were all computed, so that one failure hides no other.
pub fn all<T>(results: impl IntoIterator<Item = Checked<T>>) -> Checked<Vec<T>> {
    let results: Vec<_> = results.into_iter().collect();
    results.into_iter().collect()
}

/// How a message refers to a type.
pub fn describe(net: &Net, ty: &Type) -> String {
    match ty {
        Type::Int => "an integer".to_owned(),
        Type::Bool => "a `bool`".to_owned(),
        _ => format!("a value of type `{}`", crate::naming::rust_type(net, ty)),
    }
}
