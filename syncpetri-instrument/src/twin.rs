//! The nested run of cargo.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{self, BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, fs};

use serde::Deserialize;
use syncpetri_protocol::Package;

use crate::Build;
use crate::features::{self, Feature};
use crate::flags::{INSTRUMENTED_FLAGS, SPARED, SPARED_FLAGS, TARGET};
use crate::lock::lock;
use crate::receipt::Receipt;
use crate::{allocator, sysroot};

const WRAPPER: &str = include_str!("wrapper.rs");

/// Where the twin's profile differs from the user's.
const PROFILE: [&str; 5] = [
    "lto=false",
    // The wrapper optimises these for the workers. The macros' copy is not worth the time.
    "package.syncpetri-model.opt-level=0",
    "package.syncpetri-synthesis.opt-level=0",
    // Build scripts and macros are built once, and nobody debugs them here.
    "build-override.debug=false",
    "build-override.incremental=false",
];

/// Why there is no twin.
#[derive(Debug)]
pub enum TwinError {
    /// There can be none here, for this reason.
    Impossible(String),
    /// The build failed, and printed this.
    Failed(String),
}

#[derive(Deserialize)]
struct Artifact {
    executable: PathBuf,
    profile: ArtifactProfile,
}

#[derive(Deserialize)]
struct ArtifactProfile {
    test: bool,
}

impl From<io::Error> for TwinError {
    fn from(error: io::Error) -> Self {
        Self::Failed(error.to_string())
    }
}

/// Builds the twin in `folder`, or beside the test's own build, and gives its path.
///
/// `on_compile` is called with the folder if anything has to be compiled.
pub fn build_twin(
    package: Package,
    build: Option<&Build>,
    folder: Option<PathBuf>,
    on_compile: &dyn Fn(&Path),
) -> Result<PathBuf, TwinError> {
    let impossible = |why: &str| TwinError::Impossible(why.to_owned());
    let is_supported = cfg!(all(
        target_os = "linux",
        target_arch = "x86_64",
        target_env = "gnu"
    ));
    if !is_supported {
        return Err(impossible("the twin needs x86-64 Linux with glibc"));
    }
    let build = build.ok_or_else(|| impossible("this test is not where cargo built it"))?;
    let manifest = Path::new(package.folder).join("Cargo.toml");
    if !manifest.is_file() || !Path::new(package.cargo).is_file() {
        return Err(impossible("cargo or this test's source is not at hand"));
    }
    let folder = folder.unwrap_or_else(|| build.profile_dir.with_file_name("syncpetri-twin"));
    let folder = std::path::absolute(folder)?;
    let receipt = Receipt::of_this_test(&folder)?;
    if let Some(twin) = receipt.twin() {
        return Ok(twin);
    }
    let _lock = lock(&folder)
        .map_err(|error| impossible(&format!("{} is not writable: {error}", folder.display())))?;
    // Another process of this test may have built it meanwhile.
    if let Some(twin) = receipt.twin() {
        return Ok(twin);
    }
    let (wrapper, stamp, allocator) = prepare_wrapper(package, &folder)?;
    let mut rustflags = build.fingerprint.rustflags.clone();
    // cargo reads this one too, and leaves out the packages that only the driver needs.
    rustflags.push("--cfg=syncpetri_twin".to_owned());
    // cargo cannot see the wrapper's flags change, but it sees this one.
    rustflags.push(format!("--cfg=syncpetri_twin_{stamp:x}"));
    let mut cargo = cargo(package, "test");
    cargo
        .args(["--no-run", "--frozen", "--target", TARGET])
        .arg("--message-format=json-render-diagnostics")
        .args(PROFILE.map(|setting| format!("--config=profile.{}.{setting}", build.profile())))
        .args(build.arguments())
        .args(
            features::of_dependencies(package, build)?
                .iter()
                .map(Feature::argument),
        )
        .env("RUSTC", wrapper)
        .env("SYNCPETRI_ALLOCATOR", allocator)
        .env("CARGO_ENCODED_RUSTFLAGS", rustflags.join("\x1f"))
        .env("CARGO_TARGET_DIR", &folder)
        .env("CARGO_BUILD_BUILD_DIR", &folder);
    let twin = run_build(cargo, || on_compile(&folder))?;
    receipt.record(&twin)?;
    Ok(twin)
}

