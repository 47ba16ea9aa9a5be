//! The program that this process's workers run: its instrumented twin or, failing that, itself.

use std::env;
use std::path::PathBuf;
use std::sync::OnceLock;
use std::time::Instant;

use syncpetri_instrument::{Build, Status, TwinError, UNSUPPORTED, build_twin};
use syncpetri_protocol::Package;

use crate::settings::{self, Twin};
use crate::{fail, terminal};

/// The program that workers run.
pub struct Program {
    /// Where it is.
    pub path: PathBuf,
    /// Why it is not a twin.
    pub no_twin: Option<String>,
}

/// How cargo built this test.
pub fn build(package: Package) -> Option<&'static Build> {
    static BUILD: OnceLock<Option<Build>> = OnceLock::new();
    let build = BUILD.get_or_init(|| Build::of_this_test(package.name));
    build.as_ref()
}

/// It fails the test if there should be a twin, and it does not build.
pub fn program(package: Package) -> &'static Program {
    static PROGRAM: OnceLock<Result<Program, String>> = OnceLock::new();
    let wanted = settings::twin();
    match PROGRAM.get_or_init(|| find(package, wanted)) {
        Ok(program) => program,
        Err(error) => fail(error.clone()),
    }
}

fn find(package: Package, wanted: Twin) -> Result<Program, String> {
    let mut progress = terminal::Progress::start();
    let start = Instant::now();
    let mut show = |status: Status<'_>| {
        let seconds = start.elapsed().as_secs();
        match status {
            Status::Started(folder) => {
                // This erases what a wait has shown.
                progress = terminal::Progress::start();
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
        Twin::Off => return itself("`SYNCPETRI_TWIN` is `off`".to_owned()),
        Twin::In(folder) => build_twin(package, build(package), folder, &mut show),
    };
    match built {
        Ok(path) => Ok(Program {
            path,
            no_twin: None,
        }),
        Err(TwinError::Unsupported) => itself(UNSUPPORTED.to_owned()),
        Err(TwinError::Impossible(why)) => {
            settings::refuse_unchecked(&format!("it has no instrumented twin, since {why}"))?;
            itself(why)
        }
        Err(TwinError::Differs(how)) => Err(format!(
            "the instrumented twin would not be the same program as this test: {how}\n\
             `cargo test` builds both alike. If that is how this test was run, \
             `SYNCPETRI_TWIN=off` runs it without a twin, and with fewer checks"
        )),
        Err(TwinError::Failed(output)) => Err(format!(
            "the instrumented twin of this test does not build:\n{output}"
        )),
    }
}

/// This test's own binary, which stands in for a twin for this reason.
pub(crate) fn itself(why: String) -> Result<Program, String> {
    let path = env::current_exe();
    Ok(Program {
        path: path.map_err(|error| format!("cannot find this test's binary: {error}"))?,
        no_twin: Some(why),
    })
}
