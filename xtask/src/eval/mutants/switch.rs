//! One copy of tokio that holds every mutant, so that one build serves them all.
//!
//! Each mutated function becomes a `match` on the chosen number, with a copy of its body for each mutant.

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use super::list::{self, FILES, Mutant};
use super::own_tests;
use crate::cargo::{self, Attempt};
use crate::eval::plain_tests::PlainTests;
use crate::{files, workspace};

/// The variable that holds the number of the mutant to run.
pub const CHOSEN: &str = "TOKIO_MUTANT";

/// A thread-local, since an atomic would add switch points to every function.
const SELECTOR: &str = r#"
pub(crate) fn mutant() -> usize {
    std::thread_local!(static CHOSEN: usize = std::env::var("TOKIO_MUTANT").map_or(0, |n| n.parse().unwrap()));
    CHOSEN.with(|chosen| *chosen)
}
"#;

pub struct Switchable {
    pub folder: PathBuf,
    /// The mutants that compile.
    pub mutants: Vec<Mutant>,
    /// A crate in which tests can use all of it.
    pub test_crate: PathBuf,
    pub own_tests: PlainTests,
}

/// Where a mutant's copy of its function stands.
struct Placed {
    number: usize,
    file: PathBuf,
    bytes: Range<usize>,
}

impl Switchable {
    pub fn new() -> Result<Self> {
        let original = workspace::tokio_source()?;
        let name = original.file_name().context("tokio has no folder")?;
        let root = workspace::scratch().join("mutants").join(name);
        let (folder, record) = (root.join("switchable"), root.join("viable.json"));
        let mut mutants = match files::read(&record) {
            Ok(json) => serde_json::from_str(&json)?,
            Err(_) => {
                files::mirror(&original, &folder)?;
                list::list(&original, &root.join("stub"))?
            }
        };
        // One error can hide others, so this takes a few rounds.
        let test_crate = root.join("baseline");
        let own_tests = loop {
            eprintln!("building tokio's tests with {} mutants", mutants.len());
            let placed = write(&original, &folder, &mutants)?;
            let mut attempt = build_narrow(&folder, &root.join("narrow"))?;
            if attempt.binary.is_some() {
                attempt = own_tests::build(&folder, &test_crate)?;
            }
            if let Some(binary) = attempt.binary {
                break PlainTests::new(binary);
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
                "tokio does not build\n{}",
                attempt.output()
            );
        };
        files::write(&record, serde_json::to_vec(&mutants)?)?;
        Ok(Self {
            folder,
            mutants,
            test_crate,
            own_tests,
        })
    }

    /// The mutants in an order that `seed` decides.
    pub fn sample(&self, seed: u64) -> Vec<&Mutant> {
        let mut sample: Vec<_> = self.mutants.iter().collect();
        fastrand::Rng::with_seed(seed).shuffle(&mut sample);
        sample
    }
}

/// Builds `tokio` with the suites' one feature, under which some of its code differs.
fn build_narrow(tokio: &Path, folder: &Path) -> Result<Attempt> {
    let path = tokio.display().to_string();
    let manifest = toml::toml! {
        [workspace]
        [package]
        name = "narrow"
        edition = "2021"
        [dependencies]
        tokio = { path = path, features = ["sync"] }
        [profile.dev]
        debug = "line-tables-only"
    };
    files::write(&folder.join("Cargo.toml"), manifest.to_string())?;
    files::write(&folder.join("src/lib.rs"), "")?;
    Attempt::of(&mut cargo::build_test(folder, &["--lib"]))
}

fn write(original: &Path, copy: &Path, mutants: &[Mutant]) -> Result<Vec<Placed>> {
    let root = files::read(&original.join("src/lib.rs"))?;
    files::write(
        &copy.join("src/lib.rs"),
        format!("#![allow(warnings)]\n{root}{SELECTOR}"),
    )?;
    let mut placed = Vec::new();
    for (name, _) in FILES {
        let file = Path::new("src/sync").join(name);
        let own = mutants.iter().filter(|mutant| mutant.file == *name);
        let (text, copies) = switched(&files::read(&original.join(&file))?, own);
        files::write(&copy.join(&file), text)?;
        placed.extend(copies.into_iter().map(|(number, bytes)| Placed {
            number,
            file: file.clone(),
            bytes,
        }));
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
    let (mut text, mut copies, mut done) = (String::new(), BTreeMap::new(), 0);
    for ((start, end), mutants) in functions {
        text += &source[done..start];
        text += "{ match crate::mutant() { ";
        for mutant in mutants {
            let (before, after) = (
                &source[start..mutant.bytes.start],
                &source[mutant.bytes.end..end],
            );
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
