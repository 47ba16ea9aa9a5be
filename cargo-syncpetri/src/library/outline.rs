//! A public item as a caller sees it.

use std::collections::BTreeSet;

use syn::{Attribute, Fields, ImplItem, Item, ItemImpl, Type, parse_quote};

use super::listing::Exported;
use super::tree::{Definition, ModuleId, Tree, declaration, is_public, text_of};

/// Traits that no adapter needs to know of.
const DULL_TRAITS: &[&str] = &[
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
    /// All of its prose, and the traits that say how a type may be shared.
    Whole,
}

/// The item and its `impl` blocks, less all that is private and all bodies.
pub fn outline(
    tree: &mut Tree,
    exported: &Exported,
    modules: &BTreeSet<ModuleId>,
    docs: Docs,
) -> Vec<Item> {
    let abridge = |attrs: &mut Vec<Attribute>| abridge(attrs, docs);
    let mut item = tree.module(exported.home).items[exported.position].clone();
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
            // A name that does not resolve came in by a private glob.
            if tree
                .resolve(*id, &path)
                .is_none_or(|it| it == Definition::Item(exported.home, exported.position))
            {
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
        !DULL_TRAITS.contains(&name.as_str())
            || docs == Docs::Whole && ["Send", "Sync"].contains(&name.as_str())
    });
    is_useful.then_some(block)
}

/// The paragraphs of a doc comment, each on one line.
pub fn prose(doc: &str, docs: Docs) -> Vec<String> {
    let lines = Vec::from_iter(doc.lines().map(str::trim));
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

/// Keeps that much of the docs, and the attributes that matter to a caller.
fn abridge(attrs: &mut Vec<Attribute>, docs: Docs) {
    let doc = text_of(attrs, "doc").collect::<Vec<_>>().join("\n");
    let paragraphs = prose(&doc, docs).into_iter().map(|it| format!(" {it}"));
    attrs.retain(|attr| {
        ["cfg", "derive", "non_exhaustive", "deprecated"]
            .iter()
            .any(|name| attr.path().is_ident(name))
    });
    attrs.splice(0..0, paragraphs.map(|it| parse_quote!(#[doc = #it])));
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
