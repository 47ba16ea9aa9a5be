//! Formats a net's source for a prompt. The command gets that source as tokens, with its layout
//! lost.

use proc_macro2::{Delimiter, Spacing, TokenStream, TokenTree};

/// One line for each member or case. Scenarios are left out, with their doc comments.
pub fn lines(source: &str) -> Vec<String> {
    let mut lines = Vec::new();
    lay_out(source.parse().unwrap_or_default(), 0, &mut lines);
    lines
}

fn lay_out(tokens: TokenStream, depth: usize, lines: &mut Vec<String>) {
    let indent = "    ".repeat(depth);
    let mut line = Vec::new();
    for token in tokens {
        match &token {
            TokenTree::Group(group)
                if group.delimiter() == Delimiter::Bracket && one_line(&line) == "#" =>
            {
                let text = group
                    .stream()
                    .into_iter()
                    .last()
                    .map(TokenStream::from)
                    .unwrap_or_default();
                lines.extend(
                    syn::parse2::<syn::LitStr>(text)
                        .map(|text| format!("{indent}///{}", text.value())),
                );
            }
            TokenTree::Group(group) if group.delimiter() == Delimiter::Brace => {
                let head = one_line(&line);
                let body = one_line(&group.stream().into_iter().collect::<Vec<_>>());
                if head.split(' ').take(2).any(|word| word == "scenario") {
                    while lines
                        .pop_if(|line| line.trim_start().starts_with("///"))
                        .is_some()
                    {}
                } else if body.is_empty() {
                    lines.push(format!("{indent}{head} {{}}"));
                } else if body.len() < 80 && !body.contains('#') {
                    lines.push(format!("{indent}{head} {{ {body} }}"));
                } else {
                    lines.push(format!("{indent}{head} {{"));
                    lay_out(group.stream(), depth + 1, lines);
                    lines.push(format!("{indent}}}"));
                }
            }
            TokenTree::Punct(punct) if punct.as_char() == ';' => {
                lines.push(format!("{indent}{};", one_line(&line)))
            }
            _ => {
                line.push(token);
                continue;
            }
        }
        line.clear();
    }
    lines.extend((!line.is_empty()).then(|| format!("{indent}{}", one_line(&line))));
}

/// The tokens on one line, spaced roughly as rustfmt would space them.
fn one_line(tokens: &[TokenTree]) -> String {
    let mut text = String::new();
    let mut is_joined = true;
    let mut follows_name = false;
    for token in tokens {
        let (word, joins_previous, joins_next) = match token {
            TokenTree::Group(group) => {
                let inner = one_line(&group.stream().into_iter().collect::<Vec<_>>());
                match group.delimiter() {
                    Delimiter::Brace => (format!("{{ {inner} }}"), false, false),
                    Delimiter::Bracket => (format!("[{inner}]"), follows_name, false),
                    _ => (format!("({inner})"), follows_name, false),
                }
            }
            TokenTree::Punct(punct) => {
                let is_prefix = ".$!".contains(punct.as_char())
                    || (punct.as_char() == '&' && !text.ends_with('&'));
                (
                    punct.to_string(),
                    ",;:.".contains(punct.as_char()),
                    is_prefix || punct.spacing() == Spacing::Joint,
                )
            }
            token => (token.to_string(), false, false),
        };
        text += if is_joined || joins_previous { "" } else { " " };
        text += &word;
        (is_joined, follows_name) = (joins_next, matches!(token, TokenTree::Ident(_)));
    }
    text
}
