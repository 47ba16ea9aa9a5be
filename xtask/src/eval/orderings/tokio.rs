//! A sample of the orderings in `tokio::sync`.

use std::collections::BTreeSet;
use std::path::PathBuf;

use anyhow::{Result, ensure};
use syncpetri_suite::EngineName;

use super::switch::{Site, make_switchable};
use super::tokio_loom::LoomTests;
use super::{Options, describe, ensure_clean, first_finding};
use crate::eval::mutants::suites_of;
use crate::hunt::{Library, Suite};
use crate::{files, workspace};

const FUNCTIONS: &str = "xtask/field/tests/tokio_locks.rs";

pub struct Sample {
    /// The copy of tokio in which they can be weakened.
    folder: PathBuf,
    sites: Vec<Site>,
    /// How many there were to draw from.
    all: usize,
}

impl Sample {
    pub fn draw(options: &Options) -> Result<Self> {
        // The edits are made aside, so that a second run changes no file that cargo watches.
        let draft = tempfile::tempdir()?;
        files::mirror(&workspace::tokio_source()?, draft.path())?;
        let mut sites = make_switchable(draft.path(), "sync")?;
        let folder = workspace::scratch().join("orderings/tokio");
        files::mirror(draft.path(), &folder)?;
        fastrand::Rng::with_seed(options.seed).shuffle(&mut sites);
        Ok(Self {
            folder,
            all: sites.len(),
            sites: Vec::from_iter(sites.into_iter().skip(options.skip).take(options.sample)),
        })
    }

    /// Gives each to the suites that run its file.
    pub fn explore(&self) -> Result<()> {
        let suites = Suite::build_all(&self.tokio(), Some(EngineName::Preempt))?;
        let mut known_clean = BTreeSet::new();
        self.tabulate("exploration on `preempt`", |site| {
            let names = suites_of(&site.file);
            if names.is_empty() {
                return Ok((false, "no suite runs this file".to_owned()));
            }
            let own = Vec::from_iter(names.iter().map(|name| &suites[*name]));
            let result = first_finding(&own, Some(site))?;
            if result.0.is_some() {
                for name in names.iter().filter(|name| known_clean.insert(**name)) {
                    ensure_clean(&suites[*name])?;
                }
            }
            Ok((result.0.is_some(), describe(&result)))
        })
    }

    pub fn run_functions(&self) -> Result<()> {
        let built = Suite::new(FUNCTIONS, None)?.build_unchanged(Some(&self.tokio()))?;
        let failure = |site: Option<&Site>| -> Result<Option<String>> {
            let output = built.command().envs(site.map(Site::switch)).output()?;
            let printed = String::from_utf8_lossy(&output.stdout);
            let mut lines = printed.lines();
            let summary = lines.find_map(|line| line.strip_prefix("SemanticFailure: "));
            ensure!(output.status.success() || summary.is_some(), "{printed}");
            Ok(summary.map(str::to_owned))
        };
        let unweakened = failure(None)?;
        ensure!(
            unweakened.is_none(),
            "with nothing weakened: {unweakened:?}"
        );
        self.tabulate("plain functions", |site| {
            Ok(match failure(Some(site))? {
                Some(summary) => (true, format!("caught: {summary}")),
                None => (false, "not caught".to_owned()),
            })
        })
    }

    pub fn run_loom_tests(&self) -> Result<()> {
        let tests = LoomTests::build(&self.folder)?;
        let unweakened = tests.failure(None)?;
        ensure!(
            unweakened.is_none(),
            "with nothing weakened: {unweakened:?}"
        );
        self.tabulate("tokio's loom tests", |site| {
            Ok(match tests.failure(Some(site))? {
                Some(test) => (true, format!("caught by `{test}`")),
                None => (false, "not caught".to_owned()),
            })
        })
    }

    fn tokio(&self) -> Library {
        Library::tokio_in(self.folder.clone())
    }

    /// `judge` tells whether it has caught the site, and gives a cell for the table.
    fn tabulate(
        &self,
        title: &str,
        mut judge: impl FnMut(&Site) -> Result<(bool, String)>,
    ) -> Result<()> {
        println!("| ordering of tokio | {title} |\n|---|---|");
        let mut caught = 0;
        for site in &self.sites {
            let (is_caught, cell) = judge(site)?;
            caught += usize::from(is_caught);
            println!("| {} | {cell} |", site.label);
        }
        let drawn = self.sites.len();
        println!("\ncaught {caught} of {drawn}, drawn from {}\n", self.all);
        Ok(())
    }
}
