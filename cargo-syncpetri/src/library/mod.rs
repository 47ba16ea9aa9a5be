//! The public signatures of the library under test, read from its source for the prompts.

mod listing;
mod outline;
mod tree;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, Result, bail};
use cargo_metadata::MetadataCommand;

pub use self::listing::Signature;
use self::tree::Tree;
use crate::project::{Package, Suite, is_library};
use crate::settings::Settings;

/// The signatures of what the setting `library` names. Without it, they are those of the first path
/// into a dependency in the net's doc comment, or else of the package's own library.
pub fn signatures(package: &Package, suite: &Suite, settings: &Settings) -> Result<Vec<Signature>> {
    let own = package
        .manifest
        .targets
        .iter()
        .find(|target| is_library(target));
    let mut crates = BTreeMap::new();
    for name in own
        .iter()
        .flat_map(|own| ["crate".to_owned(), own.name.replace('-', "_")])
    {
        crates.extend(own.map(|own| (name, PathBuf::from(&own.src_path))));
    }
    let own_names: Vec<_> = crates.keys().cloned().collect();
    let is_dependency = |name: &str| {
        let mut dependencies = package.manifest.dependencies.iter();
        dependencies.any(|it| it.rename.as_ref().unwrap_or(&it.name).replace('-', "_") == name)
    };
    let documented = documented_paths(&suite.net().doc).find(|path| is_dependency(crate_of(path)));
    let paths = settings
        .library
        .clone()
        .or(documented.map(|path| vec![path.to_owned()]));
    let paths = paths.unwrap_or_else(|| Vec::from_iter(own.map(|_| "crate".to_owned())));
    if paths
        .iter()
        .any(|path| !crates.contains_key(crate_of(path)))
    {
        crates.extend(dependencies(package)?);
    }
    let mut signatures = Vec::new();
    for path in &paths {
        let name = crate_of(path);
        let root = crates.get(name).with_context(|| {
            format!(
                "`--library {path}`: {} has no dependency `{name}`",
                package.name
            )
        })?;
        let spelled = match own.filter(|_| own_names.iter().any(|own| own == name)) {
            Some(_) if suite.is_in_library() => "crate".to_owned(),
            Some(own) => own.name.replace('-', "_"),
            None => name.to_owned(),
        };
        let segments: Vec<_> = path.split("::").skip(1).collect();
        let found = listing::list(&mut Tree::new(root)?, &spelled, &segments);
        signatures.extend(found.with_context(|| {
            format!("`--library {path}`: the source of `{name}` shows no such public item")
        })?);
    }
    if signatures.is_empty() && suite.inline.is_none() {
        bail!(
            "the prompts of `{}` need the library's signatures; name its module, as in `--library tokio::sync::mpsc`",
            suite.name
        );
    }
    Ok(signatures)
}

/// The folders with the source of the package's library, and of each direct dependency but SyncPetri.
pub fn source_folders(package: &Package) -> Result<Vec<PathBuf>> {
    let own = package.manifest.targets.iter().filter(|it| is_library(it));
    let mut roots = Vec::from_iter(own.map(|own| PathBuf::from(&own.src_path)));
    let others = dependencies(package)?.into_iter();
    let others = others.filter(|(name, _)| *name != package.syncpetri_name());
    roots.extend(others.map(|(_, root)| root));
    let folders = roots.iter().filter_map(|root| root.parent());
    Ok(folders.map(PathBuf::from).collect())
}

fn crate_of(path: &str) -> &str {
    path.split("::").next().unwrap_or_default()
}

/// The paths at the start of each `code span`.
fn documented_paths(doc: &str) -> impl Iterator<Item = &str> {
    let spans = doc.split('`').skip(1).step_by(2);
    let paths = spans.filter_map(|span| {
        span.split(|c: char| !c.is_alphanumeric() && !"_:".contains(c))
            .next()
    });
    paths.map(|path| path.trim_end_matches(':'))
}

/// The root file of each direct dependency, by the name that code uses.
fn dependencies(package: &Package) -> Result<Vec<(String, PathBuf)>> {
    let mut options = package.flags.feature_arguments();
    // Otherwise cargo downloads the dependencies of every platform.
    options.extend(host().map(|host| format!("--filter-platform={host}")));
    let metadata = MetadataCommand::new()
        .manifest_path(&package.manifest.manifest_path)
        .other_options(options)
        .exec()?;
    let nodes = metadata.resolve.iter().flat_map(|resolve| &resolve.nodes);
    let dependencies = nodes
        .filter(|node| node.id == package.manifest.id)
        .flat_map(|node| &node.deps);
    let roots = dependencies.filter_map(|dependency| {
        let library = metadata[&dependency.pkg]
            .targets
            .iter()
            .find(|target| is_library(target))?;
        Some((dependency.name.clone(), library.src_path.clone().into()))
    });
    Ok(roots.collect())
}

fn host() -> Option<String> {
    let rustc = std::env::var_os("RUSTC").unwrap_or_else(|| "rustc".into());
    let version = String::from_utf8(Command::new(rustc).arg("-vV").output().ok()?.stdout).ok()?;
    version
        .lines()
        .find_map(|line| line.strip_prefix("host: "))
        .map(str::to_owned)
}