pub(crate) fn cargo(package: Package, subcommand: &str) -> Command {
    let mut cargo = Command::new(package.cargo);
    cargo.current_dir(package.folder).arg(subcommand);
    cargo.args(["--offline", "--color=never"]);
    // These are the test's own, and would make build scripts that watch them run again.
    for (name, _) in env::vars_os() {
        let own = ["CARGO_PKG_", "CARGO_MANIFEST_", "OUT_DIR"];
        if own.iter().any(|it| name.to_string_lossy().starts_with(it)) {
            cargo.env_remove(name);
        }
    }
    for (name, value) in package.variables {
        match value {
            Some(value) => cargo.env(name, value),
            None => cargo.env_remove(name),
        };
    }
    cargo.env("CARGO_TERM_QUIET", "false").stdin(Stdio::null());
    cargo
}

/// Gives the wrapper, and a hash of all that it does.
fn prepare_wrapper(package: Package, folder: &Path) -> Result<(PathBuf, u64, String), TwinError> {
    let beside_cargo = Path::new(package.cargo).with_file_name("rustc");
    let rustc = match env::var_os("RUSTC") {
        Some(rustc) => PathBuf::from(rustc),
        None if beside_cargo.is_file() => beside_cargo,
        None => PathBuf::from("rustc"),
    };
    let libraries = output_of(Command::new(&rustc).args(["--print", "target-libdir"]))?;
    let libraries = PathBuf::from(String::from_utf8_lossy(&libraries).trim_end());
    let sysroot = sysroot::prepare(&libraries, folder)?;
    let settings = [
        ("TWIN_SYSROOT", sysroot.display().to_string()),
        ("TWIN_RUSTC", rustc.display().to_string()),
        ("TWIN_SPARED", SPARED.join("\n")),
        ("TWIN_SPARED_FLAGS", SPARED_FLAGS.join("\n")),
        ("TWIN_INSTRUMENTED_FLAGS", INSTRUMENTED_FLAGS.join("\n")),
    ];
    let mut hasher = DefaultHasher::new();
    (WRAPPER, &settings).hash(&mut hasher);
    let stamp = hasher.finish();
    let wrapper = folder.join(format!("rustc-{stamp:x}"));
    if !wrapper.is_file() {
        let source = folder.join("wrapper.rs");
        let unfinished = folder.join("wrapper");
        fs::write(&source, WRAPPER)?;
        let mut compile = Command::new(rustc);
        compile.arg("--edition=2024").arg(source).envs(settings);
        output_of(compile.arg("-o").arg(&unfinished))?;
        fs::rename(unfinished, &wrapper)?;
    }
    Ok((wrapper, stamp, allocator::symbol_prefix(&libraries)?))
}

pub(crate) fn output_of(command: &mut Command) -> Result<Vec<u8>, TwinError> {
    let output = command.output()?;
    if !output.status.success() {
        let errors = String::from_utf8_lossy(&output.stderr);
        return Err(TwinError::Failed(errors.into_owned()));
    }
    Ok(output.stdout)
}

fn run_build(mut cargo: Command, on_compile: impl FnOnce()) -> Result<PathBuf, TwinError> {
    let (reader, writer) = io::pipe()?;
    let mut child = cargo.stdout(writer.try_clone()?).stderr(writer).spawn()?;
    // It holds the pipe open.
    drop(cargo);
    let mut on_compile = Some(on_compile);
    let mut binary = None;
    let mut printed = String::new();
    for line in BufReader::new(reader).split(b'\n') {
        let line = String::from_utf8_lossy(&line?).into_owned();
        if line.starts_with("{\"reason\":") {
            if line.contains("\"executable\":\"")
                && let Ok(artifact) = serde_json::from_str::<Artifact>(&line)
                && artifact.profile.test
            {
                binary = Some(artifact.executable);
            }
        } else if !line.trim_start().starts_with("Compiling ") {
            printed.extend([&line, "\n"]);
        } else if let Some(announce) = on_compile.take() {
            announce();
        }
    }
    let is_built = child.wait()?.success();
    binary
        .filter(|_| is_built)
        .ok_or(TwinError::Failed(printed))
}
