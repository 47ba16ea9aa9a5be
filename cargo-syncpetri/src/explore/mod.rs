//! Explores the tests of packages that do not depend on SyncPetri.
//!
//! cargo or nextest builds and runs them, as twins that have `syncpetri-harness` linked in. This
//! readies that build, and sums up what the tests have recorded.

mod summary;

use std::path::{Path, PathBuf};
use std::{env, fs};

use anyhow::{Context, Result, anyhow, bail};
use cargo_metadata::Metadata;
use syncpetri_harness::results::Folder;
use syncpetri_instrument::{Harness, Status, Target, TwinError, TwinSettings, UNSUPPORTED};
use syncpetri_suite::env::TWIN;
use tempfile::TempDir;

pub use self::summary::{Summary, is_failure};
use crate::ui;

const SOURCES: &[(&str, &str)] = include!(concat!(env!("OUT_DIR"), "/harness.rs"));

/// One run, which is ready to build.
pub struct Exploration {
    pub settings: TwinSettings,
    pub results: Folder,
    _results: TempDir,
}

/// What the twins are built for, given the value of `--target`. An error says why no test can be explored.
pub fn target(triple: Option<&str>) -> Result<Target, &'static str> {
    if env::var(TWIN).is_ok_and(|value| value.eq_ignore_ascii_case("off")) {
        return Err("`SYNCPETRI_TWIN` is `off`");
    }
    let host = Target::current().ok_or(UNSUPPORTED)?;
    let by_variable = env::var("CARGO_BUILD_TARGET").ok();
    match triple {
        Some(triple) => Target::named(triple).ok_or(UNSUPPORTED),
        None => Ok(by_variable
            .as_deref()
            .and_then(Target::named)
            .unwrap_or(host)),
    }
}

/// Where the results of the latest run are kept.
pub fn results_file(metadata: &Metadata) -> PathBuf {
    metadata
        .target_directory
        .join("syncpetri/tests.json")
        .into()
}

impl Exploration {
    /// `replay` is how the command that runs one of the tests again starts.
    pub fn prepare(
        target: Target,
        workspace: &Path,
        target_dir: &Path,
        may_download: bool,
        replay: &str,
    ) -> Result<Self> {
        let folder = match env::var_os(TWIN)
            .filter(|value| !value.is_empty())
            .map(PathBuf::from)
        {
            Some(folder) if folder.is_absolute() => folder,
            Some(folder) => bail!(
                "{TWIN} is `{}`, but must be `off` or an absolute path",
                folder.display()
            ),
            None => std::path::absolute(target_dir.join("syncpetri-twin"))?,
        };
        let cargo = crate::project::cargo_command();
        let harness = Harness {
            sources: SOURCES,
            cargo: cargo.get_program().as_ref(),
            target,
            workspace,
            may_download,
        };
        let mut has_waited = false;
        let mut show = |status: Status<'_>| match status {
            Status::Waiting if !std::mem::replace(&mut has_waited, true) => {
                ui::status("Waiting", "for another build of a twin");
            }
            Status::Started(_) => {
                ui::status("Building", "SyncPetri's harness, once for this toolchain")
            }
            _ => {}
        };
        let settings = harness
            .prepare(&folder, &mut show)
            .map_err(|error| match error {
                TwinError::Unsupported => anyhow!("this platform has no twin"),
                TwinError::Impossible(why) | TwinError::Failed(why) | TwinError::Differs(why) => {
                    anyhow!("cannot build SyncPetri's harness: {why}")
                }
            })?;
        let temporary =
            TempDir::with_prefix("syncpetri-").context("cannot make a temporary folder")?;
        let results = Folder(temporary.path().to_owned());
        results.set_command(replay)?;
        Ok(Self {
            settings,
            results,
            _results: temporary,
        })
    }
}

/// The results that the latest run has saved, if there are any.
pub fn load(file: &Path) -> Result<Option<Summary>> {
    let Ok(json) = fs::read(file) else {
        return Ok(None);
    };
    let summary = serde_json::from_slice(&json);
    summary.with_context(|| {
        format!(
            "cannot read {}; run `cargo syncpetri test` again",
            file.display()
        )
    })
}

pub fn save(file: &Path, summary: &Summary) -> Result<()> {
    let json = serde_json::to_vec_pretty(summary)?;
    fs::create_dir_all(file.with_file_name(""))
        .and_then(|()| fs::write(file, json))
        .with_context(|| format!("cannot write {}", file.display()))
}
