//! Edits a cache's index line by line, so that its comments and layout survive.

use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use syncpetri_suite::INDEX_FILE;
use syncpetri_syntax::suite::{is_conflict_marker, read_index};

use super::write_atomically;

const HEADER: &str = "# The files of this cache. `cargo syncpetri` keeps the list.";

/// The comment that marks a pinned file in the index. If the file is lost, this still shows that no
/// synthesised scenario may replace it.
const PINNED: &str = "pinned";

pub struct Index {
    file: PathBuf,
    /// The text that was read from disk. `None` if there is no index yet.
    saved: Option<String>,
    lines: Vec<String>,
}

impl Index {
    /// Reads an index, and repairs it. Both sides of a merge conflict are kept, and a line that is
    /// not a valid file name becomes a comment.
    pub fn open(folder: &Path) -> Result<Self> {
        let file = folder.join(INDEX_FILE);
        let saved = match fs::read(&file) {
            Err(error) if error.kind() == ErrorKind::NotFound => None,
            bytes => {
                let bytes = bytes.with_context(|| format!("cannot read {}", file.display()))?;
                Some(String::from_utf8_lossy(&bytes).into_owned())
            }
        };
        let mut lines: Vec<String> = Vec::new();
        for line in saved.as_deref().unwrap_or(HEADER).lines() {
            let is_repeated = name_on(line).is_some() && lines.iter().any(|other| other == line);
            if read_index(line).is_ok() {
                lines.extend((!is_repeated).then(|| line.to_owned()));
            } else if !is_conflict_marker(line) {
                lines.push(format!("# {line}"));
            }
        }
        Ok(Self { file, saved, lines })
    }

    /// Adds a file at its sorted position, unless it is already listed or its name is not valid in
    /// an index.
    pub fn add(&mut self, name: &str) {
        if self.line_of(name).is_some() || name_on(name).as_deref() != Some(name) {
            return;
        }
        let precedes = |line: &String| name_on(line).is_some_and(|other| other.as_str() < name);
        let position = match self.lines.iter().rposition(precedes) {
            Some(previous) => previous + 1,
            None => usize::from(
                self.lines
                    .first()
                    .is_some_and(|line| name_on(line).is_none()),
            ),
        };
        self.lines.insert(position, name.to_owned());
    }

    pub fn mark_pinned(&mut self, name: &str) {
        if let (Some(position), None) = (self.line_of(name), self.comment_on(name)) {
            self.lines[position] = format!("{name} # {PINNED}");
        }
    }

    /// Removes a file's line. If the user has put a comment on it, the line is commented out
    /// instead.
    pub fn remove(&mut self, name: &str) {
        while let Some(position) = self.line_of(name) {
            if comment(&self.lines[position]).is_some_and(|text| text != PINNED) {
                self.lines[position].insert_str(0, "# ");
            } else {
                self.lines.remove(position);
            }
        }
    }

    pub fn comment_on(&self, name: &str) -> Option<&str> {
        comment(&self.lines[self.line_of(name)?])
    }

    pub fn is_pinned(&self, name: &str) -> bool {
        self.comment_on(name) == Some(PINNED)
    }

    /// Whether it lists no file, and has no comment other than the default header.
    pub fn is_blank(&self) -> bool {
        let mut lines = self
            .lines
            .iter()
            .map(|line| line.trim_start_matches('\u{feff}').trim());
        lines.all(|line| line.is_empty() || line == HEADER)
    }

    /// Writes it, if it has changed.
    pub fn save(&self) -> Result<()> {
        let is_unchanged = match &self.saved {
            Some(saved) => saved.lines().eq(&self.lines),
            None => self.is_blank(),
        };
        if is_unchanged {
            return Ok(());
        }
        let has_crlf = self
            .saved
            .as_ref()
            .is_some_and(|saved| saved.contains("\r\n"));
        let ending = if has_crlf { "\r\n" } else { "\n" };
        let text: String = self.lines.iter().flat_map(|line| [line, ending]).collect();
        write_atomically(&self.file, &text)
    }

    fn line_of(&self, name: &str) -> Option<usize> {
        self.lines
            .iter()
            .position(|line| name_on(line).as_deref() == Some(name))
    }
}

fn name_on(line: &str) -> Option<String> {
    read_index(line).ok()?.pop()
}

fn comment(line: &str) -> Option<&str> {
    line.split_once('#').map(|(_, comment)| comment.trim())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn edited(text: &str, edit: impl FnOnce(&mut Index)) -> String {
        let folder = tempfile::tempdir().unwrap();
        fs::write(folder.path().join(INDEX_FILE), text).unwrap();
        let mut index = Index::open(folder.path()).unwrap();
        edit(&mut index);
        index.save().unwrap();
        fs::read_to_string(folder.path().join(INDEX_FILE)).unwrap()
    }

    #[test]
    fn comments_and_line_endings_survive() {
        let text = "# Ours.\r\nb.rs # why\r\n\r\n# About d.\r\nd.rs\r\ne.rs # pinned\r\n";
        let text = edited(text, |index| {
            index.add("c.rs");
            index.add("a.rs");
            index.mark_pinned("a.rs");
            index.remove("b.rs");
            index.remove("e.rs");
        });
        let expected =
            "# Ours.\r\na.rs # pinned\r\n# b.rs # why\r\nc.rs\r\n\r\n# About d.\r\nd.rs\r\n";
        assert_eq!(text, expected);
    }

    #[test]
    fn a_merge_conflict_keeps_both_sides() {
        let text = "<<<<<<< ours\na.rs\nb.rs\n=======\na.rs\nc.rs\nwhat?\n>>>>>>> theirs\n";
        assert_eq!(edited(text, |_| {}), "a.rs\nb.rs\nc.rs\n# what?\n");
    }
}
