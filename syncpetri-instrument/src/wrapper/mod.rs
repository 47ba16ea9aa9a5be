//! The program that stands in for rustc in the twin's build. It is compiled by itself, on first use.
//!
//! Unlike `RUSTFLAGS`, it can spare SyncPetri's crates, whose hooks would call themselves. It takes
//! the place of rustc and not of `RUSTC_WRAPPER`, so a wrapper of the user's still runs.

mod arguments;
mod entry;
mod reuse;

use std::env;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::Path;
use std::process::{Command, ExitCode};

use self::arguments::Arguments;

/// A setting that was fixed when this program was compiled.
macro_rules! setting {
    ($name:literal) => {
        option_env!($name).unwrap_or_default()
    };
}

/// Names the folder of the harness that `cargo syncpetri test` links in. It is beside this program's.
const HARNESS: &str = "TWIN_HARNESS";

fn main() -> ExitCode {
    match run() {
        Ok(true) => ExitCode::SUCCESS,
        Ok(false) => ExitCode::FAILURE,
        Err(error) => {
            eprintln!("error: cannot run {}: {error}", setting!("TWIN_RUSTC"));
            ExitCode::FAILURE
        }
    }
}

fn run() -> io::Result<bool> {
    // cargo puts a command that is too long in a file.
    let argument_file = env::args().find_map(|word| Some(word.strip_prefix('@')?.to_owned()));
    let expand = |word: String| match word.strip_prefix('@').map(fs::read_to_string) {
        Some(Ok(text)) => text.lines().map(str::to_owned).collect(),
        _ => vec![word],
    };
    let given: Vec<_> = env::args().skip(1).flat_map(expand).collect();
    let is_for_host = !given
        .iter()
        .any(|word| word.split('=').next() == Some("--target"));
    // Otherwise cargo or a build script is asking about the compiler.
    let is_unit = env::var_os("CARGO_CRATE_NAME").is_some();
    // `--target` keeps the rustflags from the host's crates. The plain build may have had none.
    let needs_flags = is_for_host && (is_unit || given.iter().any(|word| word == "--print=cfg"));
    let host_flags = env::var("TWIN_HOST_FLAGS").unwrap_or_default();
    let host_flags = host_flags.lines().filter(|_| needs_flags);
    let mut arguments = Arguments::new(given.into_iter().chain(host_flags.map(str::to_owned)));
    let has_lto = is_unit && arguments.drop_unsupported();

    let mut rustc = Command::new(setting!("TWIN_RUSTC"));
    if !is_unit {
        return execute(rustc, &arguments, argument_file);
    }
    if is_for_host {
        return compile(rustc, &mut arguments, argument_file);
    }
    let output = arguments.output();
    let harness = env::var(HARNESS).ok();
    if harness.is_none() && is_needless(&arguments) {
        // Without these, cargo will build it for the test that does need it.
        let _ = [output.with_extension("d"), output].map(fs::remove_file);
        return Ok(true);
    }
    let folder = env::current_exe()?.with_file_name("");
    let harness_folder = harness.as_ref().map(|name| folder.with_file_name(name));
    let roots = spared_roots();
    let is_root = |root: &str| arguments.has(root) && !arguments.has("--test");
    let is_spared = match &roots {
        Some((_, roots)) => roots.lines().any(is_root),
        None => has_spared_name() && env::var_os("TWIN_IS_ALL_OURS").is_some(),
    };
    if is_spared {
        arguments.add(setting!("TWIN_SPARED_FLAGS").lines());
        // Incremental builds are split too finely to be optimised well.
        arguments.remove("-Cincremental");
    } else {
        instrument(&mut arguments, &mut rustc, &folder)?;
    }
    if arguments.has("--test") {
        link_test(
            &mut arguments,
            &mut rustc,
            &folder,
            harness_folder.as_deref(),
        );
        if has_lto {
            File::create(output.with_extension("lto"))?;
        }
    } else if let Some(harness) = harness_folder.filter(|_| arguments.is_program()) {
        link_program(&mut arguments, &folder, &harness)?;
    } else {
        // A dynamic library finds the hooks when it is loaded.
        arguments.add(["-Clink-arg=-Wl,--unresolved-symbols=ignore-all"]);
    }
    // The plain build has shown the warnings.
    if arguments.value("--cap-lints").is_none() {
        arguments.add(["--cap-lints=allow"]);
    }
    let is_built = compile(rustc, &mut arguments, argument_file)?;
    // So cargo builds a crate again if it becomes SyncPetri's copy or ceases to be, and links a
    // program again for another harness.
    let harness = harness.filter(|_| arguments.is_program());
    let watched = roots.or(harness.map(|name| (HARNESS.to_owned(), name)));
    if is_built && let Some((variable, value)) = watched {
        let value = value.replace('\\', "\\\\").replace('\n', "\\n");
        let mut dep_info = File::options()
            .append(true)
            .open(output.with_extension("d"));
        if let Ok(dep_info) = &mut dep_info {
            writeln!(dep_info, "# env-dep:{variable}={value}")?;
        }
    }
    Ok(is_built)
}

