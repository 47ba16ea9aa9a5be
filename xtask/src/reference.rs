//! Runs the test of `xtask/reference` on many more programs than `cargo test` does.

use std::process::Command;

use anyhow::{Context, Result, ensure};

use crate::cargo::{self, Attempt};
use crate::workspace;

/// So many programs take about half a minute.
const BATCH: u64 = 5_000;

#[derive(clap::Args)]
pub struct Options {
    /// How many programs.
    #[arg(default_value_t = 100_000)]
    programs: u64,
    /// The seed of the first.
    #[arg(long, default_value_t = 0)]
    from: u64,
    /// Build without optimisation, which is slower and has weak exchanges too.
    #[arg(long)]
    debug: bool,
}

pub fn main(options: &Options) -> Result<()> {
    let mut build = cargo::build_test(
        workspace::root(),
        &["--package=reference", "--test=reference"],
    );
    build.args((!options.debug).then_some("--release"));
    let binary = Attempt::of(&mut build)?.into_binary()?;
    let end = options.from + options.programs;
    for start in (options.from..end).step_by(BATCH as usize) {
        let seeds = format!("{start}..{}", end.min(start + BATCH));
        let mut test = Command::new(&binary);
        test.args(["--exact", "the_machine_agrees_with_the_interpreter"]);
        let output = test
            .env("REFERENCE_SEEDS", &seeds)
            .output()
            .context("cannot start the test")?;
        let printed = String::from_utf8_lossy(&output.stdout);
        ensure!(
            output.status.success() && printed.contains("1 passed"),
            "{printed}"
        );
        println!("seeds {seeds} agree");
    }
    Ok(())
}
