//! `petri_net!`: a module for each net.
//!
//! Macros share no state, so each module carries its net as source text in a macro, `__net`.
//! `PATH::__net! { [callback] tokens }` expands to `callback! { "source" tokens }`. That is how
//! `scenarios` gets a net, and how `petri_net!` gets a base from another invocation.

mod color;
mod outcome;

use std::hash::{DefaultHasher, Hash, Hasher};

use proc_macro2::{Ident, Span, TokenStream};
use quote::{format_ident, quote};
use syncpetri_model::net::{Net, Type};
use syncpetri_syntax::{Compiled, Deferred, Module, naming};

pub fn expand(input: TokenStream) -> TokenStream {
    let Compiled {
        modules,
        deferred,
        error,
    } = syncpetri_syntax::compile(input);
    let error = error.map(syn::Error::into_compile_error);
    let modules = modules.iter().map(module);
    let deferred = deferred
        .iter()
        .map(|Deferred { base, items }| quote!(#base::__net! { [::syncpetri::petri_net] #items }));
    quote!(#error #(#modules)* #(#deferred)*)
}

fn module(
    Module {
        doc,
        vis,
        name,
        content,
    }: &Module,
) -> TokenStream {
    let doc = doc_or(doc, format!("The colors and outcomes of the net `{name}`."));
    let items = content.as_ref().map(|(instance, _)| {
        let net = &instance.net;
        let colors = net.colors.indices().map(|id| color::item(net, id));
        let ops = net.ops.iter().filter(|op| !op.is_drop());
        let outcomes = ops.map(|op| outcome::item(net, op));
        quote!(#(#colors)* #(#outcomes)*)
    });
    let callback = callback(name, content.as_ref().map(|(_, source)| source.as_str()));
    quote! {
        #[doc = #doc]
        #[allow(dead_code, non_camel_case_types, unreachable_patterns, unused_imports)]
        #vis mod #name {
            #items
            #callback
        }
    }
}

/// A broken net calls nothing back, so that its users add no errors to its own.
fn callback(net: &Ident, source: Option<&str>) -> TokenStream {
    // Exported macros share the crate's root, so the name depends on where the net is written.
    let mut hasher = DefaultHasher::new();
    (format!("{net:?} {:?}", Span::call_site()), source).hash(&mut hasher);
    let name = format_ident!("__syncpetri_net_{:016x}", hasher.finish());
    let call = source.map(|source| quote!($($callback)*! { #source $($extra)* }));
    quote! {
        #[doc(hidden)]
        #[macro_export]
        #[allow(non_local_definitions)]
        macro_rules! #name {
            ([$($callback:tt)*] $($extra:tt)*) => { #call };
        }
        #[doc(hidden)]
        pub use #name as __net;
    }
}

fn doc_or(written: &str, fallback: String) -> String {
    if written.trim().is_empty() {
        fallback
    } else {
        written.to_owned()
    }
}

fn ident(name: &str) -> Ident {
    Ident::new(name, Span::call_site())
}

fn rust_type(net: &Net, ty: &Type) -> TokenStream {
    let text = naming::qualified_rust_type(net, ty, "self");
    text.parse()
        .expect("types are spelled with the net's names")
}
