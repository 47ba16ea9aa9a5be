//! Runs cargo on a scratch crate, and reads what it says.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use cargo_metadata::Message;
use cargo_metadata::diagnostic::{Diagnostic, DiagnosticLevel};

use crate::workspace;

/// What one build of a test gave.
#[derive(Default)]
pub struct Attempt {
    pub binary: Option<PathBuf>,
    pub errors: Vec<Diagnostic>,
    stderr: String,
}

pub fn command() -> Command {
    Command::new(std::env::var_os("CARGO").unwrap_or_else(|| "cargo".into()))
}

/// The variable for one of cargo's settings of a target, such as its `RUNNER`.
pub fn target_variable(target: &str, setting: &str) -> String {
    let target = target.to_uppercase().replace('-', "_");
    format!("CARGO_TARGET_{target}_{setting}")
}

/// The command that runs a test binary, through the runner if the environment names a target with one.
pub fn run_test(binary: &Path) -> Command {
    let runner = std::env::var("CARGO_BUILD_TARGET")
        .and_then(|target| std::env::var(target_variable(&target, "RUNNER")))
        .unwrap_or_default();
    let mut words = runner.split_whitespace().map(Path::new).chain([binary]);
    let mut command = Command::new(words.next().unwrap_or(binary));
    command.args(words);
    command
}

/// The command that builds one test target of the crate in `folder`.
pub fn build_test(folder: &Path, target: &[&str]) -> Command {
    let mut cargo = command();
    cargo
        .current_dir(folder)
        .args(["test", "--quiet", "--no-run", "--message-format=json"])
        .args(target)
        .arg("--target-dir")
        .arg(target_dir());
    cargo
}

/// The names of the tests in a test binary.
pub fn list_tests(binary: &mut Command) -> Result<Vec<String>> {
    let output = binary.arg("--list").output();
    let output = output.context("cannot start the test binary")?;
    ensure!(
        output.status.success(),
        "the test binary cannot list its tests ({})",
        output.status
    );
    let lines = String::from_utf8(output.stdout)?;
    let tests = lines.lines().filter_map(|line| line.strip_suffix(": test"));
    Ok(tests.map(str::to_owned).collect())
}

fn target_dir() -> PathBuf {
    workspace::scratch().join("target")
}

impl Attempt {
    /// Runs a command from [`build_test`].
    pub fn of(cargo: &mut Command) -> Result<Self> {
        let output = cargo.output().context("cannot run cargo")?;
        let mut attempt = Self {
            stderr: String::from_utf8_lossy(&output.stderr).into_owned(),
            ..Self::default()
        };
        for message in Message::parse_stream(output.stdout.as_slice()) {
            match message? {
                Message::CompilerArtifact(artifact) if artifact.profile.test => {
                    attempt.binary = artifact.executable.map(PathBuf::from);
                }
                Message::CompilerMessage(said) if said.message.level == DiagnosticLevel::Error => {
                    attempt.errors.push(said.message);
                }
                _ => {}
            }
        }
        Ok(attempt)
    }

    pub fn into_binary(self) -> Result<PathBuf> {
        let output = self.output();
        self.binary
            .with_context(|| format!("cargo says:\n{output}"))
    }

    /// The errors, as cargo would have printed them.
    pub fn output(&self) -> String {
        let errors = self
            .errors
            .iter()
            .filter_map(|error| error.rendered.as_deref());
        errors.chain([self.stderr.trim_end()]).collect()
    }
}
