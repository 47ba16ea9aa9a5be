//! Writes the inferred net. Its names keep the module's spans, so its errors land on the user's tokens.
//!
//! Every case of every operation is always enabled, and a future may always stay pending. Each call also flips one place, `CallParity`. So
//! synthesis sees all calls as conflicting and as changing the state, and the net stays finite.

use heck::ToSnakeCase;
use proc_macro2::{Ident, Literal, TokenStream};
use quote::{format_ident, quote};
use syncpetri_model::net::Passing;

use super::signature::{Param, Signature};
use super::types::{Declared, Drawn, Types};
use super::{MESSAGE, refuse};
use crate::errors::{Checked, Errors, all};
use crate::naming::variable_fault;

/// Integers run from 0 to this. Two racing calls then share a key about one time in three, and a
/// value can still differ from the two that came before it.
const LARGEST_INTEGER: u8 = 2;
/// How many handles of one kind may be alive. Libraries often treat the first two specially, and
/// it takes a third permit to find a pool of two exhausted.
const MAX_HANDLES: usize = 3;

/// What the cases of the net do.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Effect {
    /// Each flips `CallParity`.
    FlipsParity,
    /// Nothing, since the user is going to write the rules.
    None,
}

pub(super) fn tokens<'a>(
    name: &Ident,
    effect: Effect,
    types: &Types<'a>,
    initial: &[Declared<'a>],
    signatures: &[Signature<'a>],
    errors: &mut Errors,
) -> Checked<TokenStream> {
    let handles = obtainable(types, initial, signatures);
    for signature in signatures {
        let mut taken = signature.handles().map(|(handle, _)| handle.name);
        if let Some(lacking) = taken.find(|name| !has(&handles, name)) {
            let name = signature.name();
            let message = format!(
                "`{name}` could never be called, since no sequence of calls gives a `{lacking}`"
            );
            errors.at(name.span(), message);
        }
    }
    if errors.count() > 0 {
        return Err(crate::errors::Reported);
    }
    let handles = handles
        .iter()
        .map(|handle| handle_member(*handle, initial, signatures, errors));
    let handles = all(handles)?;
    let mut params = signatures.iter().flat_map(|signature| &signature.params);
    let message = format_ident!("{MESSAGE}");
    let color = params
        .any(|param| matches!(param, Param::Value(Drawn::Message)))
        .then(|| quote!(color #message: fresh;));
    let place = (effect == Effect::FlipsParity).then(|| quote!(place CallParity;));
    let ops = signatures
        .iter()
        .map(|signature| op_member(signature, effect));
    Ok(quote! {
        net #name {
            #color
            #(#handles)*
            #place
            #(#ops)*
        }
    })
}

fn has(handles: &[Declared<'_>], name: &Ident) -> bool {
    handles.iter().any(|handle| handle.name == name)
}

/// The handles that some sequence of calls can make, with the constructor's first.
fn obtainable<'a>(
    types: &Types<'a>,
    initial: &[Declared<'a>],
    signatures: &[Signature<'a>],
) -> Vec<Declared<'a>> {
    let mut found = initial.to_vec();
    found.dedup_by_key(|handle| handle.name);
    loop {
        let is_made = |handle: &Declared<'a>| {
            signatures.iter().any(|signature| {
                let mut taken = signature.handles();
                signature.makes(handle.name) && taken.all(|(taken, _)| has(&found, taken.name))
            })
        };
        let mut others = types.handles().filter(|handle| !has(&found, handle.name));
        let Some(next) = others.find(is_made) else {
            break;
        };
        drop(others);
        found.push(next);
    }
    found
}

/// What the makers of `handle` take by reference, and the lenders of what they consume.
fn lenders<'a>(handle: Declared<'a>, signatures: &[Signature<'a>]) -> Vec<&'a Ident> {
    let mut lenders = Vec::new();
    let mut heirs = vec![handle];
    let mut visited = 0;
    while let Some(heir) = heirs.get(visited).copied() {
        visited += 1;
        let makers = signatures.iter().filter(|maker| maker.makes(heir.name));
        for (taken, passing) in makers.flat_map(Signature::handles) {
            if passing == Passing::Moved {
                if taken.has_lifetime() && !has(&heirs, taken.name) {
                    heirs.push(taken);
                }
            } else if taken.name != handle.name && !lenders.contains(&taken.name) {
                lenders.push(taken.name);
            }
        }
    }
    lenders
}

fn handle_member<'a>(
    handle: Declared<'a>,
    initial: &[Declared<'a>],
    signatures: &[Signature<'a>],
    errors: &mut Errors,
) -> Checked<TokenStream> {
    let name = handle.name;
    if handle.generics.params.len() > usize::from(handle.has_lifetime()) {
        let message = "a handle's type can have one lifetime parameter, and no other";
        return Err(refuse(errors, handle.generics, message));
    }
    let borrows = match lenders(handle, signatures) {
        _ if !handle.has_lifetime() => None,
        lenders if lenders.is_empty() => {
            let message = format!(
                "`{name}` has a lifetime, but no function that returns one takes a reference"
            );
            return Err(errors.at(name.span(), message));
        }
        lenders => Some(quote!(borrows #(#lenders)|*)),
    };
    let count = initial.iter().filter(|other| other.name == name).count();
    let max = Literal::usize_unsuffixed(count.max(MAX_HANDLES));
    let count = (count > 0).then(|| {
        let count = Literal::usize_unsuffixed(count);
        quote!(= #count)
    });
    let mut stem = name.to_string().trim_start_matches("r#").to_snake_case();
    if variable_fault(&stem).is_some() || variable_fault(&format!("{stem}2")).is_some() {
        stem.insert_str(0, "the_");
    }
    let stem = Ident::new(&stem, name.span());
    Ok(quote!(handle #name as #stem #count #borrows, max #max;))
}

fn op_member(signature: &Signature<'_>, effect: Effect) -> TokenStream {
    let name = signature.name();
    let largest = Literal::u8_unsuffixed(LARGEST_INTEGER);
    let message = format_ident!("{MESSAGE}");
    let params = (1_usize..).zip(&signature.params).map(|(number, param)| {
        let arg = format_ident!("arg{number}");
        match *param {
            Param::Handle(Declared { name, .. }, Passing::Shared) => quote!(#arg: &#name),
            Param::Handle(Declared { name, .. }, Passing::Exclusive) => quote!(#arg: &mut #name),
            Param::Handle(Declared { name, .. }, Passing::Moved) => quote!(#arg: #name),
            Param::Value(Drawn::Integer) => quote!(#arg: 0..=#largest),
            Param::Value(Drawn::Bool) => quote!(#arg: bool),
            Param::Value(Drawn::Message) => quote!(#arg: #message),
        }
    });
    let cases = signature.result.cases();
    let heads = cases.iter().map(|case| case.head(name.span()));
    let flip = (effect == Effect::FlipsParity)
        .then(|| quote!(if CallParity == 0 { put CallParity; } else { take CallParity; }));
    if signature.is_async {
        quote!(async op #name(#(#params),*) { #(may #heads { #flip })* })
    } else {
        quote!(op #name(#(#params),*) { #(#heads { #flip })* })
    }
}
