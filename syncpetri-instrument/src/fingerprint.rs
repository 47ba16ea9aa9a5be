//! How cargo built the running test.
//!
//! No variable tells a test its features or flags, but cargo records them beside it, in the
//! *fingerprint* by which it decides what to rebuild.

use std::path::{Path, PathBuf};
use std::{env, fs};

use serde::Deserialize;
use serde::de::IgnoredAny;

/// How a test binary was built.
#[derive(Debug)]
pub struct Build {
    /// Such as `target/debug`.
    pub(crate) profile_dir: PathBuf,
    /// Such as `--test mpsc`.
    target: Vec<String>,
    pub(crate) fingerprint: Fingerprint,
}

#[derive(Debug, Deserialize)]
pub(crate) struct Fingerprint {
    /// A list, as JSON.
    features: String,
    declared_features: String,
    pub(crate) rustflags: Vec<String>,
    /// The name and the hash of each direct dependency are its second and fourth part.
    pub(crate) deps: Vec<(IgnoredAny, String, IgnoredAny, u64)>,
    /// Zero unless cargo was given a platform.
    compile_kind: u64,
}

impl Build {
    /// None if the binary is not where cargo built it.
    pub fn of_this_test(package: &str) -> Option<Self> {
        let binary = env::current_exe().ok()?;
        let (_, hash) = binary.file_stem()?.to_str()?.rsplit_once('-')?;
        let mut folders = binary.ancestors().skip(1).take(5);
        let (profile_dir, folder) = folders.find_map(|profile_dir| {
            let mut layouts = [
                format!(".fingerprint/{package}-{hash}"),
                format!("build/{package}/{hash}/fingerprint"),
            ]
            .into_iter()
            .map(|folder| profile_dir.join(folder));
            Some((profile_dir, layouts.find(|folder| folder.is_dir())?))
        })?;
        let file = json_file(&folder)?;
        Some(Self {
            profile_dir: profile_dir.to_owned(),
            target: target_arguments(file.file_stem()?.to_str()?)?,
            fingerprint: Fingerprint::read(&file)?,
        })
    }

    /// The arguments of `cargo test` that choose this target, its profile and its features.
    pub fn arguments(&self) -> Vec<String> {
        let mut arguments = self.target.clone();
        match self.profile() {
            "test" => {}
            "release" => arguments.push("--release".to_owned()),
            profile => arguments.extend(["--profile", profile].map(str::to_owned)),
        }
        arguments.extend(self.feature_arguments());
        arguments
    }

    pub(crate) fn feature_arguments(&self) -> Vec<String> {
        let mut arguments = Vec::new();
        let mut features = self.fingerprint.features();
        let is_default = |feature: &String| feature == "default";
        let declared = list(&self.fingerprint.declared_features);
        if declared.iter().any(is_default) && !features.iter().any(is_default) {
            arguments.push("--no-default-features".to_owned());
        }
        features.retain(|feature| !is_default(feature));
        if !features.is_empty() {
            arguments.extend(["--features".to_owned(), features.join(",")]);
        }
        arguments
    }

    /// The value of `--target`, if cargo was given one.
    pub fn platform(&self) -> Option<&str> {
        let folder = self.profile_dir.parent()?.file_name()?.to_str()?;
        (self.fingerprint.compile_kind != 0).then_some(folder)
    }

    pub(crate) fn profile(&self) -> &str {
        match self.profile_dir.file_name().and_then(|name| name.to_str()) {
            Some("debug") | None => "test",
            Some(profile) => profile,
        }
    }

    /// The fingerprints of the units of `package` in this profile, each with its hash.
    pub(crate) fn units_of(&self, package: &str) -> Vec<(u64, Fingerprint)> {
        let is_own = |folder: &PathBuf| {
            let name = folder.file_name().and_then(|name| name.to_str());
            let parts = name.and_then(|name| name.rsplit_once('-'));
            parts.is_some_and(|(name, _hash)| name == package)
        };
        let flat = children(&self.profile_dir.join(".fingerprint")).filter(is_own);
        let nested = children(&self.profile_dir.join("build").join(package));
        let folders = flat.chain(nested.map(|unit| unit.join("fingerprint")));
        let read = |folder: PathBuf| {
            let file = json_file(&folder)?;
            let hash = fs::read_to_string(file.with_extension("")).ok()?;
            // cargo writes its bytes from the lowest up.
            let hash = u64::from_str_radix(&hash, 16).ok()?.swap_bytes();
            Some((hash, Fingerprint::read(&file)?))
        };
        folders.filter_map(read).collect()
    }
}

impl Fingerprint {
    fn read(file: &Path) -> Option<Self> {
        serde_json::from_slice(&fs::read(file).ok()?).ok()
    }

    pub(crate) fn features(&self) -> Vec<String> {
        list(&self.features)
    }
}

fn list(json: &str) -> Vec<String> {
    serde_json::from_str(json).unwrap_or_default()
}

fn children(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    entries.map(|entry| entry.path())
}

fn json_file(folder: &Path) -> Option<PathBuf> {
    children(folder).find(|file| file.extension().is_some_and(|it| it == "json"))
}

/// From the name of a fingerprint's file, such as `test-integration-test-mpsc`.
fn target_arguments(unit: &str) -> Option<Vec<String>> {
    let unit = unit.strip_prefix("test-")?;
    if unit.starts_with("lib-") {
        return Some(vec!["--lib".to_owned()]);
    }
    let (kind, name) = unit.trim_start_matches("integration-").split_once('-')?;
    Some(vec![format!("--{kind}"), name.to_owned()])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn this_test_knows_how_it_was_built() {
        let build = Build::of_this_test(env!("CARGO_PKG_NAME")).unwrap();
        assert_eq!(build.arguments()[0], "--lib");
        let mut deps = build.fingerprint.deps.iter();
        let (.., hash) = deps.find(|(_, name, ..)| name == "serde").unwrap();
        let mut units = build.units_of("serde").into_iter();
        let (_, serde) = units.find(|(own, _)| own == hash).unwrap();
        assert!(serde.features().contains(&"derive".to_owned()));
    }

    #[test]
    fn a_target_may_have_dashes() {
        let arguments = target_arguments("test-integration-test-lib-a").unwrap();
        assert_eq!(arguments, ["--test", "lib-a"]);
        assert_eq!(target_arguments("test-bin-a-b").unwrap(), ["--bin", "a-b"]);
    }
}
