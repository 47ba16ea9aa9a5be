//! Line coverage: which lines of the library a suite reaches.
//!
//! The command reads the twin's DWARF line tables, and writes the addresses of the library's
//! instructions to a file. Workers set the bit `REACHED` in the entries that they execute. The
//! command then reads the file back, and maps the entries to source lines.

mod dwarf;
mod source;

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use syncpetri_suite::coverage::REACHED;

pub use self::source::SourceFile;

/// The file of addresses for one twin, with the source location of each.
pub struct LineTable {
    pub file: PathBuf,
    /// The source file and line of each entry of `file`, in the same order.
    locations: Vec<(PathBuf, usize)>,
}

impl LineTable {
    /// Writes the addresses to `file`, for the source files that `is_wanted` accepts. Returns
    /// `None` if the twin has no code from them.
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
        let bytes: Vec<_> = rows
            .keys()
            .flat_map(|address| address.to_ne_bytes())
            .collect();
        fs::write(&file, bytes).with_context(|| format!("cannot write {}", file.display()))?;
        Ok(Some(Self {
            file,
            locations: rows.into_values().collect(),
        }))
    }

    /// The coverage of each file in which some line was reached. The other files are left out, as
    /// parts of the library that this suite does not test.
    pub fn read(&self) -> Result<Vec<SourceFile>> {
        let bytes = fs::read(&self.file)?;
        let (entries, _) = bytes.as_chunks();
        let mut files = BTreeMap::<_, BTreeMap<usize, bool>>::new();
        for (entry, (path, line)) in entries.iter().zip(&self.locations) {
            let lines = files.entry(path).or_default();
            *lines.entry(*line).or_default() |= u32::from_ne_bytes(*entry) & REACHED != 0;
        }
        let files = files.into_iter();
        let reached = files.filter(|(_, lines)| lines.values().any(|is_reached| *is_reached));
        reached
            .map(|(path, lines)| SourceFile::read(path, &lines))
            .collect()
    }
}
