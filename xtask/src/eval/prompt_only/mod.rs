//! The baseline without a net: the model-written tests in xtask/prompt-only.

mod outline;
pub mod prompts;

use std::path::Path;

use anyhow::Result;

use super::plain_tests::PlainTests;
use super::seeded;
use crate::hunt::build_pruned;
use crate::{cargo, files, workspace};

/// What the prompt for the seeded channel promises. `FAULTS` stands for the arms of a `match`.
const CONSTRUCTOR: &str = r#"
fn channel<T>(capacity: usize) -> (seeded_channel::Sender<T>, seeded_channel::Receiver<T>) {
    static CHOSEN: std::sync::LazyLock<Option<seeded_channel::Fault>> = std::sync::LazyLock::new(|| {
        Some(match std::env::var("VARIABLE").ok()?.as_str() { FAULTS other => panic!("{other}") })
    });
    seeded_channel::channel(capacity, CHOSEN.iter().copied().collect())
}
"#;

/// The tests of the seeded channel, and a module for each reply.
pub fn on_channel() -> Result<(PlainTests, Vec<String>)> {
    let folder = workspace::scratch().join("prompt-only");
    let path = workspace::root().join(seeded::CRATE).display().to_string();
    let manifest = toml::toml! {
        [workspace]
        [package]
        name = "prompt-only"
        edition = "2024"
        [dev-dependencies]
        loom = { version = "0.7", features = ["futures"] }
        seeded-channel = { path = path, features = ["loom"] }
        [profile.dev]
        debug = false
        [profile.dev.package]
        generator = { opt-level = 2 }
        loom = { opt-level = 2 }
    };
    files::write(&folder.join("Cargo.toml"), manifest.to_string())?;
    let arm = |fault: &String| format!("{fault:?} => seeded_channel::Fault::{fault},");
    let arms = String::from_iter(seeded::faults()?.iter().map(arm));
    let constructor = CONSTRUCTOR.replace("FAULTS", &arms);
    build(
        "channel",
        &folder,
        &constructor.replace("VARIABLE", seeded::FAULT),
    )
}

/// The tests of tokio, with a module for each primitive. `folder` is a crate that can test it.
pub fn on_tokio(folder: &Path) -> Result<PlainTests> {
    Ok(build("tokio", folder, "")?.0)
}

/// Adds the replies about `subject` to the crate in `folder`, and keeps the tests that compile and pass.
fn build(subject: &str, folder: &Path, preamble: &str) -> Result<(PlainTests, Vec<String>)> {
    let replies = workspace::root().join("xtask/prompt-only").join(subject);
    let mut root = format!("#![allow(warnings)]\n{preamble}");
    let mut modules = Vec::new();
    let target = folder.join("tests/prompt_only");
    for (file, text) in files::read_tree(&replies)? {
        let module = file.with_extension("").display().to_string();
        files::write(&target.join(&file), text)?;
        root += &format!("mod {module};\n");
        modules.push(module);
    }
    files::write(&target.join("main.rs"), root)?;
    let mut cargo = cargo::build_test(folder, &["--test", "prompt_only"]);
    let mut tests = PlainTests::new(build_pruned(folder, &mut cargo)?);
    let compiled = tests.names(&[])?.len();
    tests.set_false_alarms_aside()?;
    println!(
        "{compiled} prompt-only tests compile; these fail with no fault, and are left out: {:?}\n",
        tests.false_alarms
    );
    Ok((tests, modules))
}
