//! Builds a suite's test binary, leaving out what does not compile against this tokio.

use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, Result, bail, ensure};
use cargo_metadata::Message;
use cargo_metadata::diagnostic::{Diagnostic, DiagnosticLevel};
use clap::ValueEnum;
use syncpetri_model::suite::env;

use super::scratch::Scratch;
use super::{Tokio, prune};
use crate::workspace;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, ValueEnum, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Engine {
    Steps,
    Loom,
    Preempt,
    Threads,
}

/// A test target of the suites' crate, and the engine to build it for.
pub struct Suite {
    name: String,
    engine: Option<Engine>,
}

/// A suite's test binary.
pub struct Built {
    pub(super) scratch: Scratch,
    binary: PathBuf,
    engine: Option<Engine>,
}

/// What one run of cargo gave.
#[derive(Default)]
struct Attempt {
    binary: Option<PathBuf>,
    errors: Vec<Diagnostic>,
    stderr: String,
}

impl Suite {
    pub fn new(name: &str, engine: Option<Engine>) -> Result<Self> {
        let names = Self::names()?;
        ensure!(
            names.iter().any(|known| known == name),
            "there is no suite `{name}`; the suites are {}",
            names.join(", ")
        );
        let name = name.to_owned();
        Ok(Self { name, engine })
    }

    fn names() -> Result<Vec<String>> {
        let mut names = Vec::new();
        for entry in std::fs::read_dir(workspace::tokio_suites().join("tests"))? {
            let file = entry?.file_name().to_string_lossy().into_owned();
            names.extend(file.strip_suffix(".rs").map(str::to_owned));
        }
        names.sort();
        Ok(names)
    }

    pub fn build(&self, tokio: &Tokio) -> Result<Built> {
        self.build_with_replay(tokio, "")
    }

    /// `replay` is the value for [`env::REPLAY`].
    pub(super) fn build_with_replay(&self, tokio: &Tokio, replay: &str) -> Result<Built> {
        eprintln!("building `{}` against {tokio}", self.name);
        let scratch = Scratch::new(tokio)?;
        let mut left_out = Vec::new();
        // One error can hide others, so this takes a few rounds.
        let binary = loop {
            let attempt = attempt(self.cargo(&scratch).env(env::REPLAY, replay))?;
            if let Some(binary) = attempt.binary {
                break binary;
            }
            let pruned = prune::prune(&scratch.folder, &attempt.errors)?;
            if pruned.is_empty() {
                let errors = attempt.errors.iter();
                let errors: String = errors.filter_map(|error| error.rendered.clone()).collect();
                bail!(
                    "`{}` does not build against {tokio}\n{errors}{}",
                    self.name,
                    attempt.stderr.trim_end()
                );
            }
            left_out.extend(pruned);
        };
        if !left_out.is_empty() {
            eprintln!("left out, as {tokio} lacks them: {}", left_out.join(", "));
        }
        Ok(Built {
            scratch,
            binary,
            engine: self.engine,
        })
    }

    /// The command that builds the test binary.
    fn cargo(&self, scratch: &Scratch) -> Command {
        let mut cargo = workspace::cargo();
        cargo
            .current_dir(&scratch.folder)
            .args(["test", "--quiet", "--no-run", "--message-format=json"])
            .args(["--test", &self.name, "--target-dir"])
            .arg(workspace::scratch().join("target"))
            .env_remove(env::CACHE);
        cargo
    }
}

fn attempt(cargo: &mut Command) -> Result<Attempt> {
    let output = cargo.output().context("cannot run cargo")?;
    let mut attempt = Attempt {
        stderr: String::from_utf8_lossy(&output.stderr).into_owned(),
        ..Attempt::default()
    };
    for message in Message::parse_stream(output.stdout.as_slice()) {
        match message? {
            Message::CompilerArtifact(artifact) if artifact.target.is_test() => {
                attempt.binary = artifact.executable.map(PathBuf::from);
            }
            Message::CompilerMessage(error) if error.message.level == DiagnosticLevel::Error => {
                attempt.errors.push(error.message);
            }
            _ => {}
        }
    }
    Ok(attempt)
}

impl Built {
    /// The command that runs the binary.
    pub(super) fn command(&self) -> Command {
        let engine = self.engine.and_then(|engine| engine.to_possible_value());
        let mut command = Command::new(&self.binary);
        command
            .current_dir(&self.scratch.folder)
            .env("RUST_BACKTRACE", "0")
            .env(
                "SYNCPETRI_ENGINE",
                engine.as_ref().map_or("", |name| name.get_name()),
            )
            .env_remove(env::EXPORT);
        command
    }
}
