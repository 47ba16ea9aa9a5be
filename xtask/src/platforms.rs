//! Checks the crates for other systems, and follows the manual with the oldest Rust.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};

use crate::workspace;

const TARGETS: [&str; 2] = ["aarch64-apple-darwin", "x86_64-pc-windows-msvc"];
/// ring's build script compiles C for the target. A check needs none, so this stands in for it.
const RING: &str = "ring_core_0_17_14_.rustc-link-lib = []";

#[derive(clap::Args)]
#[group(required = true, multiple = true)]
pub struct Options {
    /// The folder of a toolchain that has the std of aarch64-apple-darwin and x86_64-pc-windows-msvc.
    #[arg(long, value_name = "DIR")]
    cross: Option<PathBuf>,
    /// The folder of Rust 1.88.
    #[arg(long, value_name = "DIR")]
    oldest: Option<PathBuf>,
}

pub fn main(options: &Options) -> Result<()> {
    if let Some(toolchain) = &options.cross {
        TARGETS
            .iter()
            .try_for_each(|target| check(toolchain, target))?;
    }
    if let Some(toolchain) = &options.oldest {
        let mut test = Command::new(env!("CARGO"));
        test.args([
            "test",
            "--workspace",
            "--test",
            "cli",
            "--",
            "--ignored",
            "from_a_git_url",
        ]);
        test.current_dir(workspace::root())
            .env("MANUAL_TOOLCHAIN", std::path::absolute(toolchain)?);
        run(&mut test, "the manual")?;
    }
    Ok(())
}

fn check(toolchain: &Path, target: &str) -> Result<()> {
    let toolchain = std::path::absolute(toolchain)?;
    let std = toolchain.join("lib/rustlib").join(target);
    ensure!(std.exists(), "there is no {}", std.display());
    let mut cargo = Command::new(toolchain.join("bin/cargo"));
    cargo.current_dir(workspace::root());
    cargo.env("RUSTC", toolchain.join("bin/rustc"));
    cargo.env("CARGO_TARGET_DIR", workspace::scratch().join("platforms"));
    cargo.args([
        "check",
        "--workspace",
        "--all-targets",
        "--keep-going",
        "--target",
        target,
    ]);
    cargo.arg(format!("--config=target.{target}.{RING}"));
    cargo.arg(format!(
        "--config=target.{target}.rustflags = ['-Dwarnings']"
    ));
    run(&mut cargo, &format!("the check for {target}"))
}

fn run(command: &mut Command, what: &str) -> Result<()> {
    let status = command.status().context("cannot run cargo")?;
    ensure!(status.success(), "{what} has failed");
    println!("{what} has passed");
    Ok(())
}
