//! The outcome enum of an operation.

use proc_macro2::{Ident, TokenStream};
use quote::{format_ident, quote};
use syncpetri_model::HandleId;
use syncpetri_model::net::{Class, Net, Op, Payload};
use syncpetri_syntax::naming;

use super::{doc_or, ident, rust_type};

pub fn item(net: &Net, op: &Op) -> TokenStream {
    let op_name = &op.name;
    let name = ident(&naming::outcome_enum(op));
    let doc = doc_or(&op.doc, format!("How a call of `{op_name}` ends."));
    let generics = naming::outcome_generics(op).into_iter();
    let generics = generics.map(|kind| handle_type(net, kind));
    let generics = quote!(<#(#generics),*>);
    let classes = || op.returned_classes().map(|(_, class)| class);
    let variants = classes().map(|class| variant(net, class));
    let with_handles = classes().filter(|class| class.handles().next().is_some());
    let accessors = with_handles.map(|class| accessor(net, class));
    let arms = classes().map(observe_arm);
    quote! {
        #[doc = #doc]
        pub enum #name #generics {
            #(#variants,)*
        }

        impl #generics self::#name #generics {
            #(#accessors)*
        }

        impl #generics ::syncpetri::__private::Observe for self::#name #generics {
            const OP: &'static ::core::primitive::str = #op_name;

            fn observe(&self) -> ::syncpetri::__private::Observed {
                match *self {
                    #(#arms,)*
                }
            }
        }
    }
}

fn handle_type(net: &Net, kind: HandleId) -> Ident {
    ident(&net.handles[kind].name)
}

fn variant(net: &Net, class: &Class) -> TokenStream {
    let doc = format!("The case `{}`.", class.name);
    let variant = with_fields(class, |_, payload| match payload {
        Payload::Value(ty) => rust_type(net, ty),
        Payload::Handle(kind) => {
            let name = handle_type(net, *kind);
            quote!(#name)
        }
    });
    quote!(#[doc = #doc] #variant)
}

fn accessor(net: &Net, class: &Class) -> TokenStream {
    let doc = format!(
        "What `{}` holds of handles, if this is that case.",
        class.name
    );
    let name = ident(&naming::accessor(class));
    let (pattern, handles) = pattern(class, |it| matches!(it, Payload::Handle(_)), quote!());
    let types: Vec<_> = class.handles().map(|kind| handle_type(net, kind)).collect();
    let ty = one_or_tuple(&types);
    let value = one_or_tuple(&handles);
    quote! {
        #[doc = #doc]
        pub fn #name(self) -> ::core::option::Option<#ty> {
            match self {
                Self::#pattern => ::core::option::Option::Some(#value),
                _ => ::core::option::Option::None,
            }
        }
    }
}

fn observe_arm(class: &Class) -> TokenStream {
    let name = &class.name;
    let (pattern, values) = pattern(class, |it| matches!(it, Payload::Value(_)), quote!(ref));
    quote! {
        Self::#pattern => ::syncpetri::__private::Observed::new(
            #name,
            [#(::syncpetri::__private::ToValue::to_value(#values)),*],
        )
    }
}

/// A pattern for `class` that binds the `wanted` results in the given `mode`, and their names.
fn pattern(
    class: &Class,
    wanted: fn(&Payload) -> bool,
    mode: TokenStream,
) -> (TokenStream, Vec<Ident>) {
    let mut names = Vec::new();
    let pattern = with_fields(class, |position, payload| {
        if !wanted(payload) {
            return quote!(_);
        }
        let name = format_ident!("result{position}");
        names.push(name.clone());
        quote!(#mode #name)
    });
    (pattern, names)
}

/// `Name` or `Name(a, b)`.
fn with_fields(
    class: &Class,
    mut field: impl FnMut(usize, &Payload) -> TokenStream,
) -> TokenStream {
    let name = ident(&class.name);
    if class.payload.is_empty() {
        return quote!(#name);
    }
    let fields = class.payload.iter().enumerate();
    let fields = fields.map(|(position, payload)| field(position, payload));
    quote!(#name(#(#fields),*))
}

fn one_or_tuple(parts: &[Ident]) -> TokenStream {
    match parts {
        [only] => quote!(#only),
        _ => quote!((#(#parts),*)),
    }
}
