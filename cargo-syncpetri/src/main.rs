//! `cargo syncpetri`: explores a crate's own tests, and writes, checks and maintains the cache of
//! each `#[syncpetri::scenarios]` suite.
//!
//! `commands` has one module for each subcommand. For a package that does not depend on SyncPetri,
//! `explore` sets up the build of its tests as twins. For one that does, `project` finds the suites
//! and runs their tests.
//!
//! `generation` plans the missing cache files and drives the repair loop. Code comes from
//! `template`, or from a `provider` that answers a `prompt`. `vet` checks a reply, a staged build
//! compiles it, and `cache` stores it. Nothing that the library returns at run time reaches a
//! prompt. `faithfulness` compares those results with the net, for the user to read.

mod cache;
mod commands;
mod draft;
mod exit;
mod explore;
mod faithfulness;
mod generation;
mod library;
mod lines;
mod page;
mod picture;
mod plain;
mod project;
mod prompt;
mod provider;
mod settings;
mod template;
mod ui;
mod vet;
mod witness;

use std::process::ExitCode;

use clap::{CommandFactory, FromArgMatches, Parser};

use self::commands::Command;
use self::exit::Exit;

/// Explores the schedules of a crate's tests, and tests a concurrent library from a Petri net of its API.
#[derive(Parser)]
#[command(name = "cargo-syncpetri", bin_name = "cargo syncpetri", version, after_help = exit::HELP)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

fn main() -> ExitCode {
    // cargo passes the subcommand's own name first.
    let arguments = std::env::args_os().enumerate();
    let arguments = arguments.filter(|(position, word)| *position != 1 || word != "syncpetri");
    let command = Cli::command().mut_subcommands(|command| command.after_help(exit::HELP));
    let matches = command.get_matches_from(arguments.map(|(_, word)| word));
    let cli = Cli::from_arg_matches(&matches).unwrap_or_else(|error| error.exit());
    let exit = cli.command.run().unwrap_or_else(|error| {
        ui::error(format_args!("{error:#}"));
        Exit::Error
    });
    ExitCode::from(exit as u8)
}
