//! Which faults of the seeded channel exploration finds, and how soon.

use anyhow::{Result, ensure};

use super::seeded;
use super::target::first_objection;
use crate::hunt::Built;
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
    let built = Built::of_library(seeded::CRATE, |_| Ok(()))?;
    println!("| fault | seeds that find it | executions |");
    println!("|---|---|---|");
    let mut scores = vec![0.0; options.seeds as usize];
    for fault in &faults {
        let target = [seeded::target(&built, fault)];
        let outcomes = parallel::map(0..options.seeds, |seed| first_objection(&target, seed))?;
        for (outcome, score) in outcomes.iter().zip(&mut scores) {
            let found = !outcome.findings.is_empty();
            ensure!(found || outcome.is_clean(), "{:?}", outcome.troubles);
            *score += f64::from(found);
        }
        println!(
            "| {fault} | {} | {} |",
            outcomes.iter().filter(|it| !it.is_clean()).count(),
            Spread::of(outcomes.iter().map(|outcome| outcome.executions as f64)),
        );
    }
    println!(
        "\nof {} faults, exploration finds {}",
        faults.len(),
        Spread::of(scores)
    );
    Ok(())
}
