//! Checks, unit by unit, that the twin is the same program as the test.

use std::collections::BTreeSet;

use crate::cargo::Cargo;
use crate::fingerprint::{Dependency, Unit};
use crate::graph::{Graph, UnitId};

pub(crate) struct Comparison<'a> {
    pub(crate) cargo: &'a Cargo,
    pub(crate) plain: &'a Graph,
    pub(crate) twin: &'a Graph,
    /// True if the profile asks for link-time optimisation.
    pub(crate) has_lto: bool,
}

impl<'a> Comparison<'a> {
    /// Each unit under test with the twin's copy of it, or the first difference.
    pub(crate) fn pairs(&self) -> Result<Vec<(&'a Unit, &'a Unit)>, String> {
        let mut seen = BTreeSet::new();
        let mut pending = vec![(self.plain.root, self.twin.root)];
        while let Some((plain, twin)) = pending.pop() {
            if seen.insert((plain, twin)) {
                self.check_unit(plain, twin)?;
                pending.extend(self.dependencies(plain, twin)?);
            }
        }
        // Other features would explain other `cfg`s, so those come first.
        for (plain, twin) in &seen {
            self.check_script(*plain, *twin)?;
        }
        let units = |(plain, twin)| (self.plain.unit(plain), self.twin.unit(twin));
        Ok(seen.into_iter().map(units).collect())
    }

    fn check_unit(&self, plain_id: UnitId, twin_id: UnitId) -> Result<(), String> {
        let (plain, twin) = (self.plain.unit(plain_id), self.twin.unit(twin_id));
        let package = plain.package();
        if let Some(difference) = feature_difference(package, &plain.features(), &twin.features()) {
            return Err(difference);
        }
        let (ours, theirs) = (&plain.fingerprint, &twin.fingerprint);
        // cargo's profile for a build script or macro depends on `--target`, which the twin needs.
        let is_linked = theirs.compile_kind != 0;
        // With LTO, a library's profile also depends on which other targets the command built.
        let has_own_profile = is_linked && (!self.has_lto || plain_id == self.plain.root);
        let aspects = [
            ("compiler", ours.rustc != theirs.rustc),
            ("target or edition", ours.target != theirs.target),
            ("source folder", ours.path != theirs.path),
            ("profile", has_own_profile && ours.profile != theirs.profile),
            ("linker", is_linked && ours.config != theirs.config),
        ];
        if let Some((aspect, _)) = aspects.iter().find(|(_, differs)| *differs) {
            return Err(format!("`{package}` has another {aspect} in the twin"));
        }
        let in_twin = twin.variables();
        let is_overridden = |name: &str| self.cargo.overrides.iter().any(|(own, _)| own == name);
        // The values stay out of the message, since a build may read secrets.
        for (name, value) in plain.variables() {
            if in_twin.get(&name).is_some_and(|other| *other != value) && !is_overridden(&name) {
                return Err(format!(
                    "`{package}` reads another value of `{name}` in the twin"
                ));
            }
        }
        Ok(())
    }

    fn dependencies(&self, plain: UnitId, twin: UnitId) -> Result<Vec<(UnitId, UnitId)>, String> {
        let package = self.plain.unit(plain).package();
        let mut in_twin: Vec<_> = self.twin.unit(twin).fingerprint.deps.iter().collect();
        let mut pairs = Vec::new();
        for dep in &self.plain.unit(plain).fingerprint.deps {
            let is_same =
                |other: &&Dependency| other.package_id == dep.package_id && other.name == dep.name;
            let copy = in_twin
                .iter()
                .position(is_same)
                .map(|position| in_twin.remove(position));
            if self.plain.is_syncpetri(dep) {
                continue;
            }
            let Some(copy) = copy else {
                let name = self.plain.unit(dep.fingerprint).package();
                return Err(format!(
                    "in the twin, `{package}` lacks the test's version of `{name}`"
                ));
            };
            pairs.push((dep.fingerprint, copy.fingerprint));
        }
        in_twin.retain(|dep| !self.twin.is_syncpetri(dep));
        match in_twin
            .first()
            .map(|dep| self.twin.unit(dep.fingerprint).package())
        {
            Some(name) => Err(format!("`{package}` depends on `{name}` only in the twin")),
            None => Ok(pairs),
        }
    }

    /// A build script may read what it does not declare. Its `cfg`s show whether that mattered.
    fn check_script(&self, plain: UnitId, twin: UnitId) -> Result<(), String> {
        let unit = self.plain.unit(plain);
        if !unit.is_script_run() {
            return Ok(());
        }
        let cfgs = |graph: &Graph, id| -> Vec<_> {
            let runs = graph.locations(id).iter();
            runs.map(|run| run.script_cfgs()).collect()
        };
        let (in_test, in_twin) = (cfgs(self.plain, plain), cfgs(self.twin, twin));
        if in_test.iter().any(|cfgs| in_twin.contains(cfgs)) {
            return Ok(());
        }
        let subject = format!("the build script of `{}` sets", unit.package());
        set_difference(&subject, &in_test[0], &in_twin[0]).map_or(Ok(()), Err)
    }
}

pub(crate) fn feature_difference(
    package: &str,
    in_test: &BTreeSet<String>,
    in_twin: &BTreeSet<String>,
) -> Option<String> {
    set_difference(&format!("`{package}` has the feature"), in_test, in_twin)
}

fn set_difference(
    subject: &str,
    in_test: &BTreeSet<String>,
    in_twin: &BTreeSet<String>,
) -> Option<String> {
    let name = in_test.symmetric_difference(in_twin).next()?;
    let side = if in_test.contains(name) {
        "test"
    } else {
        "twin"
    };
    Some(format!("{subject} `{name}` only in the {side}"))
}
