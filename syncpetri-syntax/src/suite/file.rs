//! One cache file: a `syncpetri::cached! { … }` header, then plain Rust.

use proc_macro2::TokenStream;
use syn::parse::ParseStream;
use syn::{Item, LitInt, LitStr, Token};
use syncpetri_suite::GENERATE;

use super::depth::is_too_deep;
use crate::parse::{eat_word, expect_word};
use crate::{ScenarioSyntax, limits};

/// The version of the cache format that this release writes, and the newest that it reads.
pub const FORMAT: u32 = 1;

/// Far above any real file; a larger one is refused before it is parsed.
const MAX_BYTES: usize = 1 << 20;

/// A cache file that parses.
#[derive(Clone)]
pub struct CacheFile {
    /// Who wrote it: a model's name, `template` or `hand`.
    pub author: String,
    /// What the command recorded of the code that it wrote, to notice edits.
    pub digest: Option<String>,
    /// What it concretizes.
    pub content: Content,
    /// The Rust after the header.
    pub items: Vec<Item>,
}

/// What a cache file concretizes.
#[derive(Clone)]
pub enum Content {
    /// The suite's adapter.
    Adapter,
    /// One scenario.
    Scenario(ScenarioSyntax),
}

/// Why a cache file cannot be used.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Defect {
    /// It should exist, and does not.
    Missing,
    /// It is cut off, or is no cache file.
    Damaged(String),
    /// A later release wrote it, in this format.
    Newer(u32),
    /// It no longer fits the net or the suite.
    Stale(String),
}

impl Defect {
    /// What is wrong, without the file's name.
    pub fn reason(&self) -> String {
        match self {
            Self::Missing => "it is missing".to_owned(),
            Self::Damaged(why) | Self::Stale(why) => why.clone(),
            Self::Newer(format) => {
                format!("it has format {format}, but this SyncPetri reads formats up to {FORMAT}")
            }
        }
    }

    /// A sentence about `file` that ends with the command to run.
    pub fn explain(&self, file: impl std::fmt::Display) -> String {
        match self {
            Self::Missing => format!("{file} is missing; restore it, or run `{GENERATE}`"),
            Self::Damaged(why) => {
                format!("{file} is damaged: {why}; restore it, or delete it and run `{GENERATE}`")
            }
            Self::Stale(why) => format!("{file} is stale: {why}; run `{GENERATE}`"),
            Self::Newer(format) => format!(
                "{file} has format {format}, but this SyncPetri reads formats up to {FORMAT}; run `cargo update syncpetri`, \
                 or delete the file and run `{GENERATE}`"
            ),
        }
    }
}

impl CacheFile {
    /// Parses a file's text. Layout, comments, line endings and a byte-order mark make no difference.
    pub fn parse(text: &str) -> Result<Self, Defect> {
        let damaged = |why: &str| Defect::Damaged(why.to_owned());
        if let Some(format) = declared_format(text).filter(|format| *format > FORMAT) {
            return Err(Defect::Newer(format));
        }
        let mut items = parse_items(text)?;
        let header = items
            .iter()
            .find_map(header_of)
            .ok_or_else(|| damaged("it has no `syncpetri::cached!` header"))?;
        let file = header.parse_body_with(Self::parse_header);
        let file = file.map_err(|error| damaged(&format!("its header is malformed ({error})")))?;
        items.retain(|item| header_of(item).is_none());
        Ok(Self { items, ..file })
    }

