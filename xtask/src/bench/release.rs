//! tokio's mpsc suite as a user has it today, beside the first release with the profile that it asked for.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};
use syncpetri_suite::env;
use tempfile::TempDir;

use super::Figures;
use super::usage::Usage;
use crate::cargo::{self, Attempt};
use crate::{files, workspace};

const FIRST_RELEASE: &str = "6539278";

const ITS_PROFILE: &str = "
[profile.dev.package]
generator.opt-level = 2
loom.opt-level = 2
syncpetri-model.opt-level = 2
syncpetri-runtime.opt-level = 2
";

/// The part of its command that builds for `preempt`.
const ITS_COMMAND: &str = r#"
fn main() -> std::process::ExitCode {
    syncpetri_instrument::wrap_rustc().unwrap_or_else(|| {
        let mut cargo = std::process::Command::new(std::env::var_os("CARGO").unwrap());
        cargo.args(std::env::args().skip(1));
        syncpetri_instrument::instrument(&mut cargo, "target/preempt".as_ref()).unwrap();
        u8::from(!cargo.status().unwrap().success()).into()
    })
}"#;

const BUILD: [&str; 4] = ["test", "--no-run", "--test", "mpsc"];

pub fn measure() -> Result<Figures> {
    let home = TempDir::new()?;
    let tree = home.path().join("release");
    let mut clone = Command::new("git");
    Usage::of(
        clone
            .args(["clone", "--no-checkout"])
            .arg(workspace::root())
            .arg(&tree),
    )?;
    Usage::of(
        Command::new("git")
            .current_dir(&tree)
            .args(["checkout", FIRST_RELEASE]),
    )?;
    let old = suites_of(&tree, &home.path().join("old"), ITS_PROFILE)?;
    let new = suites_of(workspace::root(), &home.path().join("new"), "")?;

    let mut figures = Figures::new();
    let mut note = |key: &str, figure: f64| figures.insert(key.to_owned(), figure);
    let old_build = Usage::of(cargo_in(&old).args(BUILD))?;
    let plain_build = Usage::of(cargo_in(&new).args(BUILD))?;
    let new_binary = binary(cargo_in(&new))?;
    let one_scenario = || Usage::of(suite(&new_binary, &new, "steps").arg("permit_survives_close"));
    let twin_build = one_scenario()?;
    let new_build = plain_build.cpu_seconds + twin_build.cpu_seconds;
    note("first_release_build_cpu_s", old_build.cpu_seconds);
    note("plain_build_cpu_s", plain_build.cpu_seconds);
    note("twin_build_cpu_s", twin_build.cpu_seconds);
    note(
        "build_cost_over_first_release",
        new_build / old_build.cpu_seconds,
    );
    note("warm_twin_s", one_scenario()?.seconds);

    let old_binaries = [
        ("steps", binary(cargo_in(&old))?),
        ("preempt", binary(its_command(&tree, &old)?)?),
    ];
    let mut old_total = 0.0;
    for (engine, old_binary) in old_binaries {
        let before = Usage::of(&mut suite(&old_binary, &old, engine))?;
        let now = Usage::of(&mut suite(&new_binary, &new, engine))?;
        note(&format!("first_release_{engine}_cpu_s"), before.cpu_seconds);
        note(&format!("today_{engine}_cpu_s"), now.cpu_seconds);
        note(
            &format!("{engine}_cost_over_first_release"),
            now.cpu_seconds / before.cpu_seconds,
        );
        if engine == "steps" {
            note("suite_rate_over_first_release", rate(&now) / rate(&before));
        }
        old_total += before.cpu_seconds;
    }
    let plain = Usage::of(&mut suite(&new_binary, &new, ""))?;
    note(
        "suite_cost_over_first_release",
        plain.cpu_seconds / old_total,
    );
    Ok(figures)
}

/// A crate in `folder` with the tokio suites of the source in `tree`, and with `profile`.
fn suites_of(tree: &Path, folder: &Path, profile: &str) -> Result<PathBuf> {
    files::mirror(&tree.join("examples/tokio-sync"), folder)?;
    let file = folder.join("Cargo.toml");
    let example = tree.join("examples/tokio-sync");
    let manifest = files::read(&file)?;
    let manifest = manifest.replace("path = \"", &format!("path = \"{}/", example.display()));
    files::write(&file, format!("{manifest}\n[workspace]\n{profile}"))?;
    files::write(
        &folder.join("Cargo.lock"),
        files::read(&tree.join("Cargo.lock"))?,
    )?;
    Ok(folder.to_owned())
}

/// A program that takes cargo's arguments, and builds in `folder` for the first release's `preempt`.
fn its_command(tree: &Path, folder: &Path) -> Result<Command> {
    let program = tree.join("syncpetri-instrument/examples/command.rs");
    files::write(&program, ITS_COMMAND)?;
    Usage::of(cargo_in(tree).args(["build", "-p", "syncpetri-instrument", "--examples"]))?;
    let mut command = Command::new(tree.join("target/debug/examples/command"));
    command.env("CARGO", cargo::command().get_program());
    command.current_dir(folder);
    Ok(command)
}

fn cargo_in(folder: &Path) -> Command {
    let mut cargo = cargo::command();
    cargo.current_dir(folder).env_remove("CARGO_TARGET_DIR");
    cargo
}

fn binary(mut cargo: Command) -> Result<PathBuf> {
    let attempt = Attempt::of(cargo.args(BUILD).arg("--message-format=json"))?;
    attempt.into_binary().context("the suite does not build")
}

fn suite(binary: &Path, folder: &Path, engine: &str) -> Command {
    let mut suite = Command::new(binary);
    suite
        .current_dir(folder)
        .args(["--show-output", "--skip", "the_papers_example"]);
    suite
        .env(env::ENGINE, engine)
        .env(env::BUDGET, "1x")
        .env_remove(env::TWIN);
    suite
}

/// The scenarios that exploration has run, for each second of CPU time.
fn rate(usage: &Usage) -> f64 {
    let counts = usage
        .output
        .lines()
        .filter_map(|line| line.split_once(" scenarios, "));
    let scenarios: f64 = counts
        .filter_map(|(count, _)| count.parse::<f64>().ok())
        .sum();
    scenarios / usage.cpu_seconds
}
