//! How cargo built a test binary. No variable tells a test that, but cargo's records lie beside it.

use std::env;
use std::path::{Path, PathBuf};

use crate::fingerprint::{Location, Unit};

/// How a test binary was built.
#[derive(Debug)]
pub struct Build {
    pub(crate) binary: PathBuf,
    /// Such as `target/debug`.
    pub(crate) profile_dir: PathBuf,
    pub(crate) unit: Unit,
}

impl Build {
    /// None if the binary is not where cargo built it.
    pub fn of_this_test(package: &str) -> Option<Self> {
        Self::of(&env::current_exe().ok()?, package)
    }

    pub(crate) fn of(binary: &Path, package: &str) -> Option<Self> {
        let (_, id) = binary.file_stem()?.to_str()?.rsplit_once('-')?;
        let mut folders = binary.ancestors().skip(1).take(5);
        let (profile_dir, location) =
            folders.find_map(|folder| Some((folder, Location::find(folder, package, id)?)))?;
        Some(Self {
            binary: binary.to_owned(),
            profile_dir: profile_dir.to_owned(),
            unit: location.read()?,
        })
    }

    /// The arguments of `cargo test` that choose this target, such as `--test mpsc`.
    pub fn arguments(&self) -> Vec<String> {
        match self.unit.kind_and_target() {
            Some(("lib", _)) | None => vec!["--lib".to_owned()],
            Some((kind, name)) => vec![format!("--{kind}"), name.to_owned()],
        }
    }

    /// Those that choose the features of the test's own package.
    pub(crate) fn feature_arguments(&self, default_features: &[String]) -> Vec<String> {
        let mut arguments = Vec::new();
        let mut features = self.unit.features();
        if features.remove("default") {
            features.retain(|name| !default_features.contains(name));
        } else if self.unit.declared_features().contains("default") {
            arguments.push("--no-default-features".to_owned());
        }
        if !features.is_empty() {
            let features: Vec<_> = features.into_iter().collect();
            arguments.extend(["--features".to_owned(), features.join(",")]);
        }
        arguments
    }

    /// The value of `--target`, if cargo was given one.
    pub(crate) fn platform(&self) -> Option<&str> {
        let folder = self.profile_dir.parent()?.file_name()?.to_str()?;
        (self.unit.fingerprint.compile_kind != 0).then_some(folder)
    }

    /// The profile that `cargo test` builds in this folder.
    pub(crate) fn profile(&self) -> &str {
        match self.profile_dir.file_name().and_then(|name| name.to_str()) {
            Some("debug") | None => "test",
            Some(profile) => profile,
        }
    }

    /// The folders of its units. With `--target`, build scripts and macros have their own.
    pub(crate) fn profile_dirs(&self) -> Vec<PathBuf> {
        let host = self.platform().and_then(|_| {
            let target_dir = self.profile_dir.ancestors().nth(2)?;
            Some(target_dir.join(self.profile_dir.file_name()?))
        });
        [self.profile_dir.clone()].into_iter().chain(host).collect()
    }

    /// The rustflags of its build scripts and macros, from which `--target` keeps them.
    pub(crate) fn host_rustflags(&self) -> &[String] {
        match self.platform() {
            Some(_) => &[],
            None => &self.unit.fingerprint.rustflags,
        }
    }
}
