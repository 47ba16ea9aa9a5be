//! cargo's record of one unit: the *fingerprint* by which it decides what to rebuild.
//!
//! This file alone knows cargo's two layouts of a profile's folder:
//!
//! | | old | new |
//! |---|---|---|
//! | fingerprint | `.fingerprint/NAME-HASH/` | `build/NAME/HASH/fingerprint/` |
//! | rustc's output | `deps/`, `examples/` or `build/NAME-HASH/` | `build/NAME/HASH/out/` |
//! | what a build script printed | `build/NAME-HASH/output` | `build/NAME/HASH/run/stdout` |

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use syncpetri_json::Value;

use crate::dep_info::{RustcDepInfo, Tracked};

/// Environment variables, each with its value if it was set.
pub(crate) type Variables = BTreeMap<String, Option<String>>;

/// Where a unit's records are.
#[derive(Clone, Debug)]
pub(crate) struct Location {
    pub(crate) package: String,
    /// The hash in the names of its files.
    id: String,
    profile_dir: PathBuf,
    /// The folder of its fingerprint.
    pub(crate) folder: PathBuf,
}

#[derive(Debug)]
pub(crate) struct Unit {
    pub(crate) location: Location,
    /// The kind and name of its target, such as `lib-serde` or `test-integration-test-mpsc`.
    pub(crate) name: String,
    pub(crate) fingerprint: Fingerprint,
}

/// The numbers are hashes, which can be compared only.
#[derive(Debug)]
pub(crate) struct Fingerprint {
    pub(crate) rustc: u64,
    features: BTreeSet<String>,
    declared_features: BTreeSet<String>,
    pub(crate) target: u64,
    pub(crate) profile: u64,
    /// Of the crate's root file.
    pub(crate) path: u64,
    pub(crate) deps: Vec<Dependency>,
    /// The variables that a build script watches.
    watched: Variables,
    pub(crate) rustflags: Vec<String>,
    /// Of the linker, and of a few unstable settings.
    pub(crate) config: u64,
    /// Zero unless the unit was built for a `--target`.
    pub(crate) compile_kind: u64,
}

#[derive(Debug)]
pub(crate) struct Dependency {
    pub(crate) package_id: u64,
    /// What the dependent's code calls it.
    pub(crate) name: String,
    pub(crate) fingerprint: u64,
}

impl Fingerprint {
    fn read(json: &Value) -> Option<Self> {
        // Each is a string that holds JSON.
        let names = |key| {
            let list: Value = json[key].as_str()?.parse().ok()?;
            list.map_items(Value::to_text)
        };
        let watched = json["local"].as_array()?.iter().filter_map(|input| {
            let variable = &input["RerunIfEnvChanged"];
            Some((variable["var"].to_text()?, variable["val"].to_text()))
        });
        Some(Self {
            rustc: json["rustc"].as_u64()?,
            features: names("features").unwrap_or_default(),
            declared_features: names("declared_features").unwrap_or_default(),
            target: json["target"].as_u64()?,
            profile: json["profile"].as_u64()?,
            path: json["path"].as_u64()?,
            deps: json["deps"].map_items(Dependency::read)?,
            watched: watched.collect(),
            rustflags: json["rustflags"].map_items(Value::to_text)?,
            config: json["config"].as_u64()?,
            compile_kind: json["compile_kind"].as_u64()?,
        })
    }
}

impl Dependency {
    fn read(json: &Value) -> Option<Self> {
        let [package_id, name, _is_public, fingerprint] = json.as_array()? else {
            return None;
        };
        Some(Self {
            package_id: package_id.as_u64()?,
            name: name.to_text()?,
            fingerprint: fingerprint.as_u64()?,
        })
    }
}

impl Location {
    /// That of the unit of `package` with this hash, if `profile_dir` has it.
    pub(crate) fn find(profile_dir: &Path, package: &str, id: &str) -> Option<Self> {
        let layouts = [
            format!(".fingerprint/{package}-{id}"),
            format!("build/{package}/{id}/fingerprint"),
        ];
        let mut folders = layouts.iter().map(|folder| profile_dir.join(folder));
        Some(Self {
            folder: folders.find(|folder| folder.is_dir())?,
            package: package.to_owned(),
            id: id.to_owned(),
            profile_dir: profile_dir.to_owned(),
        })
    }

    /// Those of all that was ever built in `profile_dir`.
    pub(crate) fn all(profile_dir: &Path) -> Vec<Self> {
        let mut all = Vec::new();
        for name in names_in(&profile_dir.join(".fingerprint")) {
            let parts = name.rsplit_once('-');
            all.extend(parts.and_then(|(package, id)| Self::find(profile_dir, package, id)));
        }
        let build = profile_dir.join("build");
        for package in names_in(&build) {
            let ids = names_in(&build.join(&package));
            all.extend(ids.filter_map(|id| Self::find(profile_dir, &package, &id)));
        }
        all
    }

