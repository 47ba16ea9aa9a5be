//! Checks the crates for other systems, and follows the quick start, with one toolchain.

use std::env;
use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, Result, ensure};

use crate::workspace;

const TARGETS: [&str; 2] = ["aarch64-apple-darwin", "x86_64-pc-windows-msvc"];
/// ring's build script compiles C for the target. A check needs none, so this stands in for it.
const RING: &str = "ring_core_0_17_14_.rustc-link-lib = []";

#[derive(clap::Args)]
pub struct Options {
    /// The folder of a Rust 1.88 that has the std of aarch64-apple-darwin and x86_64-pc-windows-msvc.
    toolchain: PathBuf,
}

pub fn main(options: &Options) -> Result<()> {
    for target in TARGETS {
        let std = options.toolchain.join("lib/rustlib").join(target);
        ensure!(std.exists(), "there is no {}", std.display());
        let mut check = cargo(options)?;
        check.args(["check", "--workspace", "--all-targets", "--target", target]);
        check.arg(format!("--config=target.{target}.{RING}"));
        check.arg(format!(
            "--config=target.{target}.rustflags = ['-Dwarnings']"
        ));
        run(&mut check, &format!("the check for {target}"))?;
    }
    let mut test = cargo(options)?;
    test.args([
        "test",
        "-p",
        "cargo-syncpetri",
        "--test",
        "cli",
        "--",
        "--ignored",
    ]);
    run(test.arg("from_the_packages"), "the manual")
}

fn cargo(options: &Options) -> Result<Command> {
    let bin = std::path::absolute(options.toolchain.join("bin"))?;
    let path = env::var_os("PATH").unwrap_or_default();
    let path = env::join_paths([bin.clone()].into_iter().chain(env::split_paths(&path)))?;
    let mut cargo = Command::new(bin.join("cargo"));
    cargo.current_dir(workspace::root()).env("PATH", path);
    cargo.env_remove("RUSTC").env_remove("CARGO");
    cargo.env("CARGO_TARGET_DIR", workspace::scratch().join("platforms"));
    Ok(cargo)
}

fn run(command: &mut Command, what: &str) -> Result<()> {
    let status = command
        .status()
        .context("cannot run the toolchain's cargo")?;
    ensure!(status.success(), "{what} has failed");
    println!("{what} has passed");
    Ok(())
}
