//! `cargo xtask`: the project's long runs.

mod arm;
mod bench;
mod cargo;
mod corpus;
mod eval;
mod field;
mod files;
mod hunt;
mod members;
mod parallel;
mod platforms;
mod reference;
mod runs;
mod spread;
mod survey;
mod workspace;

use std::process::ExitCode;

use clap::Parser;

#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Task {
    /// Runs a suite of examples/tokio-sync against another tokio.
    ///
    /// Prints `finding: LAYER OPERATION | WITNESS` for each finding.
    /// Exit code 0: none; 3: findings; anything else: it could not run.
    Hunt(hunt::Options),
    /// Hunts for the published bugs in xtask/corpus.toml.
    ///
    /// Exit code 0: each was found, with a short witness; 4: some were not; anything else: it could not run.
    Corpus(corpus::Options),
    /// Runs the suites in xtask/field.toml against current releases of their crates.
    ///
    /// Exit code 0: all are clean, or have only accepted findings; 3: some are not; anything else: it could not run.
    Field(field::Options),
    /// Explores the published tests of the crates in xtask/survey.toml, unchanged.
    Survey(survey::Options),
    /// The runner with which `survey` times the tests of a binary.
    #[command(hide = true)]
    TimeTests(survey::native::Options),
    /// Measures SyncPetri, as docs/evaluation.md describes. It runs every study unless one is named.
    Eval(eval::Options),
    /// Times the engines, the macros and a cold build.
    Bench(bench::Options),
    /// Compares the machine's search with a brute-force interpreter, on many random programs.
    Reference(reference::Options),
    /// Checks all crates for macOS and Windows, and follows the README and the tutorial, with the oldest Rust.
    Platforms(platforms::Options),
    /// Tests the machine on aarch64 Linux, under qemu. It installs what that needs.
    Arm(arm::Options),
}

fn main() -> ExitCode {
    let result = match Task::parse() {
        Task::Hunt(options) => hunt::main(&options),
        Task::Corpus(options) => corpus::main(&options),
        Task::Field(options) => field::main(&options),
        Task::Bench(options) => bench::main(&options).map(|()| ExitCode::SUCCESS),
        Task::Platforms(options) => platforms::main(&options).map(|()| ExitCode::SUCCESS),
        Task::Arm(options) => arm::main(&options).map(|()| ExitCode::SUCCESS),
        Task::Reference(options) => reference::main(&options).map(|()| ExitCode::SUCCESS),
        Task::Survey(options) => survey::main(&options).map(|()| ExitCode::SUCCESS),
        Task::TimeTests(options) => survey::native::main(&options).map(|()| ExitCode::SUCCESS),
        Task::Eval(options) => eval::main(&options).map(|()| ExitCode::SUCCESS),
    };
    result.unwrap_or_else(|error| {
        eprintln!("error: {error:#}");
        ExitCode::FAILURE
    })
}
