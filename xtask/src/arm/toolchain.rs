//! Finds or installs what it takes to build for aarch64 Linux, and to run that here.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, iter};

use anyhow::{Context, Result, ensure};

use crate::workspace;

pub const TARGET: &str = "aarch64-unknown-linux-gnu";
/// The newest for which conda-forge has both the compiler and that target's std.
const CONDA_RUST: &str = "rust=1.94";
const LINKER: &str = "aarch64-linux-gnu-gcc";
const EMULATOR: &str = "qemu-aarch64";
/// Where Debian puts the target's C library.
const LIBRARIES: &str = "/usr/aarch64-linux-gnu";
const DEBIAN_PACKAGES: [&str; 3] = [
    "qemu-user",
    "gcc-aarch64-linux-gnu",
    "libc6-dev-arm64-cross",
];

/// A Rust that has the target's std.
pub struct Toolchain {
    sysroot: PathBuf,
}

impl Toolchain {
    /// The one in use, if it has the target or rustup can add that, and else one from conda-forge.
    pub fn install() -> Result<Self> {
        let sysroot = Command::new("rustc").arg("--print=sysroot").output();
        let sysroot = String::from_utf8(sysroot.context("cannot run rustc")?.stdout)?;
        let [own, conda] = [
            sysroot.trim_end().into(),
            workspace::scratch().join("arm-toolchain"),
        ];
        let has_target = |sysroot: &Path| sysroot.join("lib/rustlib").join(TARGET).is_dir();
        if !has_target(&own) && !has_target(&conda) {
            let mut micromamba = Command::new("micromamba");
            micromamba.args(["create", "--yes", "--channel=conda-forge", CONDA_RUST]);
            micromamba
                .arg(format!("rust-std-{TARGET}"))
                .arg("--prefix")
                .arg(&conda);
            eprintln!("installing Rust's std for {TARGET}");
            let _ = succeeds(Command::new("rustup").args(["target", "add", TARGET]))
                || succeeds(&mut micromamba);
        }
        let sysroot = [own, conda].into_iter().find(|sysroot| has_target(sysroot));
        let sysroot = sysroot.with_context(|| {
            format!("neither rustup nor micromamba can install Rust's std for {TARGET}")
        })?;
        Ok(Self { sysroot })
    }

    pub fn cargo(&self) -> Command {
        self.command(&self.sysroot.join("bin/cargo"))
    }

    /// Each cargo that `program` starts builds for the target, and runs what it builds under qemu.
    pub fn command(&self, program: &Path) -> Command {
        let programs = self.sysroot.join("bin");
        let path = env::var_os("PATH").unwrap_or_default();
        let path = iter::once(programs.clone()).chain(env::split_paths(&path));
        let mut command = Command::new(program);
        command.current_dir(workspace::root());
        command.env(
            "PATH",
            env::join_paths(path).expect("no folder has a colon"),
        );
        command.env("CARGO", programs.join("cargo"));
        command.env("CARGO_BUILD_TARGET", TARGET);
        command.env(crate::cargo::target_variable(TARGET, "LINKER"), LINKER);
        command.env(
            crate::cargo::target_variable(TARGET, "RUNNER"),
            format!("{EMULATOR} -L {LIBRARIES}"),
        );
        command
    }
}

/// Installs the linker and qemu, unless they are there.
pub fn install_system_packages() -> Result<()> {
    let are_installed = || {
        let runs = |program| succeeds(Command::new(program).arg("--version"));
        runs(LINKER) && runs(EMULATOR) && Path::new(LIBRARIES).join("lib/libc.so").exists()
    };
    let packages = DEBIAN_PACKAGES.join(" ");
    if !are_installed() {
        eprintln!("installing {packages}");
        succeeds(Command::new("apt-get").arg("update"));
        let mut install = Command::new("apt-get");
        succeeds(
            install
                .args(["install", "--yes", "--no-install-recommends"])
                .args(DEBIAN_PACKAGES),
        );
    }
    ensure!(
        are_installed(),
        "run `sudo apt-get install {packages}` first"
    );
    Ok(())
}

fn succeeds(command: &mut Command) -> bool {
    let output = command.stdin(Stdio::null()).output();
    output.is_ok_and(|output| output.status.success())
}
