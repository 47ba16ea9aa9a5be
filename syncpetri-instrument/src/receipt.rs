//! Remembers which twin was built for a test binary, so that a warm run need not start cargo.
//!
//! Whatever changes the twin also makes cargo link the test again, so the two stay current together.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::time::SystemTime;
use std::{env, fs, io};

use serde::{Deserialize, Serialize};

pub(crate) struct Receipt {
    file: PathBuf,
    test: Binary,
}

#[derive(PartialEq, Serialize, Deserialize)]
struct Binary {
    path: PathBuf,
    modified: SystemTime,
}

impl Binary {
    fn at(path: &Path) -> io::Result<Self> {
        Ok(Self {
            modified: fs::metadata(path)?.modified()?,
            path: path.to_owned(),
        })
    }
}

impl Receipt {
    /// `folder` is where twins are built.
    pub(crate) fn of_this_test(folder: &Path) -> io::Result<Self> {
        let test = Binary::at(&env::current_exe()?)?;
        let mut hasher = DefaultHasher::new();
        test.path.hash(&mut hasher);
        let file = folder.join(format!("receipt-{:x}.json", hasher.finish()));
        Ok(Self { file, test })
    }

    /// None unless both binaries are as they were.
    pub(crate) fn twin(&self) -> Option<PathBuf> {
        let [test, twin]: [Binary; 2] = serde_json::from_slice(&fs::read(&self.file).ok()?).ok()?;
        (test == self.test && twin == Binary::at(&twin.path).ok()?).then_some(twin.path)
    }

    pub(crate) fn record(&self, twin: &Path) -> io::Result<()> {
        let json = serde_json::to_vec(&[&self.test, &Binary::at(twin)?])?;
        fs::write(&self.file, json)
    }
}
