//! Work on bare tokens, before they are parsed.

use std::collections::HashSet;

use proc_macro2::{Delimiter, Group, Span, TokenStream, TokenTree};
use syn::{Error, Result};

use crate::limits;

/// Refuses input that is too large or too deep, and opens the invisible groups of `macro_rules!`.
/// `budget` is the number of tokens still allowed.
pub fn admit(tokens: TokenStream, budget: &mut usize) -> Result<TokenStream> {
    admit_at(tokens, 0, budget)
}

fn admit_at(tokens: TokenStream, depth: usize, budget: &mut usize) -> Result<TokenStream> {
    let mut output = Vec::new();
    for token in tokens {
        *budget = budget.checked_sub(1).ok_or_else(|| {
            let message = format!("the input has more than {} tokens", limits::TOKENS);
            Error::new(token.span(), message)
        })?;
        let TokenTree::Group(group) = token else {
            output.push(token);
            continue;
        };
        if depth == limits::NESTING {
            let message = format!("brackets nest more than {} deep", limits::NESTING);
            return Err(Error::new(group.span_open(), message));
        }
        let content = admit_at(group.stream(), depth + 1, budget)?;
        match group.delimiter() {
            Delimiter::None if has_operator(&content) => {
                output.push(enclose(Delimiter::Parenthesis, content, group.span()));
            }
            Delimiter::None => output.extend(content),
            delimiter => output.push(enclose(delimiter, content, group.span())),
        }
    }
    Ok(output.into_iter().collect())
}

fn has_operator(tokens: &TokenStream) -> bool {
    let mut inner = tokens.clone().into_iter().skip(1);
    inner.any(|token| "+-*/%|&".chars().any(|sign| is_punct(&token, sign)))
}

pub fn enclose(delimiter: Delimiter, content: TokenStream, span: Span) -> TokenTree {
    let mut group = Group::new(delimiter, content);
    group.set_span(span);
    group.into()
}

/// The same tokens, all at `span`.
pub fn respan(tokens: TokenStream, span: Span) -> TokenStream {
    let moved = tokens.into_iter().map(|mut token| {
        if let TokenTree::Group(group) = &token {
            return enclose(group.delimiter(), respan(group.stream(), span), span);
        }
        token.set_span(span);
        token
    });
    moved.collect()
}

/// Cuts a list of items, members or lines into its entries, so that a mistake in one spares the
/// others. An entry ends at `;`, or at `{ … }` unless it begins with one of `needs_semicolon`.
pub fn split(tokens: TokenStream, needs_semicolon: &[&str]) -> Vec<Vec<TokenTree>> {
    let mut entries = Vec::new();
    let mut entry = Vec::new();
    let mut brace_ends = None;
    for token in tokens {
        let ends = match &token {
            TokenTree::Ident(word) => {
                brace_ends.get_or_insert_with(|| !needs_semicolon.iter().any(|key| word == key));
                false
            }
            TokenTree::Group(group) => {
                group.delimiter() == Delimiter::Brace && brace_ends != Some(false)
            }
            _ => is_punct(&token, ';'),
        };
        entry.push(token);
        if ends {
            entries.push(std::mem::take(&mut entry));
            brace_ends = None;
        }
    }
    entries.push(entry);
    entries.retain(|entry| !entry.iter().all(|token| is_punct(token, ';')));
    entries
}

fn is_punct(token: &TokenTree, sign: char) -> bool {
    matches!(token, TokenTree::Punct(punct) if punct.as_char() == sign)
}

/// The words in some tokens.
#[derive(Clone, Default)]
pub struct Words(HashSet<String>);

impl Words {
    pub fn add(&mut self, tokens: impl IntoIterator<Item = TokenTree>) {
        for token in tokens {
            match token {
                TokenTree::Ident(word) => drop(self.0.insert(word.to_string())),
                TokenTree::Group(group) => self.add(group.stream()),
                _ => {}
            }
        }
    }

    pub fn merge(&mut self, other: &Self) {
        self.0.extend(other.0.iter().cloned());
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn contains(&self, name: &impl ToString) -> bool {
        self.0.contains(&name.to_string())
    }
}
