//! The user's packages: which ones the flags select, which suites they have, and how to run their
//! tests.

mod discover;
mod module;
pub mod nets;
mod package;
mod suite;
mod test_targets;

use std::path::PathBuf;
use std::process::Command;

use clap::Args;

pub use self::discover::{PackageSuites, discover, discover_one, discover_with_models};
pub use self::module::Module;
pub use self::package::{Package, uses_syncpetri};
pub use self::suite::{Suite, is_library};
pub use self::test_targets::{CompileError, TestRun, Tests};

/// The flags that cargo has too.
#[derive(Clone, Debug, Default, Args)]
#[command(next_help_heading = "Selection")]
pub struct CargoFlags {
    /// The package to work on [default: as cargo chooses]
    #[arg(short, long, value_name = "NAME")]
    pub package: Vec<String>,
    /// The path of Cargo.toml
    #[arg(long, value_name = "PATH")]
    pub manifest_path: Option<PathBuf>,
    /// The features to turn on, separated by commas or spaces
    #[arg(short = 'F', long)]
    pub features: Vec<String>,
    /// Turn on all features
    #[arg(long)]
    pub all_features: bool,
    /// Leave the default features off
    #[arg(long)]
    pub no_default_features: bool,
}

/// Which suites a subcommand works on.
#[derive(Clone, Debug, Default, Args)]
#[command(next_help_heading = "Selection")]
pub struct Selection {
    #[command(flatten)]
    pub cargo: CargoFlags,
    /// Only the suite whose module has this name
    #[arg(long, value_name = "NAME")]
    pub suite: Vec<String>,
    /// Build only this integration test
    #[arg(long, value_name = "NAME")]
    pub test: Vec<String>,
    /// Build only the library's own tests
    #[arg(long)]
    pub lib: bool,
}

/// The cargo that has started this command, or else the one on the path.
pub fn cargo_command() -> Command {
    Command::new(std::env::var_os("CARGO").unwrap_or_else(|| "cargo".into()))
}

impl CargoFlags {
    /// The arguments that choose the features.
    pub fn feature_arguments(&self) -> Vec<String> {
        let named = self
            .features
            .iter()
            .map(|list| format!("--features={list}"));
        named
            .chain(self.all_features.then(|| "--all-features".into()))
            .chain(
                self.no_default_features
                    .then(|| "--no-default-features".into()),
            )
            .collect()
    }
}

impl Selection {
    /// Whether no flag narrows it to some of its packages' suites.
    pub fn is_unfiltered(&self) -> bool {
        self.suite.is_empty() && self.test.is_empty() && !self.lib
    }
}
