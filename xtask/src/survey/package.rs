//! The crates of xtask/survey.toml, and a copy of each that can be tested.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use toml::{Table, Value};

use crate::{cargo, files, workspace};

/// Only benchmarks use these, and they take longer to build than most crates and their tests.
const BENCHMARK_CRATES: [&str; 3] = ["criterion", "criterion-plot", "divan"];

/// One crate. The file explains the keys.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Entry {
    pub version: String,
    #[serde(default)]
    pub flags: Vec<String>,
    #[serde(default)]
    pub skip: Vec<String>,
    #[serde(default)]
    pub held_back: bool,
    #[serde(default)]
    patches_itself: bool,
    #[serde(default)]
    dev_dependencies: Table,
    /// By the name of a test that fails.
    #[serde(default)]
    pub failures: BTreeMap<String, Grade>,
}

/// What a failure has turned out to be.
#[derive(Clone, Copy, Deserialize, PartialEq, Eq, PartialOrd, Ord)]
#[serde(rename_all = "snake_case")]
pub enum Grade {
    /// The crate is unsound, or does less than its docs say.
    Bug,
    /// The crate breaks a rule, but perhaps with no harm.
    Arguable,
    /// The test can really fail, with nothing wrong in the crate.
    Flaky,
    /// The test cannot fail in that way.
    FalseAlarm,
}

/// By name.
pub fn entries() -> Result<BTreeMap<String, Entry>> {
    let text = files::read(&workspace::root().join("xtask/survey.toml"))?;
    Ok(toml::from_str(&text)?)
}

impl Entry {
    /// Where its copy and its results lie.
    pub fn folder(&self, name: &str) -> PathBuf {
        workspace::scratch().join(format!("survey/{name}-{}", self.version))
    }

    /// Copies the crate as it was published, and downloads what its tests need.
    pub fn unpack(&self, name: &str) -> Result<()> {
        let folder = self.folder(name);
        let source = self.download(name)?;
        if !folder.exists() {
            files::mirror(&source, &folder)?;
            // With current dependencies, crates share most of their builds.
            files::remove(&folder.join("Cargo.lock"))?;
        }
        let manifest = self.manifest(name, &source)?;
        files::write(&folder.join("Cargo.toml"), manifest.to_string())?;
        let mut fetch = cargo::command();
        fetch.args(["fetch", "--quiet"]).current_dir(&folder);
        ensure!(
            fetch.status()?.success(),
            "cannot download the dependencies of {name}"
        );
        Ok(())
    }

    /// Gives cargo's own copy.
    fn download(&self, name: &str) -> Result<PathBuf> {
        let fetcher = tempfile::tempdir()?;
        let wanted = format!(
            "[package]\nname = 'fetcher'\n[lib]\npath = 'lib.rs'\n[dependencies]\n{name} = '={}'\n",
            self.version
        );
        files::write(&fetcher.path().join("Cargo.toml"), wanted)?;
        let metadata = cargo_metadata::MetadataCommand::new()
            .current_dir(fetcher.path())
            .exec()?;
        let mut packages = metadata.packages.iter();
        let package = packages.find(|package| package.name == name);
        let source = package.and_then(|package| package.manifest_path.parent());
        Ok(source.context("cargo has not downloaded it")?.into())
    }

    fn manifest(&self, name: &str, source: &Path) -> Result<Table> {
        let mut manifest: Table = files::read(&source.join("Cargo.toml"))?.parse()?;
        // Otherwise cargo would take it for a stray member of this workspace.
        manifest.insert("workspace".into(), Table::new().into());
        if self.patches_itself {
            manifest.extend(format!("patch.crates-io.{name}.path = '.'").parse::<Table>()?);
        }
        let mut for_tests = match manifest.remove("dev-dependencies") {
            Some(Value::Table(published)) => published,
            _ => Table::new(),
        };
        for_tests.retain(|dependency, _| !BENCHMARK_CRATES.contains(&dependency));
        for_tests.extend(self.dev_dependencies.clone());
        manifest.insert("dev-dependencies".into(), for_tests.into());
        Ok(manifest)
    }
}
