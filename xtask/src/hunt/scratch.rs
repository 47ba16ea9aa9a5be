//! A copy of a crate of suites, perhaps with another version of their library.

use std::fs::File;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use cargo_metadata::semver::Version;
use toml::{Table, Value};

use super::library::{Library, Source};
use crate::{cargo, files, members, workspace};

/// The copy. No other process uses it while this lives.
pub struct Scratch {
    pub folder: PathBuf,
    _lock: File,
}

impl Scratch {
    /// The crate at `path` in the repository, with `library` as a dev-dependency, in place of any of that name.
    pub fn with_library(path: &str, library: &Library) -> Result<Self> {
        let name = format!("{}-{}", path.replace('/', "-"), library.slug());
        let (scratch, mut manifest) = Self::new(path, &name)?;
        set_source(&mut manifest, &library.name, library.source.entry())?;
        scratch.write(&manifest)?;
        if let Source::Published(version) = &library.source {
            (scratch.pin(manifest, &library.name, version))
                .with_context(|| format!("cannot depend on {library}"))?;
        }
        Ok(scratch)
    }

    pub fn of_crate(path: &str) -> Result<Self> {
        let (scratch, manifest) = Self::new(path, &path.replace('/', "-"))?;
        scratch.write(&manifest)?;
        Ok(scratch)
    }

    /// Also gives its manifest, which is still to be written.
    fn new(path: &str, name: &str) -> Result<(Self, Table)> {
        let original = workspace::root().join(path);
        let folder = workspace::scratch().join("suites").join(name);
        let lock = folder.join("lock");
        files::write(&lock, "")?;
        let lock = File::open(&lock)
            .and_then(|file| file.lock().map(|()| file))
            .with_context(|| format!("cannot lock {}", lock.display()))?;
        for part in ["src", "tests"] {
            files::mirror(&original.join(part), &folder.join(part))?;
        }
        let manifest = manifest(&original, &folder)?;
        // Cargo rewrites the copy's lock file, so a second copy tells when the workspace's has changed.
        let pins = files::read(&workspace::root().join("Cargo.lock"))?;
        let pins_seen = folder.join("workspace.lock");
        if files::read(&pins_seen).ok().as_ref() != Some(&pins) {
            files::write(&folder.join("Cargo.lock"), &pins)?;
            files::write(&pins_seen, &pins)?;
        }
        let scratch = Self {
            folder,
            _lock: lock,
        };
        Ok((scratch, manifest))
    }

    fn write(&self, manifest: &Table) -> Result<()> {
        files::write(&self.folder.join("Cargo.toml"), manifest.to_string())
    }

    /// Puts the version into the lock file. Cargo takes a yanked one only in place of another.
    fn pin(&self, mut manifest: Table, name: &str, version: &Version) -> Result<()> {
        if self.update(&["--workspace"]).is_ok() {
            return Ok(());
        }
        let exact = manifest.clone();
        set_source(&mut manifest, name, ("version", format!("^{version}")))?;
        self.write(&manifest)?;
        self.update(&["--workspace"])?;
        self.update(&[name, "--precise", &version.to_string()])?;
        self.write(&exact)
    }

    fn update(&self, arguments: &[&str]) -> Result<()> {
        let mut cargo = cargo::command();
        cargo.current_dir(&self.folder).args(["update", "--quiet"]);
        let output = cargo.args(arguments).output().context("cannot run cargo")?;
        let said = String::from_utf8_lossy(&output.stderr);
        ensure!(output.status.success(), "cargo says:\n{said}");
        Ok(())
    }
}

/// Keeps the features of the dependency, if the manifest has it.
fn set_source(manifest: &mut Table, name: &str, (key, value): (&str, String)) -> Result<()> {
    let dependencies = dev_dependencies(manifest)?;
    let old = dependencies.get(name).and_then(Value::as_table);
    let mut dependency = old.cloned().unwrap_or_default();
    dependency.retain(|key, _| !matches!(key, "version" | "path"));
    dependency.insert(key.into(), value.into());
    dependencies.insert(name.into(), dependency.into());
    Ok(())
}

fn dev_dependencies(manifest: &mut Table) -> Result<&mut Table> {
    manifest
        .get_mut("dev-dependencies")
        .and_then(Value::as_table_mut)
        .context("the crate has no dev-dependencies")
}

/// The crate's manifest as a workspace of its own, in `folder`.
fn manifest(original: &Path, folder: &Path) -> Result<Table> {
    let mut manifest: Table = files::read(&original.join("Cargo.toml"))?.parse()?;
    // The command's tests have the same profile and folder, so the two share their builds of SyncPetri.
    manifest.extend(toml::toml! {
        [profile.dev]
        debug = false
        incremental = false
    });
    manifest.extend(members::adopt(workspace::root(), folder)?.parse::<Table>()?);
    let dependencies = dev_dependencies(&mut manifest)?;
    for (name, dependency) in dependencies.iter_mut() {
        if let Some(Value::String(path)) = dependency.get_mut("path") {
            *path = if name == "syncpetri" {
                name.clone()
            } else {
                original.join(&*path).display().to_string()
            };
        }
    }
    Ok(manifest)
}
