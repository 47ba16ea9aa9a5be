//! Builds a suite's test binary, leaving out what does not compile against this version of its library.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use syncpetri_suite::EngineName;
use syncpetri_suite::{READY_TEST, env};

use super::scratch::Scratch;
use super::{Finding, Library, prune};
use crate::cargo::{self, Attempt};
use crate::workspace::{self, TOKIO_SUITES};
use crate::{files, members};

/// A test target of a crate of suites, and the engine to run it on.
pub struct Suite {
    /// The crate's path in the repository.
    package: String,
    name: String,
    engine: Option<EngineName>,
}

/// A suite's test binary.
pub struct Built {
    pub(super) scratch: Arc<Scratch>,
    binary: PathBuf,
    engine: Option<EngineName>,
    /// The tests that `#[scenarios]` made, without those that need a step that was left out.
    tests: Vec<String>,
}

/// A test binary from which nothing was left out. It may have plain functions, and need have no suite.
pub struct Unchanged {
    scratch: Scratch,
    binary: PathBuf,
}

impl Unchanged {
    pub fn command(&self) -> Command {
        command(&self.binary, &self.scratch)
    }
}

impl Suite {
    /// `name` is the path of a file in the `tests` of a crate of the repository, or the name of one of tokio's suites.
    pub fn new(name: &str, engine: Option<EngineName>) -> Result<Self> {
        let (package, test) = name.split_once("/tests/").unwrap_or((TOKIO_SUITES, name));
        let test = test.trim_end_matches(".rs");
        let names = Self::names(package)?;
        ensure!(
            names.iter().any(|known| known == test),
            "there is no suite `{test}` in {package}; the suites are {}",
            names.join(", ")
        );
        Ok(Self {
            package: package.to_owned(),
            name: test.to_owned(),
            engine,
        })
    }

    fn names(package: &str) -> Result<Vec<String>> {
        let folder = workspace::root().join(package).join("tests");
        let entries = std::fs::read_dir(&folder);
        let mut names = Vec::new();
        for entry in entries.with_context(|| format!("cannot read {}", folder.display()))? {
            let path = entry?.path();
            if path.extension().is_some_and(|it| it == "rs") || path.join("main.rs").is_file() {
                names.extend(path.file_stem().map(|it| it.to_string_lossy().into_owned()));
            }
        }
        names.sort();
        Ok(names)
    }

    /// Its tests as they stand, with the libraries that its crate names, but for `library`.
    pub fn build_unchanged(&self, library: Option<&Library>) -> Result<Unchanged> {
        let scratch = match library {
            Some(library) => Scratch::with_library(&self.package, library)?,
            None => Scratch::of_crate(&self.package)?,
        };
        let attempt = Attempt::of(self.cargo(&scratch).env(env::REPLAY, ""))?;
        let binary = attempt.into_binary()?;
        Ok(Unchanged { scratch, binary })
    }

    /// Its suites, with the libraries that its crate names.
    pub fn build_as_pinned(&self) -> Result<Built> {
        let Unchanged { scratch, binary } = self.build_unchanged(None)?;
        Built::new(Arc::new(scratch), binary, self.engine)
    }

    pub fn build(&self, library: &Library) -> Result<Built> {
        self.build_with_replay(library, "")
    }

    /// Every suite of tokio's, by name.
    pub fn build_all(
        tokio: &Library,
        engine: Option<EngineName>,
    ) -> Result<BTreeMap<String, Built>> {
        let scratch = Arc::new(Scratch::with_library(TOKIO_SUITES, tokio)?);
        let build = |name: String| {
            let built = Self::new(&name, engine)?.build_in(Arc::clone(&scratch), tokio, "")?;
            Ok((name, built))
        };
        Self::names(TOKIO_SUITES)?.into_iter().map(build).collect()
    }

    /// `replay` is the value for [`env::REPLAY`].
    pub fn build_with_replay(&self, library: &Library, replay: &str) -> Result<Built> {
        self.build_in(
            Arc::new(Scratch::with_library(&self.package, library)?),
            library,
            replay,
        )
    }

