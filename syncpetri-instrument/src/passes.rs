//! Checks that this compiler's LLVM still instruments code as we expect.
//!
//! rustc promises nothing about `-Cpasses` and `-Cllvm-args`, and LLVM has renamed passes before.
//!
//! We run the `tsan` pass twice. Before LLVM 21 it leaves each atomic load behind its hook, so the
//! second run hooks the load again. No pass removes an atomic load. Instead, `rewrite-symbols` gives
//! the second run's hooks other names, and we link those to empty functions.

use std::fs;
use std::path::Path;
use std::process::Command;

use crate::cargo::output_of;
use crate::flags::{INSTRUMENTED_FLAGS, PASSES, PASSES_WITH_RENAMING, STRING_FUNCTIONS};
use crate::{Target, TwinError};

const ATOMIC_BITS: [u32; 5] = [8, 16, 32, 64, 128];

const PROBE: &str = "#![no_std]
use core::sync::atomic::{AtomicU32, Ordering::Acquire};
#[no_mangle] pub fn load(atomic: &AtomicU32) -> u32 { atomic.load(Acquire) }
#[no_mangle] pub fn max(atomic: &AtomicU32) -> u32 { atomic.fetch_max(1, Acquire) }
#[no_mangle] pub fn write(plain: &mut u64) { *plain = 1 }";

/// The hooks that [`PROBE`] must call.
const PROBE_HOOKS: [&str; 3] = [
    LOAD_HOOK,
    "__tsan_atomic32_compare_exchange_val",
    "__tsan_write8",
];
const LOAD_HOOK: &str = "__tsan_atomic32_load";

/// Gives the flags that choose the passes. What they need is written to `folder`, for the wrapper.
pub(crate) fn choose(
    rustc: &Path,
    target: Target,
    folder: &Path,
) -> Result<&'static [&'static str], TwinError> {
    let renames = string_function_renames();
    fs::write(folder.join("renames.yaml"), &renames)?;
    let mut passes = PASSES;
    let mut ir = probe(rustc, target, folder, passes)?;
    if calls(&ir, LOAD_HOOK) > 1 {
        fs::write(folder.join("renames.yaml"), renames + &load_renames())?;
        write_empty_hooks(rustc, target, folder)?;
        passes = PASSES_WITH_RENAMING;
        ir = probe(rustc, target, folder, passes)?;
    }
    let is_wrong = |hook: &&str| match calls(&ir, hook) {
        0 => true,
        count => *hook == LOAD_HOOK && count > 1,
    };
    match PROBE_HOOKS.into_iter().find(is_wrong) {
        Some(hook) => {
            let count = calls(&ir, hook);
            Err(unsupported(&format!(
                "A sample calls `{hook}` {count} times, not once."
            )))
        }
        None => Ok(passes),
    }
}

fn probe(
    rustc: &Path,
    target: Target,
    folder: &Path,
    passes: &[&str],
) -> Result<String, TwinError> {
    fs::write(folder.join("probe.rs"), PROBE)?;
    let mut compile = Command::new(rustc);
    compile.arg(folder.join("probe.rs"));
    compile.args(["--target", target.triple()]);
    // The wrapper builds an optimised crate so.
    match target.needs_plain_codegen() {
        true => compile.args(["-Cdebug-assertions=off", "-Cpasses=default<O2>"]),
        false => compile.arg("-O"),
    };
    compile.args(["--crate-type=lib", "--emit=llvm-ir", "--out-dir"]);
    compile.arg(folder).args(passes).args(INSTRUMENTED_FLAGS);
    compile.stdin(fs::File::open(folder.join("renames.yaml"))?);
    match output_of(&mut compile) {
        Err(TwinError::Failed(errors)) => Err(unsupported(&format!("It says:\n{errors}"))),
        _ => Ok(fs::read_to_string(folder.join("probe.ll"))?),
    }
}

/// How often the probe's own functions call this one. At level 0 the IR also has instances of core's generics.
fn calls(ir: &str, function: &str) -> usize {
    let is_own = |definition: &&str| {
        let name = definition.split_once('@').map(|(_, rest)| rest);
        name.is_some_and(|name| !name.starts_with('_'))
    };
    let definitions = ir.split("\ndefine ").skip(1).filter(is_own);
    let callee = format!("@{function}(");
    let is_call = |line: &&str| line.contains("call ") && line.contains(&callee);
    definitions.flat_map(str::lines).filter(is_call).count()
}

fn unsupported(evidence: &str) -> TwinError {
    TwinError::Failed(format!(
        "SyncPetri cannot instrument code with this rustc. It relies on `-Cpasses` and `-Cllvm-args`, \
         which may change in any release: update SyncPetri, or use an older Rust. {evidence}"
    ))
}

/// Both runs of `rewrite-symbols` apply these rules, in order. The first run parks the real hooks
/// under `repeated`. The second moves them back, by way of `first`, and leaves the new ones there.
fn load_renames() -> String {
    let rules = [
        ("repeated", "first"),
        ("atomic", "repeated"),
        ("first", "atomic"),
    ];
    let rules = rules.iter().flat_map(|(from, to)| {
        ATOMIC_BITS.map(|bits| {
            let [from, to] = [from, to].map(|kind| format!("__tsan_{kind}{bits}_load"));
            rename(&from, &to)
        })
    });
    rules.collect()
}

/// The rules that send calls of the C library's string functions to their hooks.
pub(crate) fn string_function_renames() -> String {
    let hooked = |name| rename(name, &format!("__syncpetri_{name}"));
    STRING_FUNCTIONS.iter().copied().map(hooked).collect()
}

/// One rule of `rewrite-symbols`.
fn rename(from: &str, to: &str) -> String {
    format!("function: {{ source: {from}, target: {to} }}\n")
}

/// Nothing reads their results.
fn write_empty_hooks(rustc: &Path, target: Target, folder: &Path) -> Result<(), TwinError> {
    let hook =
        |bits| format!("#[no_mangle] pub extern \"C\" fn __tsan_repeated{bits}_load() {{}}\n");
    let source = folder.join("repeated.rs");
    fs::write(
        &source,
        format!("#![no_std]\n{}", ATOMIC_BITS.map(hook).concat()),
    )?;
    let mut compile = Command::new(rustc);
    compile.args(["--target", target.triple()]);
    compile.args(["-O", "--crate-type=lib", "--emit=obj", "--out-dir"]);
    output_of(compile.arg(folder).arg(source)).map(drop)
}

#[cfg(all(test, target_os = "linux", target_env = "gnu"))]
mod tests {
    use super::*;

    #[test]
    fn each_operation_is_hooked_once_and_an_unknown_pass_is_explained() {
        let folder = std::env::temp_dir().join(format!("syncpetri-passes-{}", std::process::id()));
        fs::create_dir_all(&folder).unwrap();
        let rustc = crate::tools::real_rustc(env!("CARGO"));
        let target = Target::current().unwrap();
        let passes = choose(&rustc, target, &folder).unwrap();
        assert_eq!(
            calls(&probe(&rustc, target, &folder, passes).unwrap(), LOAD_HOOK),
            1
        );

        let Err(TwinError::Failed(why)) = probe(&rustc, target, &folder, &["-Cpasses=renamed"])
        else {
            panic!("rustc took a pass that does not exist");
        };
        assert!(
            why.contains("update SyncPetri") && why.contains("renamed"),
            "{why}"
        );
        fs::remove_dir_all(folder).unwrap();
    }
}
