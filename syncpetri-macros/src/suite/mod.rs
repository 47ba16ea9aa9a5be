//! `#[scenarios]`: a test for each scenario of a suite.
//!
//! The attribute only asks the net's module for its source. That calls back into [`expand`], which
//! reads the module and the cache, and emits data for the runtime. With no `model`, the attribute
//! infers a net and does the same at once.

mod arguments;
mod emit;
mod glue;
mod module;
mod plan;

use proc_macro2::{Ident, TokenStream};
use quote::{format_ident, quote};
use syn::parse::{ParseStream, Parser};
use syn::{LitStr, Result};
use syncpetri_syntax::suite::Inferred;

use self::arguments::Arguments;
use self::module::Module;
use self::plan::Plan;

pub fn request_net(arguments: TokenStream, module: TokenStream) -> TokenStream {
    match syn::parse2::<Arguments>(arguments.clone()) {
        Ok(Arguments {
            model: Some(model), ..
        }) => {
            quote!(#model::__net! { [::syncpetri::__private::suite] (#arguments) #module })
        }
        Ok(arguments) => match syn::parse2(module) {
            Ok(module) => suite(None, &arguments, module),
            Err(error) => error.into_compile_error(),
        },
        Err(error) => error.into_compile_error(),
    }
}

pub fn expand(input: TokenStream) -> TokenStream {
    let parse = |input: ParseStream<'_>| -> Result<(LitStr, Arguments, Module)> {
        let source = input.parse()?;
        let arguments = input.parse::<proc_macro2::Group>()?;
        Ok((source, syn::parse2(arguments.stream())?, input.parse()?))
    };
    match parse.parse2(input) {
        Ok((source, arguments, module)) => suite(Some(&source.value()), &arguments, module),
        Err(error) => error.into_compile_error(),
    }
}

/// The name under which the parent of the suite `name` imports its net or its reference.
fn alias(name: &Ident) -> Ident {
    format_ident!("__syncpetri_net_of_{name}")
}

fn suite(source: Option<&str>, arguments: &Arguments, module: Module) -> TokenStream {
    let Module {
        outer,
        vis,
        name: ident,
        inner,
        items,
        unfinished,
    } = module;
    let (directives, mut items): (Vec<_>, Vec<_>) = items.into_iter().partition(plan::is_directive);
    // The module's own items stay even after an error, so that the editor still understands them.
    let (allow, generated) = match unfinished {
        // rust-analyzer completes only if all before the cursor expands as it will once finished.
        Some(error) => (None, error.into_compile_error()),
        None => match Plan::new(&ident, source, arguments, &items, &directives) {
            Ok(plan) => (
                plan.adapter_is_cached.then(emit::allow_foreign_style),
                emit::items(&plan),
            ),
            Err(error) => (Some(quote!(#[allow(unused)])), error.into_compile_error()),
        },
    };
    let alias = alias(&ident);
    let cfgs = outer.iter().filter(|attr| attr.path().is_ident("cfg"));
    let judge = arguments.model.as_ref().or(arguments.reference.as_ref());
    let import = judge.map(|path| quote!(#(#cfgs)* #[allow(unused_imports)] use #path as #alias;));
    let prelude = if source.is_some() {
        quote!(super::#alias as net, super::#alias::*, ::syncpetri::OutcomeExt as _)
    } else {
        Inferred::remove_marks(&mut items);
        let message = Inferred::needs_message_type(&items);
        let message = message.then(|| quote!(::syncpetri::Message as Msg));
        quote!(#message)
    };
    quote! {
        #import

        #(#outer)*
        #allow
        #vis mod #ident {
            #(#inner)*
            #[allow(unused_imports)]
            use {#prelude};
            #(#items)*
            #generated
        }
    }
}
