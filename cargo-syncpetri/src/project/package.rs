//! One package of the workspace, locked for as long as the command works on it.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, bail, ensure};
use cargo_metadata::{Metadata, MetadataCommand};
use fs4::fs_std::FileExt;
use tempfile::TempDir;

use super::{CargoFlags, cargo_command};
use crate::settings::{ManifestSettings, Settings};
use crate::ui;

pub struct Package {
    pub name: String,
    pub workspace_root: PathBuf,
    pub manifest: cargo_metadata::Package,
    pub flags: CargoFlags,
    pub manifest_settings: ManifestSettings,
    /// The command's working folder for this package, `target/syncpetri/NAME`.
    pub scratch: PathBuf,
    /// An exclusive lock on `scratch`. The system releases it even if the process is killed.
    _lock: File,
}

impl Package {
    /// Opens and locks the packages that the flags select, or else cargo's default ones.
    pub fn selected(flags: &CargoFlags) -> Result<Vec<Self>> {
        let mut command = MetadataCommand::new();
        if let Some(path) = &flags.manifest_path {
            command.manifest_path(path);
        }
        let metadata = command.no_deps().exec()?;
        let members = metadata.workspace_packages();
        for name in &flags.package {
            if !members.iter().any(|member| member.name.as_str() == name) {
                bail!("the workspace has no package `{name}`");
            }
        }
        let mut chosen = metadata.workspace_default_packages();
        if !flags.package.is_empty() {
            chosen = members;
            chosen.retain(|member| flags.package.contains(&member.name));
        } else if chosen.len() > 1 {
            chosen.retain(|member| uses_syncpetri(member));
        }
        // Every process takes the locks in the same order, so two cannot deadlock.
        chosen.sort_by_key(|member| &member.name);
        let open = |member| Self::open(member, &metadata, flags);
        chosen.into_iter().map(open).collect()
    }

    /// Opens the selected package. There must be just one, and it must depend on SyncPetri.
    pub fn only(flags: &CargoFlags) -> Result<Self> {
        let mut packages = Self::selected(flags)?;
        let (Some(package), true) = (packages.pop(), packages.is_empty()) else {
            bail!("choose one package with `-p`");
        };
        ensure!(
            package.uses_syncpetri(),
            "{0} does not depend on `syncpetri`; run `cargo add -p {0} --dev syncpetri --git URL`, with the address that you installed this command from",
            package.name
        );
        Ok(package)
    }

    fn open(
        manifest: &cargo_metadata::Package,
        metadata: &Metadata,
        flags: &CargoFlags,
    ) -> Result<Self> {
        let name = manifest.name.to_string();
        let root = manifest
            .manifest_path
            .parent()
            .context("a manifest is in a folder")?;
        let scratch = metadata
            .target_directory
            .as_std_path()
            .join("syncpetri")
            .join(&name);
        let lock =
            lock(&scratch, &name).with_context(|| format!("cannot lock {}", scratch.display()))?;
        // Remove the temporary folders that a killed run may have left.
        let _ = fs::remove_dir_all(scratch.join("tmp"));
        Ok(Self {
            manifest_settings: ManifestSettings::read(&manifest.metadata, root.as_std_path())?,
            workspace_root: metadata.workspace_root.clone().into(),
            manifest: manifest.clone(),
            flags: flags.clone(),
            _lock: lock,
            scratch,
            name,
        })
    }

    pub fn uses_syncpetri(&self) -> bool {
        uses_syncpetri(&self.manifest)
    }

    /// The name by which its code knows the crate `syncpetri`.
    pub fn syncpetri_name(&self) -> String {
        let mut dependencies = self.manifest.dependencies.iter();
        let dependency = dependencies.find(|dependency| dependency.name == "syncpetri");
        let renamed = dependency.and_then(|dependency| dependency.rename.as_deref());
        renamed.unwrap_or("syncpetri").replace('-', "_")
    }

    /// A cargo subcommand for this package, with its features.
    pub fn cargo(&self, subcommand: &str) -> Command {
        let mut command = cargo_command();
        command
            .arg(subcommand)
            .arg("--manifest-path")
            .arg(&self.manifest.manifest_path);
        command.args(self.flags.feature_arguments());
        command
    }

    /// A suite's folder for prompts, replies and unfinished work.
    pub fn exchange(&self, settings: &Settings, suite: &str) -> PathBuf {
        let all = settings.exchange.clone();
        all.unwrap_or_else(|| self.scratch.join("exchange"))
            .join(suite)
    }

    /// A new empty folder, which is deleted when the value is dropped.
    pub fn temporary_folder(&self) -> Result<TempDir> {
        let parent = self.scratch.join("tmp");
        let made = fs::create_dir_all(&parent).and_then(|()| TempDir::new_in(&parent));
        made.with_context(|| format!("cannot make a folder in {}", parent.display()))
    }

    /// The folder of its manifest.
    pub fn root(&self) -> &Path {
        let manifest = self.manifest.manifest_path.as_std_path();
        manifest.parent().unwrap_or(manifest)
    }
}

/// Whether the source file at `path` has the words `mod NAME`.
pub(super) fn declares_module(path: &Path, name: &str) -> bool {
    let text = fs::read_to_string(path).unwrap_or_default();
    let words = text
        .split(|c: char| c.is_whitespace() || c == '{')
        .filter(|word| !word.is_empty());
    words
        .collect::<Vec<_>>()
        .windows(2)
        .any(|pair| pair == ["mod", name])
}

pub fn uses_syncpetri(package: &cargo_metadata::Package) -> bool {
    package
        .dependencies
        .iter()
        .any(|dependency| dependency.name == "syncpetri")
}

fn lock(folder: &Path, package: &str) -> std::io::Result<File> {
    fs::create_dir_all(folder)?;
    let file = File::options()
        .create(true)
        .append(true)
        .open(folder.join("lock"))?;
    if !FileExt::try_lock_exclusive(&file)? {
        ui::status(
            "Waiting",
            format_args!("for another `cargo syncpetri` to finish with {package}"),
        );
        FileExt::lock_exclusive(&file)?;
    }
    Ok(file)
}
