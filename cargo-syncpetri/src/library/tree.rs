//! A crate's modules, each read when it is first needed, and enough name resolution to follow `use`.
//!
//! It expands no macro, but looks inside any whose body is a list of items, as in `cfg_sync! { … }`.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use anyhow::{Context, Result};
use proc_macro2::{Delimiter, TokenStream, TokenTree};
use quote::ToTokens;
use syn::{Attribute, Ident, Item, ItemMod, UseTree, Visibility};

/// The longest chain of re-exports that is followed. The limit ends cycles of glob imports; an item
/// behind a longer chain is not found.
const MAX_IMPORT_DEPTH: usize = 8;

pub type ModuleId = usize;

/// What a name stands for.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Definition {
    Module(ModuleId),
    /// The item at this position in that module.
    Item(ModuleId, usize),
}

/// One leaf of a `use`.
pub struct Import {
    /// None for a glob.
    pub name: Option<String>,
    pub path: Vec<String>,
    pub is_public: bool,
}

pub struct Module {
    pub doc: String,
    pub items: Vec<Item>,
    pub imports: Vec<Import>,
    parent: Option<ModuleId>,
    /// The folder that holds the files of its submodules.
    folder: PathBuf,
    /// The folder that a `#[path]` attribute in it is relative to.
    path_base: PathBuf,
}

pub struct Tree {
    modules: Vec<Rc<Module>>,
    children: BTreeMap<(ModuleId, usize), Option<ModuleId>>,
}

impl Tree {
    pub const ROOT: ModuleId = 0;

    pub fn new(root: &Path) -> Result<Self> {
        let file = read(root).with_context(|| format!("cannot parse {}", root.display()))?;
        let mut tree = Self {
            modules: Vec::new(),
            children: BTreeMap::new(),
        };
        let folder = root.with_file_name("");
        tree.add(&file.attrs, file.items, None, folder.clone(), folder);
        Ok(tree)
    }

    pub fn module(&self, id: ModuleId) -> Rc<Module> {
        Rc::clone(&self.modules[id])
    }

    /// What `path` means inside the module `from`.
    pub fn resolve(&mut self, from: ModuleId, path: &[impl AsRef<str>]) -> Option<Definition> {
        self.follow(from, path, MAX_IMPORT_DEPTH)
    }

    fn follow(
        &mut self,
        from: ModuleId,
        path: &[impl AsRef<str>],
        fuel: usize,
    ) -> Option<Definition> {
        path.iter()
            .try_fold(Definition::Module(from), |scope, name| {
                match (scope, name.as_ref()) {
                    (Definition::Item(..), _) => None,
                    (_, "self") => Some(scope),
                    (_, "crate") => Some(Definition::Module(Self::ROOT)),
                    (Definition::Module(id), "super") => {
                        self.modules[id].parent.map(Definition::Module)
                    }
                    (Definition::Module(id), name) => self.look_up(id, name, fuel.checked_sub(1)?),
                }
            })
    }

    fn look_up(&mut self, id: ModuleId, name: &str, fuel: usize) -> Option<Definition> {
        let module = self.module(id);
        let is_named =
            |item: &Item| declaration(item).is_some_and(|(declared, _)| declared == name);
        if let Some(position) = module.items.iter().position(is_named) {
            return self.definition(id, position);
        }
        let named = module
            .imports
            .iter()
            .find(|import| import.name.as_deref() == Some(name));
        if let Some(import) = named {
            return self.follow(id, &import.path, fuel);
        }
        let mut globs = module
            .imports
            .iter()
            .filter(|import| import.name.is_none() && import.is_public);
        globs.find_map(|glob| {
            self.follow(
                id,
                &[glob.path.as_slice(), &[name.to_owned()]].concat(),
                fuel,
            )
        })
    }

    /// The definition of the item at `position`. If the item is a module, its file is read on first
    /// use.
    pub fn definition(&mut self, id: ModuleId, position: usize) -> Option<Definition> {
        let module = self.module(id);
        let Item::Mod(child) = &module.items[position] else {
            return Some(Definition::Item(id, position));
        };
        if !self.children.contains_key(&(id, position)) {
            let loaded = self.load(id, child);
            self.children.insert((id, position), loaded);
        }
        self.children[&(id, position)].map(Definition::Module)
    }

