//! Lists public items under the paths by which users reach them, without their bodies.

use std::collections::{BTreeSet, VecDeque};

use proc_macro2::{TokenStream, TokenTree};
use quote::ToTokens;
use serde::Serialize;

use super::outline::{Docs, lines, outline, prose};
use super::tree::{Definition, ModuleId, Tree, declaration};

/// One public item.
#[derive(Clone, Debug, Serialize)]
pub struct Signature {
    pub path: String,
    /// Its declaration and its methods, line by line.
    pub source: Vec<String>,
}

/// An item, and where it is declared.
pub struct Exported {
    path: String,
    pub module_id: ModuleId,
    pub position: usize,
}

/// Lists what the path `segments` names. For a module, that is every item that it exports. For an
/// item, it is the item and the types that its signatures mention, directly or not, if the same
/// module exports them.
pub fn list(
    tree: &mut Tree,
    crate_name: &str,
    segments: &[&str],
    docs: Docs,
) -> Option<Vec<Signature>> {
    // A path to a method stands for its type.
    let is_item = |length: &usize| {
        matches!(
            tree.resolve(Tree::ROOT, &segments[..*length]),
            Some(Definition::Item(..))
        )
    };
    let segments = &segments[..(1..segments.len()).find(is_item).unwrap_or(segments.len())];
    let named = tree.resolve(Tree::ROOT, segments)?;
    let scope = match named {
        Definition::Module(_) => segments,
        Definition::Item(..) => segments.split_last()?.1,
    };
    let Definition::Module(module) = tree.resolve(Tree::ROOT, scope)? else {
        return None;
    };
    let scope_path = [&[crate_name], scope].concat().join("::");
    let (exported, modules) = exports(tree, module, scope_path.clone());
    let mut wanted: Vec<_> = match named {
        Definition::Module(_) => exported
            .iter()
            .map(|export| Definition::Item(export.module_id, export.position))
            .collect(),
        item => vec![item],
    };
    let mut signatures = Vec::new();
    let mut next = 0;
    if docs == Docs::Whole {
        let source = prose(&tree.module(module).doc, docs).into_iter();
        let source = source.map(|paragraph| format!("//! {paragraph}")).collect();
        signatures.push(Signature {
            path: scope_path,
            source,
        });
    }
    while let Some(definition) = wanted.get(next).copied() {
        next += 1;
        let Some(item) = exported
            .iter()
            .find(|export| Definition::Item(export.module_id, export.position) == definition)
        else {
            continue;
        };
        let items = outline(tree, item, &modules, docs);
        for path in paths_in(items.iter().map(ToTokens::to_token_stream).collect()) {
            let mentioned = tree.resolve(item.module_id, &path);
            wanted.extend(mentioned.filter(|definition| {
                matches!(definition, Definition::Item(..)) && !wanted.contains(definition)
            }));
        }
        signatures.push(Signature {
            path: item.path.clone(),
            source: lines(items),
        });
    }
    Some(signatures)
}

/// The items that `root` exports, and the modules that were searched or that declare them. The
/// search is breadth first, so an item with several paths gets the shortest.
fn exports(tree: &mut Tree, root: ModuleId, path: String) -> (Vec<Exported>, BTreeSet<ModuleId>) {
    let mut exported = Vec::new();
    let mut seen = BTreeSet::new();
    let mut modules = BTreeSet::new();
    let mut queue = VecDeque::from([(path, Definition::Module(root))]);
    while let Some((path, definition)) = queue.pop_front() {
        let id = match definition {
            _ if !seen.insert(definition) => continue,
            Definition::Module(id) => id,
            Definition::Item(module_id, position) => {
                modules.insert(module_id);
                exported.push(Exported {
                    path,
                    module_id,
                    position,
                });
                continue;
            }
        };
        modules.insert(id);
        let module = tree.module(id);
        for (position, item) in module.items.iter().enumerate() {
            if let Some((name, true)) = declaration(item) {
                queue.extend(
                    tree.definition(id, position)
                        .map(|definition| (format!("{path}::{name}"), definition)),
                );
            }
        }
        for import in module.imports.iter().filter(|import| import.is_public) {
            let path = import
                .name
                .as_ref()
                .map_or(path.clone(), |name| format!("{path}::{name}"));
            queue.extend(
                tree.resolve(id, &import.path)
                    .map(|definition| (path, definition)),
            );
        }
    }
    (exported, modules)
}

/// The paths in `tokens` that may name a type.
fn paths_in(tokens: TokenStream) -> Vec<Vec<String>> {
    let mut paths = Vec::<Vec<String>>::new();
    let mut colons = 0;
    for token in tokens {
        match (&token, paths.last_mut()) {
            (TokenTree::Ident(name), Some(path)) if colons == 2 => path.push(name.to_string()),
            (TokenTree::Ident(name), _) => paths.push(vec![name.to_string()]),
            (TokenTree::Group(group), _) => paths.extend(paths_in(group.stream())),
            _ => {}
        }
        colons = if matches!(&token, TokenTree::Punct(punct) if punct.as_char() == ':') {
            colons + 1
        } else {
            0
        };
    }
    paths.retain(|path| {
        path.last()
            .is_some_and(|name| name.starts_with(char::is_uppercase))
    });
    paths
}

#[cfg(test)]
mod tests {
    use super::*;

    const FILES: [(&str, &str); 3] = [
        ("lib.rs", "cfg_sync! { pub mod sync; } pub fn elsewhere() {}"),
        ("sync.rs", "feature! { #![all(a)] mod lock; pub use self::lock::{Lock, Inner as Guard}; } pub struct Other;"),
        ("sync/lock.rs", "pub struct Lock { state: u8 } pub struct Inner; pub struct Unexported;
            impl Lock { pub fn lock(&self) -> Inner { body() } pub(crate) fn raw() {} #[doc(hidden)] pub fn secret() {} }"),
    ];

    fn listed(segments: &[&str]) -> Vec<Signature> {
        let folder = tempfile::tempdir().unwrap();
        std::fs::create_dir(folder.path().join("sync")).unwrap();
        FILES
            .iter()
            .for_each(|(name, text)| std::fs::write(folder.path().join(name), text).unwrap());
        list(
            &mut Tree::new(&folder.path().join("lib.rs")).unwrap(),
            "lib",
            segments,
            Docs::Summary,
        )
        .unwrap()
    }

    #[test]
    fn a_module_lists_its_exports_through_macros() {
        let paths: Vec<_> = listed(&["sync"])
            .into_iter()
            .map(|signature| signature.path)
            .collect();
        assert_eq!(
            paths,
            ["lib::sync::Other", "lib::sync::Lock", "lib::sync::Guard"]
        );
    }

    #[test]
    fn an_item_brings_what_it_mentions_and_nothing_private() {
        let [lock, guard] = listed(&["sync", "Lock", "new"]).try_into().unwrap();
        assert_eq!(
            lock.source,
            [
                "pub struct Lock(_);",
                "impl Lock {",
                "    pub fn lock(&self) -> Inner;",
                "}"
            ]
        );
        assert_eq!(guard.path, "lib::sync::Guard");
    }
}
