//! The public signatures of the library under test, read from its source for the prompts.

mod listing;
mod outline;
mod tree;

use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, Result, bail};
use cargo_metadata::MetadataCommand;

pub use self::listing::Signature;
pub use self::outline::Docs;
use self::tree::Tree;
use crate::project::nets::stock_parameters;
use crate::project::{Package, Suite, is_library};
use crate::settings::Settings;
use crate::ui;

/// The package's library, or one of its direct dependencies.
pub struct Crate {
    /// The name by which code refers to it, with `_` for `-`.
    pub name: String,
    /// Its package and version, such as `tokio 1.40.0`.
    pub release: String,
    pub root: PathBuf,
}

/// The signatures of what the setting `library` names, or else of the library that the net is about.
pub fn signatures(package: &Package, suite: &Suite, settings: &Settings) -> Result<Vec<Signature>> {
    let paths = match &settings.library {
        Some(paths) => paths.clone(),
        None => default_path(package, suite)?.into_iter().collect(),
    };
    let mut signatures = Vec::new();
    for path in &paths {
        let found = read(package, path, Docs::Summary, suite.is_in_library());
        signatures.extend(found.with_context(|| format!("`--library {path}`"))?);
    }
    if signatures.is_empty() && suite.inline.is_none() {
        bail!(
            "the prompts of `{}` need the library's signatures; name its module, as in `--library tokio::sync::mpsc`",
            suite.name
        );
    }
    Ok(signatures)
}

/// The first path into a dependency in the net's doc comment, or else the package's own library.
fn default_path(package: &Package, suite: &Suite) -> Result<Option<String>> {
    let is_dependency = |name: &str| {
        let mut dependencies = package.manifest.dependencies.iter();
        dependencies.any(|dependency| {
            dependency
                .rename
                .as_ref()
                .unwrap_or(&dependency.name)
                .replace('-', "_")
                == name
        })
    };
    let mut documented = documented_paths(&suite.net().doc);
    let Some(path) = documented.find(|path| is_dependency(crate_of(path))) else {
        return Ok(Crate::of(&package.manifest, None).map(|_| "crate".to_owned()));
    };
    // A stock net's docs name the libraries that it was written for. If the package has a public
    // API too, either could be the one under test, so the user must choose.
    let has_own_api = || {
        read(package, "crate", Docs::Summary, false).is_ok_and(|signatures| !signatures.is_empty())
    };
    if stock_parameters(&suite.net().name).is_some() && has_own_api() {
        bail!(
            "`{}` could be about {} or `{path}`; choose with `--library crate` or `--library {path}`",
            suite.name,
            package.name
        );
    }
    ui::status(
        "Showing",
        format_args!("the API of {path}, which the net's docs name"),
    );
    Ok(Some(path.to_owned()))
}

/// The signatures of the module or item at `path`. Set `is_inside_library` if the code that will
/// use them is inside the package's library, so that their paths begin with `crate`.
pub fn read(
    package: &Package,
    path: &str,
    docs: Docs,
    is_inside_library: bool,
) -> Result<Vec<Signature>> {
    let name = crate_of(path);
    let own = Crate::of(&package.manifest, None).filter(|own| name == "crate" || name == own.name);
    let found = match own {
        Some(own) if is_inside_library => Crate {
            name: "crate".to_owned(),
            ..own
        },
        Some(own) => own,
        None => {
            let found = crates(package)?
                .into_iter()
                .find(|krate| krate.name == name);
            found.with_context(|| format!("{} has no dependency `{name}`", package.name))?
        }
    };
    let segments: Vec<_> = path.split("::").skip(1).collect();
    listing::list(&mut Tree::new(&found.root)?, &found.name, &segments, docs)
        .with_context(|| format!("the source of `{name}` shows no such public item"))
}

/// The folders with the source of the package's library, and of each direct dependency but SyncPetri.
pub fn source_folders(package: &Package) -> Result<Vec<PathBuf>> {
    let mut crates = crates(package)?;
    crates.retain(|krate| krate.name != package.syncpetri_name());
    Ok(crates
        .iter()
        .filter_map(|krate| krate.root.parent())
        .map(PathBuf::from)
        .collect())
}

impl Crate {
    /// The package's library, if it has one.
    fn of(package: &cargo_metadata::Package, name: Option<&str>) -> Option<Self> {
        let library = package.targets.iter().find(|target| is_library(target))?;
        Some(Self {
            name: name.unwrap_or(&library.name).replace('-', "_"),
            release: format!("{} {}", package.name, package.version),
            root: library.src_path.clone().into(),
        })
    }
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

/// The package's library, and each direct dependency.
pub fn crates(package: &Package) -> Result<Vec<Crate>> {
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
    let others = dependencies
        .filter_map(|dependency| Crate::of(&metadata[&dependency.pkg], Some(&dependency.name)));
    Ok(Crate::of(&package.manifest, None)
        .into_iter()
        .chain(others)
        .collect())
}

fn host() -> Option<String> {
    let rustc = std::env::var_os("RUSTC").unwrap_or_else(|| "rustc".into());
    let version = String::from_utf8(Command::new(rustc).arg("-vV").output().ok()?.stdout).ok()?;
    version
        .lines()
        .find_map(|line| line.strip_prefix("host: "))
        .map(str::to_owned)
}
