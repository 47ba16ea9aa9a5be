//! The CPU time from an empty target folder to the first result of a one-line test.

use std::path::Path;
use std::process::Command;

use anyhow::{Result, ensure};
use tempfile::TempDir;

use super::Figures;
use super::usage::Usage;
use crate::{cargo, files, workspace};

/// The last commit at which each crate built all of SyncPetri twice.
const BASELINE: &str = "5e19f69";

const TEST: &str = "#[cfg(test)] #[syncpetri::test] fn adds() { assert_eq!(1 + 1, 2) }";

#[derive(Clone, Copy, PartialEq)]
enum Features {
    Default,
    AttributeAlone,
}

pub fn measure() -> Result<Figures> {
    let scratch = TempDir::new()?;
    let baseline = scratch.path().join("baseline");
    let mut clone = Command::new("git");
    Usage::of(clone.arg("clone").arg(workspace::root()).arg(&baseline))?;
    let mut checkout = Command::new("git");
    Usage::of(checkout.current_dir(&baseline).args(["checkout", BASELINE]))?;
    let before = first_run(&baseline, Features::Default, TempDir::new()?.path())?;

    let mut figures = Figures::from([("first_run_baseline_cpu_s".to_owned(), before)]);
    for (name, features) in [
        ("attribute", Features::AttributeAlone),
        ("default", Features::Default),
    ] {
        let cache = TempDir::new()?;
        for state in ["empty", "warm"] {
            let seconds = first_run(workspace::root(), features, cache.path())?;
            figures.insert(format!("first_run_{name}_{state}_cpu_s"), seconds);
            figures.insert(format!("first_run_{name}_{state}_ratio"), seconds / before);
        }
    }
    Ok(figures)
}

/// Runs `cargo test` in a new crate that depends on this checkout, with this as the user's cache folder.
fn first_run(checkout: &Path, features: Features, cache: &Path) -> Result<f64> {
    let user = TempDir::new()?;
    let path = checkout.join("syncpetri").display().to_string();
    let has_defaults = features == Features::Default;
    let manifest = toml::toml! {
        [workspace]
        [package]
        name = "user"
        edition = "2024"
        [dev-dependencies]
        syncpetri = { path = path, default-features = has_defaults }
    };
    files::write(&user.path().join("Cargo.toml"), manifest.to_string())?;
    files::write(&user.path().join("src/lib.rs"), TEST)?;
    let pins = files::read(&checkout.join("Cargo.lock"))?;
    files::write(&user.path().join("Cargo.lock"), pins)?;
    Usage::of(cargo::command().current_dir(&user).arg("fetch"))?;

    let mut test = cargo::command();
    test.current_dir(&user).args(["test", "--lib"]);
    // The figure is for cargo's defaults, whatever this command was built with.
    for (name, _) in std::env::vars() {
        let settings = [
            "CARGO_PROFILE_",
            "CARGO_INCREMENTAL",
            "CARGO_TARGET_DIR",
            "SYNCPETRI_",
        ];
        if settings.iter().any(|start| name.starts_with(start)) {
            test.env_remove(name);
        }
    }
    let usage = Usage::of(test.env("XDG_CACHE_HOME", cache))?;
    let has_run =
        ["building the instrumented twin", " 1 passed"].map(|text| usage.output.contains(text));
    ensure!(
        has_run == [true; 2],
        "the test has not run in a new twin:\n{}",
        usage.output
    );
    Ok(usage.cpu_seconds)
}
