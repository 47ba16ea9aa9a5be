//! Asks cargo-mutants for the mutants of some files of a crate.

use std::ops::Range;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use proc_macro2::{Delimiter, TokenStream, TokenTree};
use serde::{Deserialize, Serialize};
use syn::spanned::Spanned;
use syn::visit::Visit;

use crate::{cargo, files};

/// How the `cfg` predicates begin under which code is in no ordinary build.
const UNBUILT: [&str; 4] = ["tokio_unstable", "test", "loom", "feature=\"taskdump\""];

/// The files to mutate.
pub struct Sources<'a> {
    /// The crate's folder.
    pub original: &'a Path,
    /// The folder in it to which `files` are relative.
    pub under: &'a str,
    pub files: Vec<&'a str>,
}

/// One edit of a function's body.
#[derive(Clone, Serialize, Deserialize)]
pub struct Mutant {
    /// Its position among all, from 1.
    pub number: usize,
    /// One of [`Sources::files`].
    pub file: String,
    pub label: String,
    pub body: Range<usize>,
    pub bytes: Range<usize>,
    pub replacement: String,
}

#[derive(Deserialize)]
struct Listed {
    file: String,
    span: Span,
    replacement: String,
}

#[derive(Deserialize)]
struct Span {
    start: Position,
    end: Position,
}

#[derive(Deserialize)]
struct Position {
    line: usize,
    column: usize,
}

/// The outermost functions that can branch at run time, other than for formatting and timeouts.
#[derive(Default)]
struct Bodies(Vec<(String, Range<usize>)>);

/// `stub` is a folder for a crate that has the files as plain modules; tokio declares them inside a macro.
pub fn list(mutated: &Sources<'_>, stub: &Path) -> Result<Vec<Mutant>> {
    let mut sources = Vec::new();
    let mut modules = String::new();
    for (number, file) in mutated.files.iter().enumerate() {
        let source = files::read(&mutated.original.join(mutated.under).join(file))?;
        files::write(&stub.join(format!("src/file{number}.rs")), &source)?;
        modules += &format!("mod file{number};\n");
        sources.push(source);
    }
    files::write(&stub.join("src/lib.rs"), modules)?;
    let manifest = "[package]\nname = \"stub\"\nedition = \"2021\"\n[workspace]\n";
    files::write(&stub.join("Cargo.toml"), manifest)?;
    let mut command = cargo::command();
    command.args(["mutants", "--list", "--json", "--no-shuffle"]);
    let output = command.current_dir(stub).output()?;
    let said = String::from_utf8_lossy(&output.stderr);
    ensure!(
        output.status.success(),
        "`cargo mutants` failed; is it installed?\n{said}"
    );
    let listed: Vec<Listed> = serde_json::from_slice(&output.stdout)?;

    let mut mutants = Vec::new();
    for (number, source) in sources.iter().enumerate() {
        let file = mutated.files[number];
        let mut bodies = Bodies::default();
        let mut unbuilt = Vec::new();
        bodies.visit_file(&syn::parse_str(source)?);
        find_unbuilt(syn::parse_str(source)?, &mut unbuilt);
        for edit in listed
            .iter()
            .filter(|edit| edit.file == format!("src/file{number}.rs"))
        {
            let bytes = offset(source, &edit.span.start)?..offset(source, &edit.span.end)?;
            let function = bodies
                .0
                .iter()
                .find(|(_, body)| body.contains(&bytes.start));
            let is_built = !unbuilt.iter().any(|code| code.contains(&bytes.start));
            if let Some((name, body)) = function.filter(|_| is_built) {
                let (Position { line, column }, new) = (&edit.span.start, &edit.replacement);
                let old = Some(&source[bytes.clone()]).filter(|old| old.len() <= 3);
                mutants.push(Mutant {
                    number: mutants.len() + 1,
                    file: file.to_owned(),
                    label: format!(
                        "{file}:{line}:{column} {name}: `{}` to `{new}`",
                        old.unwrap_or("…")
                    ),
                    body: body.clone(),
                    replacement: new.clone(),
                    bytes,
                });
            }
        }
    }
    Ok(mutants)
}

fn offset(source: &str, at: &Position) -> Result<usize> {
    let lines = source.split_inclusive('\n').take(at.line - 1);
    let start: usize = lines.map(str::len).sum();
    let column = source[start..].char_indices().nth(at.column - 1);
    Ok(start + column.context("a mutant lies beyond its file")?.0)
}

/// Collects what follows each `#[cfg]` of [`UNBUILT`], up to the next `;` or block.
pub fn find_unbuilt(tokens: TokenStream, found: &mut Vec<Range<usize>>) {
    let mut start = None;
    for token in tokens {
        let bytes = token.span().byte_range();
        let ends = match &token {
            TokenTree::Group(group) => {
                if group.delimiter() == Delimiter::Bracket {
                    let text = group
                        .stream()
                        .to_string()
                        .replace(' ', "")
                        .replace("all(", "");
                    let unbuilt = |word| text.starts_with(&format!("cfg({word}"));
                    start = start.or(UNBUILT.iter().any(unbuilt).then_some(bytes.start));
                }
                find_unbuilt(group.stream(), found);
                group.delimiter() == Delimiter::Brace
            }
            TokenTree::Punct(punct) => punct.as_char() == ';',
            TokenTree::Ident(_) | TokenTree::Literal(_) => false,
        };
        found.extend(start.take_if(|_| ends).map(|start| start..bytes.end));
    }
}

impl Bodies {
    fn add(&mut self, signature: &syn::Signature, body: &syn::Block) {
        let name = signature.ident.to_string();
        if signature.constness.is_none() && name != "fmt" && !name.contains("timeout") {
            self.0.push((name, body.span().byte_range()));
        }
    }
}

impl Visit<'_> for Bodies {
    fn visit_item_fn(&mut self, function: &syn::ItemFn) {
        self.add(&function.sig, &function.block);
    }

    fn visit_impl_item_fn(&mut self, function: &syn::ImplItemFn) {
        self.add(&function.sig, &function.block);
    }
}
