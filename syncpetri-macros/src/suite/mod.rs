//! `#[scenarios]`: a test for each scenario of a suite.
//!
//! The attribute only asks the net's module for its source. That calls back into [`expand`], which
//! reads the module and the cache, and emits data for the runtime.

mod arguments;
mod emit;
mod glue;
mod module;
mod plan;

use proc_macro2::TokenStream;
use quote::{format_ident, quote};
use syn::parse::{ParseStream, Parser};
use syn::{LitStr, Result};

use self::arguments::Arguments;
use self::module::Module;
use self::plan::Plan;

pub fn request_net(arguments: TokenStream, module: TokenStream) -> TokenStream {
    match syn::parse2::<Arguments>(arguments.clone()) {
        Ok(Arguments { model, .. }) => {
            quote!(#model::__net! { [::syncpetri::__private::suite] (#arguments) #module })
        }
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
        Ok((source, arguments, module)) => suite(&source.value(), &arguments, module),
        Err(error) => error.into_compile_error(),
    }
}

fn suite(source: &str, arguments: &Arguments, module: Module) -> TokenStream {
    let Module {
        outer,
        vis,
        name: ident,
        inner,
        items,
        unfinished,
    } = module;
    let (directives, items): (Vec<_>, Vec<_>) = items.into_iter().partition(plan::is_directive);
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
    let model = &arguments.model;
    let alias = format_ident!("__syncpetri_net_of_{ident}");
    let cfgs = outer.iter().filter(|attr| attr.path().is_ident("cfg"));
    quote! {
        #(#cfgs)*
        use #model as #alias;

        #(#outer)*
        #allow
        #vis mod #ident {
            #(#inner)*
            #[allow(unused_imports)]
            use {super::#alias as net, super::#alias::*, ::syncpetri::OutcomeExt as _};
            #(#items)*
            #generated
        }
    }
}
