//! Which lines of the library a suite reaches, by the twin's line tables.

mod dwarf;
mod source;

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use syncpetri_suite::coverage::REACHED;

pub use self::source::SourceFile;

/// The instructions of the library in one twin, which its workers mark as they run.
pub struct Table {
    pub file: PathBuf,
    /// The source file and line of each.
    places: Vec<(PathBuf, usize)>,
}

impl Table {
    /// Writes it to `file`, for the source files that `is_wanted`. None if the twin has no code of theirs.
    pub fn new(
        twin: &Path,
        file: PathBuf,
        is_wanted: impl Fn(&Path) -> bool,
    ) -> Result<Option<Self>> {
        let rows = dwarf::lines(&fs::read(twin)?, is_wanted);
        let rows = rows.with_context(|| format!("cannot read the lines of {}", twin.display()))?;
        if rows.is_empty() {
            return Ok(None);
        }
        let bytes = Vec::from_iter(rows.keys().flat_map(|it| it.to_ne_bytes()));
        fs::write(&file, bytes).with_context(|| format!("cannot write {}", file.display()))?;
        Ok(Some(Self {
            file,
            places: rows.into_values().collect(),
        }))
    }

    /// The files in which some line has been reached. The others are not what the suite is about.
    pub fn read(&self) -> Result<Vec<SourceFile>> {
        let bytes = fs::read(&self.file)?;
        let (entries, _) = bytes.as_chunks();
        let mut files = BTreeMap::<_, BTreeMap<usize, bool>>::new();
        for (entry, (path, line)) in entries.iter().zip(&self.places) {
            let lines = files.entry(path).or_default();
            *lines.entry(*line).or_default() |= u32::from_ne_bytes(*entry) & REACHED != 0;
        }
        let files = files.into_iter();
        let entered = files.filter(|(_, lines)| lines.values().any(|is_reached| *is_reached));
        entered
            .map(|(path, lines)| SourceFile::read(path, &lines))
            .collect()
    }
}
