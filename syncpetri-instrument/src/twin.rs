//! The nested run of cargo.

use std::io;
use std::path::{Path, PathBuf};
use std::process::Command;

use syncpetri_protocol::Package;

use crate::cargo::{Cargo, package_folder};
use crate::compare::Comparison;
use crate::graph::Graph;
use crate::lock::lock;
use crate::progress::{Status, run_build};
use crate::rustc::Wrapper;
use crate::selection::{self, Selection};
use crate::store::Store;
use crate::{Build, Target, profile, stale};

/// Why there is no twin.
#[derive(Debug)]
pub enum TwinError {
    /// This platform has none.
    Unsupported,
    /// There can be none here, for this reason.
    Impossible(String),
    /// The build failed, and printed this.
    Failed(String),
    /// It would differ from the test, in this way.
    Differs(String),
}

impl From<io::Error> for TwinError {
    fn from(error: io::Error) -> Self {
        Self::Failed(error.to_string())
    }
}

/// Builds the twin in `folder`, or beside the test's own build, and gives its path.
pub fn build_twin(
    package: Package,
    build: Option<&Build>,
    folder: Option<PathBuf>,
    on_status: &mut dyn FnMut(Status<'_>),
) -> Result<PathBuf, TwinError> {
    let impossible = |why: &str| TwinError::Impossible(why.to_owned());
    let target = Target::current().ok_or(TwinError::Unsupported)?;
    let build = build.ok_or_else(|| impossible("this test is not where cargo built it"))?;
    let store = Store::of(build)?;
    if let Some(twin) = store.current() {
        return Ok(twin);
    }
    let manifest = package_folder(package).join("Cargo.toml");
    if !manifest.is_file() || !Path::new(package.cargo).is_file() {
        return Err(impossible("cargo or this test's source is not at hand"));
    }
    let folder = folder.unwrap_or_else(|| build.profile_dir.with_file_name("syncpetri-twin"));
    let folder = std::path::absolute(folder)?;
    let _lock = lock(&folder, || on_status(Status::Waiting))
        .map_err(|error| impossible(&format!("{} is not writable: {error}", folder.display())))?;
    // Another process of this test may have built it meanwhile.
    if let Some(twin) = store.current() {
        return Ok(twin);
    }
    let plain = Graph::of(build)?;
    let wrapper = Wrapper::prepare(package, build, target, &folder)?;
    let cargo = nested_cargo(package, build, &plain, &wrapper)?;
    let profile_dir = build.profile_dir.file_name().unwrap_or_default();
    let profile_dirs =
        ["", target.triple()].map(|kind| wrapper.target_dir.join(kind).join(profile_dir));
    stale::forget_old_copies(&plain, &profile_dirs)?;
    let mut difference = String::new();
    for selection in selection::candidates(&cargo, build, &plain)? {
        let command = build_command(&cargo, build, &selection);
        let binary = run_build(command, &cargo.manifest, &folder, on_status)?;
        match check(&cargo, &plain, &binary) {
            Ok(()) => {
                let unwritable = |error| {
                    let test = build.binary.display();
                    TwinError::Failed(format!("cannot put it beside {test}: {error}"))
                };
                if let Ok(arguments) = selection::replay_arguments(package, build) {
                    store
                        .keep_replay_arguments(&arguments)
                        .map_err(unwritable)?;
                }
                return store.keep(&binary).map_err(unwritable);
            }
            Err(TwinError::Differs(found)) => difference = found,
            Err(error) => return Err(error),
        }
    }
    Err(TwinError::Differs(difference))
}

fn nested_cargo(
    package: Package,
    build: &Build,
    plain: &Graph,
    wrapper: &Wrapper,
) -> Result<Cargo, TwinError> {
    let mut cargo = Cargo::new(package, build, plain.variables())?;
    cargo.platform = Some(wrapper.tools.target.triple().to_owned());
    let mut rustflags = build.unit.fingerprint.rustflags.clone();
    // cargo reads this one too, and leaves out the packages that only the driver needs.
    rustflags.push("--cfg=syncpetri_twin".to_owned());
    cargo.overrides = wrapper.variables(package, build, plain);
    cargo.overrides.extend([
        (
            "CARGO_ENCODED_RUSTFLAGS".into(),
            rustflags.join("\x1f").into(),
        ),
        ("CARGO_TARGET_DIR".into(), wrapper.target_dir.clone().into()),
    ]);
    // A variable would lose to the user's `--config`.
    let build_dir = syncpetri_json::quote(&wrapper.target_dir.to_string_lossy());
    cargo
        .settings
        .push(format!("--config=build.build-dir={build_dir}"));
    Ok(cargo)
}

fn build_command(cargo: &Cargo, build: &Build, selection: &Selection) -> Command {
    let name = &cargo.profile;
    let mut command = cargo.command("test");
    command
        .args(["--no-run", "--profile", name])
        .args(profile::OVERRIDES.map(|setting| format!("--config=profile.{name}.{setting}")))
        .args(cargo.platform_arguments())
        .args(build.arguments())
        .args(selection.arguments(cargo));
    command
}

/// Fails unless `binary` is the same program as the test.
fn check(cargo: &Cargo, plain: &Graph, binary: &Path) -> Result<(), TwinError> {
    if let Some(file) = stale::edited_source(plain, &cargo.workspace.root) {
        let why = format!("{file} has changed since this test was built");
        return Err(TwinError::Differs(why));
    }
    let build = Build::of(binary, plain.unit(plain.root).package()).ok_or_else(|| {
        TwinError::Failed(format!("cargo left no record of {}", binary.display()))
    })?;
    let comparison = Comparison {
        cargo,
        plain,
        twin: &Graph::of(&build)?,
        has_lto: Wrapper::has_dropped_lto(binary),
    };
    for (unit, copy) in comparison.pairs().map_err(TwinError::Differs)? {
        stale::record(unit, copy)?;
    }
    Ok(())
}
