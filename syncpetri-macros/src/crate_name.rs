//! Follows a dependency that is renamed, as by `petri = { package = "syncpetri" }`.
//!
//! The rest of this crate writes `::syncpetri`. A TOML parser would add seconds to every user's
//! build, so this reads just the keys of the manifest.

use std::path::PathBuf;

use proc_macro2::{Group, Ident, TokenStream, TokenTree};

const OWN: &str = "syncpetri";

/// `tokens`, with each `::syncpetri` spelled as the user's crate knows it.
pub fn apply(tokens: TokenStream) -> TokenStream {
    match new_name() {
        Some(name) => replace(tokens, &name),
        None => tokens,
    }
}

/// An import for a module that includes a cache file, whose header says `syncpetri::cached!`.
#[cfg(feature = "nets")]
pub fn import() -> Option<TokenStream> {
    let name = Ident::new(&new_name()?, proc_macro2::Span::call_site());
    Some(quote::quote!(#[allow(unused_imports)] use ::#name as syncpetri;))
}

fn replace(tokens: TokenStream, name: &str) -> TokenStream {
    let mut output: Vec<TokenTree> = Vec::new();
    for token in tokens {
        let replaced = match token {
            TokenTree::Ident(word) if word == OWN && ends_with_root(&output) => {
                Ident::new(name, word.span()).into()
            }
            TokenTree::Group(old) => {
                let mut group = Group::new(old.delimiter(), replace(old.stream(), name));
                group.set_span(old.span());
                group.into()
            }
            other => other,
        };
        output.push(replaced);
    }
    output.into_iter().collect()
}

fn ends_with_root(tokens: &[TokenTree]) -> bool {
    matches!(tokens, [.., TokenTree::Punct(a), TokenTree::Punct(b)] if a.as_char() == ':' && b.as_char() == ':')
}

fn new_name() -> Option<String> {
    let root = PathBuf::from(std::env::var_os("CARGO_MANIFEST_DIR")?);
    let manifests: Vec<_> = root
        .ancestors()
        .filter_map(|folder| std::fs::read_to_string(folder.join("Cargo.toml")).ok())
        .collect();
    new_name_in(&manifests)
}

/// `manifests` has the package's own first, then those from which it may inherit.
fn new_name_in(manifests: &[String]) -> Option<String> {
    let own = entries(manifests.first()?);
    let is_used = |name: &str| {
        own.iter()
            .any(|(key, _)| key[0] != "workspace" && dependency(key).first() == Some(&name))
    };
    let all = manifests.iter().flat_map(|text| entries(text));
    all.filter(|(_, value)| *value == OWN)
        .find_map(|(key, _)| match dependency(&key) {
            [name, "package"] if *name != OWN && is_used(name) => Some(name.replace('-', "_")),
            _ => None,
        })
}

/// The part of a key that follows a table of dependencies.
fn dependency<'k, 't>(key: &'k [&'t str]) -> &'k [&'t str] {
    let table = key.iter().position(|part| part.ends_with("dependencies"));
    table.map_or(&[], |table| &key[table + 1..])
}

/// Each `key = value`, with the tables around it as part of the key.
fn entries(manifest: &str) -> Vec<(Vec<&str>, &str)> {
    fn bare(text: &str) -> &str {
        text.trim_matches(|c: char| c.is_whitespace() || "[]{},\"'".contains(c))
    }
    let mut entries = Vec::new();
    let mut tables: Vec<Vec<&str>> = Vec::new();
    for line in manifest.lines().map(str::trim) {
        let line = line.split(" #").next().unwrap_or_default();
        if line.starts_with('[') {
            tables = vec![line.split('.').map(bare).collect()];
        } else if !line.starts_with('#') {
            for piece in line.split_inclusive(['{', '}', ',']) {
                if let Some((key, value)) = piece.split_once('=') {
                    let key: Vec<_> = key.split('.').map(bare).collect();
                    entries.push(([tables.concat(), key.clone()].concat(), bare(value)));
                    tables.extend(piece.ends_with('{').then_some(key));
                }
                if piece.ends_with('}') && tables.len() > 1 {
                    tables.pop();
                }
            }
        }
    }
    entries
}

#[cfg(test)]
mod tests {
    use super::new_name_in;

    fn name(manifests: &[&str]) -> Option<String> {
        new_name_in(&Vec::from_iter(manifests.iter().map(ToString::to_string)))
    }

    #[test]
    fn each_way_to_rename_is_read() {
        let inherited = "[workspace.dependencies]\nmy-sp = { package = 'syncpetri' }";
        for manifests in [
            &[
                "[dev-dependencies]\na = { version = '1' }\nmy-sp = { features = ['a', 'b'], package = \"syncpetri\" } # x",
            ][..],
            &["[dependencies]\r\n\"my-sp\".package='syncpetri'\r\n"],
            &["[target.'cfg(unix)'.dev-dependencies.my-sp]\npath = '../x'\npackage = 'syncpetri'"],
            &["[dev-dependencies]\nmy-sp = {\n  package = 'syncpetri',\n}"],
            &["[dev-dependencies]\nmy-sp.workspace = true", inherited],
        ] {
            assert_eq!(name(manifests).as_deref(), Some("my_sp"), "{manifests:?}");
        }
    }

    #[test]
    fn a_name_that_the_package_does_not_use_is_ignored() {
        let plain = "[dev-dependencies]\nsyncpetri = '1'\n# sp = { package = 'syncpetri' }\n";
        let unused = "[workspace.dependencies]\nsp = { package = 'syncpetri' }";
        assert_eq!(name(&[plain, unused]), None);
        assert_eq!(name(&[&format!("{plain}{unused}")]), None);
    }
}
