//! The user's cache folder, which holds what all twins share.
//!
//! A build copies what it needs from there, so the folder may be emptied at any time. If it cannot
//! be written, builds only take longer.

use std::fs::{self, DirBuilder};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};
use std::{env, io};

use crate::TwinError;
use crate::entry::{self, Entry, Member};
use crate::lock::close_program;

/// Room for about ten toolchains or sets of features.
const MAX_BYTES: u64 = 2 << 30;
/// An entry is written within seconds, so one that is unfinished for this long has lost its writer.
const ABANDONED_AFTER: Duration = Duration::from_secs(3600);

pub(crate) struct Cache {
    /// None if the user has no home.
    pub(crate) folder: Option<PathBuf>,
}

/// Whether what has been built may serve other projects.
pub(crate) enum Sharing {
    Shared,
    Private,
}

impl Cache {
    /// Opens it, and makes room for one more build.
    pub(crate) fn open() -> Self {
        let absolute =
            |name| Some(PathBuf::from(env::var_os(name)?)).filter(|path| path.is_absolute());
        let parent = absolute("XDG_CACHE_HOME").or_else(|| Some(absolute("HOME")?.join(".cache")));
        let folder = parent.map(|parent| parent.join("syncpetri"));
        if let Some(folder) = &folder {
            let mut builder = DirBuilder::new();
            // Whoever can write there can run code as this user.
            #[cfg(unix)]
            std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
            let _ = builder.recursive(true).create(folder);
            evict(folder, MAX_BYTES);
        }
        Self { folder }
    }

    /// Makes the folder `name` within `parent`, unless it is there: from the cache, or else with `build`.
    ///
    /// The name must have a hash of all that the contents depend on. The caller holds the lock of `parent`.
    pub(crate) fn provide(
        &self,
        parent: &Path,
        name: &str,
        build: impl FnOnce(&Path) -> Result<Sharing, TwinError>,
    ) -> Result<PathBuf, TwinError> {
        let folder = parent.join(name);
        if folder.is_dir() {
            return Ok(folder);
        }
        let unfinished = folder.with_extension(entry::UNFINISHED);
        let _ = fs::remove_dir_all(&unfinished);
        fs::create_dir_all(&unfinished)?;
        let entry = self.folder.as_deref().map(|cache| Entry::new(cache, name));
        if let Some(members) = entry.as_ref().and_then(Entry::load) {
            for member in members {
                if let Some(file) = member.write(&unfinished)? {
                    close_program(file, &unfinished.join(&member.name))?;
                }
            }
        } else if let (Sharing::Shared, Some(entry)) = (build(&unfinished)?, entry) {
            entry.save(&members_below(&unfinished, "")?);
        }
        fs::rename(unfinished, &folder)?;
        Ok(folder)
    }
}

/// `inner` is a path within `folder`. It is empty, or ends in a slash.
fn members_below(folder: &Path, inner: &str) -> io::Result<Vec<Member>> {
    let mut members = Vec::new();
    for file in fs::read_dir(folder.join(inner))? {
        let file = file?;
        let name = format!("{inner}{}", file.file_name().display());
        if file.file_type()?.is_dir() {
            members.extend(members_below(folder, &format!("{name}/"))?);
        } else {
            members.push(Member::read(folder, name)?);
        }
    }
    Ok(members)
}

/// Removes the entries that were used longest ago, until the rest fit, and those that were abandoned.
fn evict(folder: &Path, max_bytes: u64) {
    let now = SystemTime::now();
    let mut entries = Vec::new();
    for file in fs::read_dir(folder).into_iter().flatten().flatten() {
        let (path, Ok(metadata)) = (file.path(), file.metadata()) else {
            continue;
        };
        let age = now.duration_since(metadata.modified().unwrap_or(now));
        let age = age.unwrap_or_default();
        match path.extension().and_then(|extension| extension.to_str()) {
            Some(entry::EXTENSION) => entries.push((age, metadata.len(), path)),
            Some(entry::UNFINISHED) if age > ABANDONED_AFTER => _ = fs::remove_file(path),
            _ => {}
        }
    }
    entries.sort_unstable_by_key(|(age, ..)| *age);
    let mut total = 0;
    for (_, bytes, path) in entries {
        total += bytes;
        if total > max_bytes {
            let _ = fs::remove_file(path);
        }
    }
}

#[cfg(all(test, unix))]
mod tests {
    use std::fs::File;

    use tempfile::TempDir;

    use super::*;

    fn build(folder: &Path) -> Result<Sharing, TwinError> {
        fs::create_dir(folder.join("inner"))?;
        fs::write(folder.join("inner/a file"), "end\n")?;
        std::os::unix::fs::symlink("inner/a file", folder.join("link"))?;
        Ok(Sharing::Shared)
    }

    /// Provides the folder to a new project, and tells whether it had to be built.
    fn is_built(cache: &Path) -> bool {
        let cache = Cache {
            folder: Some(cache.to_owned()),
        };
        let project = TempDir::new().unwrap();
        let mut is_built = false;
        let folder = cache.provide(project.path(), "tools", |folder| {
            is_built = true;
            build(folder)
        });
        let link = folder.unwrap().join("link");
        assert!(link.is_symlink());
        assert_eq!(fs::read_to_string(link).unwrap(), "end\n");
        is_built
    }

    #[test]
    fn only_a_whole_entry_is_used() {
        let cache = TempDir::new().unwrap();
        assert!(is_built(cache.path()));
        assert!(!is_built(cache.path()));
        let file = cache.path().join("tools.entry");
        let whole = fs::read(&file).unwrap();
        for length in 0..whole.len() {
            fs::write(&file, &whole[..length]).unwrap();
            assert_eq!(Entry::new(cache.path(), "tools").load(), None);
        }
        assert!(is_built(cache.path()));
        assert!(!is_built(cache.path()));
    }

    #[test]
    fn a_cache_that_cannot_be_written_is_no_error() {
        assert!(is_built(Path::new("/dev/null/cache")));
    }

    #[test]
    fn the_entries_that_were_used_last_are_kept() {
        let cache = TempDir::new().unwrap();
        let hours = [
            ("used.entry", 9),
            ("old.entry", 5),
            ("new.entry", 2),
            ("abandoned.unfinished", 2),
            ("busy.unfinished", 0),
            ("foreign", 9),
        ];
        for (name, hours) in hours {
            let file = File::create(cache.path().join(name)).unwrap();
            file.set_len(10).unwrap();
            let age = Duration::from_secs(hours * 3600);
            file.set_modified(SystemTime::now() - age).unwrap();
        }
        Entry::new(cache.path(), "used").load();
        evict(cache.path(), 25);
        let is_kept = hours.map(|(name, _)| cache.path().join(name).exists());
        assert_eq!(is_kept, [true, false, true, false, true, true]);
    }
}
