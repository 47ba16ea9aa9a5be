//! The subcommands: each module has its arguments and what it does with them.

mod generate;
mod pin;
mod prompt;
mod test;

use anyhow::Result;
use clap::Subcommand;

use crate::exit::Exit;

#[derive(Subcommand)]
pub enum Command {
    /// Write the adapters and scenarios that are missing or stale
    Generate(generate::Generate),
    /// Turn a finding's scenario into a cached regression test
    Pin(pin::Pin),
    /// Print the prompt for an adapter or a scenario
    Prompt(prompt::Prompt),
    /// Run the tests on one engine
    Test(test::Test),
}

impl Command {
    pub fn run(self) -> Result<Exit> {
        match self {
            Self::Generate(command) => command.run(),
            Self::Pin(command) => command.run(),
            Self::Prompt(command) => command.run(),
            Self::Test(command) => command.run(),
        }
    }
}
