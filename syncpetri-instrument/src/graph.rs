//! All the units that went into a test binary, and which of them are SyncPetri's.

use std::collections::{BTreeMap, BTreeSet};

use crate::fingerprint::{Dependency, Location, Unit, Variables};
use crate::flags::SPARED;
use crate::{Build, TwinError};

/// The package that users depend on. The names of our other packages start with its name.
const FACADE: &str = "syncpetri";

/// The hash of a unit's fingerprint.
pub(crate) type UnitId = u64;

pub(crate) struct Graph {
    pub(crate) root: UnitId,
    units: BTreeMap<UnitId, Unit>,
    /// Runs of one build script in several profiles can have the same fingerprint.
    locations: BTreeMap<UnitId, Vec<Location>>,
    /// SyncPetri, and all that it depends on.
    below_facade: BTreeSet<UnitId>,
}

impl Graph {
    pub(crate) fn of(build: &Build) -> Result<Self, TwinError> {
        let mut locations = BTreeMap::<_, Vec<_>>::new();
        for location in build
            .profile_dirs()
            .iter()
            .flat_map(|dir| Location::all(dir))
        {
            if let Some(id) = location.fingerprint_hash() {
                locations.entry(id).or_default().push(location);
            }
        }
        let is_gone = |name: &str| {
            TwinError::Differs(format!(
                "`{name}` has been cleaned or built again since this test was built"
            ))
        };
        let package = build.unit.package();
        let root = build.unit.location.fingerprint_hash();
        let root = root.ok_or_else(|| is_gone(package))?;
        let mut units = BTreeMap::new();
        let mut pending = vec![(root, package.to_owned())];
        while let Some((id, name)) = pending.pop() {
            if units.contains_key(&id) {
                continue;
            }
            let unit = locations.get(&id).and_then(|found| found[0].read());
            let unit = unit.ok_or_else(|| is_gone(&name))?;
            for dep in &unit.fingerprint.deps {
                let is_script = dep.name.starts_with("build_script_");
                let name = if is_script { unit.package() } else { &dep.name };
                pending.push((dep.fingerprint, name.to_owned()));
            }
            units.insert(id, unit);
        }
        let mut graph = Self {
            root,
            units,
            locations,
            below_facade: BTreeSet::new(),
        };
        let facades = graph.units.iter();
        let facades = facades.filter(|(_, unit)| unit.package() == FACADE);
        graph.below_facade = graph.reachable(facades.map(|(id, _)| *id).collect(), |_| true);
        Ok(graph)
    }

    fn reachable(
        &self,
        mut pending: Vec<UnitId>,
        follows: impl Fn(&Dependency) -> bool,
    ) -> BTreeSet<UnitId> {
        let mut seen = BTreeSet::new();
        while let Some(id) = pending.pop() {
            if seen.insert(id) {
                let deps = self.unit(id).fingerprint.deps.iter();
                pending.extend(deps.filter(|dep| follows(dep)).map(|dep| dep.fingerprint));
            }
        }
        seen
    }

    pub(crate) fn unit(&self, id: UnitId) -> &Unit {
        &self.units[&id]
    }

    pub(crate) fn locations(&self, id: UnitId) -> &[Location] {
        &self.locations[&id]
    }

    /// True if it is one of SyncPetri's own packages, which a twin builds differently.
    pub(crate) fn is_syncpetri(&self, dep: &Dependency) -> bool {
        let unit = self.unit(dep.fingerprint);
        let mut below_facade = self.below_facade.iter().map(|id| self.unit(*id));
        unit.package().starts_with(FACADE) && below_facade.any(|own| own.is_same_crate(unit))
    }

    /// The code under test: all but SyncPetri, and what only SyncPetri uses.
    pub(crate) fn tested_units(&self) -> impl Iterator<Item = &Unit> {
        let ids = self.reachable(vec![self.root], |dep| !self.is_syncpetri(dep));
        ids.into_iter().map(|id| self.unit(id))
    }

    /// The name and the root file of each library that is not to be instrumented.
    ///
    /// A package that only has the name of one, or is another version of it, is code under test.
    pub(crate) fn spared(&self) -> BTreeSet<(&str, String)> {
        let units = self.below_facade.iter().map(|id| self.unit(*id));
        units
            .filter(|unit| SPARED.contains(&unit.package()) && unit.name.starts_with("lib-"))
            .filter_map(|unit| Some((unit.package(), unit.dep_info()?.files.into_iter().next()?)))
            .collect()
    }

    /// The packages that do not depend on the user's crate: SyncPetri's, and all that they use.
    pub(crate) fn reusable(&self) -> BTreeSet<&str> {
        let units = self.below_facade.iter().map(|id| self.unit(*id));
        units.map(Unit::package).collect()
    }

    /// The environment of the build, as far as any unit read it.
    pub(crate) fn variables(&self) -> Variables {
        self.units.values().flat_map(Unit::variables).collect()
    }
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    #[test]
    fn this_test_knows_how_it_was_built() {
        let build = Build::of_this_test(env!("CARGO_PKG_NAME")).unwrap();
        assert_eq!(build.arguments(), ["--lib"]);
        assert_eq!(
            build.unit.dep_info().unwrap().files[0],
            "syncpetri-instrument/src/lib.rs"
        );
        assert!(build.unit.is_local());

        let graph = Graph::of(&build).unwrap();
        let is_libc = |unit: &&Unit| unit.name == "lib-libc";
        let downloaded = graph.tested_units().find(is_libc).unwrap();
        assert!(downloaded.features().contains("std") && !downloaded.is_local());
        // The one is read by our code, and the other is watched by a build script.
        let variables = graph.variables();
        let incremental = option_env!("CARGO_INCREMENTAL").map(str::to_owned);
        assert_eq!(variables["CARGO_INCREMENTAL"], incremental);
        assert!(variables.contains_key("RUST_LIBC_UNSTABLE_FREEBSD_VERSION"));
        assert!(!variables.contains_key("CARGO_PKG_NAME"));
    }
}
