//! Keeps a finished twin beside its test, as `TEST.twin`.
//!
//! From there it finds the package's programs as the test does, it moves with the target folder,
//! and no later build replaces it while it runs. It gets the test's modification time. Whatever
//! changes the twin also makes cargo link the test again, so equal times mean that it is current,
//! and a warm run need not start cargo.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use crate::Build;
use crate::lock::close_program;

pub(crate) struct Store {
    twin: PathBuf,
    unfinished: PathBuf,
    test_modified: SystemTime,
}

impl Store {
    pub(crate) fn of(build: &Build) -> io::Result<Self> {
        let unfinished = format!("twin-{}.unfinished", std::process::id());
        Ok(Self {
            twin: build.binary.with_extension("twin"),
            unfinished: build.profile_dir.join(unfinished),
            test_modified: fs::metadata(&build.binary)?.modified()?,
        })
    }

    /// The twin, if it is that of the test as it is now.
    pub(crate) fn current(&self) -> Option<PathBuf> {
        let modified = fs::metadata(&self.twin).ok()?.modified().ok()?;
        (modified == self.test_modified).then(|| self.twin.clone())
    }

    /// The arguments that replay the test, if they have been kept for it as it is now.
    pub(crate) fn replay_arguments(&self) -> Option<Vec<String>> {
        let path = self.twin.with_extension("replay");
        let is_current = fs::metadata(&path).ok()?.modified().ok()? == self.test_modified;
        let text = fs::read_to_string(path).ok().filter(|_| is_current)?;
        Some(text.split('\0').map(str::to_owned).collect())
    }

    /// To find them takes a run of cargo, which would be most of the time to a quick failure.
    pub(crate) fn keep_replay_arguments(&self, arguments: &[String]) -> io::Result<()> {
        let mut file = File::create(self.twin.with_extension("replay"))?;
        file.write_all(arguments.join("\0").as_bytes())?;
        file.set_modified(self.test_modified)
    }

    pub(crate) fn keep(self, built: &Path) -> io::Result<PathBuf> {
        let mut source = File::open(built)?;
        let mut copy = File::create(&self.unfinished)?;
        io::copy(&mut source, &mut copy)?;
        copy.set_permissions(source.metadata()?.permissions())?;
        copy.set_modified(self.test_modified)?;
        close_program(copy, &self.unfinished)?;
        fs::rename(&self.unfinished, &self.twin)?;
        Ok(self.twin)
    }
}
