//! Reads what one function takes and returns.

use proc_macro2::Ident;
use syn::{
    FnArg, GenericArgument, GenericParam, ItemFn, Meta, PathArguments, ReturnType, Type,
    TypeParamBound,
};
use syncpetri_model::net::Passing;

use super::shape::Shape;
use super::types::{Declared, Drawn, Types, ungrouped};
use super::{is_mark, refuse};
use crate::errors::{Checked, Errors, all};

/// A function that is a call of the library.
pub(super) struct Signature<'a> {
    pub(super) function: &'a ItemFn,
    pub(super) params: Vec<Param<'a>>,
    /// That of its future, if it `is_async`.
    pub(super) result: Shape,
    pub(super) is_async: bool,
}

#[derive(Clone, Copy)]
pub(super) enum Param<'a> {
    Handle(Declared<'a>, Passing),
    Value(Drawn),
}

impl<'a> Signature<'a> {
    pub(super) fn read(
        function: &'a ItemFn,
        types: &Types<'a>,
        errors: &mut Errors,
    ) -> Checked<Self> {
        check_form(function, errors)?;
        let inputs = function.sig.inputs.iter();
        let params = all(inputs.map(|input| param(input, types, errors)));
        let returned = match &function.sig.output {
            ReturnType::Default => None,
            ReturnType::Type(_, ty) => Some(&**ty),
        };
        let is_async_fn = function.sig.asyncness.is_some();
        let awaited = returned.and_then(future_output).filter(|_| !is_async_fn);
        let result = match awaited.or(returned) {
            Some(ty) => Shape::read(ty, types, errors),
            None => Ok(Shape::Unit),
        };
        let signature = Self {
            function,
            params: params?,
            result: result?,
            is_async: is_async_fn || awaited.is_some(),
        };
        if signature.handles().next().is_none() {
            let name = signature.name();
            let message = format!(
                "`{name}` takes none of the module's types, and each function here is a call to \
                 test; put a helper outside the module"
            );
            return Err(errors.at(name.span(), message));
        }
        Ok(signature)
    }

    pub(super) fn name(&self) -> &'a Ident {
        &self.function.sig.ident
    }

    pub(super) fn is_marked(&self, mark: &str) -> bool {
        let mut attrs = self.function.attrs.iter();
        attrs.any(|attr| attr.path().is_ident(mark))
    }

    /// The handles that it takes.
    pub(super) fn handles(&self) -> impl Iterator<Item = (Declared<'a>, Passing)> {
        self.params.iter().filter_map(|param| match *param {
            Param::Handle(handle, passing) => Some((handle, passing)),
            Param::Value(_) => None,
        })
    }

    /// Whether it may return a handle of this name.
    pub(super) fn makes(&self, handle: &Ident) -> bool {
        let cases = self.result.cases();
        let mut made = cases.iter().flat_map(|case| &case.handles);
        made.any(|(name, _)| name == handle)
    }
}

/// The handles that `fn new` returns, in order.
pub(super) fn constructed<'a>(
    new: &'a ItemFn,
    types: &Types<'a>,
    errors: &mut Errors,
) -> Checked<Vec<Declared<'a>>> {
    check_form(new, errors)?;
    if let Some(keyword) = new.sig.asyncness {
        errors.at(keyword.span, "`new` cannot be `async`");
    }
    if let Some(mark) = new.attrs.iter().find(|attr| is_mark(attr)) {
        refuse(
            errors,
            mark,
            "`new` races with nothing, so it takes no mark",
        );
    }
    if let Some(input) = new.sig.inputs.first() {
        let message = "with no `model`, `new` takes no parameters; write the values in its body";
        refuse(errors, input, message);
    }
    let advice = "`new` must return a type that the module declares, as in `type Map = …;`, \
                  or a tuple of them. One that derives `PartialEq` is taken for an answer";
    let ReturnType::Type(_, ty) = &new.sig.output else {
        return Err(errors.at(new.sig.ident.span(), advice));
    };
    let parts = match ungrouped(ty) {
        Type::Tuple(tuple) if tuple.elems.len() > 1 => tuple.elems.iter().collect(),
        only => vec![only],
    };
    let mut handles: Vec<Declared<'a>> = Vec::new();
    for part in parts {
        let handle = (types.handle(part)).ok_or_else(|| refuse(errors, part, advice))?;
        let is_same = |other: &Declared<'_>| other.name == handle.name;
        if handles.iter().any(is_same) && !handles.last().is_some_and(is_same) {
            let message = format!("put this next to the other `{}`", handle.name);
            return Err(refuse(errors, part, message));
        }
        if handle.has_lifetime() {
            let message = "`new` has nothing to borrow from, so this cannot have a lifetime";
            return Err(refuse(errors, part, message));
        }
        handles.push(handle);
    }
    Ok(handles)
}

/// `T` of `impl Future<Output = T>`.
fn future_output(ty: &Type) -> Option<&Type> {
    let Type::ImplTrait(ty) = ungrouped(ty) else {
        return None;
    };
    ty.bounds.iter().find_map(|bound| {
        let TypeParamBound::Trait(bound) = bound else {
            return None;
        };
        let last = bound.path.segments.last();
        let future = last.filter(|last| last.ident == "Future" || last.ident == "IntoFuture")?;
        let PathArguments::AngleBracketed(arguments) = &future.arguments else {
            return None;
        };
        arguments.args.iter().find_map(|argument| match argument {
            GenericArgument::AssocType(output) if output.ident == "Output" => Some(&output.ty),
            _ => None,
        })
    })
}

fn check_form(function: &ItemFn, errors: &mut Errors) -> Checked<()> {
    let mut marks = function.attrs.iter().filter(|attr| is_mark(attr));
    if let Some(mark) = marks.find(|attr| !matches!(attr.meta, Meta::Path(_))) {
        return Err(refuse(errors, mark, "this mark takes no arguments"));
    }
    let mut generics = function.sig.generics.params.iter();
    match generics.find(|param| !matches!(param, GenericParam::Lifetime(_))) {
        Some(param) => {
            let message = "a call can be generic only over lifetimes; write a concrete type";
            Err(refuse(errors, param, message))
        }
        None => Ok(()),
    }
}

fn param<'a>(input: &'a FnArg, types: &Types<'a>, errors: &mut Errors) -> Checked<Param<'a>> {
    let FnArg::Typed(input) = input else {
        return Err(refuse(errors, input, "expected a parameter with a type"));
    };
    let (ty, passing) = match ungrouped(&input.ty) {
        Type::Reference(ty) if ty.mutability.is_some() => (&*ty.elem, Passing::Exclusive),
        Type::Reference(ty) => (&*ty.elem, Passing::Shared),
        ty => (ty, Passing::Moved),
    };
    let message = match (types.handle(ty), types.drawn(ty)) {
        (Some(handle), _) => return Ok(Param::Handle(handle, passing)),
        (None, Some(drawn)) if passing == Passing::Moved => return Ok(Param::Value(drawn)),
        (None, Some(_)) => "take this by value, and borrow it in the body",
        (None, None) => {
            "a parameter must be an integer, a `bool`, a `Msg`, or a type that the module \
             declares, as in `type Map = …;`"
        }
    };
    Err(refuse(errors, &input.ty, message))
}
