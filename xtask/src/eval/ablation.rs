//! How soon exploration finds a fault, with each part of the method switched off in turn.

use std::time::Duration;

use anyhow::Result;
use syncpetri_suite::EngineName;
use syncpetri_synthesis::ablation::Part;

use super::mutants::Switchable;
use super::seeded;
use super::target::Target;
use crate::hunt::{Built, Library, Method, Suite};
use crate::parallel;
use crate::spread::{Spread, mean};

/// The `steps` engine runs every order of a race at once, so these matter only on loom.
const SHAPING: [Part; 2] = [Part::Shaping, Part::ShapingOrder];

/// A finding that takes this long is the watchdog's, and too slow to repeat.
const HUNG: Duration = Duration::from_secs(8);

/// Standard errors on each side of a 95% interval.
const Z: f64 = 1.96;

#[derive(clap::Args)]
pub struct Options {
    /// The parts to switch off, such as `guidance`; by default each in turn.
    #[arg(value_parser = |name: &str| Part::named(name).ok_or(format!("the parts are {:?}", Part::ALL)))]
    parts: Vec<Part>,
    /// How many seeds to run each fault with.
    #[arg(long, value_name = "N", default_value_t = 10, value_parser = clap::value_parser!(u64).range(2..))]
    seeds: u64,
    /// A run that has found nothing after this many executions counts as this many.
    #[arg(long, value_name = "N", default_value_t = 5_000)]
    executions: usize,
    /// Use the first N mutants of tokio in place of the seeded channel's faults.
    #[arg(long, value_name = "N")]
    mutants: Option<usize>,
}

/// How one run went.
#[derive(Clone, Copy)]
struct Search {
    found: bool,
    /// The logarithm of the executions up to the first finding.
    cost: f64,
}

pub fn main(options: &Options) -> Result<()> {
    let Some(count) = options.mutants else {
        let built = Built::of_library(seeded::CRATE, Method::Switchable, |_| Ok(()))?;
        let target = |fault: &String| seeded::target(&built, fault);
        return study(
            options,
            &Vec::from_iter(seeded::faults()?.iter().map(target)),
        );
    };
    let tokio = Switchable::new()?;
    let suites = Suite::build_all(
        &Library::tokio_in(tokio.folder.clone()),
        Some(EngineName::Steps),
        Method::Switchable,
    )?;
    // A seed that the study does not use picks the mutants that can be found at all.
    let targets = parallel::map(tokio.sample(0).into_iter().take(count), |mutant| {
        for target in mutant.targets(&suites) {
            let outcome = target.explore(0, Part::Nothing, u64::MAX, None)?;
            if !outcome.is_clean() {
                let is_quick = !outcome.findings.is_empty() && outcome.time < HUNG;
                return Ok(is_quick.then_some(target));
            }
        }
        Ok(None)
    })?;
    study(options, &Vec::from_iter(targets.into_iter().flatten()))
}

fn study(options: &Options, targets: &[Target<'_>]) -> Result<()> {
    println!("{} faults, {} seeds\n", targets.len(), options.seeds);
    println!(
        "| without | runs that found it | executions | against all parts |\n|---|---|---|---|"
    );
    let is_wanted = |part: &Part| {
        if options.parts.is_empty() {
            options.mutants.is_none() || !SHAPING.contains(part)
        } else {
            *part == Part::Nothing || options.parts.contains(part)
        }
    };
    let mut whole = None;
    for part in Part::ALL.iter().copied().filter(is_wanted) {
        // Each run has a seed of its own, so that the faults do not share their luck.
        let runs = (0..options.seeds).flat_map(|_| targets).zip(0..);
        let searches = parallel::map(runs, |(target, seed)| {
            search(target, part, seed, options.executions)
        })?;
        let by_seed = searches.chunks(targets.len());
        let executions = Spread::of(by_seed.map(|runs| mean(runs.iter().map(|it| it.cost)).exp()));
        let found = searches.iter().filter(|search| search.found).count();
        let (ratio, low, high) = compare(&searches, whole.get_or_insert(searches.clone()));
        println!(
            "| {part:?} | {found} of {} | {executions:.1} | {ratio:.2} ({low:.2} to {high:.2}) |",
            searches.len()
        );
    }
    Ok(())
}

/// The geometric mean of the ratios between runs with the same fault and seed, and its 95% interval.
fn compare(ours: &[Search], theirs: &[Search]) -> (f64, f64, f64) {
    let differences = ours.iter().zip(theirs).map(|(a, b)| a.cost - b.cost);
    let middle = mean(differences.clone());
    let variance = mean(differences.map(|difference| (difference - middle).powi(2)));
    let margin = Z * (variance / (ours.len() - 1) as f64).sqrt();
    (
        middle.exp(),
        (middle - margin).exp(),
        (middle + margin).exp(),
    )
}

fn search(target: &Target<'_>, without: Part, seed: u64, most: usize) -> Result<Search> {
    // A budget counts scenarios, so it grows until it has bought that many executions.
    let mut scenarios = most.div_ceil(25);
    loop {
        let outcome = target.explore(0, without, seed, Some(scenarios))?;
        let first = outcome.findings.first().map(|finding| finding.found_after);
        // A fault that corrupts memory may crash the test, which then tells no count.
        let crash = outcome.troubles.first().filter(|_| first.is_none());
        if let Some(crash) = crash {
            let (variable, value) = &target.switch;
            eprintln!("counted as not found: {variable}={value}: {crash}");
        }
        if first.is_some() || crash.is_some() || outcome.executions >= most || scenarios >= most {
            let first = first.filter(|executions| *executions <= most);
            return Ok(Search {
                found: first.is_some(),
                cost: (first.unwrap_or(most) as f64).ln(),
            });
        }
        scenarios = (scenarios * most * 5 / 4).div_ceil(outcome.executions.max(1));
    }
}