    fn unit_name(&self) -> Option<String> {
        names_in(&self.folder).find_map(|name| Some(name.strip_suffix(".json")?.to_owned()))
    }

    /// The hash of its fingerprint, by which its dependents name it.
    pub(crate) fn fingerprint_hash(&self) -> Option<u64> {
        let hex = fs::read_to_string(self.folder.join(self.unit_name()?)).ok()?;
        // cargo writes its bytes from the lowest up.
        Some(u64::from_str_radix(&hex, 16).ok()?.swap_bytes())
    }

    pub(crate) fn read(&self) -> Option<Unit> {
        let name = self.unit_name()?;
        let json = fs::read_to_string(self.folder.join(format!("{name}.json"))).ok()?;
        Some(Unit {
            location: self.clone(),
            fingerprint: Fingerprint::read(&json.parse().ok()?)?,
            name,
        })
    }

    /// The `cfg`s that it set, if it is a run of a build script.
    pub(crate) fn script_cfgs(&self) -> BTreeSet<String> {
        let Self { package, id, .. } = self;
        let files = [
            format!("build/{package}-{id}/output"),
            format!("build/{package}/{id}/run/stdout"),
        ];
        let read = |file: &String| fs::read(self.profile_dir.join(file)).ok();
        let output = files.iter().find_map(read).unwrap_or_default();
        let cfg = |line: &str| {
            let directive = line.strip_prefix("cargo:")?.trim_start_matches(':');
            Some(directive.strip_prefix("rustc-cfg=")?.trim().to_owned())
        };
        let output = String::from_utf8_lossy(&output);
        output.lines().filter_map(cfg).collect()
    }
}

impl Unit {
    pub(crate) fn package(&self) -> &str {
        &self.location.package
    }

    pub(crate) fn features(&self) -> BTreeSet<String> {
        self.fingerprint.features.clone()
    }

    pub(crate) fn declared_features(&self) -> BTreeSet<String> {
        self.fingerprint.declared_features.clone()
    }

    /// True if both compile one target from one root file. A package's name alone does not tell.
    pub(crate) fn is_same_crate(&self, other: &Self) -> bool {
        self.package() == other.package()
            && self.name == other.name
            && self.fingerprint.path == other.fingerprint.path
    }

    pub(crate) fn is_script_run(&self) -> bool {
        self.name.starts_with("run-")
    }

    /// When its build ended.
    pub(crate) fn built_at(&self) -> Option<SystemTime> {
        let file = self.location.folder.join(&self.name);
        fs::metadata(file).ok()?.modified().ok()
    }

    fn tracked(&self) -> Tracked {
        let file = self.location.folder.join(format!("dep-{}", self.name));
        let bytes = fs::read(file).unwrap_or_default();
        Tracked::decode(&bytes).unwrap_or_default()
    }

    /// True for a path dependency or a member of the workspace, whose source can change in place.
    pub(crate) fn is_local(&self) -> bool {
        self.tracked().has_package_files
    }

    /// Those that its code read, or that its build script watches, but for those that cargo sets.
    pub(crate) fn variables(&self) -> Variables {
        let mut variables = self.tracked().variables;
        variables.extend(self.fingerprint.watched.clone());
        variables
    }

    /// What rustc says that it read.
    pub(crate) fn dep_info(&self) -> Option<RustcDepInfo> {
        let Location { package, id, .. } = &self.location;
        let (_, target) = self.kind_and_target()?;
        let name = target.replace('-', "_");
        let folders = [
            format!("build/{package}/{id}/out"),
            format!("build/{package}-{id}"),
            "deps".to_owned(),
            "examples".to_owned(),
        ];
        // The files of a dynamic library have no hash.
        let files = [format!("{name}-{id}.d"), format!("{name}.d")];
        let text = files.iter().find_map(|file| {
            let path = |folder| self.location.profile_dir.join(folder).join(file);
            let mut paths = folders.iter().map(path);
            paths.find_map(|path| fs::read_to_string(path).ok())
        })?;
        Some(RustcDepInfo::parse(&text))
    }

    /// Such as `("test", "mpsc")`. The kind of a test is the flag of cargo's that selects it.
    pub(crate) fn kind_and_target(&self) -> Option<(&str, &str)> {
        split_name(&self.name)
    }
}

fn split_name(unit: &str) -> Option<(&str, &str)> {
    if let Some(target) = unit.strip_prefix("build-script-") {
        return Some(("build-script", target));
    }
    let unit = unit.strip_prefix("test-").unwrap_or(unit);
    unit.trim_start_matches("integration-").split_once('-')
}

fn names_in(folder: &Path) -> impl Iterator<Item = String> + use<> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    entries.filter_map(|entry| entry.file_name().into_string().ok())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_target_may_have_dashes() {
        let test = split_name("test-integration-test-lib-a");
        assert_eq!(test, Some(("test", "lib-a")));
        assert_eq!(split_name("test-bin-a-b"), Some(("bin", "a-b")));
    }
}
