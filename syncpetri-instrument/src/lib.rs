//! Builds a crate with the instrumentation that the `preempt` engine needs.
//!
//! The program that calls [`instrument`] becomes cargo's `RUSTC_WRAPPER`. Unlike `RUSTFLAGS`, that
//! keeps the user's own flags and can spare SyncPetri's crates, whose hooks would call themselves.
//!
//! It is internal to [SyncPetri](https://docs.rs/syncpetri).

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};
use std::{env, fs, io};

/// The only platform. Naming it to cargo keeps build scripts and procedural macros uninstrumented.
const TARGET: &str = "x86_64-unknown-linux-gnu";
const SUPPORTED: bool = cfg!(all(
    target_os = "linux",
    target_arch = "x86_64",
    target_env = "gnu"
));

/// Set for the wrapper: the archive of fallback hooks.
const FALLBACK: &str = "SYNCPETRI_INTERNAL_FALLBACK";
/// Set for the wrapper: the one that it has displaced, such as sccache.
const INNER_WRAPPER: &str = "SYNCPETRI_INTERNAL_WRAPPER";

/// The packages that run between the library's operations.
const SPARED: [&str; 4] = [
    "syncpetri-hooks",
    "syncpetri-model",
    "syncpetri-runtime",
    "syncpetri-synthesis",
];

/// Unoptimised crates share generic code, so the library could end up with our uninstrumented atomics.
const SPARED_FLAGS: [&str; 2] = ["--cfg=syncpetri_preempt", "-Copt-level=2"];
const INSTRUMENTED_FLAGS: [&str; 4] = [
    "-Cpasses=tsan",
    "-Cllvm-args=-tsan-instrument-func-entry-exit=0",
    // Reports name the line of each switch.
    "-Cdebuginfo=line-tables-only",
    "-Cstrip=none",
];

/// Why a build cannot be instrumented.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// This platform has no `preempt` engine.
    #[error("the `preempt` engine needs {TARGET}; use the `threads` engine")]
    Unsupported,
    /// A file or a program is out of reach.
    #[error("cannot prepare the instrumented build in {folder}: {1}", folder = .0.display())]
    Io(PathBuf, io::Error),
    /// rustc has refused the hooks or the flags.
    #[error("this compiler cannot build for the `preempt` engine:\n{0}")]
    Compiler(String),
}

/// Adds to `cargo`, which has its subcommand, all that makes it build for the `preempt` engine.
///
/// cargo does not notice a change of wrapper, so no other build with `--target` may use `target_dir`.
/// The calling program must start with [`wrap_rustc`].
pub fn instrument(cargo: &mut Command, target_dir: &Path) -> Result<(), Error> {
    if !SUPPORTED {
        return Err(Error::Unsupported);
    }
    let io = |error| Error::Io(target_dir.to_owned(), error);
    let target_dir = std::path::absolute(target_dir).map_err(io)?;
    let fallback = target_dir.join("libsyncpetri_fallback.rlib");
    build_fallback(&target_dir, &fallback).map_err(io)??;
    cargo
        .args(["--target", TARGET, "--target-dir"])
        .arg(target_dir)
        .env("RUSTC_WRAPPER", env::current_exe().map_err(io)?)
        .env(
            INNER_WRAPPER,
            env::var_os("RUSTC_WRAPPER").unwrap_or_default(),
        )
        .env(FALLBACK, fallback);
    Ok(())
}

/// If cargo has called this program in place of rustc, runs rustc and gives its exit code.
pub fn wrap_rustc() -> Option<ExitCode> {
    let fallback = env::var_os(FALLBACK)?;
    let inner = env::var_os(INNER_WRAPPER).filter(|wrapper| !wrapper.is_empty());
    let mut words = inner.into_iter().chain(env::args_os().skip(1));
    let mut rustc = Command::new(words.next()?);
    rustc.args(words);
    if rustc.get_args().any(|word| word == "--target") {
        let package = env::var("CARGO_PKG_NAME").unwrap_or_default();
        if SPARED.contains(&package.as_str()) {
            rustc.args(SPARED_FLAGS);
        } else {
            rustc.args(INSTRUMENTED_FLAGS);
        }
        rustc
            .arg("-C")
            .arg(OsString::from_iter(["link-arg=".into(), fallback]));
    }
    Some(match rustc.status() {
        Ok(status) if status.success() => ExitCode::SUCCESS,
        Ok(_) => ExitCode::FAILURE,
        Err(error) => {
            eprintln!(
                "error: cannot run {}: {error}",
                rustc.get_program().display()
            );
            ExitCode::FAILURE
        }
    })
}

/// A binary that does not use SyncPetri needs hooks too. The linker takes these only if it has no others.
fn build_fallback(folder: &Path, archive: &Path) -> io::Result<Result<(), Error>> {
    fs::create_dir_all(folder)?;
    let scratch = tempfile::tempdir_in(folder)?;
    let (source, output) = (
        scratch.path().join("fallback.rs"),
        scratch.path().join("fallback.rlib"),
    );
    fs::write(&source, syncpetri_hooks::FALLBACK_SOURCE)?;
    let compiled = Command::new(env::var_os("RUSTC").unwrap_or_else(|| "rustc".into()))
        .args([
            "--edition=2024",
            "--crate-type=rlib",
            "-Cpanic=abort",
            "--target",
            TARGET,
        ])
        .args(SPARED_FLAGS)
        .arg(source)
        .arg("-o")
        .arg(&output)
        .output()?;
    if !compiled.status.success() {
        return Ok(Err(Error::Compiler(
            String::from_utf8_lossy(&compiled.stderr).into_owned(),
        )));
    }
    fs::rename(output, archive).map(Ok)
}
