//! tokio's sync primitives with their mutants, and its own tests of them.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::list::{Mutant, Sources};
use super::{own_tests, switch};
use crate::cargo::{self, Attempt};
use crate::eval::plain_tests::PlainTests;
use crate::{files, workspace};

/// The files under `src/sync`, each with the suites that run its code.
const FILES: &[(&str, &[&str])] = &[
    ("batch_semaphore.rs", &["semaphore", "mpsc"]),
    ("broadcast.rs", &["broadcast"]),
    ("mpsc/block.rs", &["unbounded", "mpsc"]),
    ("mpsc/bounded.rs", &["mpsc"]),
    ("mpsc/chan.rs", &["unbounded", "mpsc"]),
    ("mpsc/list.rs", &["unbounded", "mpsc"]),
    ("mpsc/unbounded.rs", &["unbounded"]),
    ("notify.rs", &["notify", "watch"]),
    ("oneshot.rs", &["oneshot"]),
    ("semaphore.rs", &["semaphore"]),
    ("task/atomic_waker.rs", &["unbounded"]),
    ("watch.rs", &["watch"]),
];

pub struct Switchable {
    pub folder: PathBuf,
    /// The mutants that compile.
    pub mutants: Vec<Mutant>,
    pub own_tests: PlainTests,
}

/// The suites that run the code of a file under `src/sync`.
pub fn suites_of(file: &str) -> &'static [&'static str] {
    let entry = FILES.iter().find(|(own, _)| *own == file);
    entry.map_or(&[], |(_, suites)| suites)
}

impl Switchable {
    pub fn new() -> Result<Self> {
        let original = workspace::tokio_source()?;
        let sources = Sources {
            original: &original,
            under: "src/sync",
            files: FILES.iter().map(|(file, _)| *file).collect(),
        };
        let folder = switch::folder_for(&original)?;
        let test_crate = folder.with_file_name("baseline");
        let mut own_tests = None;
        let mutants = switch::make(&sources, || {
            let mut attempt = build_narrow(&folder, &folder.with_file_name("narrow"))?;
            if attempt.binary.is_some() {
                attempt = own_tests::build(&folder, &test_crate)?;
            }
            own_tests.clone_from(&attempt.binary);
            Ok(attempt)
        })?;
        Ok(Self {
            folder,
            mutants,
            own_tests: PlainTests::new(own_tests.context("tokio's tests were not built")?),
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
