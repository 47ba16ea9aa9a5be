//! `cargo syncpetri test`

use std::ffi::OsString;
use std::process::Command;

use anyhow::{Context, Result, bail, ensure};
use clap::Args;
use syncpetri_suite::EngineName;
use syncpetri_suite::env;

use crate::exit::Exit;
use crate::project::{CargoFlags, cargo_command};

/// The exit codes for failed tests. cargo gives the same for a failed build, so that comes first.
const CARGO_FAILED: i32 = 101;
const NEXTEST_FAILED: i32 = 100;

#[derive(Args)]
pub struct Test {
    /// Run only the tests whose names contain this
    filter: Option<String>,
    /// The engine that schedules the tasks [default: as `cargo test` chooses]
    ///
    /// steps: every order of calls and polls, on one thread
    /// loom: switches inside calls too, if the library is written on loom
    /// preempt: switches at every atomic operation of an unmodified library (x86-64 Linux)
    /// threads: real threads, repeated
    #[arg(long, env = env::ENGINE, verbatim_doc_comment)]
    engine: Option<EngineName>,
    #[command(flatten)]
    cargo: CargoFlags,
    /// Run only this integration test
    #[arg(long, value_name = "NAME")]
    test: Vec<String>,
    /// Run only the library's own tests
    #[arg(long)]
    lib: bool,
    /// Build with the release profile
    #[arg(short, long)]
    release: bool,
    /// Run the tests with cargo-nextest, each in a process of its own
    #[arg(long)]
    nextest: bool,
    /// Arguments for the test harness, or with --nextest for `cargo nextest run`
    #[arg(last = true)]
    rest: Vec<OsString>,
}

impl Test {
    pub fn run(self) -> Result<Exit> {
        let built = self.cargo().arg("--no-run").status();
        if !built.context("cannot run cargo")?.success() {
            bail!("the tests do not build");
        }
        // nextest refuses by itself to run nothing.
        if let Some(filter) = self.filter.as_ref().filter(|_| !self.nextest) {
            let mut list = self.cargo();
            list.args([filter, "--", "--list"]).args(&self.rest);
            let listed = list.output().context("cannot run cargo")?.stdout;
            let listed = String::from_utf8_lossy(&listed);
            ensure!(
                listed.lines().any(|line| line.ends_with(": test")),
                "no test matches `{filter}`"
            );
        }
        let mut cargo = self.cargo();
        cargo.arg("--no-fail-fast").args(&self.filter);
        cargo.args((!self.nextest).then_some("--")).args(&self.rest);
        let status = cargo.status().context("cannot run cargo")?;
        let failed = if self.nextest {
            NEXTEST_FAILED
        } else {
            CARGO_FAILED
        };
        match status.code() {
            Some(0) => Ok(Exit::Success),
            Some(code) if code == failed => Ok(Exit::Problems),
            _ => bail!("cargo ended with {status}"),
        }
    }

    fn cargo(&self) -> Command {
        let mut cargo = cargo_command();
        cargo.args(if self.nextest {
            &["nextest", "run"][..]
        } else {
            &["test"]
        });
        if let Some(path) = &self.cargo.manifest_path {
            cargo.arg("--manifest-path").arg(path);
        }
        cargo
            .args(
                self.cargo
                    .package
                    .iter()
                    .map(|name| format!("--package={name}")),
            )
            .args(self.cargo.feature_arguments())
            .args(self.test.iter().map(|name| format!("--test={name}")))
            .args(self.lib.then_some("--lib"))
            .args((self.test.is_empty() && !self.lib).then_some("--tests"))
            .args(self.release.then_some("--release"));
        cargo.envs(self.engine.map(|engine| (env::ENGINE, engine.as_str())));
        cargo
    }
}
