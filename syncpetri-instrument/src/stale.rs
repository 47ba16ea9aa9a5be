//! Keeps the twin on the same source as the test.
//!
//! cargo goes by modification times, so it misses a file that arrives with an old one. The user's
//! cure is `cargo clean -p`, which does not reach the twin's folder. So each local unit of the twin
//! has a stamp that says which plain build it copies, and is built again whenever that is.

use std::path::{Path, PathBuf};
use std::time::SystemTime;
use std::{fs, io};

use crate::fingerprint::{Location, Unit};
use crate::graph::Graph;

/// Makes cargo forget the units in `profile_dirs` that copy some earlier plain build.
pub(crate) fn forget_old_copies(plain: &Graph, profile_dirs: &[PathBuf]) -> io::Result<()> {
    let local: Vec<_> = plain
        .tested_units()
        .filter(|unit| unit.is_local())
        .collect();
    let locations = profile_dirs.iter().flat_map(|dir| Location::all(dir));
    let is_used = |location: &Location| local.iter().any(|unit| unit.package() == location.package);
    for copy in locations
        .filter(is_used)
        .filter_map(|location| location.read())
    {
        let is_original =
            |unit: &&&Unit| unit.is_same_crate(&copy) && unit.features() == copy.features();
        let stamps: Vec<_> = local
            .iter()
            .filter(is_original)
            .map(|unit| stamp(unit, &copy))
            .collect();
        let recorded = fs::read_to_string(stamp_file(&copy)).unwrap_or_default();
        if !stamps.is_empty() && !stamps.contains(&recorded) {
            fs::remove_dir_all(&copy.location.folder)?;
        }
    }
    Ok(())
}

/// For a twin with no plain build: makes cargo forget each local unit in `profile_dir` that has a
/// source file which was replaced after its build, whatever modification time the file has.
pub(crate) fn forget_replaced_sources(profile_dir: &Path, workspace: &Path) -> io::Result<()> {
    for unit in Location::all(profile_dir).iter().filter_map(Location::read) {
        let Some(built_at) = unit.built_at().filter(|_| unit.is_local()) else {
            continue;
        };
        let mut files = unit.dep_info().into_iter().flat_map(|read| read.files);
        if files.any(|file| changed_at(&workspace.join(file)) > Some(built_at)) {
            fs::remove_dir_all(&unit.location.folder)?;
        }
    }
    Ok(())
}

/// The time of a file's last change of any sort, which no tool can set back.
fn changed_at(file: &Path) -> Option<SystemTime> {
    let metadata = file.metadata().ok()?;
    #[cfg(unix)]
    {
        use std::os::unix::fs::MetadataExt;
        let seconds = metadata.ctime().try_into().ok()?;
        let age = std::time::Duration::new(seconds, metadata.ctime_nsec().try_into().ok()?);
        SystemTime::UNIX_EPOCH.checked_add(age)
    }
    #[cfg(not(unix))]
    metadata.modified().ok()
}

/// Notes that `copy` was built from the same source as `plain`.
pub(crate) fn record(plain: &Unit, copy: &Unit) -> io::Result<()> {
    match plain.is_local() {
        true => fs::write(stamp_file(copy), stamp(plain, copy)),
        false => Ok(()),
    }
}

/// A source file that has been changed since the test was built, and so is newer in the twin.
pub(crate) fn edited_source(plain: &Graph, workspace: &Path) -> Option<String> {
    let now = SystemTime::now();
    let mut local = plain.tested_units().filter(|unit| unit.is_local());
    local.find_map(|unit| {
        let built_at = unit.built_at()?;
        unit.dep_info()?.files.into_iter().find(|file| {
            let modified = fs::metadata(workspace.join(file)).and_then(|file| file.modified());
            // A time in the future is a wrong clock, and no edit.
            modified.is_ok_and(|modified| built_at < modified && modified <= now)
        })
    })
}

/// The copy's own time is in it too, since a build that failed the comparison may have replaced it.
fn stamp(plain: &Unit, copy: &Unit) -> String {
    format!("{:?} {:?}", plain.built_at(), copy.built_at())
}

fn stamp_file(copy: &Unit) -> PathBuf {
    copy.location.folder.join("syncpetri-stamp")
}
