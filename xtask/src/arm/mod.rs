//! Tests the machine on aarch64 Linux, under qemu.

mod toolchain;

use std::env;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use clap::ValueEnum;
use syncpetri_suite::env::BUDGET;

use self::toolchain::{TARGET, Toolchain};
use crate::cargo::{self, Attempt};
use crate::workspace;

/// The modules of `syncpetri/tests/runtime` that are about the machine. The others test code that
/// knows no processor, and would take most of the time.
const MACHINE_TESTS: &str = "choices:: fresh_state:: functions:: io:: leftovers:: litmus:: memory:: \
    output:: own_threads:: panics:: reports:: two_races:: unsound::";
/// It would measure qemu's memory.
const SKIPPED: &str = "--skip output::output_takes_no_memory";
/// A suite's whole budget would take a quarter of an hour under qemu.
const SUITE_BUDGET: &str = "0.1x";
/// The variable that chooses the programs of the reference comparison, and a third of the usual ones.
const REFERENCE_SEEDS: (&str, &str) = ("REFERENCE_SEEDS", "0..100");

#[derive(clap::Args)]
pub struct Options {
    /// The parts to run.
    #[arg(default_values = ["units", "machine", "mpsc", "corpus", "command"])]
    parts: Vec<Part>,
    /// Only compile for the target, which needs no linker and no qemu. If its std cannot be installed, say so and succeed.
    #[arg(long, conflicts_with = "parts")]
    check: bool,
}

#[derive(Clone, Copy, Debug, ValueEnum)]
enum Part {
    /// The unit tests of the machine and of the crates below it.
    Units,
    /// The tests that run on the machine, with the litmus tests and those of I/O.
    Machine,
    /// The same tests of memory and of litmus, optimised.
    Release,
    /// The search against the brute-force interpreter.
    Reference,
    /// The suite for tokio's mpsc.
    Mpsc,
    /// That suite on the last tokio with the bug of PR 8062, which it must find.
    Corpus,
    /// `cargo syncpetri test` on crates that do not depend on SyncPetri.
    Command,
}

pub fn main(options: &Options) -> Result<()> {
    if options.check {
        return match Toolchain::install() {
            Ok(toolchain) => check(&toolchain),
            Err(error) => {
                println!("{TARGET} is not checked: {error:#}");
                Ok(())
            }
        };
    }
    let toolchain = Toolchain::install()?;
    toolchain::install_system_packages()?;
    let mut failed = Vec::new();
    for part in &options.parts {
        println!("\n== {part:?}");
        let mut command = part.command(&toolchain)?;
        if let Some((variable, value)) = part.smaller_size()
            && env::var_os(variable).is_none()
        {
            command.env(variable, value);
        }
        if !succeeds(&mut command)? {
            failed.push(part);
        }
    }
    ensure!(
        failed.is_empty(),
        "these parts have failed on {TARGET}: {failed:?}"
    );
    Ok(())
}

fn check(toolchain: &Toolchain) -> Result<()> {
    // Only a build assembles the assembly.
    for arguments in [
        "build -p syncpetri-harness",
        "check -p syncpetri --test runtime",
    ] {
        let mut cargo = cargo(toolchain, arguments);
        cargo.env(cargo::target_variable(TARGET, "RUSTFLAGS"), "-Dwarnings");
        ensure!(
            succeeds(&mut cargo)?,
            "`cargo {arguments}` fails for {TARGET}"
        );
    }
    Ok(())
}

impl Part {
    /// The variable that shortens this part unless the caller has set it, and its value.
    fn smaller_size(self) -> Option<(&'static str, &'static str)> {
        match self {
            Self::Mpsc | Self::Corpus => Some((BUDGET, SUITE_BUDGET)),
            Self::Reference => Some(REFERENCE_SEEDS),
            _ => None,
        }
    }

    fn command(self, toolchain: &Toolchain) -> Result<Command> {
        let test = |arguments: &str| cargo(toolchain, &format!("test {arguments}"));
        Ok(match self {
            Self::Units => {
                test("--lib -p syncpetri-machine -p syncpetri-protocol -p syncpetri-sys")
            }
            Self::Machine => test(&format!(
                "-p syncpetri --test runtime -- {MACHINE_TESTS} {SKIPPED}"
            )),
            Self::Release => test("--release -p syncpetri --test runtime -- litmus:: memory::"),
            // The other test shows that the comparison can fail, which no processor changes.
            Self::Reference => test("-p reference -- the_machine_agrees_with_the_interpreter"),
            Self::Mpsc => test("-p tokio-sync --test mpsc"),
            Self::Corpus => {
                let mut xtask = toolchain.command(&env::current_exe()?);
                xtask.args(["corpus", "8062"]);
                xtask
            }
            // The command and its tests are built for the host, as a user's are.
            Self::Command => {
                let mut build =
                    cargo::build_test(workspace::root(), &["-p=cargo-syncpetri", "--test=cli"]);
                let mut tests = toolchain.command(&Attempt::of(&mut build)?.into_binary()?);
                tests.arg("explored::");
                tests
            }
        })
    }
}

fn cargo(toolchain: &Toolchain, arguments: &str) -> Command {
    let mut cargo = toolchain.cargo();
    cargo.args(arguments.split(' '));
    cargo.env("CARGO_TARGET_DIR", workspace::scratch().join("arm"));
    cargo
}

fn succeeds(command: &mut Command) -> Result<bool> {
    let status = command.status();
    Ok(status
        .with_context(|| format!("cannot run {command:?}"))?
        .success())
}
