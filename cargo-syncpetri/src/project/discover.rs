//! Finds suites by running their test binaries, in which each suite's `suite_is_ready` test exports
//! its net. Unlike a search of the source, this also finds a suite that a macro declares.

use anyhow::{Context, Result, bail, ensure};
use serde_json::Value;
use syncpetri_suite::{ADAPTER_FILE, Export, READY_TEST, env, may_declare_suite};

use super::package::declares_module;
use super::{CompileError, Package, Selection, Suite, Tests};
use crate::ui;

pub(super) const VERSIONS_DIFFER: &str = concat!(
    "cannot read what the tests wrote; this command is version ",
    env!("CARGO_PKG_VERSION"),
    ", so use the same version of the crate `syncpetri`"
);

/// A package, with those of its suites that were asked for.
pub struct PackageSuites {
    pub package: Package,
    pub suites: Vec<Suite>,
}

/// The selected suites, by package. It is an error if there are none.
pub fn discover(selection: &Selection) -> Result<Vec<PackageSuites>> {
    let mut found = Vec::new();
    let mut seen = Vec::new();
    for package in Package::selected(&selection.cargo)? {
        let targets = targets(&package, selection);
        if targets.is_empty() {
            continue;
        }
        let mut suites = suites(&package, targets)?;
        seen.extend(suites.iter().map(|suite| suite.name.clone()));
        suites.retain(|suite| selection.suite.is_empty() || selection.suite.contains(&suite.name));
        check_names(&package, &suites, selection)?;
        found.push(PackageSuites { package, suites });
    }
    ensure!(
        !seen.is_empty(),
        "found no `#[syncpetri::scenarios]` module in the selected tests; `cargo syncpetri init` writes one"
    );
    if let Some(name) = selection.suite.iter().find(|name| !seen.contains(name)) {
        bail!("there is no suite `{name}`; found {}", seen.join(", "));
    }
    Ok(found)
}

/// Like [`discover`], but leaves out the suites that have no model. It is an error if no suite is
/// left, or if `--suite` names one without a model.
pub fn discover_with_models(selection: &Selection) -> Result<Vec<PackageSuites>> {
    let mut found = discover(selection)?;
    let suites = || found.iter().flat_map(|found| &found.suites);
    if !selection.suite.is_empty() || !suites().any(Suite::has_model) {
        suites().try_for_each(Suite::ensure_model)?;
    }
    for package in &mut found {
        package.suites.retain(Suite::has_model);
    }
    Ok(found)
}

/// The cargo arguments that select the test targets to build: as few as are sure to contain the
/// selected suites.
fn targets(package: &Package, selection: &Selection) -> Vec<String> {
    let all = &package.manifest.targets;
    let tests = || all.iter().filter(|target| target.is_test());
    let argument = |target: &cargo_metadata::Target| format!("--test={}", target.name);
    if selection.lib || !selection.test.is_empty() {
        let named = tests().filter(|target| selection.test.contains(&target.name));
        let lib = selection.lib && all.iter().any(super::suite::is_library);
        return named
            .map(argument)
            .chain(lib.then(|| "--lib".to_owned()))
            .collect();
    }
    let declaring_target = |suite: &String| {
        tests()
            .find(|target| declares_module(target.src_path.as_std_path(), suite))
            .map(argument)
    };
    let declaring_targets: Option<Vec<_>> = selection.suite.iter().map(declaring_target).collect();
    declaring_targets
        .filter(|targets| !targets.is_empty())
        .unwrap_or_else(|| vec!["--tests".to_owned()])
}

/// Builds the targets, and reads their suites. It first tries the same build as `cargo test`, which
/// may be up to date. If that fails, a cache file may be the cause, so it builds again with an
/// empty cache.
fn suites(package: &Package, targets: Vec<String>) -> Result<Vec<Suite>> {
    let mut tests = Tests::new(package, targets).without_twin();
    let empty = package.temporary_folder()?;
    let errors = tests.build("to find their suites")?;
    if !errors.is_empty() {
        tests = tests.with_env(env::CACHE, empty.path());
        tests.build_or_fail("again, without their caches")?;
    }
    let ran = tests.collect::<Value>(env::EXPORT, &[READY_TEST.to_owned()])?;
    ensure!(
        ran.output.status.success(),
        "cannot run the tests of {}:\n{}",
        package.name,
        ran.transcript()
    );
    let suite = |export: Value| {
        ensure!(export["version"] == Export::VERSION, VERSIONS_DIFFER);
        let mut suite = Suite::new(
            package,
            serde_json::from_value(export).context(VERSIONS_DIFFER)?,
        )?;
        note_errors(&mut suite, &errors);
        Ok(suite)
    };
    ran.records.into_iter().map(suite).collect()
}

/// Records in `suite` which of its cache files the errors point at.
fn note_errors(suite: &mut Suite, errors: &[CompileError]) {
    for error in errors {
        // A step with a wrong signature fails where the macro calls it, which rustc reports at the
        // suite's module.
        let is_in_macro_output =
            suite.inline.is_none() && error.files.first() == Some(&suite.source);
        let file = error.file_in(suite.cache_dir());
        if let Some(file) = file.or_else(|| is_in_macro_output.then(|| ADAPTER_FILE.to_owned())) {
            suite
                .compile_errors
                .entry(file)
                .or_insert_with(|| error.rendered.clone());
        }
    }
}

fn check_names(package: &Package, suites: &[Suite], selection: &Selection) -> Result<()> {
    for (position, suite) in suites.iter().enumerate() {
        if let Some(duplicate) = suites[..position]
            .iter()
            .find(|other| other.name == suite.name)
        {
            bail!(
                "{} and {} have the same name; rename one, or choose one with `--test` or `--lib`",
                duplicate.export.module_path,
                suite.export.module_path
            );
        }
    }
    for name in package.manifest_settings.suites.keys() {
        let is_known = suites.iter().any(|suite| suite.name == *name);
        if selection.is_unfiltered() && !is_known && !may_declare_suite(package.root(), name) {
            ui::warning(format_args!(
                "[package.metadata.syncpetri.suites.{name}] names no suite"
            ));
        }
    }
    Ok(())
}

/// The selected suite, which must be the only one.
pub fn discover_one(selection: &Selection) -> Result<(Package, Suite)> {
    let mut found = discover(selection)?;
    found.retain(|found| !found.suites.is_empty());
    let names: Vec<_> = found
        .iter()
        .flat_map(|found| &found.suites)
        .map(|suite| suite.name.as_str())
        .collect();
    ensure!(
        names.len() == 1,
        "choose one suite with `--suite`: {}",
        names.join(", ")
    );
    let PackageSuites {
        package,
        mut suites,
    } = found.remove(0);
    Ok((package, suites.remove(0)))
}
