//! The program that stands in for rustc in the twin's build. It is compiled by itself, on first use.
//!
//! Unlike `RUSTFLAGS`, it can spare SyncPetri's crates, whose hooks would call themselves. It takes
//! the place of rustc and not of `RUSTC_WRAPPER`, so a wrapper of the user's still runs.

use std::process::{Command, ExitCode};
use std::{env, fs};

/// A setting that was fixed when this program was compiled.
macro_rules! lines {
    ($name:literal) => {
        option_env!($name).unwrap_or_default().lines()
    };
}

/// The arguments, with those of each `@file` in its place.
fn arguments() -> Vec<String> {
    let expand = |word: String| match word.strip_prefix('@').map(fs::read_to_string) {
        Some(Ok(text)) => text.lines().map(str::to_owned).collect(),
        _ => vec![word],
    };
    env::args().skip(1).flat_map(expand).collect()
}

fn main() -> ExitCode {
    let arguments = arguments();
    let has = |flag: &str| arguments.iter().any(|word| word == flag);
    let package = env::var("CARGO_PKG_NAME").unwrap_or_default();
    let mut rustc = Command::new(String::from_iter(lines!("TWIN_RUSTC")));
    let mut given = Vec::from_iter(env::args().skip(1));
    let mut added = Vec::new();
    let allocator = env::var("SYNCPETRI_ALLOCATOR").unwrap_or_default();
    // An allocator that has been inlined or analysed could not be redirected.
    let opaque = [
        "12___rust_alloc",
        "14___rust_dealloc",
        "14___rust_realloc",
        "19___rust_alloc_zeroed",
    ]
    .map(|function| {
        ["noinline", "optnone"].map(|attribute| {
            format!("-Cllvm-args=-force-attribute={allocator}{function}:{attribute}")
        })
    });
    if has("--target") {
        if lines!("TWIN_SPARED").any(|spared| spared == package) {
            added.extend(lines!("TWIN_SPARED_FLAGS"));
            // Incremental builds are split too finely to be optimised well.
            if let Some(at) = given.iter().position(|it| it.starts_with("incremental=")) {
                given.drain(at - 1..=at);
            }
        } else {
            added.extend(lines!("TWIN_INSTRUMENTED_FLAGS"));
            added.extend(opaque.as_flattened().iter().map(String::as_str));
        }
        // cargo also builds the package's programs, which lack the hooks and are never run.
        if !has("--test") {
            added.push("-Clink-arg=-Wl,--unresolved-symbols=ignore-all");
        }
        // Its std differs only in machine code, so only the link needs it.
        if has("--test") && !arguments.iter().any(|it| it.starts_with("--sysroot")) {
            added.push("--sysroot");
            added.extend(lines!("TWIN_SYSROOT"));
        }
        // The plain build has shown the warnings.
        if !has("--cap-lints") {
            added.push("--cap-lints=allow");
        }
    }
    match rustc.args(given).args(added).status() {
        Ok(status) if status.success() => ExitCode::SUCCESS,
        Ok(_) => ExitCode::FAILURE,
        Err(error) => {
            let program = rustc.get_program().display();
            eprintln!("error: cannot run {program}: {error}");
            ExitCode::FAILURE
        }
    }
}
