//! The program that this process's workers run: its instrumented twin or, failing that, itself.

use std::env;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use syncpetri_instrument::{Build, TwinError, build_twin};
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
    let announce = |folder: &Path| {
        let folder = folder.display();
        terminal::note(&format!(
            "building the instrumented twin of this test, in {folder}"
        ));
    };
    let built = match wanted {
        Twin::Off => Err(TwinError::Impossible(
            "`SYNCPETRI_TWIN` is `off`".to_owned(),
        )),
        Twin::In(folder) => build_twin(package, build(package), folder, &announce),
    };
    match built {
        Ok(path) => Ok(Program {
            path,
            no_twin: None,
        }),
        Err(TwinError::Impossible(why)) => itself(why),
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
