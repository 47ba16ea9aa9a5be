//! `cargo syncpetri test`

mod flags;
mod groups;
mod nextest;

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, bail, ensure};
use cargo_metadata::{Message, Metadata, MetadataCommand};
use clap::{ArgAction, Args};
use syncpetri_driver::command::quoted;
use syncpetri_suite::{EngineName, env};

use self::flags::{BuildFlags, Runner, TargetFlags};
use self::groups::Group;
pub use self::nextest::Nextest;
use crate::exit::Exit;
use crate::explore::{self, Exploration, Summary};
use crate::project::cargo_command;
use crate::ui;

/// cargo's exit code for failed tests. A failed build has the same code, so the tests are built in
/// a separate step first.
const CARGO_FAILED: i32 = 101;
/// nextest's exit code for failed tests.
const NEXTEST_FAILED: i32 = 100;
/// nextest's exit code when no test was selected.
const NEXTEST_RAN_NOTHING: i32 = 4;

#[derive(Args)]
pub struct Test {
    /// Run only the tests whose names contain this
    filter: Option<String>,
    /// The engine that schedules the tasks [default: as `cargo test` chooses]
    ///
    /// steps: every order of calls and polls, on one thread
    /// loom: switches inside calls too, if the library is written on loom
    /// preempt: switches at every atomic operation of an unmodified library (x86-64 and aarch64 Linux)
    /// threads: real threads, repeated
    #[arg(long, env = env::ENGINE, verbatim_doc_comment)]
    engine: Option<EngineName>,
    /// Run the tests with cargo-nextest, each in a process of its own
    #[arg(long)]
    nextest: bool,
    /// Build the tests, and do not run them
    #[arg(long)]
    no_run: bool,
    /// Run all test binaries even if one fails, as is the default
    #[arg(long)]
    no_fail_fast: bool,
    /// How many crates to compile at a time
    #[arg(short, long, value_name = "N", allow_hyphen_values = true)]
    jobs: Option<String>,
    /// Print one character for each test
    #[arg(short, long)]
    quiet: bool,
    /// Show what cargo runs
    #[arg(short, long, action = ArgAction::Count)]
    verbose: u8,
    /// Whether cargo uses colours
    #[arg(long, value_name = "WHEN", value_parser = ["auto", "always", "never"])]
    color: Option<String>,
    /// Arguments for the test harness, or with --nextest for `cargo nextest run`
    #[arg(last = true)]
    rest: Vec<OsString>,
    #[command(flatten)]
    build: BuildFlags,
    #[command(flatten)]
    targets: TargetFlags,
}

/// A group of packages whose tests have been built.
struct BuiltGroup {
    group: Group,
    /// None if they run as under `cargo test`.
    exploration: Option<Exploration>,
    /// Each test binary, with its source.
    binaries: Vec<(PathBuf, PathBuf)>,
}

impl Test {
    pub fn run(self) -> Result<Exit> {
        let metadata = self.metadata()?;
        let groups = self.groups(&metadata)?.into_iter();
        let built = groups.map(|group| self.build(group, &metadata));
        let mut built = built.collect::<Result<Vec<_>>>()?;
        if self.no_run {
            return Ok(Exit::Success);
        }
        // cargo succeeds when a filter matches no test, so check for that here. nextest fails by
        // itself.
        if let Some(filter) = self.filter.as_ref().filter(|_| !self.nextest) {
            built.retain(|built| self.has_match(built, filter));
            ensure!(!built.is_empty(), "no test matches `{filter}`");
        }
        let (mut has_run, mut has_failed) = (false, false);
        for built in &built {
            let Some(has_passed) = self.test(built)? else {
                continue;
            };
            has_failed |= !has_passed;
            has_run |= match &built.exploration {
                Some(exploration) if !self.only_lists() => {
                    let summary = built.summary(exploration, metadata.workspace_root.as_ref())?;
                    summary.print();
                    explore::save(&explore::results_file(&metadata), &summary)?;
                    summary.explored() > 0
                }
                _ => true,
            };
        }
        if !has_run {
            ui::error("no test was explored");
        }
        Ok(Exit::problems_if(has_failed || !has_run))
    }

    fn metadata(&self) -> Result<Metadata> {
        let mut command = MetadataCommand::new();
        if let Some(path) = &self.build.cargo.manifest_path {
            command.manifest_path(path);
        }
        Ok(command
            .no_deps()
            .other_options(self.build.global_arguments())
            .exec()?)
    }

    fn groups(&self, metadata: &Metadata) -> Result<Vec<Group>> {
        let groups = groups::split(&self.build, &self.targets, metadata)?;
        let obstacle = match self.engine {
            Some(engine) if engine != EngineName::Preempt => {
                Some("that takes the engine `preempt`")
            }
            _ => explore::target(self.build.target.as_deref()).err(),
        };
        let Some(why) = obstacle.filter(|_| groups.iter().any(|group| !group.uses_syncpetri))
        else {
            return Ok(groups);
        };
        let text = format!(
            "cannot explore the tests of a package that does not depend on `syncpetri`: {why}"
        );
        ensure!(groups.len() > 1, text);
        ui::warning(text);
        Ok(vec![Group {
            build: self.build.clone(),
            targets: self.targets.clone(),
            uses_syncpetri: true,
        }])
    }

