//! Builds and runs a package's tests, and collects what they write for the command.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};

use anyhow::{Context, Result, bail};
use cargo_metadata::Message;
use cargo_metadata::diagnostic::{Diagnostic, DiagnosticLevel, DiagnosticSpan};
use serde::de::DeserializeOwned;
use syncpetri_suite::{TestResult, env};

use super::{Package, Suite};
use crate::ui::Progress;

/// Some of a package's test targets, with the environment to build and run them in.
pub struct Tests<'a> {
    package: &'a Package,
    targets: Vec<String>,
    /// A variable without a value is removed.
    variables: Vec<(String, Option<std::ffi::OsString>)>,
}

/// One of rustc's errors.
#[derive(Clone, Debug)]
pub struct CompileError {
    /// The files that it points at, through macros too.
    pub files: Vec<PathBuf>,
    pub rendered: String,
}

/// The results of one run of the tests.
pub struct TestRun<T> {
    /// What the tests wrote for the command.
    pub records: Vec<T>,
    /// What cargo printed, and whether every test passed.
    pub output: Output,
}

impl<'a> Tests<'a> {
    /// The targets that these cargo arguments choose, such as `--lib` or `--test=mpsc`.
    pub fn new(package: &'a Package, targets: Vec<String>) -> Self {
        // The command sets these itself when it needs them, so values from the user's environment
        // are removed.
        let control_variables = [env::CACHE, env::REPLAY, env::EXPORT, env::RESULTS];
        Self {
            package,
            targets,
            variables: control_variables.map(|name| (name.to_owned(), None)).into(),
        }
    }

    /// The targets that have these suites.
    pub fn of<'s>(package: &'a Package, suites: impl IntoIterator<Item = &'s Suite>) -> Self {
        let targets: BTreeSet<_> = suites
            .into_iter()
            .map(|suite| suite.target.clone())
            .collect();
        Self::new(package, targets.into_iter().collect())
    }

    /// Sets a variable for the build and the run.
    pub fn with_env(mut self, variable: &str, value: impl AsRef<OsStr>) -> Self {
        self.variables
            .push((variable.to_owned(), Some(value.as_ref().to_owned())));
        self
    }

    /// Runs the tests without building the instrumented twin, to save that time when it is not
    /// needed.
    pub fn without_twin(self) -> Self {
        self.with_env(env::TWIN, "off")
    }

    /// Hides a variable from the build and the run.
    pub fn without_env(mut self, variable: &str) -> Self {
        self.variables.push((variable.to_owned(), None));
        self
    }

    /// `cargo test`, ready for more arguments.
    pub fn command(&self) -> Command {
        let mut command = self.package.cargo("test");
        command.args(&self.targets).stdin(Stdio::null());
        for (name, value) in &self.variables {
            match value {
                Some(value) => command.env(name, value),
                None => command.env_remove(name),
            };
        }
        command
    }

    /// Builds the tests, and returns rustc's errors. `purpose` completes the progress line
    /// "Building the tests of PACKAGE …".
    pub fn build(&self, purpose: &str) -> Result<Vec<CompileError>> {
        let mut command = self.command();
        command.args(["--no-run", "--message-format=json", "--color=never"]);
        let what = format!("the tests of {} {purpose}", self.package.name);
        let output = Progress::new("Building", 1).step(what, || command.output());
        let output = output.context("cannot run cargo")?;
        let errors: Vec<_> = Message::parse_stream(output.stdout.as_slice())
            .filter_map(|message| match message {
                Ok(Message::CompilerMessage(message)) => self.compile_error(message.message),
                _ => None,
            })
            .collect();
        if errors.is_empty() && !output.status.success() {
            bail!("cargo failed:\n{}", String::from_utf8_lossy(&output.stderr));
        }
        Ok(errors)
    }

    /// Builds the tests, and fails if they do not compile.
    pub fn build_or_fail(&self, purpose: &str) -> Result<()> {
        match self.build(purpose)?.as_slice() {
            [] => Ok(()),
            errors => Err(self.build_error(errors)),
        }
    }

    /// The error to report when the tests do not compile.
    pub fn build_error(&self, errors: &[CompileError]) -> anyhow::Error {
        let text: String = errors.iter().map(|error| error.rendered.as_str()).collect();
        anyhow::anyhow!(
            "the tests of {} do not compile:\n{}",
            self.package.name,
            text.trim_end()
        )
    }

    /// Runs the tests, passing `arguments` to the test harness. A failing test is not an error: its
    /// result is returned too.
    pub fn results(&self, arguments: &[String]) -> Result<TestRun<TestResult>> {
        self.collect(env::RESULTS, arguments)
    }

    /// Runs tests with `variable` naming a folder, and reads the JSON files that they put there.
    pub(super) fn collect<T: DeserializeOwned>(
        &self,
        variable: &str,
        arguments: &[String],
    ) -> Result<TestRun<T>> {
        let folder = self.package.temporary_folder()?;
        let mut command = self.command();
        command
            .args(["--no-fail-fast", "--"])
            .args(arguments)
            .env(variable, folder.path());
        let output = command.output().context("cannot run cargo")?;
        let files = fs::read_dir(folder.path())?.map(|entry| Ok(entry?.path()));
        let files = files.collect::<Result<BTreeSet<_>>>()?;
        let records = files
            .iter()
            .map(|file| read_json(file))
            .collect::<Result<_>>()?;
        Ok(TestRun { records, output })
    }

    fn compile_error(&self, diagnostic: Diagnostic) -> Option<CompileError> {
        let is_error = matches!(
            diagnostic.level,
            DiagnosticLevel::Error | DiagnosticLevel::Ice
        );
        if !is_error || diagnostic.message.starts_with("aborting due to") {
            return None;
        }
        let mut spans: Vec<_> = diagnostic.spans.iter().collect();
        spans.sort_by_key(|span| !span.is_primary);
        let files = spans.into_iter().flat_map(|span| {
            std::iter::successors(Some(span), |span: &&DiagnosticSpan| {
                Some(&span.expansion.as_ref()?.span)
            })
        });
        Some(CompileError {
            files: files
                .map(|span| self.package.workspace_root.join(&span.file_name))
                .collect(),
            rendered: diagnostic.rendered.unwrap_or(diagnostic.message),
        })
    }
}

impl CompileError {
    /// The name of the first file in `folder` that it points at.
    pub fn file_in(&self, folder: &Path) -> Option<String> {
        let file = self
            .files
            .iter()
            .find(|file| file.parent() == Some(folder))?;
        Some(file.file_name()?.to_string_lossy().into_owned())
    }
}

impl<T> TestRun<T> {
    /// All that cargo and the tests printed.
    pub fn transcript(&self) -> String {
        let Output { stdout, stderr, .. } = &self.output;
        String::from_utf8_lossy(&[stdout.as_slice(), stderr].concat()).into_owned()
    }
}

fn read_json<T: DeserializeOwned>(file: &Path) -> Result<T> {
    serde_json::from_slice(&fs::read(file)?).context(super::discover::VERSIONS_DIFFER)
}
