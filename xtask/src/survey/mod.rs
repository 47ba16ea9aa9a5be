//! Explores the published tests of other crates with `cargo syncpetri test`, and counts how they fare.
//!
//! Each runs in a network namespace that has only loopback, so this needs `unshare` and `ip`.

pub mod native;
mod tally;

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use syncpetri_harness::results::{Outcome, Record};
use wait4::Wait4;

use self::tally::Tally;
use crate::{cargo, files, workspace};

#[derive(clap::Args)]
pub struct Options {
    /// Only these crates of xtask/survey.toml.
    crates: Vec<String>,
    /// More flags for cargo, such as `--test=NAME`.
    #[arg(last = true)]
    flags: Vec<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Entry {
    version: String,
    #[serde(default)]
    flags: Vec<String>,
    #[serde(default)]
    skip: Vec<String>,
    /// Whether its dev-dependencies depend on it, and so must get this copy.
    #[serde(default)]
    patches_itself: bool,
}

/// What the command saves.
#[derive(Deserialize)]
struct Saved {
    tests: Vec<Record>,
}

pub fn main(options: &Options) -> Result<()> {
    let text = files::read(&workspace::root().join("xtask/survey.toml"))?;
    let entries: BTreeMap<String, Entry> = toml::from_str(&text)?;
    let command = build_command()?;
    let all: Vec<String> = entries.keys().cloned().collect();
    let mut total = Tally::default();
    for name in if options.crates.is_empty() {
        &all
    } else {
        &options.crates
    } {
        let entry = entries
            .get(name)
            .with_context(|| format!("`{name}` is not one of {}", all.join(", ")))?;
        survey(name, entry, &command, &options.flags, &mut total)?;
    }
    println!("all: {total}");
    Ok(())
}

fn build_command() -> Result<PathBuf> {
    let target = workspace::scratch().join("target");
    let mut build = cargo::command();
    build
        .args([
            "build",
            "--quiet",
            "--package=cargo-syncpetri",
            "--target-dir",
        ])
        .arg(&target);
    ensure!(
        build.current_dir(workspace::root()).status()?.success(),
        "the command does not build"
    );
    Ok(target.join("debug/cargo-syncpetri"))
}

fn survey(
    name: &str,
    entry: &Entry,
    command: &Path,
    more_flags: &[String],
    total: &mut Tally,
) -> Result<()> {
    let folder = unpack(name, entry)?;
    let run = |program: &OsStr, start: &[&str], log: &str| {
        let mut confined = Command::new("unshare");
        confined.args([
            "--map-root-user",
            "--net",
            "sh",
            "-c",
            r#"ip link set lo up && exec "$0" "$@""#,
        ]);
        confined
            .arg(program)
            .args(start)
            .args(["--offline", "--no-fail-fast"]);
        confined
            .args(more_flags.is_empty().then_some("--tests"))
            .args(&entry.flags)
            .args(more_flags);
        confined
            .arg("--")
            .args(entry.skip.iter().map(|test| format!("--skip={test}")));
        logged(confined.current_dir(&folder), &folder.join(log))
    };
    let runner = toml::Value::from(vec![
        &*std::env::current_exe()?.to_string_lossy(),
        "time-tests",
    ]);
    let runner = format!("target.'cfg(unix)'.runner={runner}");
    let (log, _) = run(
        cargo::command().get_program(),
        &["test", "--config", &runner],
        "native.log",
    )?;
    let passing = native::times(&log);
    ensure!(
        !passing.is_empty(),
        "no test of {name} passes; see {}/native.log",
        folder.display()
    );
    let saved = folder.join("target/syncpetri/tests.json");
    files::remove(&saved)?;
    run(
        command.as_os_str(),
        &["syncpetri", "test", "--no-run"],
        "build.log",
    )?;
    let (_, seconds) = run(command.as_os_str(), &["syncpetri", "test"], "explored.log")?;
    let mut tally = Tally::default();
    for record in serde_json::from_str::<Saved>(&files::read(&saved)?)?.tests {
        let Record { test, place, .. } = &record;
        let Some(native) = passing.get(&(record.target.clone(), test.clone())) else {
            continue;
        };
        tally.add(&record, *native);
        total.add(&record, *native);
        match &record.outcome {
            Outcome::Passed { .. } => {}
            Outcome::Failed { report } => {
                let headline = report.lines().next().unwrap_or_default();
                println!("  failed: {test} ({place}): {headline}");
            }
            Outcome::NotExplored { reason, .. } => {
                println!("  not explored: {test} ({place}): {reason}")
            }
        }
    }
    println!("{name} {}: {tally}; {seconds:.0} CPU-s", entry.version);
    Ok(())
}

/// Gives what the command prints, and its CPU time.
fn logged(command: &mut Command, log: &Path) -> Result<(String, f64)> {
    let file = std::fs::File::create(log)?;
    let mut child = command
        .stdout(file.try_clone()?)
        .stderr(file)
        .spawn()
        .context("cannot run `unshare`")?;
    let usage = child.wait4()?.rusage;
    let output = String::from_utf8_lossy(&std::fs::read(log)?).into_owned();
    Ok((output, (usage.utime + usage.stime).as_secs_f64()))
}

/// Copies the crate as it was published to a folder of its own, and downloads what its tests need.
fn unpack(name: &str, entry: &Entry) -> Result<PathBuf> {
    let version = &entry.version;
    let folder = workspace::scratch().join(format!("survey/{name}-{version}"));
    let manifest = folder.join("Cargo.toml");
    if !manifest.exists() {
        let fetcher = tempfile::tempdir()?;
        let wanted = format!(
            "[package]\nname = 'fetcher'\n[lib]\npath = 'lib.rs'\n[dependencies]\n{name} = '={version}'\n"
        );
        files::write(&fetcher.path().join("Cargo.toml"), wanted)?;
        let metadata = cargo_metadata::MetadataCommand::new()
            .current_dir(fetcher.path())
            .exec()?;
        let package = metadata
            .packages
            .iter()
            .find(|package| package.name == name);
        let source = package.and_then(|package| package.manifest_path.parent());
        files::mirror(
            source.context("cargo has not downloaded it")?.as_ref(),
            &folder,
        )?;
        // Otherwise cargo would take it for a stray member of this workspace.
        let mut text = files::read(&manifest)? + "\n[workspace]\n";
        if entry.patches_itself {
            text += &format!("[patch.crates-io]\n{name}.path = '.'\n");
            // The published one names the registry's copy.
            files::remove(&folder.join("Cargo.lock"))?;
        }
        files::write(&manifest, text)?;
    }
    let has_fetched = cargo::command()
        .args(["fetch", "--quiet"])
        .current_dir(&folder)
        .status()?
        .success();
    ensure!(has_fetched, "cannot download the dependencies of {name}");
    Ok(folder)
}
