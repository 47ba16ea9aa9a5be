//! Whether the verdict tells a fault of the library from a broken concretization.

mod breakage;

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use anyhow::Result;
use syncpetri_suite::{INDEX_FILE, Verdict};

use self::breakage::Breakage;
use super::seeded;
use crate::hunt::{self, Built, Run};
use crate::{files, parallel};

const CACHE: &str = "tests/scenarios/channel";
const VERDICTS: [Verdict; 3] = [
    Verdict::SemanticFailure,
    Verdict::ConcretizationError,
    Verdict::Inconclusive,
];

#[derive(clap::Args)]
pub struct Options {
    /// How many seeds decide where each scenario is broken, in each way.
    #[arg(long, value_name = "N", default_value_t = 10)]
    seeds: u64,
}

/// How many tests gave each of [`VERDICTS`], passed, and gave nothing.
#[derive(Default)]
struct Row([usize; VERDICTS.len() + 2]);

pub fn main(options: &Options) -> Result<()> {
    let mut whole = Vec::new();
    let mut broken = BTreeMap::new();
    let built = Built::of_library(seeded::CRATE, crate::hunt::Method::Whole, |folder| {
        (whole, broken) = add_broken(&folder.join(CACHE), options.seeds)?;
        Ok(())
    })?;
    let faults = seeded::faults()?;
    let mut cases = Vec::new();
    for test in built.suite_tests() {
        let name = test.rsplit("::").next().unwrap_or_default();
        if let Some(breakage) = broken.get(name) {
            cases.push((Some(*breakage), test, Vec::new()));
        } else if whole.iter().any(|cached| cached == name) {
            let switches = faults.iter().map(|it| vec![(seeded::FAULT, it.clone())]);
            cases.extend(switches.map(|env| (None, test, env)));
        }
    }
    let outcomes = parallel::map(cases, |(breakage, test, env)| {
        let run = Run {
            env,
            ..Run::default()
        };
        let outcome = run.test(&built, test)?;
        let right = breakage.map_or(VERDICTS[0], |_| VERDICTS[1]);
        if let Some(wrong) = outcome.verdicts.first().filter(|it| **it != right) {
            eprintln!("{test} with {:?}: {wrong:?}", run.env);
        }
        Ok((breakage, outcome))
    })?;
    let mut rows = BTreeMap::<_, Row>::new();
    for (breakage, outcome) in &outcomes {
        rows.entry(breakage).or_default().add(outcome);
    }
    let verdicts = VERDICTS.map(|verdict| format!("{verdict:?}")).join(" | ");
    println!("| what is wrong | {verdicts} | passes | no result |\n|---|---|---|---|---|---|");
    let library = format!(
        "the library: {} faults, {} scenarios",
        faults.len(),
        whole.len()
    );
    for (breakage, row) in rows {
        row.print(&breakage.map_or(library.clone(), |breakage| format!("{breakage:?}")));
    }
    Ok(())
}

/// Adds broken copies of each scenario to the cache. Returns the names of the originals and of the copies.
fn add_broken(cache: &Path, seeds: u64) -> Result<(Vec<String>, BTreeMap<String, Breakage>)> {
    let mut index = files::read(&cache.join(INDEX_FILE))?;
    let whole = index.lines().filter_map(|line| line.strip_suffix(".rs"));
    let whole = Vec::from_iter(whole.map(str::to_owned));
    let mut broken = BTreeMap::new();
    for name in &whole {
        let source = files::read(&cache.join(format!("{name}.rs")))?;
        for breakage in Breakage::ALL {
            let texts = (0..seeds).map(|seed| breakage.apply(&source, seed));
            let texts = texts.collect::<Result<BTreeSet<_>>>()?;
            for text in texts.into_iter().flatten() {
                let copy = format!("{name}_broken_{}", broken.len());
                files::write(
                    &cache.join(format!("{copy}.rs")),
                    text.replacen(name, &copy, 1),
                )?;
                index += &format!("{copy}.rs\n");
                broken.insert(copy, breakage);
            }
        }
    }
    files::write(&cache.join(INDEX_FILE), index)?;
    Ok((whole, broken))
}

impl Row {
    fn add(&mut self, outcome: &hunt::Outcome) {
        let first = outcome.verdicts.first();
        let column = VERDICTS
            .iter()
            .position(|verdict| first.is_some_and(|first| first == verdict));
        let otherwise = VERDICTS.len() + usize::from(!outcome.troubles.is_empty());
        self.0[column.unwrap_or(otherwise)] += 1;
    }

    fn print(&self, title: &str) {
        println!(
            "| {title} | {} |",
            self.0.map(|count| count.to_string()).join(" | ")
        );
    }
}
