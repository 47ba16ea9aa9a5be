//! `#[syncpetri::test]`: wraps a plain function in a test that explores its schedules.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::parse::Parser;
use syn::{Attribute, Error, Expr, ItemFn, LitInt, Meta, Result};

#[derive(Default)]
struct Arguments {
    preemptions: Option<usize>,
    budget: Option<usize>,
    hold_up_ms: Option<usize>,
    allows_thread_panics: bool,
    checks_leaks: bool,
}

pub fn expand(arguments: TokenStream, item: TokenStream) -> TokenStream {
    try_expand(arguments, item).unwrap_or_else(Error::into_compile_error)
}

fn try_expand(arguments: TokenStream, item: TokenStream) -> Result<TokenStream> {
    let (given, arguments) = (arguments.clone(), parse(arguments)?);
    let mut function: ItemFn = syn::parse2(item)?;
    if let Some(word) = function.sig.asyncness {
        // The runtime's attribute makes a plain function of it, and then this one runs again.
        let is_runtimes = |attribute: &Attribute| {
            let last = attribute.path().segments.last();
            last.is_some_and(|segment| segment.ident == "test") && !is_libtests(attribute)
        };
        let Some(position) = function.attrs.iter().position(is_runtimes) else {
            let why = "an `async fn` also needs its runtime's attribute, such as `#[tokio::test]`";
            return Err(Error::new_spanned(word, why));
        };
        function.attrs.insert(
            position + 1,
            syn::parse_quote!(#[::syncpetri::test(#given)]),
        );
        return Ok(function.into_token_stream());
    }
    function.attrs.retain(|attribute| !is_libtests(attribute));
    let signature = &function.sig;
    if !signature.inputs.is_empty() || !signature.generics.params.is_empty() {
        let why = "a test takes no arguments and has no generics";
        return Err(Error::new_spanned(signature, why));
    }
    let mut attributes = std::mem::take(&mut function.attrs);
    // The test harness would take any failure for the panic, and look for its text in the whole report.
    let mut should_panic =
        attributes.extract_if(.., |attribute| attribute.path().is_ident("should_panic"));
    let expected = should_panic
        .next()
        .as_ref()
        .map(expected_text)
        .transpose()?;
    if let Some(second) = should_panic.next() {
        return Err(Error::new_spanned(second, "this is given twice"));
    }
    drop(should_panic);
    let should_panic = option(expected.map(option));
    let Arguments {
        allows_thread_panics,
        checks_leaks,
        ..
    } = arguments;
    let name = &function.sig.ident;
    let numbers = [
        arguments.preemptions,
        arguments.budget,
        arguments.hold_up_ms,
    ];
    let [preemptions, budget, hold_up_ms] = numbers.map(option);
    let not_in_miri = crate::miri::ignore();
    let canary = crate::canary::closure();
    Ok(quote! {
        #[::core::prelude::v1::test]
        #(#attributes)*
        #not_in_miri
        fn #name() {
            #function
            let __test = ::syncpetri::__private::Test {
                path: ::core::concat!(::core::module_path!(), "::", ::core::stringify!(#name)),
                preemptions: #preemptions,
                budget: #budget,
                hold_up_ms: #hold_up_ms,
                allows_thread_panics: #allows_thread_panics,
                checks_leaks: #checks_leaks,
                should_panic: #should_panic,
                package: ::syncpetri::__private::Package {
                    name: ::core::env!("CARGO_PKG_NAME"),
                    folder: ::core::env!("CARGO_MANIFEST_DIR"),
                    cargo: ::core::env!("CARGO"),
                    variables: &[],
                },
            };
            ::syncpetri::__private::test_function(&__test, || ::syncpetri::__private::expect_success(#name()), #canary);
        }
    })
}

/// Whether it is `#[test]`, as a user or a runtime's attribute writes it.
fn is_libtests(attribute: &Attribute) -> bool {
    let names: Vec<_> = attribute
        .path()
        .segments
        .iter()
        .map(|segment| &segment.ident)
        .collect();
    match names[..] {
        [name] => name == "test",
        [_, prelude, _, name] => prelude == "prelude" && name == "test",
        _ => false,
    }
}

fn option(value: Option<impl ToTokens>) -> TokenStream {
    match value {
        Some(value) => quote!(::core::option::Option::Some(#value)),
        None => quote!(::core::option::Option::None),
    }
}

/// The text of `#[should_panic = "…"]` or of `#[should_panic(expected = "…")]`.
fn expected_text(attribute: &Attribute) -> Result<Option<Expr>> {
    match &attribute.meta {
        Meta::Path(_) => Ok(None),
        Meta::NameValue(pair) => Ok(Some(pair.value.clone())),
        Meta::List(_) => {
            let mut text = None;
            attribute.parse_nested_meta(|argument| {
                if !argument.path.is_ident("expected") {
                    return Err(argument.error("expected `expected = \"…\"`"));
                }
                text = Some(argument.value()?.parse()?);
                Ok(())
            })?;
            Ok(text)
        }
    }
}

fn parse(tokens: TokenStream) -> Result<Arguments> {
    let mut arguments = Arguments::default();
    let parser = syn::meta::parser(|argument| {
        if argument.path.is_ident("allow_thread_panics") {
            arguments.allows_thread_panics = true;
            return Ok(());
        }
        if argument.path.is_ident("check_leaks") {
            arguments.checks_leaks = true;
            return Ok(());
        }
        let (field, range) = if argument.path.is_ident("preemptions") {
            (&mut arguments.preemptions, 0..=1_000)
        } else if argument.path.is_ident("budget") {
            (&mut arguments.budget, 1..=1_000_000_000)
        } else if argument.path.is_ident("hold_up_ms") {
            (&mut arguments.hold_up_ms, 0..=1_000_000_000)
        } else {
            return Err(argument.error(
                "expected `preemptions = …`, `budget = …`, `hold_up_ms = …`, `check_leaks` or `allow_thread_panics`",
            ));
        };
        let literal: LitInt = argument.value()?.parse()?;
        let number = literal.base10_parse()?;
        if !range.contains(&number) {
            let why = format!(
                "expected a number from {} to {}",
                range.start(),
                range.end()
            );
            return Err(Error::new(literal.span(), why));
        }
        if field.replace(number).is_some() {
            return Err(argument.error("this is given twice"));
        }
        Ok(())
    });
    parser.parse2(tokens)?;
    Ok(arguments)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_mistake_is_named() {
        let plain = quote!(
            fn a() {}
        );
        for (arguments, item, words) in [
            (quote!(threads = 2), &plain, "expected `preemptions"),
            (quote!(budget = 0), &plain, "from 1 to"),
            (quote!(budget = 1, budget = 2), &plain, "twice"),
            (
                quote!(),
                &"#[should_panic(text = 1)] fn a() {}".parse().unwrap(),
                "`expected =",
            ),
            (
                quote!(),
                &"async fn a() {}".parse().unwrap(),
                "`#[tokio::test]`",
            ),
            (quote!(), &"fn a(b: u8) {}".parse().unwrap(), "no arguments"),
        ] {
            let error = try_expand(arguments, item.clone()).unwrap_err();
            assert!(error.to_string().contains(words), "{error}");
        }
    }
}
