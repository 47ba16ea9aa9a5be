//! Finds arguments with which cargo gives every package the features that it had in the plain build.
//!
//! cargo unifies features over all the packages that a command selects, and `--features` reaches only
//! their direct dependencies. So a feature further down can be had only by selecting a member that
//! asks for it. We select as few as we can, since each brings more to build, and ask `cargo tree` what
//! a selection would give.

use std::collections::{BTreeMap, BTreeSet};

use syncpetri_protocol::Package;

use crate::cargo::{Cargo, Member, output_of};
use crate::compare::feature_difference;
use crate::graph::Graph;
use crate::store::Store;
use crate::{Build, TwinError};

#[derive(Clone)]
pub(crate) enum Selection {
    /// Members of the workspace, the test's own first, and arguments for features.
    Members(Vec<String>, Vec<String>),
    /// The arguments that the user gave.
    Invoked(Vec<String>),
}

/// By a package's name, the features of each of its versions, for the target and for the host.
struct Resolution(BTreeMap<String, Vec<BTreeSet<String>>>);

struct Search<'a> {
    cargo: &'a Cargo,
    plain: &'a Graph,
    wanted: Vec<(&'a str, BTreeSet<String>)>,
}

impl Selection {
    /// They are for a command that [`Cargo`] starts.
    pub(crate) fn arguments(&self, cargo: &Cargo) -> Vec<String> {
        match self {
            Self::Invoked(arguments) => arguments.clone(),
            Self::Members(names, features) => {
                let members = cargo.workspace.members.iter();
                let selected = members.filter(|member| names.contains(&member.name));
                // A dependency may have the same name.
                let spec = |member: &Member| format!("-p{}@{}", member.name, member.version);
                let manifest = format!("--manifest-path={}", cargo.manifest.display());
                let packages = selected.map(spec).chain([manifest]);
                packages.chain(features.iter().cloned()).collect()
            }
        }
    }
}

/// The selections that may give the plain build's features, the cheapest first. There is at least one.
///
/// `cargo tree` does not tell the host's features from the target's, so only a build shows for sure.
pub(crate) fn candidates(
    cargo: &Cargo,
    build: &Build,
    plain: &Graph,
) -> Result<Vec<Selection>, TwinError> {
    let units = plain.tested_units().filter(|unit| !unit.is_script_run());
    let wanted = units
        .map(|unit| (unit.package(), unit.features()))
        .collect();
    let search = Search {
        cargo,
        plain,
        wanted,
    };
    let (smallest, resolution) = search.smallest(build)?;
    let invoked = cargo.selection.clone().map(Selection::Invoked);
    match (search.difference(&resolution), invoked) {
        (None, invoked) => Ok([smallest].into_iter().chain(invoked).collect()),
        (Some(_), Some(invoked)) => Ok(vec![invoked]),
        (Some(difference), None) => Err(TwinError::Differs(difference)),
    }
}

/// The arguments of `cargo test` that build this test as it is now.
pub fn replay_arguments(package: Package, build: &Build) -> Result<Vec<String>, TwinError> {
    if let Some(arguments) = Store::of(build)?.replay_arguments() {
        return Ok(arguments);
    }
    let plain = Graph::of(build)?;
    let cargo = Cargo::new(package, build, plain.variables())?;
    let (mut arguments, features) = match candidates(&cargo, build, &plain)?.swap_remove(0) {
        Selection::Invoked(arguments) => (arguments, Vec::new()),
        Selection::Members(names, features) => {
            let packages = names.into_iter().flat_map(|name| ["-p".to_owned(), name]);
            (packages.collect(), features)
        }
    };
    arguments.extend(build.arguments());
    match cargo.profile.as_str() {
        "test" => {}
        "release" => arguments.push("--release".to_owned()),
        profile => arguments.extend(["--profile", profile].map(str::to_owned)),
    }
    arguments.extend(features);
    arguments.extend(cargo.platform_arguments().map(str::to_owned));
    arguments.extend(cargo.settings);
    Ok(arguments)
}

