//! Which names a piece of Rust code mentions. It looks at tokens, so it also sees into macros.

use proc_macro2::{Ident, TokenStream, TokenTree};

/// Whether `name` occurs anywhere in `tokens`.
pub(super) fn mentions(tokens: TokenStream, name: &str) -> bool {
    tokens.into_iter().any(|token| match token {
        TokenTree::Ident(ident) => ident == name,
        TokenTree::Group(group) => mentions(group.stream(), name),
        TokenTree::Punct(_) | TokenTree::Literal(_) => false,
    })
}

/// Each path in `tokens` that starts with two names, as those two.
pub(super) fn path_heads(tokens: TokenStream) -> Vec<(Ident, Ident)> {
    let tokens: Vec<_> = tokens.into_iter().collect();
    let is_separator = |at: usize| {
        let is_colon = |at: usize| matches!(tokens.get(at), Some(TokenTree::Punct(punct)) if punct.as_char() == ':');
        is_colon(at) && is_colon(at + 1)
    };
    let mut heads = Vec::new();
    for (at, token) in tokens.iter().enumerate() {
        match (token, tokens.get(at + 3)) {
            (TokenTree::Group(group), _) => heads.extend(path_heads(group.stream())),
            (TokenTree::Ident(first), Some(TokenTree::Ident(second)))
                if is_separator(at + 1) && !at.checked_sub(2).is_some_and(is_separator) =>
            {
                heads.push((first.clone(), second.clone()));
            }
            _ => {}
        }
    }
    heads
}
