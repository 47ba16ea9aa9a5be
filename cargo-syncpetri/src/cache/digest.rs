//! Tells whether a file has been edited since the command wrote it.
//!
//! The digest is a hash of the file's tokens. Formatting must not count as an edit, so it ignores
//! comments and all that rustfmt may change: braces, the separators `,`, `;` and `|`, and the order
//! of imports. It is part of the cache format: if it changed, every existing file would seem
//! edited.

use proc_macro2::{Delimiter, TokenStream, TokenTree};
use sha2::{Digest, Sha256};

/// The digest of a file's text. The header's own `digest "…"` is left out of the hash.
pub fn digest(text: &str) -> Option<String> {
    let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n");
    let mut words = Vec::new();
    flatten(text.parse().ok()?, &mut words);
    if let Some(keyword) = words.iter().position(|word| word == "digest") {
        words.drain(keyword..words.len().min(keyword + 2));
    }
    let hash = Sha256::digest(words.join(" "));
    Some(hash[..8].iter().map(|byte| format!("{byte:02x}")).collect())
}

fn flatten(tokens: TokenStream, words: &mut Vec<String>) {
    let mut tokens = tokens.into_iter().peekable();
    let mut imported = Vec::new();
    while let Some(token) = tokens.next() {
        let next = tokens.peek().map(ToString::to_string).unwrap_or_default();
        match token {
            TokenTree::Punct(punct) if punct.as_char() == '#' && next.starts_with("[doc") => {
                tokens.next();
            }
            TokenTree::Punct(punct) if ",;|".contains(punct.as_char()) => {}
            TokenTree::Ident(word) if word == "use" && next != "<" => {
                let import = tokens.by_ref().take_while(|token| token.to_string() != ";");
                flatten(import.collect(), &mut imported);
            }
            TokenTree::Group(group) => {
                let is_kept = group.delimiter() != Delimiter::Brace;
                words.extend(is_kept.then(|| "(".to_owned()));
                flatten(group.stream(), words);
                words.extend(is_kept.then(|| ")".to_owned()));
            }
            token => words.push(token.to_string()),
        }
    }
    imported.sort();
    words.extend(imported);
}

#[cfg(test)]
mod tests {
    use super::digest;

    const FILE: &str = r#"cached! { digest "1"; } use b::{y, x}; use a; fn f() { g(|| h(1, 2)) }"#;

    #[test]
    fn layout_comments_and_the_recorded_digest_do_not_count() {
        let saved = "\u{feff}// mine\r\ncached! {\r\n\tdigest \"2\";\r\n}\r\nuse a;\r\nuse b::{x, y};\r\n\
                     /// Docs.\r\nfn f() { g(|| { h(1, 2,) }) }";
        assert_eq!(digest(saved), digest(FILE));
    }

    #[test]
    fn edits_count() {
        for (old, new) in [
            ("1, 2", "2, 1"),
            ("use a", "use c"),
            ("h(1, 2)", "h(1), 2"),
            ("fn f", "fn e"),
        ] {
            assert_ne!(digest(&FILE.replace(old, new)), digest(FILE), "{new}");
        }
    }
}