    /// The suite with an `accept!` of each finding's witness.
    pub fn build_accepting(&self, library: &Library, findings: &[Finding]) -> Result<Built> {
        let scratch = Arc::new(Scratch::with_library(&self.package, library)?);
        let file = scratch.folder.join(format!("tests/{}.rs", self.name));
        let mut source = files::read(&file)?;
        for (number, finding) in findings.iter().enumerate() {
            let head = format!("mod {} {{", finding.module);
            source = source.replace(&head, &format!("{head} {}", finding.acceptance(number)));
        }
        files::write(&file, source)?;
        self.build_in(scratch, library, "")
    }

    fn build_in(&self, scratch: Arc<Scratch>, library: &Library, replay: &str) -> Result<Built> {
        eprintln!("building `{}` against {library}", self.name);
        let mut cargo = self.cargo(&scratch);
        let binary = build_pruned(&scratch.folder, cargo.env(env::REPLAY, replay))
            .with_context(|| format!("`{}` does not build against {library}", self.name))?;
        Built::new(scratch, binary, self.engine)
    }

    /// The command that builds the test binary.
    fn cargo(&self, scratch: &Scratch) -> Command {
        let mut cargo = cargo::build_test(&scratch.folder, &["--test", &self.name]);
        cargo.env_remove(env::CACHE);
        cargo
    }
}

/// Builds again without what rustc refuses, until it accepts the rest. One error can hide others.
fn build_pruned(folder: &Path, cargo: &mut Command) -> Result<PathBuf> {
    let mut left_out = Vec::new();
    loop {
        let attempt = Attempt::of(cargo)?;
        if let Some(binary) = attempt.binary {
            if !left_out.is_empty() {
                eprintln!("left out, as they do not compile: {}", left_out.join(", "));
            }
            return Ok(binary);
        }
        let pruned = prune::prune(folder, &attempt.errors)?;
        if pruned.is_empty() {
            bail!("cargo says:\n{}", attempt.output());
        }
        left_out.extend(pruned);
    }
}

impl Built {
    /// The unit tests of a copy of the crate at `path` in the repository, after `edit` has been at its folder.
    pub fn of_library(path: &str, edit: impl FnOnce(&Path) -> Result<()>) -> Result<Self> {
        let scratch = Arc::new(Scratch::of_crate(path)?);
        edit(&scratch.folder)?;
        let mut cargo = cargo::build_test(&scratch.folder, &["--lib"]);
        let binary = build_pruned(&scratch.folder, cargo.env(env::REPLAY, ""))?;
        Self::new(scratch, binary, None)
    }

    fn new(scratch: Arc<Scratch>, binary: PathBuf, engine: Option<EngineName>) -> Result<Self> {
        let mut tests = cargo::list_tests(&mut cargo::run_test(&binary))?;
        let ignored = cargo::list_tests(cargo::run_test(&binary).arg("--ignored"))?;
        let modules = tests.iter().filter_map(|it| it.strip_suffix(READY_TEST));
        let modules = Vec::from_iter(modules.map(str::to_owned));
        tests.retain(|test| {
            modules.iter().any(|module| test.starts_with(module)) && !ignored.contains(test)
        });
        if !ignored.is_empty() {
            eprintln!(
                "not run, as the adapter lacks a function: {}",
                ignored.join(", ")
            );
        }
        let built = Self {
            scratch,
            binary,
            engine,
            tests,
        };
        ensure!(
            !built.exploration_tests().is_empty(),
            "the suite has no adapter, so it would explore nothing"
        );
        Ok(built)
    }

    pub fn suite_tests(&self) -> &[String] {
        &self.tests
    }

    pub fn exploration_tests(&self) -> Vec<&str> {
        let tests = self.tests.iter().map(String::as_str);
        tests.filter(|test| test.contains("::explore_")).collect()
    }

    /// The command that runs the binary.
    pub fn command(&self) -> Command {
        let mut command = command(&self.binary, &self.scratch);
        command.env(env::ENGINE, self.engine.map_or("", EngineName::as_str));
        command
    }
}

fn command(binary: &Path, scratch: &Scratch) -> Command {
    let mut command = cargo::run_test(binary);
    command
        .current_dir(&scratch.folder)
        .env("RUST_BACKTRACE", "0")
        .env(env::TWIN, members::twin_folder(workspace::root()))
        .env_remove(env::EXPORT);
    command
}
