//! Keeps a finished twin beside its test, as `TEST.twin`.
//!
//! From there it finds the package's programs as the test does, it moves with the target folder,
//! and no later build replaces it while it runs. It gets the test's modification time. Whatever
//! changes the twin also makes cargo link the test again, so equal times mean that it is current,
//! and a warm run need not start cargo.

use std::fs::{self, File};
use std::io;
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
