//! Reads a suite's module, even while one of its items is half typed.
//!
//! An editor completes only code that the macro passes on, so such an item is kept as it is.

use proc_macro2::{Delimiter, TokenStream, TokenTree};
use syn::parse::discouraged::Speculative;
use syn::parse::{Parse, ParseStream};
use syn::{Attribute, Error, Ident, Item, Result, Token, Visibility, braced, token};

pub struct Module {
    pub outer: Vec<Attribute>,
    pub vis: Visibility,
    pub name: Ident,
    pub inner: Vec<Attribute>,
    pub items: Vec<Item>,
    /// Why the first item that is not Rust is not.
    pub unfinished: Option<Error>,
}

impl Parse for Module {
    fn parse(input: ParseStream<'_>) -> Result<Self> {
        let outer = input.call(Attribute::parse_outer)?;
        let vis = input.parse()?;
        if input.parse::<Option<Token![mod]>>()?.is_none() {
            return Err(input.error("`#[scenarios]` belongs on `mod name { … }`"));
        }
        let name: Ident = input.parse()?;
        if !input.peek(token::Brace) {
            let advice = format!("write `mod {name} {{}}`, with braces");
            return Err(Error::new(name.span(), advice));
        }
        let body;
        braced!(body in input);
        let inner = body.call(Attribute::parse_inner)?;
        let mut items = Vec::new();
        let mut unfinished = None;
        while !body.is_empty() {
            let ahead = body.fork();
            match ahead.parse() {
                Ok(item) => {
                    body.advance_to(&ahead);
                    items.push(item);
                }
                Err(error) => {
                    unfinished.get_or_insert(error);
                    items.push(Item::Verbatim(item_tokens(&body)?));
                }
            }
        }
        Ok(Self {
            outer,
            vis,
            name,
            inner,
            items,
            unfinished,
        })
    }
}

/// The tokens up to the next `;` or `{ … }`, and that.
fn item_tokens(input: ParseStream<'_>) -> Result<TokenStream> {
    let mut tokens = TokenStream::new();
    while !input.is_empty() {
        let token: TokenTree = input.parse()?;
        let is_last = match &token {
            TokenTree::Group(group) => group.delimiter() == Delimiter::Brace,
            TokenTree::Punct(punct) => punct.as_char() == ';',
            TokenTree::Ident(_) | TokenTree::Literal(_) => false,
        };
        tokens.extend([token]);
        if is_last {
            break;
        }
    }
    Ok(tokens)
}

#[cfg(test)]
mod tests {
    use quote::ToTokens;

    use super::*;

    #[test]
    fn a_half_typed_step_is_kept_among_the_others() {
        let source = "mod suite { type A = (); fn clone(a: &A) -> A { a. } fn new() {} }";
        let module: Module = syn::parse_str(source).unwrap();
        assert!(module.unfinished.is_some());
        let [Item::Type(_), half_typed, Item::Fn(_)] = module.items.as_slice() else {
            panic!("{} items", module.items.len());
        };
        let kept = half_typed.to_token_stream().to_string().replace(' ', "");
        assert_eq!(kept, "fnclone(a:&A)->A{a.}");
    }
}
