//! Builds a suite's test binary, leaving out what does not compile against this tokio.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use clap::ValueEnum;
use syncpetri_model::suite::env;

use super::scratch::Scratch;
use super::{Tokio, prune};
use crate::cargo::{self, Attempt};
use crate::workspace;

/// Names a part of the method to switch off.
pub const WITHOUT: &str = "SYNCPETRI_WITHOUT";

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
    pub(super) scratch: Arc<Scratch>,
    binary: PathBuf,
    engine: Option<Engine>,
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

    /// Every suite, by name.
    pub fn build_all(tokio: &Tokio, engine: Option<Engine>) -> Result<BTreeMap<String, Built>> {
        let scratch = Arc::new(Scratch::with_tokio(tokio)?);
        let build = |name: String| {
            let built = Self::new(&name, engine)?.build_in(Arc::clone(&scratch), tokio, "")?;
            Ok((name, built))
        };
        Self::names()?.into_iter().map(build).collect()
    }

    /// `replay` is the value for [`env::REPLAY`].
    pub(super) fn build_with_replay(&self, tokio: &Tokio, replay: &str) -> Result<Built> {
        self.build_in(Arc::new(Scratch::with_tokio(tokio)?), tokio, replay)
    }

    fn build_in(&self, scratch: Arc<Scratch>, tokio: &Tokio, replay: &str) -> Result<Built> {
        eprintln!("building `{}` against {tokio}", self.name);
        let mut cargo = self.cargo(&scratch)?;
        let binary = build_pruned(&scratch, cargo.env(env::REPLAY, replay))
            .with_context(|| format!("`{}` does not build against {tokio}", self.name))?;
        Ok(Built {
            scratch,
            binary,
            engine: self.engine,
        })
    }

    /// The command that builds the test binary.
    fn cargo(&self, scratch: &Scratch) -> Result<Command> {
        let target = ["--test", &self.name];
        let mut cargo = match self.engine {
            Some(Engine::Preempt) => cargo::build_instrumented_test(&scratch.folder, &target)?,
            _ => cargo::build_test(&scratch.folder, &target),
        };
        cargo.env_remove(env::CACHE);
        Ok(cargo)
    }
}

/// Builds again without what rustc refuses, until it accepts the rest. One error can hide others.
fn build_pruned(scratch: &Scratch, cargo: &mut Command) -> Result<PathBuf> {
    let mut left_out = Vec::new();
    loop {
        let attempt = Attempt::of(cargo)?;
        if let Some(binary) = attempt.binary {
            if !left_out.is_empty() {
                eprintln!("left out, as they do not compile: {}", left_out.join(", "));
            }
            return Ok(binary);
        }
        let pruned = prune::prune(&scratch.folder, &attempt.errors)?;
        if pruned.is_empty() {
            bail!("cargo says:\n{}", attempt.output());
        }
        left_out.extend(pruned);
    }
}

impl Built {
    /// The unit tests of a copy of the crate at `path` in the repository, after `edit` has been at its folder.
    pub fn of_library(
        path: &str,
        replay: &str,
        edit: impl FnOnce(&Path) -> Result<()>,
    ) -> Result<Self> {
        let scratch = Arc::new(Scratch::of_crate(path)?);
        edit(&scratch.folder)?;
        let mut cargo = cargo::build_test(&scratch.folder, &["--lib"]);
        let binary = build_pruned(&scratch, cargo.env(env::REPLAY, replay))?;
        Ok(Self {
            scratch,
            binary,
            engine: None,
        })
    }

    /// The command that runs the binary.
    pub fn command(&self, confined: bool) -> Command {
        let engine = self.engine.and_then(|engine| engine.to_possible_value());
        let mut command = if confined {
            workspace::confined(&self.binary)
        } else {
            Command::new(&self.binary)
        };
        command
            .current_dir(&self.scratch.folder)
            .env("RUST_BACKTRACE", "0")
            .env(
                "SYNCPETRI_ENGINE",
                engine.as_ref().map_or("", |name| name.get_name()),
            )
            .env_remove(WITHOUT)
            .env_remove(env::EXPORT);
        command
    }
}
