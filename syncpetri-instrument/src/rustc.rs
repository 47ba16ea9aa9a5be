//! Compiles `wrapper.rs`, which stands in for rustc, and tells it about the build at hand.

use std::ffi::OsString;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use syncpetri_protocol::Package;

use crate::cargo::{output_of, package_folder};
use crate::flags::{
    INSTRUMENTED_FLAGS, PASSES, PASSES_WITH_RENAMING, SPARED, SPARED_FLAGS, STRING_FUNCTIONS,
};
use crate::graph::Graph;
use crate::{Build, TwinError, allocator, passes, sysroot};

const SOURCE: &str = include_str!("wrapper.rs");
const PROGRAM: &str = "rustc";

pub(crate) struct Wrapper {
    /// The wrapper is in this folder, and so is all that it builds. cargo cannot see what a wrapper
    /// does, so the folder is named after a hash of that.
    pub(crate) target_dir: PathBuf,
    /// How the names of the allocator's functions start. `syncpetri-sys` reads it, so cargo must have it too.
    allocator: String,
}

impl Wrapper {
    /// No path within `folder` is compiled into it, so the folder can be moved.
    pub(crate) fn prepare(
        package: Package,
        build: &Build,
        folder: &Path,
    ) -> Result<Self, TwinError> {
        let rustc = real_rustc(package.cargo);
        let libraries = output_of(Command::new(&rustc).args(["--print", "target-libdir"]))?;
        let libraries = PathBuf::from(String::from_utf8_lossy(&libraries).trim_end());
        let sysroot = sysroot::prepare(&libraries, folder)?;
        let sysroot = sysroot.file_name().unwrap_or_default();
        let settings = [
            ("TWIN_SYSROOT", sysroot.display().to_string()),
            ("TWIN_RUSTC", rustc.display().to_string()),
            ("TWIN_HOST_FLAGS", build.host_rustflags().join("\n")),
            ("TWIN_SPARED", SPARED.join("\n")),
            ("TWIN_SPARED_FLAGS", SPARED_FLAGS.join("\n")),
            ("TWIN_INSTRUMENTED_FLAGS", INSTRUMENTED_FLAGS.join("\n")),
        ];
        let mut hasher = DefaultHasher::new();
        (
            SOURCE,
            &settings,
            PASSES,
            PASSES_WITH_RENAMING,
            STRING_FUNCTIONS,
        )
            .hash(&mut hasher);
        let target_dir = folder.join(format!("build-{:x}", hasher.finish()));
        if !target_dir.join(PROGRAM).is_file() {
            fs::create_dir_all(&target_dir)?;
            let passes = passes::choose(&rustc, &target_dir)?;
            let source = target_dir.join("wrapper.rs");
            let unfinished = target_dir.join("wrapper");
            fs::write(&source, SOURCE)?;
            let mut compile = Command::new(rustc);
            compile.envs(settings).env("TWIN_PASSES", passes.join("\n"));
            compile.arg("--edition=2024").arg(source);
            output_of(compile.arg("-o").arg(&unfinished))?;
            fs::rename(unfinished, target_dir.join(PROGRAM))?;
        }
        let allocator = allocator::symbol_prefix(&libraries)?;
        Ok(Self {
            target_dir,
            allocator,
        })
    }

    /// The variables that make cargo use it, and those that it reads.
    pub(crate) fn variables(
        &self,
        package: Package,
        build: &Build,
        plain: &Graph,
    ) -> Vec<(String, OsString)> {
        let read = build.unit.dep_info().map(|read| read.variables);
        let paths = read.into_iter().flatten().filter_map(|(name, value)| {
            let is_in_target = name.starts_with("CARGO_BIN_EXE_") || name == "CARGO_TARGET_TMPDIR";
            is_in_target.then(|| format!("{name}={value}\n"))
        });
        let mut variables = vec![
            ("RUSTC".into(), self.target_dir.join(PROGRAM).into()),
            ("SYNCPETRI_ALLOCATOR".into(), self.allocator.clone().into()),
            ("TWIN_PACKAGE".into(), package_folder(package).into()),
            ("TWIN_PLAIN_PATHS".into(), paths.collect::<String>().into()),
        ];
        let spared = plain.spared();
        for name in SPARED {
            let copies = spared.iter().filter(|(package, _)| package == name);
            let roots: Vec<_> = copies.map(|(_, root)| root.as_str()).collect();
            let variable = format!("TWIN_ROOTS_OF_{}", name.replace('-', "_"));
            variables.push((variable, roots.join("\n").into()));
        }
        variables
    }

    /// True if cargo asked for link-time optimisation of this twin.
    pub(crate) fn has_dropped_lto(twin: &Path) -> bool {
        twin.with_extension("lto").exists()
    }
}

pub(crate) fn real_rustc(cargo: &str) -> PathBuf {
    let beside_cargo = Path::new(cargo).with_file_name("rustc");
    match env::var_os("RUSTC") {
        Some(rustc) => PathBuf::from(rustc),
        None if beside_cargo.is_file() => beside_cargo,
        None => PathBuf::from("rustc"),
    }
}

#[cfg(test)]
mod tests {
    use crate::wrapper::Arguments;

    fn kept(given: &str) -> String {
        let mut arguments = Arguments::new(given.split(' ').map(str::to_owned));
        arguments.drop_unsupported();
        arguments.words.join(" ")
    }

    #[test]
    fn flags_that_would_cost_a_check_are_dropped_in_any_spelling() {
        let coverage =
            "-C instrument-coverage -Cinstrument_coverage=yes --codegen instrument-coverage";
        assert_eq!(
            kept(&format!("a.rs {coverage} --cfg coverage")),
            "a.rs --cfg coverage"
        );
        assert_eq!(
            kept("-C lto=thin --codegen=linker-plugin-lto -C lto=off"),
            "-Clto=off -Cembed-bitcode=no"
        );
        assert_eq!(
            kept("-Ctarget-feature=+avx,+crt-static,-sse3"),
            "-Ctarget-feature=+avx,-sse3"
        );
        assert_eq!(kept("a.rs -C target-feature=+crt-static"), "a.rs");
        assert_eq!(kept("--test -Cprefer-dynamic"), "--test");
        // A library that is itself dynamic needs it.
        assert_eq!(
            kept("--crate-type dylib -C prefer-dynamic"),
            "--crate-type dylib -Cprefer-dynamic"
        );
    }
}
