//! One bug, one finding: how many each seeded fault prints, and what an `accept!` of them covers and hides.

use std::path::Path;

use anyhow::{Context, Result};
use syncpetri_suite::{EXPLORATION_PARTS, env};

use super::seeded;
use crate::hunt::{Built, Finding, Run};
use crate::spread::Spread;
use crate::{files, parallel};

#[derive(clap::Args)]
pub struct Options {
    /// Only accept these faults. Each is still paired with all others.
    faults: Vec<String>,
    /// Leave out the runs with two faults.
    #[arg(long)]
    no_pairs: bool,
}

/// A fault, and what the suite prints for it, the shortest first.
struct Found {
    fault: String,
    findings: Vec<Finding>,
}

pub fn main(options: &Options) -> Result<()> {
    let faults = seeded::faults()?;
    let found = find(seeded::chosen_faults(&options.faults)?.iter())?;
    let edit = |folder: &Path| add_accepting_suites(folder, &found);
    let built = Built::of_library(seeded::CRATE, edit)?;
    println!("| fault | findings | left after one `accept!` | hidden once all are accepted |");
    println!("|---|---|---|---|");
    let mut passing = 0;
    let mut pairs = 0;
    let mut hidden = 0;
    for Found { fault, findings } in &found {
        let run = |suite: &str| with(fault).together(&built, &format!("{suite}::"));
        let (passes, left) = run(&suite_name(fault, 1))?;
        passing += usize::from(passes);
        let suite = suite_name(fault, findings.len());
        let unseen = if options.no_pairs {
            "not run".to_owned()
        } else if findings.len() == 1 && passes || findings.len() > 1 && run(&suite)?.0 {
            let unseen = hidden_by(fault, &faults, &built, &suite)?;
            pairs += faults.len() - 1;
            hidden += unseen.len();
            unseen.join(", ")
        } else {
            // A failure would not show that the other fault is seen.
            "not run, as the suite still fails".to_owned()
        };
        let findings = findings.len();
        println!("| {fault} | {findings} | {} | {unseen} |", left.len());
    }
    let findings = Spread::of(found.iter().map(|it| it.findings.len() as f64));
    println!("\nfindings for a fault: {findings}");
    println!(
        "one `accept!` makes the suite pass for {passing} of {}",
        found.len()
    );
    if !options.no_pairs {
        println!("with one fault accepted, the other is not reported in {hidden} of {pairs} pairs");
    }
    Ok(())
}

fn find<'a>(faults: impl Iterator<Item = &'a String>) -> Result<Vec<Found>> {
    let built = Built::of_library(seeded::CRATE, |_| Ok(()))?;
    let mut found = Vec::new();
    for fault in faults {
        let (_, findings) = with(fault).together(&built, "channel::explore_")?;
        findings.iter().for_each(|it| eprintln!("{fault}: {it}"));
        if findings.is_empty() {
            println!("{fault} is not found");
        } else {
            let fault = fault.clone();
            found.push(Found { fault, findings });
        }
    }
    Ok(found)
}

fn with(faults: &str) -> Run {
    Run {
        env: vec![(seeded::FAULT, faults.to_owned())],
        ..Run::default()
    }
}

/// The faults for which `suite` prints nothing when they are on together with the accepted one.
fn hidden_by(accepted: &str, faults: &[String], built: &Built, suite: &str) -> Result<Vec<String>> {
    let others = faults.iter().filter(|other| *other != accepted);
    let hidden = parallel::map(others, |other| {
        let is_reported = is_reported(built, suite, &format!("{accepted},{other}"))?;
        Ok((!is_reported).then(|| other.clone()))
    })?;
    Ok(hidden.into_iter().flatten().collect())
}

fn is_reported(built: &Built, suite: &str, faults: &str) -> Result<bool> {
    let mut run = with(faults);
    run.env.push((env::FAIL_FAST, "1".to_owned()));
    for part in 1..=EXPLORATION_PARTS {
        let (_, findings) = run.together(built, &format!("{suite}::explore_{part}"))?;
        if !findings.is_empty() {
            return Ok(true);
        }
    }
    Ok(false)
}

/// That of the suite which accepts the first `count` findings of `fault`.
fn suite_name(fault: &str, count: usize) -> String {
    format!("accepts_{count}_of_{}", fault.to_lowercase())
}

/// Copies the channel's suite for each fault: to accept its first finding, and to accept them all.
fn add_accepting_suites(folder: &Path, found: &[Found]) -> Result<()> {
    let file = folder.join("src/tests/mod.rs");
    let mut source = files::read(&file)?;
    let start = source.find("#[syncpetri::scenarios");
    let suite = source[start.context("the channel has no suite")?..].to_owned();
    for Found { fault, findings } in found {
        let mut accepts = String::new();
        for (count, finding) in (1..).zip(findings) {
            accepts += &finding.acceptance(count);
            if count == 1 || count == findings.len() {
                let head = format!("mod {} {{ {accepts}", suite_name(fault, count));
                source += &suite.replace("mod channel {", &head);
            }
        }
    }
    files::write(&file, source)
}
