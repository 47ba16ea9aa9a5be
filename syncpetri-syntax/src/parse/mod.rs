//! From tokens to the syntax tree. This module has the pieces that all of its parsers share.

pub mod expr;
pub mod item;
pub mod member;
pub mod op;
mod stmt;

use proc_macro2::{Delimiter, Ident, Span, TokenStream, TokenTree};
use syn::parse::{ParseStream, Parser};
use syn::{Error, LitInt, LitStr, Result, Token, braced, bracketed, parenthesized};

use crate::limits;
use crate::tokens::enclose;

/// Parses all of one entry. If it ends too soon, the error is on its last token.
pub fn entry<T>(tokens: &[TokenTree], parser: impl FnOnce(ParseStream) -> Result<T>) -> Result<T> {
    let end = tokens.last().map_or_else(Span::call_site, TokenTree::span);
    let group = enclose(Delimiter::Bracket, tokens.iter().cloned().collect(), end);
    (|input: ParseStream| brackets(input, parser)).parse2(TokenStream::from(group))
}

pub fn parens<T>(input: ParseStream, parser: impl FnOnce(ParseStream) -> Result<T>) -> Result<T> {
    let content;
    parenthesized!(content in input);
    to_the_end(&content, parser)
}

pub fn braces<T>(input: ParseStream, parser: impl FnOnce(ParseStream) -> Result<T>) -> Result<T> {
    let content;
    braced!(content in input);
    to_the_end(&content, parser)
}

pub fn brackets<T>(input: ParseStream, parser: impl FnOnce(ParseStream) -> Result<T>) -> Result<T> {
    let content;
    bracketed!(content in input);
    to_the_end(&content, parser)
}

fn to_the_end<T>(input: ParseStream, parser: impl FnOnce(ParseStream) -> Result<T>) -> Result<T> {
    let parsed = parser(input)?;
    if input.is_empty() {
        Ok(parsed)
    } else {
        Err(input.error("unexpected token"))
    }
}

/// Entries with commas between them, up to the end of the input or a `>`.
pub fn commas<T>(
    input: ParseStream,
    mut parser: impl FnMut(ParseStream) -> Result<T>,
) -> Result<Vec<T>> {
    let at_end = || input.is_empty() || input.peek(Token![>]);
    let mut entries = Vec::new();
    while !at_end() {
        if entries.len() == limits::LIST {
            return Err(input.error(format!("a list has at most {} entries", limits::LIST)));
        }
        entries.push(parser(input)?);
        if !at_end() {
            input.parse::<Token![,]>()?;
        }
    }
    Ok(entries)
}

/// `(a, b)`, or nothing.
pub fn optional_list<T>(
    input: ParseStream,
    parser: impl FnMut(ParseStream) -> Result<T>,
) -> Result<Vec<T>> {
    if !input.peek(syn::token::Paren) {
        return Ok(Vec::new());
    }
    parens(input, |input| commas(input, parser))
}

/// `<a, b>`, or nothing.
pub fn optional_angles<T>(
    input: ParseStream,
    parser: impl FnMut(ParseStream) -> Result<T>,
) -> Result<Vec<T>> {
    if !eat::<Token![<]>(input) {
        return Ok(Vec::new());
    }
    let entries = commas(input, parser)?;
    input.parse::<Token![>]>()?;
    Ok(entries)
}

/// One or more entries with `|` between them.
pub fn alternatives<T>(
    input: ParseStream,
    mut parser: impl FnMut(ParseStream) -> Result<T>,
) -> Result<Vec<T>> {
    let mut entries = vec![parser(input)?];
    while eat::<Token![|]>(input) {
        entries.push(parser(input)?);
    }
    Ok(entries)
}

/// Takes this token if it is next.
pub fn eat<T: syn::parse::Parse + syn::token::Token>(input: ParseStream) -> bool {
    matches!(input.parse::<Option<T>>(), Ok(Some(_)))
}

/// The word that comes next, whether or not Rust reserves it.
pub fn next_word(input: ParseStream) -> Option<String> {
    input.cursor().ident().map(|(word, _)| word.to_string())
}

/// Takes this word if it is next.
pub fn eat_word(input: ParseStream, word: &str) -> bool {
    next_word(input).is_some_and(|next| next == word) && input.parse::<TokenTree>().is_ok()
}

pub fn expect_word(input: ParseStream, word: &str) -> Result<()> {
    if eat_word(input, word) {
        Ok(())
    } else {
        Err(input.error(format!("expected `{word}`")))
    }
}

/// A name. Names reach generated code and file names as they are, so none is raw.
pub fn name(input: ParseStream) -> Result<Ident> {
    let name: Ident = input.parse()?;
    if crate::naming::is_plain_name(&name.to_string()) {
        Ok(name)
    } else {
        let message =
            format!("`{name}` cannot be a name: keywords and raw identifiers are refused");
        Err(Error::new(name.span(), message))
    }
}

pub fn integer(input: ParseStream) -> Result<u32> {
    let literal: LitInt = input.parse()?;
    literal.base10_parse().map_err(|_| {
        let message = format!("expected an integer from 0 to {}", u32::MAX);
        Error::new(literal.span(), message)
    })
}

/// The text of the doc comments that come next.
pub fn doc(input: ParseStream) -> Result<String> {
    let mut lines = Vec::new();
    while eat::<Token![#]>(input) {
        let text = brackets(input, |input| {
            if !eat_word(input, "doc") {
                return Err(input.error("the only attributes here are doc comments"));
            }
            input.parse::<Token![=]>()?;
            Ok(input.parse::<LitStr>()?.value())
        })?;
        lines.push(text.strip_prefix(' ').unwrap_or(&text).to_owned());
    }
    Ok(lines.join("\n"))
}

/// Writes what [`doc`] reads.
pub fn doc_tokens(doc: &str) -> TokenStream {
    let lines = doc.lines().map(|line| format!(" {line}"));
    quote::quote!(#(#[doc = #lines])*)
}