impl Search<'_> {
    /// Starts from the test's package, and adds to it whatever brings the features closer.
    fn smallest(&self, build: &Build) -> Result<(Selection, Resolution), TwinError> {
        let mut names = vec![build.unit.package().to_owned()];
        let mut members = self.cargo.workspace.members.iter();
        let own = members.find(|member| member.name == build.unit.package());
        let mut features = build.feature_arguments(own.map_or(&[], |own| &own.default_features));
        let resolve = |names: &[String], features: &[String]| {
            self.resolve(&Selection::Members(names.to_vec(), features.to_vec()))
        };
        let mut resolution = resolve(&names, &features)?;
        let direct = self.direct_features(build, &resolution);
        if !direct.is_empty() {
            features.extend(direct);
            resolution = resolve(&names, &features)?;
        }
        for member in self.members_that_may_help(&resolution) {
            if self.distance(&resolution) == Some(0) || names.contains(&member) {
                continue;
            }
            let more = [&names[..], &[member]].concat();
            // It fails if that member's dependencies were never fetched, and then it was not selected.
            if let Ok(wider) = resolve(&more, &features)
                && let Some(distance) = self.distance(&wider)
                && Some(distance) < self.distance(&resolution)
            {
                (names, resolution) = (more, wider);
            }
        }
        Ok((Selection::Members(names, features), resolution))
    }

    /// The arguments for the features that the test's direct dependencies lack.
    fn direct_features(&self, build: &Build, resolution: &Resolution) -> Vec<String> {
        let members = self.cargo.workspace.members.iter();
        let own = members.filter(|member| member.name == build.unit.package());
        let declared: Vec<_> = own.flat_map(|member| &member.dependencies).collect();
        let mut arguments = Vec::new();
        for dep in &self.plain.unit(self.plain.root).fingerprint.deps {
            let unit = self.plain.unit(dep.fingerprint);
            let entries = |rename: Option<&str>| -> Vec<_> {
                let entries = declared.iter().filter(|entry| {
                    let in_code = entry.rename.as_ref().map(|name| name.replace('-', "_"));
                    entry.name == unit.package() && in_code.as_deref() == rename
                });
                entries.collect()
            };
            let mut entries = [entries(Some(&dep.name)), entries(None)].into_iter();
            let Some(entries) = entries.find(|entries| !entries.is_empty()) else {
                continue;
            };
            let key = entries[0].rename.as_ref().unwrap_or(&entries[0].name);
            // Without the `?`, a dev-dependency that is also optional would be on for the library.
            let weak = if entries.iter().any(|entry| entry.optional) {
                "?"
            } else {
                ""
            };
            let missing = resolution.missing(unit.package(), &unit.features());
            let missing = missing.into_iter().flatten();
            arguments.extend(missing.map(|name| format!("--features={key}{weak}/{name}")));
        }
        arguments
    }

    /// The members that depend on a package whose features fall short.
    fn members_that_may_help(&self, resolution: &Resolution) -> BTreeSet<String> {
        let is_short = |(name, features): &&(&str, BTreeSet<String>)| {
            resolution
                .missing(name, features)
                .is_some_and(|missing| !missing.is_empty())
        };
        let short: BTreeSet<_> = self
            .wanted
            .iter()
            .filter(is_short)
            .map(|(name, _)| *name)
            .collect();
        if short.is_empty() {
            return BTreeSet::new();
        }
        let manifest = format!("--manifest-path={}", self.cargo.manifest.display());
        let arguments = [&manifest, "--workspace", "--prefix=depth", "--format= {p}"];
        // It fails if some member's dependencies were never fetched. The user's selection is left.
        let tree = self.tree(&arguments).unwrap_or_default();
        let mut dependents = BTreeMap::<&str, BTreeSet<&str>>::new();
        let mut path = Vec::new();
        for line in tree.lines() {
            let mut words = line.split(' ');
            if let (Some(Ok(depth)), Some(name)) = (words.next().map(str::parse), words.next()) {
                path.truncate(depth);
                dependents.entry(name).or_default().extend(path.last());
                path.push(name);
            }
        }
        let mut above = BTreeSet::new();
        let mut pending: Vec<_> = short.into_iter().collect();
        while let Some(name) = pending.pop() {
            if above.insert(name) {
                pending.extend(dependents.get(name).into_iter().flatten());
            }
        }
        let members = self.cargo.workspace.members.iter();
        let names = members.map(|member| member.name.clone());
        names.filter(|name| above.contains(name.as_str())).collect()
    }

    fn resolve(&self, selection: &Selection) -> Result<Resolution, TwinError> {
        let selection = selection.arguments(self.cargo);
        let mut arguments = vec!["--prefix=none", "--format={f} {p}"];
        arguments.extend(selection.iter().map(String::as_str));
        let mut packages = BTreeMap::<_, Vec<_>>::new();
        for line in self.tree(&arguments)?.lines() {
            let mut words = line.split(' ');
            if let (Some(features), Some(name)) = (words.next(), words.next()) {
                let features = features.split_terminator(',').map(str::to_owned);
                packages
                    .entry(name.to_owned())
                    .or_default()
                    .push(features.collect());
            }
        }
        Ok(Resolution(packages))
    }

    fn tree(&self, arguments: &[&str]) -> Result<String, TwinError> {
        let mut tree = self.cargo.command("tree");
        tree.arg("--edges=normal,build,dev").args(arguments);
        let tree = output_of(tree.args(self.cargo.platform_arguments()))?;
        Ok(String::from_utf8_lossy(&tree).into_owned())
    }

    /// How many packages and features are missing. None if some package has too many features.
    fn distance(&self, resolution: &Resolution) -> Option<usize> {
        let distance = |(name, features): &(&str, BTreeSet<String>)| match resolution.0.get(*name) {
            Some(_) => Some(resolution.missing(name, features)?.len()),
            None => Some(1 + features.len()),
        };
        self.wanted.iter().map(distance).sum()
    }

    /// Names a package with other features. One that is missing altogether follows from such a one.
    fn difference(&self, resolution: &Resolution) -> Option<String> {
        self.wanted.iter().find_map(|(name, features)| {
            let given = resolution.0.get(*name)?.iter();
            let closest = given.min_by_key(|given| given.symmetric_difference(features).count())?;
            feature_difference(name, features, closest)
        })
    }
}

impl Resolution {
    /// Those of `wanted` that the package lacks. None if it is absent, or has others.
    fn missing(&self, package: &str, wanted: &BTreeSet<String>) -> Option<BTreeSet<String>> {
        let given = self.0.get(package)?.iter();
        let subsets = given.filter(|given| given.is_subset(wanted));
        Some(wanted - subsets.max_by_key(|given| given.len())?)
    }
}