    fn load(&mut self, parent: ModuleId, child: &ItemMod) -> Option<ModuleId> {
        let outer = self.module(parent);
        let name = child.ident.to_string();
        let folder = outer.folder.join(name.trim_start_matches("r#"));
        if let Some((_, items)) = &child.content {
            return Some(self.add(
                &child.attrs,
                items.clone(),
                Some(parent),
                folder.clone(),
                folder,
            ));
        }
        let explicit = text_of(&child.attrs, "path")
            .next()
            .map(|path| outer.path_base.join(path));
        let conventional = [folder.with_extension("rs"), folder.join("mod.rs")]
            .into_iter()
            .find(|file| file.exists());
        let file = explicit.as_ref().or(conventional.as_ref())?;
        let path_base = file.with_file_name("");
        let folder = if explicit.is_some() {
            path_base.clone()
        } else {
            folder
        };
        let file = read(file).ok()?;
        let attrs = [child.attrs.clone(), file.attrs].concat();
        Some(self.add(&attrs, file.items, Some(parent), folder, path_base))
    }

    fn add(
        &mut self,
        attrs: &[Attribute],
        items: Vec<Item>,
        parent: Option<ModuleId>,
        folder: PathBuf,
        path_base: PathBuf,
    ) -> ModuleId {
        let items: Vec<_> = items.into_iter().flat_map(unwrap_macros).collect();
        let mut imports = Vec::new();
        for item in &items {
            if let Item::Use(import) = item {
                flatten_use(
                    &import.tree,
                    Vec::new(),
                    is_public(&import.vis, &import.attrs),
                    &mut imports,
                );
            }
        }
        self.modules.push(Rc::new(Module {
            doc: text_of(attrs, "doc").collect::<Vec<_>>().join("\n"),
            items,
            imports,
            parent,
            folder,
            path_base,
        }));
        self.modules.len() - 1
    }
}

fn read(file: &Path) -> Result<syn::File> {
    Ok(syn::parse_file(&std::fs::read_to_string(file)?)?)
}

/// The name that an item declares, and whether it is public.
pub fn declaration(item: &Item) -> Option<(&Ident, bool)> {
    let (name, vis, attrs) = match item {
        Item::Const(item) => (&item.ident, &item.vis, &item.attrs),
        Item::Enum(item) => (&item.ident, &item.vis, &item.attrs),
        Item::Fn(item) => (&item.sig.ident, &item.vis, &item.attrs),
        Item::Mod(item) => (&item.ident, &item.vis, &item.attrs),
        Item::Struct(item) => (&item.ident, &item.vis, &item.attrs),
        Item::Trait(item) => (&item.ident, &item.vis, &item.attrs),
        Item::Type(item) => (&item.ident, &item.vis, &item.attrs),
        _ => return None,
    };
    Some((name, is_public(vis, attrs)))
}

pub fn is_public(vis: &Visibility, attrs: &[Attribute]) -> bool {
    let hides = |attr: &Attribute| {
        attr.path().is_ident("doc")
            && attr
                .meta
                .require_list()
                .is_ok_and(|list| list.tokens.to_string() == "hidden")
    };
    matches!(vis, Visibility::Public(_)) && !attrs.iter().any(hides)
}

/// The text of each `#[name = "text"]`.
pub fn text_of<'a>(attrs: &'a [Attribute], name: &'a str) -> impl Iterator<Item = String> + 'a {
    attrs
        .iter()
        .filter(move |attr| attr.path().is_ident(name))
        .filter_map(|attr| {
            let value = attr.meta.require_name_value().ok()?.value.to_token_stream();
            Some(syn::parse2::<syn::LitStr>(value).ok()?.value())
        })
}

fn unwrap_macros(item: Item) -> Vec<Item> {
    match item {
        Item::Macro(call) if call.ident.is_none() => items_in(call.mac.tokens),
        item => vec![item],
    }
}

/// Parses a macro's body as items. If that fails, as it does for `cfg_if!`, it tries each `{ … }`
/// block in the body.
fn items_in(body: TokenStream) -> Vec<Item> {
    if let Ok(file) = syn::parse2::<syn::File>(body.clone()) {
        return file.items.into_iter().flat_map(unwrap_macros).collect();
    }
    let blocks = body.into_iter().filter_map(|token| match token {
        TokenTree::Group(group) if group.delimiter() == Delimiter::Brace => Some(group.stream()),
        _ => None,
    });
    blocks.flat_map(items_in).collect()
}

fn flatten_use(tree: &UseTree, mut path: Vec<String>, is_public: bool, imports: &mut Vec<Import>) {
    let name = match tree {
        UseTree::Path(segment) => {
            path.push(segment.ident.to_string());
            return flatten_use(&segment.tree, path, is_public, imports);
        }
        UseTree::Group(group) => {
            return group
                .items
                .iter()
                .for_each(|tree| flatten_use(tree, path.clone(), is_public, imports));
        }
        UseTree::Name(leaf) => {
            path.extend((leaf.ident != "self").then(|| leaf.ident.to_string()));
            path.last().cloned()
        }
        UseTree::Rename(leaf) => {
            path.push(leaf.ident.to_string());
            Some(leaf.rename.to_string())
        }
        UseTree::Glob(_) => None,
    };
    imports.push(Import {
        name,
        path,
        is_public,
    });
}
