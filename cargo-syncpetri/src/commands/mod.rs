//! The subcommands: each module has its arguments and what it does with them.

mod check;
mod draft;
mod generate;
mod graph;
mod init;
mod list;
mod pin;
mod prompt;
mod prune;
mod report;
mod status;
mod test;

use anyhow::Result;
use clap::Subcommand;

use crate::exit::Exit;

#[derive(Subcommand)]
pub enum Command {
    /// Write a test file with the skeleton of an adapter
    Init(init::Init),
    /// Have an LLM write a net and its adapter from a type's docs; with none, write their skeleton
    Draft(draft::Draft),
    /// Show the suites and their scenarios
    List(list::List),
    /// Write the adapters and scenarios that are missing or stale
    Generate(generate::Generate),
    /// Turn a finding's scenario into a cached regression test
    Pin(pin::Pin),
    /// Print the prompt for an adapter or a scenario
    Prompt(prompt::Prompt),
    /// Explore the schedules of a package's tests, or run its suites on one engine
    Test(Box<test::Test>),
    /// Do the same with cargo-nextest
    ///
    /// `run` takes the flags of `cargo nextest run`, such as --package, --features and --partition.
    #[command(subcommand)]
    Nextest(test::Nextest),
    /// Compare each case's outcome with the net, and each cached scenario with the adapter
    Check(check::Check),
    /// List the cache's files, and fail unless all are fresh
    Status(status::Status),
    /// Remove the cache files that no suite uses
    Prune(prune::Prune),
    /// Draw the net or a scenario, as SVG, DOT or Mermaid
    Graph(graph::Graph),
    /// Run the suites, and write one HTML page of them and of the latest `test`
    Report(report::Report),
}

impl Command {
    pub fn run(self) -> Result<Exit> {
        match self {
            Self::Init(command) => command.run(),
            Self::Draft(command) => command.run(),
            Self::List(command) => command.run(),
            Self::Generate(command) => command.run(),
            Self::Pin(command) => command.run(),
            Self::Prompt(command) => command.run(),
            Self::Test(command) => command.run(),
            Self::Nextest(command) => command.run(),
            Self::Check(command) => command.run(),
            Self::Status(command) => command.run(),
            Self::Prune(command) => command.run(),
            Self::Graph(command) => command.run(),
            Self::Report(command) => command.run(),
        }
    }
}
