//! Lists the unreached code of one file. A function that never ran is listed by name, and other
//! code line by line.

use std::collections::BTreeMap;
use std::fs;
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use quote::ToTokens;
use syn::spanned::Spanned;
use syn::visit::{self, Visit};

pub struct SourceFile {
    pub path: PathBuf,
    /// How many lines were reached.
    pub reached: usize,
    /// The functions that never ran, each with its line. A generic one may not even have been compiled.
    pub functions: Vec<(usize, String)>,
    /// The lines that never ran, outside those functions.
    pub lines: Vec<(usize, String)>,
}

#[derive(Default)]
struct FunctionCollector {
    found: Vec<(String, RangeInclusive<usize>)>,
    /// The type whose methods are being visited.
    owner: Option<String>,
}

impl SourceFile {
    /// `compiled` maps each line that has machine code to whether it ran.
    pub(super) fn read(path: &Path, compiled: &BTreeMap<usize, bool>) -> Result<Self> {
        let text = fs::read_to_string(path);
        let text = text.with_context(|| format!("cannot read {}", path.display()))?;
        let mut functions = FunctionCollector::default();
        // A file that `include!` brings in need not be a list of items.
        if let Ok(file) = syn::parse_file(&text) {
            functions.visit_file(&file);
        }
        let mut unreached = functions.found;
        unreached.retain(|(_, lines)| compiled.range(lines.clone()).all(|(_, ran)| !ran));
        // Skip lines that are only punctuation. The code of a closing brace is often the clean-up
        // that runs only on a panic.
        let is_missed = |(number, line): &(usize, &str)| {
            compiled.get(number) == Some(&false)
                && line.contains(char::is_alphanumeric)
                && !unreached.iter().any(|(_, lines)| lines.contains(number))
        };
        let lines = (1..).zip(text.lines()).filter(is_missed);
        Ok(Self {
            path: path.to_owned(),
            reached: compiled.values().filter(|ran| **ran).count(),
            lines: lines
                .map(|(number, line)| (number, line.trim().to_owned()))
                .collect(),
            functions: unreached
                .into_iter()
                .map(|(name, lines)| (*lines.start(), name))
                .collect(),
        })
    }
}

impl FunctionCollector {
    fn add(
        &mut self,
        attributes: &[syn::Attribute],
        signature: &syn::Signature,
        body: &syn::Block,
    ) {
        // A `const fn` is not listed, since it may have been evaluated at compile time.
        if signature.constness.is_none() && !is_for_tests(attributes) {
            let name = match &self.owner {
                Some(owner) => format!("{owner}::{}", signature.ident),
                None => signature.ident.to_string(),
            };
            let lines = signature.span().start().line..=body.span().end().line;
            self.found.push((name, lines));
        }
    }
}

impl Visit<'_> for FunctionCollector {
    fn visit_item_mod(&mut self, module: &syn::ItemMod) {
        if !is_for_tests(&module.attrs) {
            visit::visit_item_mod(self, module);
        }
    }

    fn visit_item_impl(&mut self, block: &syn::ItemImpl) {
        if let syn::Type::Path(owner) = &*block.self_ty {
            self.owner = owner
                .path
                .segments
                .last()
                .map(|segment| segment.ident.to_string());
        }
        visit::visit_item_impl(self, block);
        self.owner = None;
    }

    fn visit_item_fn(&mut self, function: &syn::ItemFn) {
        self.add(&function.attrs, &function.sig, &function.block);
    }

    fn visit_impl_item_fn(&mut self, function: &syn::ImplItemFn) {
        self.add(&function.attrs, &function.sig, &function.block);
    }
}

fn is_for_tests(attributes: &[syn::Attribute]) -> bool {
    let mut texts = attributes
        .iter()
        .map(|attr| attr.meta.to_token_stream().to_string());
    texts.any(|text| ["test", "cfg(test)"].contains(&text.replace(' ', "").as_str()))
}
