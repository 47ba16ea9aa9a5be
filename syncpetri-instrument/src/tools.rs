//! What a twin's build needs besides the toolchain: the wrapper of rustc, and the instrumented sysroot.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs, io};

use crate::cache::Cache;
use crate::cargo::output_of;
use crate::flags::{INSTRUMENTED_FLAGS, SPARED, SPARED_FLAGS};
use crate::{Target, TwinError, allocator, passes, sysroot};

/// The wrapper's files, its root first.
const WRAPPER: [(&str, &str); 4] = [
    ("mod.rs", include_str!("wrapper/mod.rs")),
    ("arguments.rs", include_str!("wrapper/arguments.rs")),
    ("entry.rs", include_str!("wrapper/entry.rs")),
    ("reuse.rs", include_str!("wrapper/reuse.rs")),
];

/// The code that makes the tools. Our version does not change with it in a checkout.
const RECIPE: [&str; 6] = [
    include_str!("allocator.rs"),
    include_str!("flags.rs"),
    include_str!("passes.rs"),
    include_str!("sysroot.rs"),
    include_str!("target.rs"),
    include_str!("tools.rs"),
];

pub(crate) struct Tools {
    /// It is named after a hash of the toolchain and of our source. It can be moved.
    pub(crate) folder: PathBuf,
    /// How the names of the allocator's functions start. `syncpetri-sys` reads it, so cargo must have it too.
    pub(crate) allocator: String,
    pub(crate) target: Target,
}

impl Tools {
    /// Puts those for the toolchain of this `cargo` within `parent`, unless they are there.
    pub(crate) fn prepare(
        cargo: &Path,
        target: Target,
        cache: &Cache,
        parent: &Path,
    ) -> Result<Self, TwinError> {
        let rustc = real_rustc(cargo);
        let libraries = libraries_of(&rustc, Some(target))?;
        if !libraries.is_dir() {
            let triple = target.triple();
            let why = format!(
                "the toolchain has no std for {triple}; `rustup target add {triple}` installs it"
            );
            return Err(TwinError::Failed(why));
        }
        let mut hasher = DefaultHasher::new();
        (WRAPPER, RECIPE, &rustc, &libraries, c_library_version()).hash(&mut hasher);
        // Their names have hashes, so they change when the toolchain is updated in place.
        files_in(&libraries)?.hash(&mut hasher);
        let name = format!("tools-{:016x}", hasher.finish());
        let allocator = allocator::symbol_prefix(&libraries)?;
        let folder = cache.provide(parent, &name, |folder| {
            compile_wrapper(&rustc, target, &allocator, folder)?;
            let programs = libraries_of(&rustc, None)?.with_file_name("bin");
            Ok(sysroot::build(
                target,
                &libraries,
                &programs,
                &folder.join("sysroot"),
            )?)
        })?;
        Ok(Self {
            folder,
            allocator,
            target,
        })
    }

    /// The name of their folder.
    pub(crate) fn name(&self) -> String {
        self.folder
            .file_name()
            .unwrap_or_default()
            .display()
            .to_string()
    }

    /// The program that stands in for rustc.
    pub(crate) fn wrapper(&self) -> PathBuf {
        self.folder.join("rustc")
    }
}

/// The folder of the toolchain's std for a target, or else for the host.
fn libraries_of(rustc: &Path, target: Option<Target>) -> Result<PathBuf, TwinError> {
    let mut print = Command::new(rustc);
    print.args(target.map(|target| format!("--target={}", target.triple())));
    let folder = output_of(print.arg("--print=target-libdir"))?;
    Ok(String::from_utf8_lossy(&folder).trim_end().into())
}

fn compile_wrapper(
    rustc: &Path,
    target: Target,
    allocator: &str,
    folder: &Path,
) -> Result<(), TwinError> {
    let passes = passes::choose(rustc, target, folder)?;
    for (name, source) in WRAPPER {
        fs::write(folder.join(name), source)?;
    }
    let mut compile = Command::new(rustc);
    compile.env("TWIN_RUSTC", rustc).envs([
        ("TWIN_ALLOCATOR", allocator.to_owned()),
        ("TWIN_PASSES", passes.join("\n")),
        (
            "TWIN_PLAIN_CODEGEN",
            target.needs_plain_codegen().to_string(),
        ),
        ("TWIN_SPARED", SPARED.join("\n")),
        ("TWIN_SPARED_FLAGS", SPARED_FLAGS.join("\n")),
        ("TWIN_INSTRUMENTED_FLAGS", INSTRUMENTED_FLAGS.join("\n")),
    ]);
    compile.args([
        "--edition=2024",
        "--crate-name=wrapper",
        "-Cstrip=debuginfo",
    ]);
    compile.arg(folder.join(WRAPPER[0].0));
    output_of(compile.arg("-o").arg(folder.join("rustc"))).map(drop)
}

/// The name and size of each, in order.
fn files_in(folder: &Path) -> io::Result<Vec<(PathBuf, u64)>> {
    let mut files = Vec::new();
    for file in fs::read_dir(folder)? {
        let file = file?;
        files.push((file.path(), file.metadata()?.len()));
    }
    files.sort_unstable();
    Ok(files)
}

