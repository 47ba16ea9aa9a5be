//! How soon exploration finds a fault, with each part of the method switched off in turn.

use anyhow::{Context, Result, bail, ensure};
use syncpetri_model::suite::EXPLORATION_PARTS;

use super::mutants::{self, Switchable};
use super::seeded;
use crate::hunt::{self, Built, Run, Suite, Tokio, WITHOUT};

const PARTS: [&str; 11] = [
    "nothing",
    "guidance",
    "novelty",
    "conflicts",
    "lifecycle",
    "prefix_depth",
    "broken_novelty",
    "nearness",
    "uncovered_pairs",
    "shaping",
    "shaping_weights",
];

/// A run cannot stop at its first finding, so it starts with a small budget. A larger one begins alike.
const GROWTH: usize = 5;

#[derive(clap::Args)]
pub struct Options {
    /// The parts to switch off; by default each in turn.
    #[arg(value_parser = PARTS)]
    parts: Vec<String>,
    /// How many seeds to run each fault with.
    #[arg(long, value_name = "N", default_value_t = 10, value_parser = clap::value_parser!(u64).range(1..))]
    seeds: u64,
    /// The most scenarios of one run.
    #[arg(long, value_name = "N", default_value_t = 300)]
    scenarios: usize,
    /// Use this many mutants of tokio in place of the seeded channel's faults.
    #[arg(long, value_name = "N")]
    mutants: Option<usize>,
}

/// A suite's test, and the variable that switches a fault on.
struct Fault<'a> {
    name: String,
    built: &'a Built,
    test: String,
    switch: (&'static str, String),
}

/// How one run went.
#[derive(Clone, Copy)]
struct Search {
    found: bool,
    /// Up to the first finding, or else all.
    executions: usize,
}

pub fn main(options: &Options) -> Result<()> {
    let Some(count) = options.mutants else {
        let built = Built::of_library(seeded::CRATE, "", |_| Ok(()))?;
        let fault = |name: String| Fault::new(name.clone(), &built, (seeded::FAULT, name));
        let faults: Result<Vec<_>> = seeded::faults()?.into_iter().map(fault).collect();
        return study(options, &faults?);
    };
    let tokio = Switchable::new()?;
    let suites = Suite::build_all(&Tokio::Folder(tokio.folder.clone()), None)?;
    let mut faults = Vec::new();
    for mutant in mutants::killed(&tokio)?.into_iter().take(count) {
        let switch = (mutants::CHOSEN, mutant.number.to_string());
        faults.push(Fault::new(
            mutant.label.clone(),
            &suites[mutant.suites()[0]],
            switch,
        )?);
    }
    ensure!(!faults.is_empty(), "run `cargo xtask eval mutants` first");
    study(options, &faults)
}

fn study(options: &Options, faults: &[Fault<'_>]) -> Result<()> {
    println!("{} faults, {} seeds", faults.len(), options.seeds);
    println!(
        "| without | runs that found it | executions: median | least | most |\n|---|---|---|---|---|"
    );
    let is_wanted =
        |part: &&str| options.parts.is_empty() || options.parts.iter().any(|own| own == part);
    for part in PARTS.into_iter().filter(is_wanted) {
        let mut logarithms = vec![0.0; options.seeds as usize];
        let mut found = 0;
        for fault in faults {
            let search = |seed| fault.search(part, seed, options.scenarios);
            let searches = (0..options.seeds).map(search).collect::<Result<Vec<_>>>()?;
            for (sum, search) in logarithms.iter_mut().zip(&searches) {
                *sum += (search.executions.max(1) as f64).ln();
                found += usize::from(search.found);
            }
            let each = searches.iter().map(|search| search.executions);
            eprintln!("without {part}, {}: {:?}", fault.name, Vec::from_iter(each));
        }
        // For each seed, the geometric mean over the faults.
        let mut means = Vec::from_iter(
            logarithms
                .iter()
                .map(|sum| (sum / faults.len() as f64).exp()),
        );
        means.sort_by(f64::total_cmp);
        let median = (means[means.len() / 2] + means[(means.len() - 1) / 2]) / 2.0;
        let (least, most) = (means[0], means[means.len() - 1]);
        let runs = faults.len() * means.len();
        println!("| {part} | {found} of {runs} | {median:.0} | {least:.0} | {most:.0} |");
    }
    Ok(())
}

impl<'a> Fault<'a> {
    fn new(name: String, built: &'a Built, switch: (&'static str, String)) -> Result<Self> {
        let mut tests = hunt::suite_tests(built)?.into_iter();
        let test = tests.find(|test| test.ends_with("::explore_1"));
        let test = test.context("the suite does not explore")?;
        Ok(Self {
            name,
            built,
            test,
            switch,
        })
    }

    fn search(&self, without: &str, seed: u64, most: usize) -> Result<Search> {
        let mut scenarios = most.div_ceil(GROWTH * GROWTH);
        loop {
            let budget = scenarios.min(most) * EXPLORATION_PARTS;
            let run = Run {
                seed: Some(seed),
                env: vec![
                    self.switch.clone(),
                    (WITHOUT, without.to_owned()),
                    ("SYNCPETRI_BUDGET", budget.to_string()),
                ],
                confined: true,
                ..Run::default()
            };
            let outcome = run.test(self.built, &self.test)?;
            let first = outcome
                .findings
                .iter()
                .map(|finding| finding.found_after)
                .min();
            if let (None, Some(trouble)) = (first, outcome.troubles.first()) {
                bail!("{}: {trouble}", self.name);
            }
            if first.is_some() || scenarios >= most {
                return Ok(Search {
                    found: first.is_some(),
                    executions: first.unwrap_or(outcome.executions),
                });
            }
            scenarios *= GROWTH;
        }
    }
}