    fn build(&self, mut group: Group, metadata: &Metadata) -> Result<BuiltGroup> {
        let mut exploration = None;
        if !group.uses_syncpetri {
            let arguments = group.build.arguments(Runner::Cargo);
            let arguments: String = arguments
                .iter()
                .map(|word| format!(" {}", quoted(word)))
                .collect();
            let replay = format!("cargo syncpetri test{arguments}");
            // The twin's settings supply the target and the target folder, so remove both from the
            // flags.
            let target = explore::target(group.build.target.take().as_deref());
            let target_dir = group.build.target_dir.take();
            let target_dir = target_dir
                .as_deref()
                .unwrap_or(metadata.target_directory.as_ref());
            exploration = Some(Exploration::prepare(
                target.map_err(anyhow::Error::msg)?,
                metadata.workspace_root.as_ref(),
                target_dir,
                !group.build.is_offline(),
                &replay,
            )?);
        }
        let mut built = BuiltGroup {
            group,
            exploration,
            binaries: Vec::new(),
        };
        let mut cargo = self.cargo(&built, Runner::Cargo);
        cargo.args(["--no-run", "--message-format=json-render-diagnostics"]);
        cargo.args(self.jobs.iter().map(|jobs| format!("--jobs={jobs}")));
        let output = cargo
            .stderr(Stdio::inherit())
            .output()
            .context("cannot run cargo")?;
        ensure!(output.status.success(), "the tests do not build");
        for message in Message::parse_stream(output.stdout.as_slice()) {
            if let Ok(Message::CompilerArtifact(artifact)) = message
                && let Some(binary) = artifact.executable.filter(|_| artifact.profile.test)
            {
                built
                    .binaries
                    .push((binary.into(), artifact.target.src_path.into()));
            }
        }
        Ok(built)
    }

    fn has_match(&self, built: &BuiltGroup, filter: &str) -> bool {
        let mut list = self.cargo(built, Runner::Cargo);
        list.args([filter, "--", "--list"]).args(&self.rest);
        // If listing fails, assume a match. Running the tests will then show the error.
        let Some(listed) = list.output().ok().filter(|output| output.status.success()) else {
            return true;
        };
        String::from_utf8_lossy(&listed.stdout)
            .lines()
            .any(|line| line.ends_with(": test"))
    }

    /// Runs a group's tests, and returns whether all passed. `None` if nextest had no test to run.
    fn test(&self, built: &BuiltGroup) -> Result<Option<bool>> {
        let runner = if self.nextest {
            Runner::Nextest
        } else {
            Runner::Cargo
        };
        let mut cargo = self.cargo(built, runner);
        let limits_failures = |word: &OsString| {
            let flags = [
                "--fail-fast",
                "--ff",
                "--max-fail",
                "--no-fail-fast",
                "--nff",
            ];
            flags
                .iter()
                .any(|flag| word.to_string_lossy().starts_with(flag))
        };
        if !(self.nextest && self.rest.iter().any(limits_failures)) {
            cargo.arg("--no-fail-fast");
        }
        cargo
            .args(&self.filter)
            .args((!self.nextest).then_some("--"))
            .args(&self.rest);
        let status = cargo.status().context("cannot run cargo")?;
        match (runner, status.code()) {
            (_, Some(0)) => Ok(Some(true)),
            (Runner::Cargo, Some(CARGO_FAILED)) | (Runner::Nextest, Some(NEXTEST_FAILED)) => {
                Ok(Some(false))
            }
            (Runner::Nextest, Some(NEXTEST_RAN_NOTHING)) => Ok(None),
            _ => bail!("cargo ended with {status}"),
        }
    }

    fn only_lists(&self) -> bool {
        self.rest
            .iter()
            .any(|word| word == "--list" || word == "--help" || word == "-h")
    }

    fn cargo(&self, built: &BuiltGroup, runner: Runner) -> Command {
        let mut cargo = cargo_command();
        match runner {
            Runner::Cargo => cargo.arg("test").args(self.quiet.then_some("--quiet")),
            Runner::Nextest => cargo.args(["nextest", "run"]),
        };
        cargo
            .args(built.group.build.arguments(runner))
            .args(built.group.targets.arguments());
        cargo.args((0..self.verbose).map(|_| "--verbose"));
        cargo.args(self.color.iter().map(|when| format!("--color={when}")));
        cargo.envs(self.engine.map(|engine| (env::ENGINE, engine.as_str())));
        if let Some(exploration) = &built.exploration {
            exploration.settings.apply(&mut cargo);
            cargo.env(env::EXPLORE, &exploration.results.0);
        }
        cargo
    }
}

impl BuiltGroup {
    fn summary(&self, exploration: &Exploration, workspace: &Path) -> Result<Summary> {
        let results = &exploration.results;
        let others = self
            .binaries
            .iter()
            .filter(|(binary, _)| !results.has_binary(binary));
        let sources = others.map(|(_, source)| source.strip_prefix(workspace).unwrap_or(source));
        let sources = sources.map(|source| source.display().to_string()).collect();
        let records = results
            .records()
            .context("cannot read what the tests have recorded")?;
        Ok(Summary::new(records, sources))
    }
}