    fn parse_header(input: ParseStream<'_>) -> syn::Result<Self> {
        let text_after = |input: ParseStream<'_>| -> syn::Result<String> {
            let text: LitStr = input.parse()?;
            input.parse::<Token![;]>()?;
            Ok(text.value())
        };
        refuse_unknown(input)?;
        expect_word(input, "format")?;
        let format: LitInt = input.parse()?;
        if format.base10_parse::<u32>()? != FORMAT {
            return Err(syn::Error::new(
                format.span(),
                format!("there is no format {format}"),
            ));
        }
        input.parse::<Token![;]>()?;
        refuse_unknown(input)?;
        expect_word(input, "by")?;
        let author = text_after(input)?;
        let digest = eat_word(input, "digest")
            .then(|| text_after(input))
            .transpose()?;
        refuse_unknown(input)?;
        let content = if eat_word(input, "adapter") {
            input.parse::<Token![;]>()?;
            Content::Adapter
        } else {
            Content::Scenario(input.parse()?)
        };
        refuse_unknown(input)?;
        Ok(Self {
            author,
            digest,
            content,
            items: Vec::new(),
        })
    }
}

/// Parses Rust that is to be included in a module.
pub fn parse_items(text: &str) -> Result<Vec<Item>, Defect> {
    let damaged = |why: &str| Defect::Damaged(why.to_owned());
    if text.len() > MAX_BYTES {
        return Err(damaged("it is larger than 1 MiB"));
    }
    check_merged(text)?;
    let tokens = text
        .trim_start_matches('\u{feff}')
        .replace("\r\n", "\n")
        .parse::<TokenStream>();
    let tokens =
        tokens.map_err(|_| damaged("it is cut off, or a bracket or quote is not closed"))?;
    if is_too_deep(tokens.clone()) {
        return Err(damaged(&format!(
            "it nests brackets more than {} deep, or has an expression of more than {} tokens",
            limits::NESTING,
            limits::OPEN_TOKENS
        )));
    }
    let file: syn::File = syn::parse2(tokens)
        .map_err(|error| damaged(&format!("it is cut off, or is not Rust ({error})")))?;
    if !file.attrs.is_empty() {
        return Err(damaged(
            "it has an inner attribute or a `//!` comment, which an included file cannot have",
        ));
    }
    Ok(file.items)
}

/// Whether `line` is one that git puts around a merge conflict.
pub fn is_conflict_marker(line: &str) -> bool {
    ["<<<<<<<", "|||||||", "=======", ">>>>>>>"]
        .iter()
        .any(|marker| line.split_whitespace().next() == Some(marker) && line.starts_with(marker))
}

pub(super) fn check_merged(text: &str) -> Result<(), Defect> {
    match text.lines().position(is_conflict_marker) {
        Some(line) => Err(Defect::Damaged(format!(
            "line {} is a merge-conflict marker",
            line + 1
        ))),
        None => Ok(()),
    }
}

/// Names the next word of a header, if no line of a header begins with it.
fn refuse_unknown(input: ParseStream<'_>) -> syn::Result<()> {
    const KNOWN: [&str; 8] = [
        "format",
        "by",
        "digest",
        "adapter",
        "scenario",
        "legal",
        "near_legal",
        "concurrent",
    ];
    match input.cursor().ident() {
        Some((word, _)) if !KNOWN.iter().any(|known| word == known) => {
            Err(input.error(format!("unknown setting `{word}`")))
        }
        _ => Ok(()),
    }
}

fn header_of(item: &Item) -> Option<&syn::Macro> {
    match item {
        Item::Macro(item) if item.mac.path.segments.last()?.ident == "cached" => Some(&item.mac),
        _ => None,
    }
}

/// The number after `format`, read from the bare text, since a later format may not parse here.
fn declared_format(text: &str) -> Option<u32> {
    let lines = text
        .lines()
        .map(|line| line.split("//").next().unwrap_or_default());
    let text = lines.collect::<Vec<_>>().join("\n");
    let code = text
        .split("*/")
        .map(|part| part.split("/*").next().unwrap_or_default());
    let mut words = code
        .flat_map(|line| line.split(|c: char| !c.is_alphanumeric()))
        .filter(|word| !word.is_empty());
    words.find(|word| *word == "cached")?;
    words.find(|word| *word == "format")?;
    words.next()?.parse().ok()
}