/// A container may share the user's home, and be unable to run what was linked outside it.
#[allow(unsafe_code)]
fn c_library_version() -> &'static [u8] {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    // SAFETY: it gives a static string that ends in a zero.
    return unsafe { std::ffi::CStr::from_ptr(libc::gnu_get_libc_version()) }.to_bytes();
    #[cfg(not(all(target_os = "linux", target_env = "gnu")))]
    &[]
}

pub(crate) fn real_rustc(cargo: impl AsRef<Path>) -> PathBuf {
    let beside_cargo = cargo.as_ref().with_file_name("rustc");
    match env::var_os("RUSTC") {
        Some(rustc) => PathBuf::from(rustc),
        None if beside_cargo.is_file() => beside_cargo,
        None => rustc_on_path(),
    }
}

/// rustup's proxy picks a toolchain by the working folder, so this looks past it.
fn rustc_on_path() -> PathBuf {
    let sysroot = output_of(Command::new("rustc").arg("--print=sysroot")).unwrap_or_default();
    let own = Path::new(String::from_utf8_lossy(&sysroot).trim_end()).join("bin/rustc");
    if own.is_absolute() && own.is_file() {
        own
    } else {
        "rustc".into()
    }
}

#[cfg(all(test, target_os = "linux", target_env = "gnu"))]
mod tests {
    use std::fs::File;

    use tempfile::TempDir;

    use super::*;

    /// A program whose library `top` may be reused, and has an input of each sort.
    const PROJECT: [(&str, &str); 7] = [
        (
            "Cargo.toml",
            "package.name = 'user'\npackage.edition = '2024'\ndependencies.top.path = 'top'\n[workspace]",
        ),
        ("src/main.rs", "fn main() { print!(\"{}\", top::text()) }"),
        (
            "top/Cargo.toml",
            "package.name = 'top'\npackage.edition = '2024'\ndependencies.low.path = '../low'",
        ),
        (
            "top/build.rs",
            r#"fn main() {
                let out = std::env::var("OUT_DIR").unwrap();
                std::fs::write(out + "/made", std::env::var("SCRIPT").unwrap()).unwrap();
            }"#,
        ),
        (
            "top/src/lib.rs",
            r#"pub fn text() -> String {
                [low::TEXT, env!("MACRO"), include_str!(concat!(env!("OUT_DIR"), "/made"))].concat()
            }"#,
        ),
        (
            "low/Cargo.toml",
            "package.name = 'low'\npackage.edition = '2024'",
        ),
        ("low/src/lib.rs", "pub const TEXT: &str = \"a\";"),
    ];

    /// Builds it in a new target folder. Gives what it prints, and the build id of `top`.
    fn run(root: &Path, variables: [&str; 2]) -> (String, String) {
        let target = TempDir::with_prefix("with spaces").unwrap();
        let mut cargo = Command::new(env!("CARGO"));
        cargo.current_dir(root).args(["run", "--offline"]);
        cargo.envs(["MACRO", "SCRIPT"].into_iter().zip(variables));
        cargo
            .env("RUSTC", root.join("rustc"))
            .env("TWIN_CACHE", root);
        cargo
            .env("CARGO_TARGET_DIR", target.path())
            .env("TWIN_TARGET_DIR", target.path());
        let printed = output_of(cargo.env("TWIN_REUSABLE", "top\nlow")).unwrap();
        let mut ids = Command::new("find");
        ids.arg(target.path())
            .args(["-name", "top-*.id", "-exec", "cat", "{}", ";"]);
        [printed, output_of(&mut ids).unwrap()]
            .map(|bytes| String::from_utf8(bytes).unwrap())
            .into()
    }

    #[test]
    fn a_crate_is_reused_until_any_input_changes() {
        let folder = TempDir::new().unwrap();
        let root = folder.path();
        for (name, text) in PROJECT {
            fs::create_dir_all(root.join(name).with_file_name("")).unwrap();
            fs::write(root.join(name), text).unwrap();
        }
        compile_wrapper(
            &real_rustc(env!("CARGO")),
            Target::current().unwrap(),
            "",
            root,
        )
        .unwrap();
        let first = run(root, ["b", "c"]);
        assert!(first.0 == "abc" && !first.1.is_empty(), "{first:?}");
        assert_eq!(run(root, ["b", "c"]), first);
        assert_eq!(run(root, ["B", "c"]).0, "aBc");
        assert_eq!(run(root, ["B", "C"]).0, "aBC");

        // The file keeps its size and its time.
        let file = root.join("low/src/lib.rs");
        let modified = file.metadata().unwrap().modified().unwrap();
        fs::write(&file, "pub const TEXT: &str = \"A\";").unwrap();
        File::open(file).unwrap().set_modified(modified).unwrap();
        let edited = run(root, ["B", "C"]);
        assert_eq!(edited.0, "ABC");
        assert_eq!(run(root, ["B", "C"]), edited);
    }
}