/// True for a program, as the twin runs the plain build's, and for a test of a package that is
/// selected only for the features that it asks for.
fn is_needless(arguments: &Arguments) -> bool {
    // A test without the harness has no `--test`, but it has no `--crate-type` either.
    match arguments.value("--crate-type") {
        Some(kind) => kind == "bin",
        None => env::var_os("CARGO_MANIFEST_DIR") != env::var_os("TWIN_PACKAGE"),
    }
}

fn has_spared_name() -> bool {
    let package = env::var("CARGO_PKG_NAME").unwrap_or_default();
    setting!("TWIN_SPARED").lines().any(|name| name == package)
}

/// If this package has the name of one that is spared: the variable that lists the root files of
/// SyncPetri's copies of it, and that list.
fn spared_roots() -> Option<(String, String)> {
    let package = env::var("CARGO_PKG_NAME")
        .ok()
        .filter(|_| has_spared_name())?;
    let variable = format!("TWIN_ROOTS_OF_{}", package.replace('-', "_"));
    let roots = env::var(&variable).ok()?;
    Some((variable, roots))
}

fn instrument(arguments: &mut Arguments, rustc: &mut Command, folder: &Path) -> io::Result<()> {
    if setting!("TWIN_PLAIN_CODEGEN") == "true" {
        arguments.use_plain_codegen();
    }
    arguments.add(setting!("TWIN_PASSES").lines());
    arguments.add(setting!("TWIN_INSTRUMENTED_FLAGS").lines());
    // A debugger can then show the locals of the user's own crates, whose lints cargo does not cap.
    // That also keeps a load whose only use is to bind one.
    if arguments.value("--cap-lints").is_none() {
        arguments.add(["-Cdebuginfo=2"]);
    }
    rustc.stdin(File::open(folder.join("renames.yaml"))?);
    // An allocator that has been inlined or analysed could not be redirected.
    let allocator = setting!("TWIN_ALLOCATOR");
    for function in [
        "12___rust_alloc",
        "14___rust_dealloc",
        "14___rust_realloc",
        "19___rust_alloc_zeroed",
    ] {
        arguments
            .words
            .extend(["noinline", "optnone"].map(|attribute| {
                format!("-Cllvm-args=-force-attribute={allocator}{function}:{attribute}")
            }));
    }
    Ok(())
}

fn link_test(
    arguments: &mut Arguments,
    rustc: &mut Command,
    folder: &Path,
    harness: Option<&Path>,
) {
    // Its std differs only in machine code, so only the link needs it.
    if arguments.value("--sysroot").is_none() {
        let sysroot = harness.unwrap_or(folder).join("sysroot");
        arguments
            .words
            .push(format!("--sysroot={}", sysroot.display()));
    }
    if let Some(harness) = harness {
        arguments
            .words
            .push(format!("-Ldependency={}", harness.join("deps").display()));
    }
    link_empty_hooks(arguments, folder);
    // The test finds its package's programs, and its scratch folder, where the plain test does.
    let paths = env::var("TWIN_PLAIN_PATHS").unwrap_or_default();
    rustc.envs(paths.lines().filter_map(|line| line.split_once('=')));
}

/// Gives a program that has no libtest the hooks that its code calls. With no machine, they do the real operations.
fn link_program(arguments: &mut Arguments, folder: &Path, harness: &Path) -> io::Result<()> {
    arguments.add(["-Clink-arg=-Wl,--start-group"]);
    for file in fs::read_dir(harness.join("deps"))? {
        let file = file?.path();
        // The links are to libtest.
        if !file.is_symlink() {
            arguments
                .words
                .push(format!("-Clink-arg={}", file.display()));
        }
    }
    // On aarch64 the hooks' atomics are functions of this library, which GNU's linker has passed by now.
    let target = arguments.value("--target").unwrap_or_default();
    for file in fs::read_dir(harness.join(format!("sysroot/lib/rustlib/{target}/lib")))? {
        let file = file?;
        let name = file.file_name().display().to_string();
        if name.starts_with("libcompiler_builtins-") && name.ends_with(".rlib") {
            arguments
                .words
                .push(format!("-Clink-arg={}", file.path().display()));
        }
    }
    arguments.add(["-Clink-arg=-Wl,--end-group"]);
    link_empty_hooks(arguments, folder);
    Ok(())
}

fn link_empty_hooks(arguments: &mut Arguments, folder: &Path) {
    let object = folder.join("repeated.o");
    if object.exists() {
        arguments
            .words
            .push(format!("-Clink-arg={}", object.display()));
    }
}

fn compile(
    rustc: Command,
    arguments: &mut Arguments,
    argument_file: Option<String>,
) -> io::Result<bool> {
    reuse::compile_once(arguments, |arguments| {
        execute(rustc, arguments, argument_file)
    })
}

/// `argument_file` is cargo's, beside which ours goes.
fn execute(
    mut rustc: Command,
    arguments: &Arguments,
    argument_file: Option<String>,
) -> io::Result<bool> {
    let Some(file) = argument_file.map(|file| format!("{file}.twin")) else {
        return Ok(rustc.args(&arguments.words).status()?.success());
    };
    fs::write(&file, arguments.words.join("\n"))?;
    let status = rustc.arg(format!("@{file}")).status();
    fs::remove_file(file)?;
    Ok(status?.success())
}
