//! The features of a test's direct dependencies, to which the command line or another package may have added.

use std::io;

use serde::Deserialize;
use syncpetri_protocol::Package;

use crate::Build;
use crate::twin::{TwinError, cargo, output_of};

/// One feature of a dependency.
pub(crate) struct Feature {
    package: String,
    /// What the manifest calls that package.
    key: String,
    name: String,
}

#[derive(Deserialize)]
struct Metadata {
    packages: Vec<Member>,
}

#[derive(Deserialize)]
struct Member {
    name: String,
    dependencies: Vec<Dependency>,
}

#[derive(Deserialize)]
struct Dependency {
    name: String,
    rename: Option<String>,
    optional: bool,
}

impl Feature {
    pub(crate) fn argument(&self) -> String {
        format!("--features={}/{}", self.key, self.name)
    }
}

/// Those that this build had.
pub(crate) fn of_dependencies(package: Package, build: &Build) -> Result<Vec<Feature>, TwinError> {
    let json = output_of(cargo(package, "metadata").args(["--no-deps", "--format-version=1"]))?;
    let metadata: Metadata = serde_json::from_slice(&json).map_err(io::Error::from)?;
    let members = metadata.packages.iter();
    let own = members.filter(|member| member.name == package.name);
    let dependencies = Vec::from_iter(own.flat_map(|member| &member.dependencies));
    let is_used = |hash: u64| build.fingerprint.deps.iter().any(|dep| dep.3 == hash);
    let mut features = Vec::new();
    for dependency in &dependencies {
        let key = dependency.rename.as_ref().unwrap_or(&dependency.name);
        // To name an optional one would turn it on for the library too.
        let mut namesakes = dependencies.iter().filter(|it| it.name == dependency.name);
        let is_ambiguous = namesakes.any(|it| it.rename != dependency.rename || it.optional);
        if is_ambiguous && !build.fingerprint.features().contains(key) {
            continue;
        }
        for (_, unit) in (build.units_of(&dependency.name).iter()).filter(|it| is_used(it.0)) {
            features.extend(unit.features().into_iter().map(|name| Feature {
                package: dependency.name.clone(),
                key: key.clone(),
                name,
            }));
        }
    }
    Ok(features)
}

/// The arguments of cargo for those that a build of this package alone would lack.
pub fn added_features(package: Package, build: &Build) -> Result<Vec<String>, TwinError> {
    let mut tree = cargo(package, "tree");
    tree.args([
        "--frozen",
        "--depth=1",
        "--edges=normal,dev",
        "--prefix=none",
    ])
    .arg("--format={f} {p}")
    .args(build.feature_arguments());
    let tree = output_of(&mut tree)?;
    let tree = String::from_utf8_lossy(&tree);
    let is_implied = |feature: &Feature| {
        tree.lines().any(|line| {
            let mut words = line.split(' ');
            let mut names = words.next().unwrap_or_default().split(',');
            words.next() == Some(&feature.package) && names.any(|name| name == feature.name)
        })
    };
    let mut features = of_dependencies(package, build)?;
    features.retain(|feature| !is_implied(feature));
    Ok(features.iter().map(Feature::argument).collect())
}
