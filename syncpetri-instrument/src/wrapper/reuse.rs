//! Takes the outputs of one compilation from the cache, or puts them there.
//!
//! An entry is named after a hash of rustc's command: its arguments, its folder, the package, and
//! the *build id* of each dependency. A build id is a number that is drawn whenever a crate is really
//! compiled, and that stays with its outputs. So a crate is reused only with the very builds of its
//! dependencies that it was compiled against.
//!
//! rustc's dep-info lists the files and variables that it has read. An entry holds that list and a
//! hash of their contents, and serves only while that is the same. No modification time is trusted.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{env, fs, io, thread};

use super::arguments::Arguments;
use super::entry::{Entry, Member, unique_number};

/// These stand for the target folder, which differs from project to project: as it is, and as a
/// Makefile spells it. No path or argument holds a zero.
const TARGET_DIR: &str = "\0target";
const ESCAPED_TARGET_DIR: &str = "\0escaped";
/// The extension of the file beside the outputs that holds their build id.
const BUILD_ID: &str = "id";
/// Linux gives files their times from a clock that may advance as seldom as this.
const CLOCK_TICK: Duration = Duration::from_millis(10);

/// A compilation whose outputs do not depend on the user's crate.
pub(super) struct Reusable {
    entry: Entry,
    target_dir: String,
    out_dir: PathBuf,
    /// How its outputs are named, such as `libc-0123456789abcdef`.
    stem: String,
}

/// Runs `compile`, unless the cache has what that would give.
pub(super) fn compile_once(
    arguments: &mut Arguments,
    compile: impl FnOnce(&Arguments) -> io::Result<bool>,
) -> io::Result<bool> {
    let id_file = arguments.output().with_extension(BUILD_ID);
    let _ = fs::remove_file(&id_file);
    let Some(unit) = Reusable::new(arguments) else {
        return compile(arguments);
    };
    if unit.restore().is_some() {
        return Ok(true);
    }
    // A build script may have just written a source file, whose time must be before `start`.
    thread::sleep(CLOCK_TICK);
    // cargo starts the dependents as soon as rustc has written the metadata, so this comes first.
    let _ = fs::remove_file(&id_file);
    fs::write(&id_file, unique_number().to_string())?;
    let start = changed_at(&id_file);
    let is_built = compile(arguments)?;
    if is_built && let Some(members) = unit.collect(start) {
        unit.entry.save(&members);
    }
    Ok(is_built)
}

impl Reusable {
    fn new(arguments: &mut Arguments) -> Option<Self> {
        let cache = env::var_os("TWIN_CACHE")?;
        let package = env::var("CARGO_PKG_NAME").ok()?;
        let reusable = env::var("TWIN_REUSABLE").ok()?;
        if !reusable.lines().any(|name| name == package) || arguments.has_unlisted_inputs() {
            return None;
        }
        let target_dir = env::var("TWIN_TARGET_DIR").ok()?;
        let mut hasher = DefaultHasher::new();
        for library in arguments.dependencies() {
            let stem = library.file_stem()?.to_str()?.strip_prefix("lib")?;
            let id_file = library.with_file_name(stem).with_extension(BUILD_ID);
            fs::read(id_file).ok()?.hash(&mut hasher);
        }
        // Nobody edits these crates in the twin's folder, so incremental state would go unused.
        arguments.remove("-Cincremental");
        for word in &arguments.words {
            if !word.starts_with("--diagnostic-width") {
                word.replace(&target_dir, TARGET_DIR).hash(&mut hasher);
            }
        }
        env::current_dir().ok()?.hash(&mut hasher);
        // A macro may read the first two unseen, and rustc reads the last.
        for name in ["CARGO_MANIFEST_DIR", "CARGO_PKG_VERSION", "RUSTC_BOOTSTRAP"] {
            env::var_os(name).hash(&mut hasher);
        }
        // Its name has a hash of the toolchain and of this program.
        env::current_exe()
            .ok()?
            .parent()?
            .file_name()
            .hash(&mut hasher);
        let output = arguments.output();
        Some(Self {
            entry: Entry::new(
                cache.as_ref(),
                &format!("{package}-{:016x}", hasher.finish()),
            ),
            target_dir,
            out_dir: output.parent()?.to_owned(),
            stem: output.file_name()?.to_str()?.to_owned(),
        })
    }

    fn restore(&self) -> Option<()> {
        let members = self.entry.load()?;
        let [digest, dep_info, outputs @ ..] = &members[..] else {
            return None;
        };
        let dep_info = str::from_utf8(&dep_info.bytes).ok()?;
        let dep_info = dep_info
            .replace(TARGET_DIR, &self.target_dir)
            .replace(ESCAPED_TARGET_DIR, &self.target_dir.replace(' ', "\\ "));
        if self.digest_of_inputs(&dep_info)?.as_bytes() != digest.bytes {
            return None;
        }
        for output in outputs {
            output.write(&self.out_dir).ok()?;
        }
        fs::write(self.dep_info_file(), dep_info).ok()
    }

    /// The members of its entry. None if a file has changed since `start`, since rustc may have read
    /// the old contents.
    fn collect(&self, start: Option<(i64, i64)>) -> Option<Vec<Member>> {
        let dep_info = fs::read_to_string(self.dep_info_file()).ok()?;
        let digest = self.digest_of_inputs(&dep_info)?;
        for file in source_files(&dep_info) {
            if changed_at(file.as_ref())? >= start? {
                return None;
            }
        }
        let portable = |line: &str| match line.starts_with("# ") {
            true => line.replace(&self.target_dir, TARGET_DIR),
            false => line.replace(&self.target_dir.replace(' ', "\\ "), ESCAPED_TARGET_DIR),
        };
        let mut members = vec![
            Member::note("digest", digest),
            Member::note(
                "dep-info",
                dep_info.split_inclusive('\n').map(portable).collect(),
            ),
        ];
        let stem = &self.stem;
        let libraries = ["rlib", "rmeta", "so"].map(|extension| format!("lib{stem}.{extension}"));
        for name in libraries
            .into_iter()
            .chain([stem.clone(), format!("{stem}.{BUILD_ID}")])
        {
            if self.out_dir.join(&name).exists() {
                members.push(Member::read(&self.out_dir, name).ok()?);
            }
        }
        Some(members)
    }

    fn dep_info_file(&self) -> PathBuf {
        self.out_dir.join(&self.stem).with_extension("d")
    }

    /// A hash of what the listed files and variables hold now.
    fn digest_of_inputs(&self, dep_info: &str) -> Option<String> {
        let mut hasher = DefaultHasher::new();
        for file in source_files(dep_info) {
            fs::read(file).ok()?.hash(&mut hasher);
        }
        for line in dep_info.lines() {
            if let Some(variable) = line.strip_prefix("# env-dep:") {
                let value = env::var(variable.split('=').next()?).ok();
                let value = value.map(|value| value.replace(&self.target_dir, TARGET_DIR));
                value.hash(&mut hasher);
            }
        }
        Some(hasher.finish().to_string())
    }
}

/// Each has a rule of its own, with no prerequisites.
fn source_files(dep_info: &str) -> impl Iterator<Item = String> {
    let rules = dep_info.lines().filter(|line| !line.starts_with("# "));
    rules.filter_map(|line| Some(line.strip_suffix(':')?.replace("\\ ", " ")))
}

/// The time of a file's last change of any sort. Unlike its modification time, no tool can set it back.
fn changed_at(file: &Path) -> Option<(i64, i64)> {
    let metadata = file.metadata().ok()?;
    Some((metadata.ctime(), metadata.ctime_nsec()))
}
