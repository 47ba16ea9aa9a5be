//! The program that this process's workers run: its instrumented twin or, failing that, itself.

use std::env;
use std::path::PathBuf;
use std::sync::OnceLock;
use std::time::Instant;

use syncpetri_instrument::{Build, Status, TwinError, build_twin};
use syncpetri_protocol::Package;

use super::settings::{self, Twin};
use super::{fail, terminal};

pub(super) struct Program {
    pub(super) path: PathBuf,
    /// Why it is not a twin.
    pub(super) no_twin: Option<String>,
}

/// How cargo built this test.
pub(super) fn build(package: Package) -> Option<&'static Build> {
    static BUILD: OnceLock<Option<Build>> = OnceLock::new();
    let build = BUILD.get_or_init(|| Build::of_this_test(package.name));
    build.as_ref()
}

/// It fails the test if there should be a twin, and it does not build.
pub(super) fn program(package: Package) -> &'static Program {
    static PROGRAM: OnceLock<Result<Program, String>> = OnceLock::new();
    let wanted = settings::twin();
    match PROGRAM.get_or_init(|| find(package, wanted)) {
        Ok(program) => program,
        Err(error) => fail(error.clone()),
    }
}

fn find(package: Package, wanted: Twin) -> Result<Program, String> {
    let mut progress = terminal::Progress::new();
    let start = Instant::now();
    let mut show = |status: Status<'_>| {
        let seconds = start.elapsed().as_secs();
        match status {
            Status::Started(folder) => {
                // This erases what a wait has shown.
                progress = terminal::Progress::new();
                let folder = folder.display();
                terminal::note(&format!(
                    "building the instrumented twin of this test, in {folder}"
                ));
            }
            Status::Waiting => {
                progress.show(|| format!("waiting for another twin's build, {seconds} s"))
            }
            Status::Building(units) => progress.show(|| format!("twin, {seconds} s, {units}")),
        }
    };
    let built = match wanted {
        Twin::Off => Err(TwinError::Impossible(
            "`SYNCPETRI_TWIN` is `off`".to_owned(),
        )),
        Twin::In(folder) => build_twin(package, build(package), folder, &mut show),
    };
    let (path, no_twin) = match built {
        Ok(twin) => (twin, None),
        Err(TwinError::Impossible(why)) => {
            let own = env::current_exe();
            let own = own.map_err(|error| format!("cannot find this test's binary: {error}"))?;
            (own, Some(why))
        }
        Err(TwinError::Failed(output)) => {
            return Err(format!(
                "the instrumented twin of this test does not build:\n{output}"
            ));
        }
        Err(TwinError::Differs(how)) => {
            return Err(format!(
                "the instrumented twin would not be the same program as this test: {how}\n\
                 `cargo test` builds both alike. If that is how this test was run, \
                 `SYNCPETRI_TWIN=off` runs it without a twin, and with fewer checks"
            ));
        }
    };
    Ok(Program { path, no_twin })
}
