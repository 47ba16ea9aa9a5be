//! One copy of a crate that holds every mutant, so that one build serves them all.
//!
//! Each mutated function becomes a `match` on the chosen number, with a copy of its body for each mutant.

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use super::list::{self, Mutant, Sources};
use crate::cargo::Attempt;
use crate::{files, workspace};

/// The variable that holds the number of the mutant to run.
pub const CHOSEN: &str = "MUTANT";

/// A thread-local, since an atomic would add switch points to every function.
const SELECTOR: &str = r#"
pub(crate) fn mutant() -> usize {
    std::thread_local!(static CHOSEN: usize = std::env::var("MUTANT").map_or(0, |n| n.parse().unwrap()));
    CHOSEN.with(|chosen| *chosen)
}
"#;

const HEAD: &str = "#![allow(warnings)]\n";

/// Where a mutant's copy of its function stands.
struct Placed {
    number: usize,
    file: PathBuf,
    bytes: Range<usize>,
}

/// Where the copy of the crate in `original` is made.
pub fn folder_for(original: &Path) -> Result<PathBuf> {
    let name = original.file_name().context("a crate has no folder")?;
    Ok(workspace::scratch()
        .join("mutants")
        .join(name)
        .join("switchable"))
}

/// Makes the copy, and gives the mutants with which `build` succeeds.
pub fn make(
    sources: &Sources<'_>,
    mut build: impl FnMut() -> Result<Attempt>,
) -> Result<Vec<Mutant>> {
    let folder = folder_for(sources.original)?;
    let record = folder.with_file_name("viable.json");
    let mut mutants: Vec<Mutant> = match files::read(&record) {
        Ok(json) => serde_json::from_str(&json)?,
        Err(_) => {
            files::mirror(sources.original, &folder)?;
            list::list(sources, &folder.with_file_name("stub"))?
        }
    };
    // One error can hide others, so this takes a few rounds.
    loop {
        eprintln!("building with {} mutants", mutants.len());
        let placed = write(sources, &folder, &mutants)?;
        let attempt = build()?;
        if attempt.binary.is_some() {
            files::write(&record, serde_json::to_vec(&mutants)?)?;
            return Ok(mutants);
        }
        let spans = attempt.errors.iter().flat_map(|error| &error.spans);
        let spans = spans.flat_map(|span| {
            std::iter::successors(Some(span), |span| Some(&span.expansion.as_ref()?.span))
        });
        let before = mutants.len();
        for span in spans {
            let culprit = placed.iter().find(|copy| {
                Path::new(&span.file_name).ends_with(&copy.file)
                    && copy.bytes.contains(&(span.byte_start as usize))
            });
            mutants.retain(|mutant| culprit.is_none_or(|copy| copy.number != mutant.number));
        }
        ensure!(
            mutants.len() < before,
            "{} does not build\n{}",
            folder.display(),
            attempt.output()
        );
    }
}

fn write(sources: &Sources<'_>, copy: &Path, mutants: &[Mutant]) -> Result<Vec<Placed>> {
    let root = Path::new("src/lib.rs");
    let mut texts = BTreeMap::from([(root.to_owned(), files::read(&sources.original.join(root))?)]);
    let mut placed = Vec::new();
    for name in &sources.files {
        let file = Path::new(sources.under).join(name);
        let own = mutants.iter().filter(|mutant| mutant.file == *name);
        let (text, copies) = switched(&files::read(&sources.original.join(&file))?, own);
        placed.extend(copies.into_iter().map(|(number, bytes)| Placed {
            number,
            file: file.clone(),
            bytes,
        }));
        texts.insert(file, text);
    }
    for (file, mut text) in texts {
        if file == root {
            text = format!("{HEAD}{text}{SELECTOR}");
        }
        files::write(&copy.join(file), text)?;
    }
    Ok(placed)
}

/// `source` with its mutants in it, and where each stands.
fn switched<'a>(
    source: &str,
    mutants: impl Iterator<Item = &'a Mutant>,
) -> (String, BTreeMap<usize, Range<usize>>) {
    let mut functions: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for mutant in mutants {
        let body = (mutant.body.start, mutant.body.end);
        functions.entry(body).or_default().push(mutant);
    }
    let mut text = String::new();
    let mut copies = BTreeMap::new();
    let mut done = 0;
    for ((start, end), mutants) in functions {
        text += &source[done..start];
        text += "{ match crate::mutant() { ";
        for mutant in mutants {
            let before = &source[start..mutant.bytes.start];
            let after = &source[mutant.bytes.end..end];
            let first = text.len();
            text += &format!(
                "{} => {before}{}{after}, ",
                mutant.number, mutant.replacement
            );
            copies.insert(mutant.number, first..text.len());
        }
        text += &format!("_ => {} }} }}", &source[start..end]);
        done = end;
    }
    (text + &source[done..], copies)
}
