//! The flags of `cargo test` that the command passes on.

use std::path::PathBuf;

use clap::Args;

use crate::project::CargoFlags;

/// Which packages are tested, and how they are built.
#[derive(Clone, Args)]
pub struct BuildFlags {
    #[command(flatten)]
    pub cargo: CargoFlags,
    /// Test all packages of the workspace
    #[arg(long, alias = "all")]
    pub workspace: bool,
    /// With --workspace, leave this package out
    #[arg(long, value_name = "NAME")]
    pub exclude: Vec<String>,
    /// Build with the release profile
    #[arg(short, long, help_heading = "Build")]
    release: bool,
    /// Build with this profile
    #[arg(long, value_name = "NAME", help_heading = "Build")]
    profile: Option<String>,
    /// Build for this platform
    #[arg(long, value_name = "TRIPLE", help_heading = "Build")]
    pub target: Option<String>,
    /// The folder for all that is built
    #[arg(long, value_name = "FOLDER", help_heading = "Build")]
    pub target_dir: Option<PathBuf>,
    /// Override a setting of cargo's
    #[arg(long, value_name = "KEY=VALUE", help_heading = "Build")]
    config: Vec<String>,
    /// An unstable flag of cargo's
    #[arg(short = 'Z', value_name = "FLAG", help_heading = "Build")]
    unstable: Vec<String>,
    /// Do not change Cargo.lock
    #[arg(long, help_heading = "Build")]
    locked: bool,
    /// Do not use the network
    #[arg(long, help_heading = "Build")]
    offline: bool,
    /// Both --locked and --offline
    #[arg(long, help_heading = "Build")]
    frozen: bool,
    /// Ignore the `rust-version` of packages
    #[arg(long, help_heading = "Build")]
    ignore_rust_version: bool,
}

/// Which of their targets are tested.
#[derive(Clone, Args)]
#[command(next_help_heading = "Selection")]
pub struct TargetFlags {
    /// Run the library's own tests
    #[arg(long)]
    lib: bool,
    /// Run this integration test
    #[arg(long, value_name = "NAME")]
    pub test: Vec<String>,
    /// Run the tests of this program
    #[arg(long, value_name = "NAME")]
    bin: Vec<String>,
    /// Run the tests of this example
    #[arg(long, value_name = "NAME")]
    example: Vec<String>,
    /// Run the tests of this benchmark
    #[arg(long, value_name = "NAME")]
    bench: Vec<String>,
    /// Run the unit and integration tests, as is the default
    #[arg(long)]
    tests: bool,
    /// Run the tests of all programs
    #[arg(long)]
    bins: bool,
    /// Run the tests of all examples
    #[arg(long)]
    examples: bool,
    /// Run the tests of all benchmarks
    #[arg(long)]
    benches: bool,
    /// Run all of these
    #[arg(long)]
    all_targets: bool,
}

/// The program that runs the tests.
#[derive(Clone, Copy, PartialEq)]
pub enum Runner {
    Cargo,
    Nextest,
}

fn switches<const N: usize>(flags: [(&str, bool); N]) -> impl Iterator<Item = String> {
    let given = flags.into_iter().filter(|(_, is_given)| *is_given);
    given.map(|(flag, _)| flag.to_owned())
}

fn values<'a>(flag: &'a str, values: &'a [String]) -> impl Iterator<Item = String> {
    values.iter().map(move |value| format!("{flag}={value}"))
}

impl BuildFlags {
    pub fn is_offline(&self) -> bool {
        self.offline || self.frozen
    }

    /// The arguments that every cargo subcommand accepts, such as `--offline`.
    pub fn global_arguments(&self) -> Vec<String> {
        let unstable = self.unstable.iter().map(|flag| format!("-Z{flag}"));
        switches([
            ("--locked", self.locked),
            ("--offline", self.offline),
            ("--frozen", self.frozen),
        ])
        .chain(values("--config", &self.config))
        .chain(unstable)
        .collect()
    }

    /// The arguments of [`Self::global_arguments`], and those that select packages and features.
    pub fn selection(&self) -> Vec<String> {
        let manifest = self.cargo.manifest_path.iter();
        manifest
            .map(|path| format!("--manifest-path={}", path.display()))
            .chain(values("--package", &self.cargo.package))
            .chain(switches([("--workspace", self.workspace)]))
            .chain(values("--exclude", &self.exclude))
            .chain(self.cargo.feature_arguments())
            .chain(self.global_arguments())
            .collect()
    }

    /// All the build flags, spelled as `runner` expects them.
    pub fn arguments(&self, runner: Runner) -> Vec<String> {
        let profile = match runner {
            Runner::Cargo => "--profile",
            Runner::Nextest => "--cargo-profile",
        };
        let target_dir = self.target_dir.iter();
        self.selection()
            .into_iter()
            .chain(switches([
                ("--release", self.release),
                ("--ignore-rust-version", self.ignore_rust_version),
            ]))
            .chain(values(profile, self.profile.as_slice()))
            .chain(values("--target", self.target.as_slice()))
            .chain(target_dir.map(|folder| format!("--target-dir={}", folder.display())))
            .collect()
    }
}

impl TargetFlags {
    /// The arguments that select the targets. The default is `--tests`, which leaves out doctests,
    /// since they have no twin.
    pub fn arguments(&self) -> Vec<String> {
        match self.test.is_empty() && !self.has_others() {
            true => vec!["--tests".to_owned()],
            false => self.others().chain(values("--test", &self.test)).collect(),
        }
    }

    /// Whether any flag other than `--test` selects a target.
    pub fn has_others(&self) -> bool {
        self.others().next().is_some()
    }

    fn others(&self) -> impl Iterator<Item = String> {
        let whole_kinds = [
            ("--lib", self.lib),
            ("--tests", self.tests),
            ("--bins", self.bins),
            ("--examples", self.examples),
            ("--benches", self.benches),
            ("--all-targets", self.all_targets),
        ];
        switches(whole_kinds)
            .chain(values("--bin", &self.bin))
            .chain(values("--example", &self.example))
            .chain(values("--bench", &self.bench))
    }
}
