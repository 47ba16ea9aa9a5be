//! The folder through which the command and its test binaries talk.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{fs, io, process};

use syncpetri_protocol::{Wire, wire};

const COMMAND_FILE: &str = "command";
const RECORD: &str = "record";
const BINARY: &str = "binary";

/// How one test has fared.
#[derive(Debug)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Record {
    /// The name of its package.
    pub package: String,
    /// The name of its binary, as that of a crate.
    pub target: String,
    /// Its name within its binary.
    pub test: String,
    /// Its file and line.
    pub place: String,
    /// How many executions it has had on the machine.
    pub executions: usize,
    /// What they have shown.
    pub outcome: Outcome,
}

wire!(struct Record { package, target, test, place, executions, outcome });

/// What the executions of a test have shown.
#[derive(Debug)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub enum Outcome {
    /// No finding that is not accepted.
    Passed {
        /// One line on what was covered.
        summary: String,
        /// Whether every schedule within the bound has run, and to its end.
        is_complete: bool,
        /// A line for each panic that only some executions had.
        warnings: Vec<String>,
        /// Whether it spawns a thread.
        has_threads: bool,
        /// What its search has taken.
        cpu_time: Duration,
    },
    /// A finding.
    Failed {
        /// Its report, with the command that replays it.
        report: String,
    },
    /// Nothing, since the machine cannot run the test.
    NotExplored {
        /// Why not.
        reason: String,
        /// Whether it has passed its one run off the machine.
        has_passed: bool,
    },
}

wire!(enum Outcome { Passed { summary, is_complete, warnings, has_threads, cpu_time }, Failed { report }, NotExplored { reason, has_passed } });

/// The [`Record::target`] of the tests of this binary, whose name cargo has given a hash.
pub fn target_of(binary: &Path) -> String {
    let name = binary.file_name().unwrap_or_default().to_string_lossy();
    name.rsplit_once('-')
        .map_or(&*name, |(name, _)| name)
        .to_owned()
}

/// The folder of one run of the command.
pub struct Folder(pub PathBuf);

impl Folder {
    /// Tells the tests how the command that replays one of them starts.
    pub fn set_command(&self, command: &str) -> io::Result<()> {
        fs::write(self.0.join(COMMAND_FILE), command)
    }

    pub(crate) fn command(&self) -> io::Result<String> {
        fs::read_to_string(self.0.join(COMMAND_FILE))
    }

    /// Notes that this test binary explores its tests.
    pub(crate) fn add_binary(&self, binary: &Path) -> io::Result<()> {
        fs::write(self.binary_file(binary), "")
    }

    /// Whether this test binary has run, and explores its tests.
    pub fn has_binary(&self, binary: &Path) -> bool {
        self.binary_file(binary).exists()
    }

    fn binary_file(&self, binary: &Path) -> PathBuf {
        let name = binary.file_name().unwrap_or_default();
        self.0.join(name).with_extension(BINARY)
    }

    /// Adds a record, or replaces that of an earlier try of the test.
    pub(crate) fn add(&self, binary: &Path, record: &Record) -> io::Result<()> {
        // A test's name may be too long for a file's.
        let mut hasher = DefaultHasher::new();
        (binary, &record.test).hash(&mut hasher);
        let file = self.0.join(format!("{:x}.{RECORD}", hasher.finish()));
        let mut bytes = Vec::new();
        record.write(&mut bytes);
        // nextest may kill this process at any time.
        let unfinished = file.with_extension(process::id().to_string());
        fs::write(&unfinished, bytes)?;
        fs::rename(unfinished, file)
    }

    /// All that have been added, in no order.
    pub fn records(&self) -> io::Result<Vec<Record>> {
        let mut records = Vec::new();
        for file in fs::read_dir(&self.0)? {
            let file = file?.path();
            if file
                .extension()
                .is_some_and(|extension| extension == RECORD)
            {
                let record = Record::read(&mut &fs::read(file)?[..]);
                records.push(record.ok_or(io::ErrorKind::InvalidData)?);
            }
        }
        Ok(records)
    }
}
