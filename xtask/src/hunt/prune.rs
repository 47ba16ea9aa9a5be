//! Takes the code that rustc refuses out of a scratch copy: steps, types, imports and cached scenarios.
//!
//! An item is compiled out with `#[cfg]`, which a suite understands: it leaves the operation out of its scenarios.

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::{Path, PathBuf};

use anyhow::Result;
use cargo_metadata::diagnostic::{Diagnostic, DiagnosticSpan};
use syn::spanned::Spanned;
use syn::{Item, UseTree};
use syncpetri_suite::{ADAPTER_FILE, INDEX_FILE};

use crate::files;

const NEVER: &str = "#[cfg(any())] ";

/// Something to leave out of a file.
#[derive(Debug, PartialEq, Eq)]
struct Cut {
    what: String,
    bytes: Range<usize>,
    replacement: &'static str,
}

/// Leaves out what `errors` point at, and names it.
pub fn prune(scratch: &Path, errors: &[Diagnostic]) -> Result<Vec<String>> {
    let mut offsets: BTreeMap<PathBuf, Vec<usize>> = BTreeMap::new();
    let primary = errors.iter().flat_map(|error| &error.spans);
    for span in primary.filter(|span| span.is_primary) {
        // An error in a macro's expansion is the fault of the code that uses the macro.
        for span in std::iter::successors(Some(span), call_site) {
            let file = scratch.join(&span.file_name);
            if file.starts_with(scratch.join("tests")) && file.is_file() {
                offsets
                    .entry(file)
                    .or_default()
                    .push(span.byte_start as usize);
            }
        }
    }
    let mut left_out = Vec::new();
    for (file, offsets) in offsets {
        if is_cached_scenario(&file) {
            left_out.push(remove_scenario(&file)?);
        } else {
            let (text, names) = without(&files::read(&file)?, &offsets)?;
            files::write(&file, text)?;
            left_out.extend(names);
        }
    }
    Ok(left_out)
}

fn call_site<'a>(span: &&'a DiagnosticSpan) -> Option<&'a DiagnosticSpan> {
    Some(&span.expansion.as_ref()?.span)
}

fn is_cached_scenario(file: &Path) -> bool {
    file.with_file_name(INDEX_FILE).is_file() && !file.ends_with(ADAPTER_FILE)
}

fn remove_scenario(file: &Path) -> Result<String> {
    let name = file.file_name().unwrap_or_default().to_string_lossy();
    let index = file.with_file_name(INDEX_FILE);
    let lines = files::read(&index)?;
    let others = lines
        .split_inclusive('\n')
        .filter(|line| line.split('#').next().unwrap_or_default().trim() != name);
    files::write(&index, others.collect::<String>())?;
    files::remove(file)?;
    Ok(format!("scenario {}", name.trim_end_matches(".rs")))
}

/// `source` without what stands at `offsets`, and the names of those things.
fn without(source: &str, offsets: &[usize]) -> Result<(String, Vec<String>)> {
    let file: syn::File = syn::parse_str(source)?;
    let cuts = offsets.iter().filter_map(|at| cut_item(&file.items, *at));
    let mut cuts: Vec<_> = cuts.collect();
    cuts.sort_by_key(|cut| (cut.bytes.start, usize::MAX - cut.bytes.end));
    cuts.dedup_by(|inner, outer| inner == outer || inner.bytes.start < outer.bytes.end);
    let mut text = source.to_owned();
    for cut in cuts.iter().rev() {
        text.replace_range(cut.bytes.clone(), cut.replacement);
    }
    Ok((text, cuts.into_iter().map(|cut| cut.what).collect()))
}

fn cut_item(items: &[Item], at: usize) -> Option<Cut> {
    let item = items.iter().find(|item| bytes(*item).contains(&at))?;
    // Errors in generated code can point at an item that is already out.
    if text(item).starts_with(NEVER) {
        return None;
    }
    let what = match item {
        Item::Mod(module) => return cut_item(&module.content.as_ref()?.1, at),
        Item::Fn(function) if function.sig.ident == "new" => return None,
        Item::Fn(function) => function.sig.ident.to_string(),
        Item::Type(alias) => format!("type {}", alias.ident),
        Item::Struct(wrapper) => format!("type {}", wrapper.ident),
        Item::Enum(wrapper) => format!("type {}", wrapper.ident),
        Item::Impl(methods) => format!("impl {}", text(&methods.self_ty)),
        Item::Const(constant) => format!("const {}", constant.ident),
        Item::Use(import) => match cut_import(&import.tree, at) {
            Some(cut) => return Some(cut),
            None => format!("use {}", text(&import.tree)),
        },
        _ => return None,
    };
    let start = bytes(item).start;
    Some(Cut {
        what,
        bytes: start..start,
        replacement: NEVER,
    })
}

/// The innermost entry of a `{…}` list that holds `at`.
fn cut_import(tree: &UseTree, at: usize) -> Option<Cut> {
    match tree {
        UseTree::Path(path) => cut_import(&path.tree, at),
        UseTree::Group(group) => {
            let mut entries = group.items.pairs();
            let entry = entries.find(|entry| bytes(*entry.value()).contains(&at))?;
            cut_import(entry.value(), at).or_else(|| {
                Some(Cut {
                    what: format!("use {}", text(*entry.value())),
                    bytes: bytes(&entry),
                    replacement: "",
                })
            })
        }
        _ => None,
    }
}

fn bytes(code: &impl Spanned) -> Range<usize> {
    code.span().byte_range()
}

fn text(code: &impl Spanned) -> String {
    code.span().source_text().unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn cut(source: &str, culprits: &[&str]) -> (String, Vec<String>) {
        let offset = |culprit: &&str| source.find(culprit).unwrap();
        without(source, &culprits.iter().map(offset).collect::<Vec<_>>()).unwrap()
    }

    #[test]
    fn leaves_out_the_smallest_thing_that_holds_each_error() {
        let source = "// é\n#[a] mod m { use a::{B, c::{D, E}}; use f::G; type H = I; fn j() { k(); l() } fn ok() {} }";
        let (text, names) = cut(source, &["D", "G", "I", "k()", "l()"]);
        assert_eq!(
            text.replace(NEVER, "!"),
            "// é\n#[a] mod m { use a::{B, c::{ E}}; !use f::G; !type H = I; !fn j() { k(); l() } fn ok() {} }"
        );
        assert_eq!(names, ["use D", "use f::G", "type H", "j"]);
    }

    #[test]
    fn keeps_the_constructor_and_makes_no_cut_twice() {
        let source = format!("#[a] mod m {{ fn new() {{ b() }} {NEVER}fn c() {{}} }}");
        let untouched = (source.clone(), Vec::new());
        assert_eq!(cut(&source, &["a]", "b()", "c()"]), untouched);
    }
}
