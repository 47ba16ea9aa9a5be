//! A copy of an example crate, perhaps with another tokio.

use std::fs::File;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use toml::{Table, Value};

use super::Tokio;
use crate::{files, workspace};

/// The copy. No other process uses it while this lives.
pub struct Scratch {
    pub folder: PathBuf,
    _lock: File,
}

/// Which SyncPetri a copy is built with.
#[derive(Clone, Copy, PartialEq)]
pub enum Method {
    /// As users have it.
    Whole,
    /// With switches for its parts.
    Switchable,
}

impl Scratch {
    pub fn with_tokio(tokio: &Tokio, method: Method) -> Result<Self> {
        let original = workspace::tokio_suites();
        let mut manifest = manifest(&original, method)?;
        let dependency = manifest["dev-dependencies"]
            .get_mut("tokio")
            .and_then(Value::as_table_mut)
            .context("the suites' crate does not depend on tokio")?;
        let (key, value) = tokio.source();
        dependency.remove("version");
        dependency.insert(key.into(), value.into());
        Self::new(&original, &tokio.slug(), &manifest)
    }

    pub fn of_crate(path: &str, method: Method) -> Result<Self> {
        let original = workspace::root().join(path);
        Self::new(
            &original,
            &path.replace('/', "-"),
            &manifest(&original, method)?,
        )
    }

    fn new(original: &Path, name: &str, manifest: &Table) -> Result<Self> {
        let folder = workspace::scratch().join("suites").join(name);
        let lock = folder.join("lock");
        files::write(&lock, "")?;
        let lock = File::open(&lock)
            .and_then(|file| file.lock().map(|()| file))
            .with_context(|| format!("cannot lock {}", lock.display()))?;
        for part in ["src", "tests"] {
            files::mirror(&original.join(part), &folder.join(part))?;
        }
        files::write(&folder.join("Cargo.toml"), manifest.to_string())?;
        // Cargo rewrites the copy's lock file, so a second copy tells when the workspace's has changed.
        let pins = files::read(&workspace::root().join("Cargo.lock"))?;
        let pins_seen = folder.join("workspace.lock");
        if files::read(&pins_seen).ok().as_ref() != Some(&pins) {
            files::write(&folder.join("Cargo.lock"), &pins)?;
            files::write(&pins_seen, &pins)?;
        }
        Ok(Self {
            folder,
            _lock: lock,
        })
    }
}

/// The crate's manifest as a workspace of its own.
fn manifest(original: &Path, method: Method) -> Result<Table> {
    let mut manifest: Table = files::read(&original.join("Cargo.toml"))?.parse()?;
    // The command's tests have the same profile and folder, so the two share their builds of SyncPetri.
    manifest.extend(toml::toml! {
        [workspace]
        [profile.dev]
        debug = false
        incremental = false
    });
    let dependencies = manifest
        .get_mut("dev-dependencies")
        .and_then(Value::as_table_mut)
        .context("the crate has no dev-dependencies")?;
    for (_, dependency) in dependencies.iter_mut() {
        if let Some(Value::String(path)) = dependency.get_mut("path") {
            *path = original.join(&*path).display().to_string();
        }
    }
    if method == Method::Switchable {
        let folder = workspace::root().join("syncpetri-synthesis");
        let folder = folder.display().to_string();
        let synthesis = toml::toml!(path = folder features = ["ablation"]);
        dependencies.insert("syncpetri-synthesis".into(), synthesis.into());
    }
    Ok(manifest)
}
