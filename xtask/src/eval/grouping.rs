//! One bug, one finding: how many each seeded fault prints, and what an `accept!` of the first does.

use std::path::Path;

use anyhow::{Context, Result};
use syncpetri_suite::{EXPLORATION_PARTS, env};

use super::seeded;
use crate::hunt::{Built, Method, Run};
use crate::spread::Spread;
use crate::{files, parallel};

#[derive(clap::Args)]
pub struct Options {
    /// Leave out the runs with two faults.
    #[arg(long)]
    no_pairs: bool,
}

pub fn main(options: &Options) -> Result<()> {
    let built = Built::of_library(seeded::CRATE, Method::Whole, |_| Ok(()))?;
    let mut found = Vec::new();
    for fault in seeded::faults()? {
        let (_, findings) = with(&fault).together(&built, "channel::explore_")?;
        match findings.first() {
            Some(first) => found.push((fault, findings.len(), first.witness.clone())),
            None => println!("{fault} is not found"),
        }
    }
    drop(built);
    let witnesses = Vec::from_iter(found.iter().map(|(.., witness)| witness.as_str()));
    let edit = |folder: &Path| add_accepting_suites(folder, &witnesses);
    let built = Built::of_library(seeded::CRATE, Method::Whole, edit)?;
    println!("| fault | findings | left after one `accept!` | other faults that it then hides |");
    println!("|---|---|---|---|");
    let mut passing = 0;
    let mut pairs = 0;
    let mut hidden = 0;
    for (number, (fault, findings, _)) in found.iter().enumerate() {
        let suite = format!("accepts_{number}::");
        let (passes, left) = with(fault).together(&built, &suite)?;
        // Otherwise a failure would not show that the other fault is seen.
        let others = found.iter().map(|(other, ..)| other);
        let others = others.filter(|other| passes && *other != fault && !options.no_pairs);
        let verdicts = parallel::map(others, |other| {
            Ok((
                other,
                is_reported(&built, &suite, &format!("{fault},{other}"))?,
            ))
        })?;
        let unseen = verdicts.iter().filter(|(_, is_reported)| !is_reported);
        let unseen = Vec::from_iter(unseen.map(|(other, _)| other.as_str()));
        println!(
            "| {fault} | {findings} | {} | {} |",
            left.len(),
            unseen.join(", ")
        );
        passing += usize::from(passes);
        pairs += verdicts.len();
        hidden += unseen.len();
    }
    let findings = Spread::of(found.iter().map(|(_, findings, _)| *findings as f64));
    println!("\nfindings for a fault: {findings}");
    println!(
        "one `accept!` makes the suite pass for {passing} of {}",
        found.len()
    );
    println!("with one of those accepted, the other is not reported in {hidden} of {pairs} pairs");
    Ok(())
}

fn with(faults: &str) -> Run {
    Run {
        env: vec![(seeded::FAULT, faults.to_owned())],
        ..Run::default()
    }
}

fn is_reported(built: &Built, suite: &str, faults: &str) -> Result<bool> {
    let mut run = with(faults);
    run.env.push((env::FAIL_FAST, "1".to_owned()));
    for part in 1..=EXPLORATION_PARTS {
        if !run
            .together(built, &format!("{suite}explore_{part}"))?
            .1
            .is_empty()
        {
            return Ok(true);
        }
    }
    Ok(false)
}

/// Copies the channel's suite once for each witness, which the copy accepts.
fn add_accepting_suites(folder: &Path, witnesses: &[&str]) -> Result<()> {
    let file = folder.join("src/tests/mod.rs");
    let mut source = files::read(&file)?;
    let start = source.find("#[syncpetri::scenarios");
    let suite = source[start.context("the channel has no suite")?..].to_owned();
    for (number, witness) in witnesses.iter().enumerate() {
        let head = format!("mod accepts_{number} {{ syncpetri::accept! {{ \"known\"; {witness} }}");
        source += &suite.replace("mod channel {", &head);
    }
    files::write(&file, source)
}
