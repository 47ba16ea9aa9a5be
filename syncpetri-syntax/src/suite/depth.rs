//! Keeps Rust that nests without end from the parser, which would overflow its stack.

use proc_macro2::{Delimiter, TokenStream, TokenTree};

use crate::limits;

/// Whether parsing `tokens` may recurse too deeply.
pub fn is_too_deep(tokens: TokenStream) -> bool {
    nests(tokens, 0, 0)
}

/// Not only brackets nest: so does `!!x`, or `Vec<Vec<T>>`. Each level takes a token, so this
/// counts those of the statement so far, on top of the `outer` ones in the statements around it.
fn nests(tokens: TokenStream, brackets: usize, outer: usize) -> bool {
    let mut open = outer;
    let mut previous = None;
    // Only inside `<…>` or `|…|` can a comma fail to end what came before it.
    let mut is_plain_list = true;
    for token in tokens {
        let is_sign = |signs: &str| matches!(&token, TokenTree::Punct(sign) if signs.contains(sign.as_char()));
        is_plain_list &= !is_sign("<|");
        if starts_afresh(previous.as_ref(), &token) || is_plain_list && is_sign(",") {
            open = outer;
        }
        open += 1;
        let inside = match &token {
            TokenTree::Group(group) => {
                brackets == limits::NESTING || nests(group.stream(), brackets + 1, open)
            }
            _ => false,
        };
        if inside || open > limits::OPEN_TOKENS {
            return true;
        }
        previous = Some(token);
    }
    false
}

/// Whether `token` begins a statement, an item, an attribute or the result of a match arm.
fn starts_afresh(previous: Option<&TokenTree>, token: &TokenTree) -> bool {
    match (previous, token) {
        (Some(TokenTree::Punct(end)), _) if end.as_char() == ';' => true,
        (Some(TokenTree::Punct(a)), TokenTree::Punct(b)) => {
            (a.as_char(), b.as_char()) == ('=', '>')
        }
        (Some(TokenTree::Group(_)), TokenTree::Punct(next)) => next.as_char() == '#',
        (Some(TokenTree::Group(block)), TokenTree::Ident(next)) => {
            block.delimiter() == Delimiter::Brace && next != "else" && next != "as"
        }
        _ => false,
    }
}
