//! Reduces a public item to what a caller needs: its signatures and docs.

use std::collections::BTreeSet;

use syn::{Attribute, Fields, ImplItem, Item, ItemImpl, Type, parse_quote};

use super::listing::Exported;
use super::tree::{Definition, ModuleId, Tree, declaration, is_public, text_of};

/// Traits whose impls are left out of a listing, since they do not help in writing an adapter.
const OMITTED_TRAITS: &[&str] = &[
    "Debug",
    "Display",
    "Drop",
    "Error",
    "RefUnwindSafe",
    "Send",
    "Sync",
    "Unpin",
    "UnwindSafe",
];

/// How much of each doc comment is kept. Examples never are.
#[derive(Clone, Copy, PartialEq)]
pub enum Docs {
    /// The first paragraph.
    Summary,
    /// All paragraphs. The impls of `Send` and `Sync` are then listed too.
    Whole,
}

/// The item and its `impl` blocks, without private members and function bodies.
pub fn outline(
    tree: &mut Tree,
    exported: &Exported,
    modules: &BTreeSet<ModuleId>,
    docs: Docs,
) -> Vec<Item> {
    let abridge = |attrs: &mut Vec<Attribute>| abridge(attrs, docs);
    let mut item = tree.module(exported.module_id).items[exported.position].clone();
    let name = declaration(&item)
        .map(|(name, _)| name.to_string())
        .unwrap_or_default();
    match &mut item {
        Item::Fn(function) => {
            abridge(&mut function.attrs);
            function.block.stmts.clear();
        }
        Item::Struct(structure) => {
            abridge(&mut structure.attrs);
            if structure
                .fields
                .iter()
                .any(|field| !is_public(&field.vis, &field.attrs))
            {
                structure.fields = Fields::Unnamed(parse_quote!((_)));
            }
        }
        Item::Enum(enumeration) => {
            abridge(&mut enumeration.attrs);
            enumeration
                .variants
                .iter_mut()
                .for_each(|variant| abridge(&mut variant.attrs));
        }
        Item::Trait(declared) => {
            abridge(&mut declared.attrs);
            for member in &mut declared.items {
                if let syn::TraitItem::Fn(method) = member {
                    abridge(&mut method.attrs);
                    method.default = None;
                }
            }
        }
        Item::Const(syn::ItemConst { attrs, .. }) | Item::Type(syn::ItemType { attrs, .. }) => {
            abridge(attrs)
        }
        _ => {}
    }
    let mut items = vec![item];
    for id in modules {
        for item in &tree.module(*id).items {
            let Item::Impl(block) = item else { continue };
            let Type::Path(ty) = &*block.self_ty else {
                continue;
            };
            let path: Vec<_> = ty
                .path
                .segments
                .iter()
                .map(|segment| segment.ident.to_string())
                .collect();
            if path.last() != Some(&name) {
                continue;
            }
            // `resolve` does not follow private glob imports, so a matching name that it cannot
            // resolve is assumed to be this item.
            if tree.resolve(*id, &path).is_none_or(|definition| {
                definition == Definition::Item(exported.module_id, exported.position)
            }) {
                items.extend(outline_impl(block.clone(), docs).map(Item::Impl));
            }
        }
    }
    items
}

fn outline_impl(mut block: ItemImpl, docs: Docs) -> Option<ItemImpl> {
    let implemented = block
        .trait_
        .as_ref()
        .and_then(|(path, _)| Some(path.segments.last()?.ident.to_string()));
    block.attrs.clear();
    block.items.retain_mut(|member| match member {
        ImplItem::Fn(method) if implemented.is_some() || is_public(&method.vis, &method.attrs) => {
            abridge(&mut method.attrs, docs);
            method.block.stmts.clear();
            true
        }
        member => matches!(member, ImplItem::Type(_)),
    });
    let is_useful = implemented.map_or(!block.items.is_empty(), |name| {
        !OMITTED_TRAITS.contains(&name.as_str())
            || docs == Docs::Whole && ["Send", "Sync"].contains(&name.as_str())
    });
    is_useful.then_some(block)
}

/// The paragraphs of a doc comment, each on one line.
pub fn prose(doc: &str, docs: Docs) -> Vec<String> {
    let lines: Vec<_> = doc.lines().map(str::trim).collect();
    let outside_code = lines.split(|line| line.starts_with("```")).step_by(2);
    let paragraphs = outside_code.flat_map(|lines| lines.split(|line| line.is_empty()));
    let paragraphs = paragraphs
        .filter(|lines| !lines.is_empty())
        .map(|lines| lines.join(" "));
    match docs {
        Docs::Summary => paragraphs.take(1).collect(),
        Docs::Whole => paragraphs.collect(),
    }
}

/// Shortens the doc comment as `docs` says, and removes the attributes that do not matter to a
/// caller.
fn abridge(attrs: &mut Vec<Attribute>, docs: Docs) {
    let doc = text_of(attrs, "doc").collect::<Vec<_>>().join("\n");
    let paragraphs = prose(&doc, docs)
        .into_iter()
        .map(|paragraph| format!(" {paragraph}"));
    attrs.retain(|attr| {
        ["cfg", "derive", "non_exhaustive", "deprecated"]
            .iter()
            .any(|name| attr.path().is_ident(name))
    });
    attrs.splice(
        0..0,
        paragraphs.map(|paragraph| parse_quote!(#[doc = #paragraph])),
    );
}

/// The items as source, with `;` for each body.
pub fn lines(items: Vec<Item>) -> Vec<String> {
    let mut file: syn::File = parse_quote!();
    file.items = items;
    let text = prettyplease::unparse(&file);
    text.lines()
        .map(|line| {
            line.strip_suffix(" {}")
                .map_or(line.to_owned(), |line| format!("{line};"))
        })
        .collect()
}
