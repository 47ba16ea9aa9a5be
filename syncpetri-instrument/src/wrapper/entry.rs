//! An entry of the cache: a set of files, packed into one.
//!
//! An entry appears by a rename and is read through one descriptor. So no lock is needed: a reader
//! gets all of it or nothing, even if its writer is killed or another process evicts it.

use std::fs::{self, File};
use std::hash::{BuildHasher, RandomState};
use std::io::{self, BufWriter, Read, Write};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

pub(crate) const EXTENSION: &str = "entry";
pub(crate) const UNFINISHED: &str = "unfinished";

/// Each member is a line with its mode, length and name, and then its bytes. This follows the last.
const END: &[u8] = b"end\n";
/// The bits of a mode that give the type of a file, and their value for a symbolic link.
const TYPE_BITS: u32 = 0o170_000;
const LINK: u32 = 0o120_000;

#[derive(Debug, PartialEq)]
pub(crate) struct Member {
    /// Its path within the folder that it was read from.
    pub(crate) name: String,
    mode: u32,
    /// Its contents, or the target of a link.
    pub(crate) bytes: Vec<u8>,
}

pub(crate) struct Entry(PathBuf);

impl Entry {
    pub(crate) fn new(cache: &Path, name: &str) -> Self {
        Self(cache.join(format!("{name}.{EXTENSION}")))
    }

    /// None if it is missing or has been cut short.
    pub(crate) fn load(&self) -> Option<Vec<Member>> {
        let mut file = File::open(&self.0).ok()?;
        let mut bytes = Vec::new();
        file.read_to_end(&mut bytes).ok()?;
        // Eviction goes by this time. A cache that is read-only still serves.
        let _ = file.set_modified(SystemTime::now());
        let mut rest = &bytes[..];
        let mut members = Vec::new();
        while rest != END {
            members.push(Member::decode(&mut rest)?);
        }
        Some(members)
    }

    /// If that fails, the files are only built again some time.
    pub(crate) fn save(&self, members: &[Member]) {
        let unfinished = self
            .0
            .with_extension(format!("{:x}.{UNFINISHED}", unique_number()));
        let write = || {
            let mut file = BufWriter::new(File::create_new(&unfinished)?);
            for Member { name, mode, bytes } in members {
                writeln!(file, "{mode} {} {name}", bytes.len())?;
                file.write_all(bytes)?;
            }
            file.write_all(END)?;
            // Otherwise a power cut could leave a whole entry with holes in it.
            file.into_inner()?.sync_data()?;
            fs::rename(&unfinished, &self.0)
        };
        if write().is_err() {
            let _ = fs::remove_file(&unfinished);
        }
    }
}

/// One that no other process draws, on any machine that shares the cache.
pub(crate) fn unique_number() -> u64 {
    RandomState::new().hash_one(SystemTime::now())
}

impl Member {
    /// One that only holds a text.
    pub(crate) fn note(name: &str, text: String) -> Self {
        Self {
            name: name.to_owned(),
            mode: 0o644,
            bytes: text.into_bytes(),
        }
    }

    fn decode(rest: &mut &[u8]) -> Option<Self> {
        let line = rest.split_off(..=rest.iter().position(|byte| *byte == b'\n')?)?;
        let (mode, line) = str::from_utf8(line).ok()?.split_once(' ')?;
        let (length, name) = line.strip_suffix('\n')?.split_once(' ')?;
        Some(Self {
            name: name.to_owned(),
            mode: mode.parse().ok()?,
            bytes: rest.split_off(..length.parse().ok()?)?.to_vec(),
        })
    }
}

#[cfg(unix)]
mod unix {
    use std::ffi::OsStr;
    use std::os::unix::ffi::{OsStrExt, OsStringExt};
    use std::os::unix::fs::{MetadataExt, OpenOptionsExt, symlink};

    use super::*;

    impl Member {
        pub(crate) fn read(folder: &Path, name: String) -> io::Result<Self> {
            let path = folder.join(&name);
            let mode = path.symlink_metadata()?.mode();
            let bytes = match mode & TYPE_BITS {
                LINK => path.read_link()?.into_os_string().into_vec(),
                _ => fs::read(path)?,
            };
            Ok(Self { name, mode, bytes })
        }

        /// Gives the file that it has written, unless it is a link.
        pub(crate) fn write(&self, folder: &Path) -> io::Result<Option<File>> {
            let path = folder.join(&self.name);
            fs::create_dir_all(path.parent().unwrap_or(folder))?;
            // The old file may be running, or have a hard link that must stay as it is.
            let _ = fs::remove_file(&path);
            if self.mode & TYPE_BITS == LINK {
                return symlink(OsStr::from_bytes(&self.bytes), path).map(|()| None);
            }
            let mut options = File::options();
            options.write(true).create_new(true).mode(self.mode & 0o777);
            let mut file = options.open(path)?;
            file.write_all(&self.bytes)?;
            Ok(Some(file))
        }
    }
}

/// No such platform has a twin.
#[cfg(not(unix))]
impl Member {
    pub(crate) fn read(_: &Path, _: String) -> io::Result<Self> {
        Err(io::ErrorKind::Unsupported.into())
    }

    pub(crate) fn write(&self, _: &Path) -> io::Result<Option<File>> {
        Err(io::ErrorKind::Unsupported.into())
    }
}
