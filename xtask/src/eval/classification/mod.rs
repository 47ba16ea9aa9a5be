//! Whether the verdict tells a fault of the library from a broken concretization.

mod breakage;

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::Result;
use syncpetri_model::suite::INDEX_FILE;

use self::breakage::Breakage;
use super::seeded;
use crate::files;
use crate::hunt::{self, Built, Run};

const CACHE: &str = "tests/scenarios/channel";
const VERDICTS: [&str; 3] = ["SemanticFailure", "ConcretizationError", "Inconclusive"];

#[derive(clap::Args)]
pub struct Options {
    /// Decides where each scenario is broken.
    #[arg(long, default_value_t = 0)]
    seed: u64,
}

/// How many tests gave each of [`VERDICTS`], passed, and gave nothing.
#[derive(Default)]
struct Row([usize; VERDICTS.len() + 2]);

pub fn main(options: &Options) -> Result<()> {
    let (mut whole, mut broken) = (Vec::new(), BTreeMap::new());
    let built = Built::of_library(seeded::CRATE, "", |folder| {
        (whole, broken) = add_broken(&folder.join(CACHE), options.seed)?;
        Ok(())
    })?;
    let (mut faults, mut breakages) = (Row::default(), BTreeMap::<_, Row>::new());
    let names = seeded::faults()?;
    for test in hunt::suite_tests(&built)? {
        let name = test.rsplit("::").next().unwrap_or_default();
        if let Some(breakage) = broken.get(name) {
            breakages
                .entry(breakage)
                .or_default()
                .add(&Run::default().test(&built, &test)?);
        } else if whole.iter().any(|cached| cached == name) {
            for fault in &names {
                let run = Run {
                    env: vec![(seeded::FAULT, fault.clone())],
                    ..Run::default()
                };
                faults.add(&run.test(&built, &test)?);
            }
        }
    }
    println!(
        "| what is wrong | {} | passes | no result |",
        VERDICTS.join(" | ")
    );
    println!("|---|---|---|---|---|---|");
    faults.print(&format!(
        "the library: {} faults, {} scenarios",
        names.len(),
        whole.len()
    ));
    for (breakage, row) in breakages {
        row.print(&format!("{breakage:?}"));
    }
    Ok(())
}

/// Adds broken copies of each scenario to the cache. Returns the names of the originals and of the copies.
fn add_broken(cache: &Path, seed: u64) -> Result<(Vec<String>, BTreeMap<String, Breakage>)> {
    let mut dice = fastrand::Rng::with_seed(seed);
    let mut index = files::read(&cache.join(INDEX_FILE))?;
    let whole = index.lines().filter_map(|line| line.strip_suffix(".rs"));
    let (whole, mut broken) = (Vec::from_iter(whole.map(str::to_owned)), BTreeMap::new());
    for name in &whole {
        let source = files::read(&cache.join(format!("{name}.rs")))?;
        for (number, breakage) in Breakage::ALL.into_iter().enumerate() {
            if let Some(text) = breakage.apply(&source, &mut dice)? {
                let copy = format!("{name}_broken_{number}");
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
