//! Mutation score on the seeded channel: exploration beside the prompt-only tests.

use anyhow::{Result, ensure};

use super::plain_tests::Verdict;
use super::target::first_objection;
use super::{prompt_only, seeded};
use crate::hunt::{Built, Method};
use crate::parallel;
use crate::spread::Spread;

#[derive(clap::Args)]
pub struct Options {
    /// How many seeds to run each fault with.
    #[arg(long, value_name = "N", default_value_t = 10, value_parser = clap::value_parser!(u64).range(1..))]
    seeds: u64,
}

pub fn main(options: &Options) -> Result<()> {
    let faults = seeded::faults()?;
    let built = Built::of_library(seeded::CRATE, Method::Whole, |_| Ok(()))?;
    let (baseline, replies) = prompt_only::on_channel()?;
    println!("| fault | seeds that find it | executions | prompt-only replies that do |");
    println!("|---|---|---|---|");
    let mut ours = vec![0.0; options.seeds as usize];
    let mut theirs = vec![0; replies.len()];
    for fault in &faults {
        let target = [seeded::target(&built, fault)];
        let outcomes = parallel::map(0..options.seeds, |seed| first_objection(&target, seed))?;
        for (outcome, score) in outcomes.iter().zip(&mut ours) {
            let found = !outcome.findings.is_empty();
            ensure!(found || outcome.is_clean(), "{:?}", outcome.troubles);
            *score += f64::from(found);
        }
        let verdicts = parallel::map(&replies, |reply| {
            baseline.judge(Some(&target[0].switch), &[reply])
        })?;
        let kills = Vec::from_iter(verdicts.iter().map(Verdict::kills));
        for (kills, score) in kills.iter().zip(&mut theirs) {
            *score += usize::from(*kills);
        }
        println!(
            "| {fault} | {} | {} | {} |",
            outcomes.iter().filter(|it| !it.is_clean()).count(),
            Spread::of(outcomes.iter().map(|outcome| outcome.executions as f64)),
            kills.iter().filter(|kills| **kills).count()
        );
    }
    println!(
        "\nof {} faults, exploration finds {}",
        faults.len(),
        Spread::of(ours)
    );
    println!("the prompt-only replies find {theirs:?}");
    Ok(())
}
