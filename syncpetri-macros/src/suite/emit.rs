//! Emits a suite's static, its cached code and its `#[test]` functions.

use proc_macro2::TokenStream;
use quote::{format_ident, quote, quote_spanned};
use syncpetri_suite::{ADAPTER_FILE, EXPLORATION_PARTS, Entry, Origin, READY_TEST, env};

use super::glue::{Glue, Target};
use super::plan::Plan;

/// Cached code is not held to the lints of the crate that includes it.
pub fn allow_foreign_style() -> TokenStream {
    quote!(#[allow(unused, nonstandard_style, unused_qualifications, elided_lifetimes_in_paths, clippy::all, clippy::pedantic, clippy::nursery, clippy::restriction)])
}

pub fn items(plan: &Plan) -> TokenStream {
    let canary = crate::canary::closure();
    let manifest = &plan.manifest;
    let json = manifest.to_json();
    let path = |file: &str| manifest.read_dir.join(file).to_string_lossy().into_owned();
    let cached_adapter = plan
        .adapter_is_cached
        .then(|| path(ADAPTER_FILE))
        .into_iter();
    let tracked = manifest.files.iter().map(|file| path(file));
    let variables = [env::CACHE, env::REPLAY];
    let cached = || {
        manifest
            .entries
            .iter()
            .filter(|entry| entry.origin == Origin::Cached)
    };
    let import = crate::crate_name::import();
    let modules = cached().map(|entry| {
        let name = &entry.scenario.name;
        let condition = condition(plan, entry);
        let module = format_ident!("cached_{name}");
        let file = path(&format!("{name}.rs"));
        quote! {
            #[cfg(#condition)]
            mod #module {
                use {super::adapter, super::super::net, super::super::net::*};
                use ::syncpetri::{OutcomeExt as _, Run};
                #import
                ::core::include!(#file);
                pub(super) const BODY: fn(&::syncpetri::Run) -> ::core::option::Option<()> = run;
            }
        }
    });
    let bodies = cached().map(|entry| {
        let name = &entry.scenario.name;
        let condition = condition(plan, entry);
        let module = format_ident!("cached_{name}");
        quote!(#[cfg(#condition)] (#name, #module::BODY))
    });
    let glue_to = |target| {
        let glue = Glue {
            net: &manifest.net,
            adapter: plan.adapter.as_ref()?,
            inferred: plan.inferred.as_ref(),
            target,
        };
        Some(glue.items())
    };
    let glue = glue_to(Target::Suite);
    let reference_glue = plan.reference.as_ref().map(|alias| {
        let glue = glue_to(Target::Reference);
        quote! {
            pub(super) mod to_reference {
                use super::super::super::#alias as reference;
                #import
                #glue
            }
        }
    });
    let reference = match plan.reference {
        Some(_) => quote!(::core::option::Option::Some(
            __syncpetri::to_reference::steps
        )),
        None => quote!(::core::option::Option::None),
    };
    let steps = if glue.is_some() {
        quote!(::core::option::Option::Some(steps))
    } else {
        quote!(::core::option::Option::None)
    };
    let runtime = match &plan.runtime {
        Some(name) => quote_spanned!(name.span()=> ::syncpetri::__tokio_runtime!()),
        None => quote!(::core::option::Option::None),
    };
    let allow = allow_foreign_style();
    let tests = tests(plan);
    quote! {
        #import
        #(::core::include!(#cached_adapter);)*

        /// This module's scenarios.
        pub(crate) static SUITE: ::syncpetri::Suite = ::syncpetri::Suite::new(&::syncpetri::__private::Compiled {
            manifest: #json,
            bodies: __syncpetri::BODIES,
            steps: __syncpetri::STEPS,
            reference: #reference,
            runtime: #runtime,
            canary: #canary,
            module_path: ::core::module_path!(),
            file: ::core::file!(),
            package: ::syncpetri::__private::Package {
                name: ::core::env!("CARGO_PKG_NAME"),
                folder: ::core::env!("CARGO_MANIFEST_DIR"),
                cargo: ::core::env!("CARGO"),
                // These also make cargo rebuild when one of them changes.
                variables: &[#((#variables, ::core::option_env!(#variables))),*],
            },
        });

        #allow
        mod __syncpetri {
            // These make cargo rebuild when a file that the macro read changes.
            #(const _: &[u8] = ::core::include_bytes!(#tracked);)*

            pub(super) const BODIES: &[(&str, fn(&::syncpetri::Run) -> ::core::option::Option<()>)] = &[#(#bodies),*];
            pub(super) const STEPS: ::core::option::Option<fn() -> ::syncpetri::__private::Steps> = #steps;
            // Rust 1.88 cannot import `super::super` under a name.
            mod adapter {
                pub(super) use super::super::*;
            }
            #(#modules)*
            #glue
            #reference_glue
        }

        #tests
    }
}

fn tests(plan: &Plan) -> TokenStream {
    let not_in_miri = crate::miri::ignore();
    let ready = format_ident!("{READY_TEST}");
    let scenarios = plan.manifest.entries.iter().map(|entry| {
        let name = &entry.scenario.name;
        let condition = condition(plan, entry);
        let test = format_ident!("{name}");
        let attributes = plan.attributes.get(name).into_iter().flatten();
        quote! {
            #(#attributes)*
            #[::core::prelude::v1::test]
            #not_in_miri
            #[allow(clippy::non_minimal_cfg)]
            #[cfg_attr(not(#condition), ignore = "the adapter lacks a step that it needs")]
            fn #test() {
                SUITE.test_scenario(#name);
            }
        }
    });
    let parts = (0..EXPLORATION_PARTS)
        .filter(|_| plan.adapter.is_some())
        .map(|part| {
            let test = format_ident!("explore_{}", part + 1);
            quote! {
                #[::core::prelude::v1::test]
                #not_in_miri
                fn #test() {
                    SUITE.test_exploration(#part);
                }
            }
        });
    quote! {
        #[::core::prelude::v1::test]
        #not_in_miri
        fn #ready() {
            SUITE.test_ready();
        }
        #(#scenarios)*
        #(#parts)*
    }
}

/// A `cfg` predicate that holds when the entry has all the steps that it needs.
fn condition(plan: &Plan, entry: &Entry) -> TokenStream {
    let scenario = &entry.scenario;
    match &plan.adapter {
        Some(adapter) if !plan.manifest.standalone.contains(&scenario.name) => adapter.condition(
            &plan.manifest.net,
            scenario.events.indices().map(|event| scenario.op_of(event)),
        ),
        _ => quote!(all()),
    }
}
