//! Mutation score on tokio's sync primitives: the suites beside tokio's own tests.

mod ledger;
mod list;
mod own_tests;
mod switch;
mod tokio;

use std::collections::BTreeMap;

use anyhow::{Result, ensure};
use syncpetri_suite::EngineName;

use self::ledger::{Judge, Ledger};
use self::list::Mutant;
pub use self::list::find_unbuilt;
use self::switch::CHOSEN;
use self::tokio::Switchable;
pub use self::tokio::suites_of;
use super::plain_tests::Verdict;
use super::target::{Switch, Target, first_objection};
use crate::hunt::{Built, Library, Suite};
use crate::parallel;
use crate::spread::Spread;

/// How many scenarios show that a suite passes with no mutant switched on.
const GLANCE: usize = 200;

type Suites = BTreeMap<String, Built>;

#[derive(clap::Args)]
pub struct Options {
    /// How many mutants to draw.
    #[arg(long, value_name = "N", default_value_t = 100)]
    sample: usize,
    /// Decides the order in which they are drawn.
    #[arg(long, default_value_t = 0)]
    seed: u64,
    /// Pass over this many first, for a sample that shares none with them.
    #[arg(long, value_name = "N", default_value_t = 0)]
    skip: usize,
    /// How many seeds `steps` explores with. What survives the first counts as surviving all.
    #[arg(long, value_name = "N", default_value_t = 10, value_parser = clap::value_parser!(u64).range(1..))]
    seeds: u64,
    /// Run the suites again on the mutants that they have judged.
    #[arg(long, value_name = "WHICH")]
    again: Option<Again>,
    /// Give the mutants that survive to this engine too.
    #[arg(long, value_name = "NAME")]
    then: Option<EngineName>,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Again {
    Survivors,
    All,
}

struct Study<'a> {
    tokio: &'a Switchable,
    sample: Vec<&'a Mutant>,
    ledger: Ledger,
}

pub fn main(options: &Options) -> Result<()> {
    let tokio = Switchable::new()?;
    let clean = tokio.own_tests.judge(None)?;
    ensure!(!clean.kills(), "tokio fails its own tests: {clean:?}");
    let sample = tokio.sample(options.seed).into_iter().skip(options.skip);
    let mut study = Study {
        tokio: &tokio,
        sample: sample.take(options.sample).collect(),
        ledger: Ledger::open(tokio.folder.with_file_name("verdicts.json"))?,
    };
    study.ledger.forget(|verdict| match options.again {
        Some(Again::Survivors) => !verdict.kills(),
        again => again.is_some(),
    });
    let drawn = study.sample.len();
    let all = tokio.mutants.len();
    println!("{drawn} of {all} mutants that compile\n");

    let mut ours = study.on_steps(options.seeds)?;
    if let Some(engine) = options.then {
        let suites = study.suites(engine)?;
        ours = parallel::map(study.sample.iter().zip(ours), |(mutant, before)| {
            if before.kills() {
                Ok(before)
            } else {
                study.explore(&suites, (engine, 0), mutant)
            }
        })?;
        println!("killed with `{engine}` as well: {}", kills(&ours));
    }
    let broke = ours.iter().filter(|it| matches!(it, Verdict::Broke(_)));
    println!("of those, by a crash or a hang: {}", broke.count());

    let own = parallel::map(&study.sample, |mutant| {
        let run = || tokio.own_tests.judge(Some(&mutant.switch()));
        study.ledger.verdict(Judge::OwnTests, mutant, run)
    })?;
    compare(&ours, &own);
    for ((mutant, ours), own) in study.sample.iter().zip(&ours).zip(&own) {
        if !ours.kills() {
            println!(
                "survived: {} {} | tokio's tests: {own:?}",
                mutant.number, mutant.label
            );
        }
    }
    Ok(())
}

fn kills(verdicts: &[Verdict]) -> usize {
    verdicts.iter().filter(|verdict| verdict.kills()).count()
}

fn compare(ours: &[Verdict], theirs: &[Verdict]) {
    let pairs = ours.iter().zip(theirs);
    let only_theirs = pairs.filter(|(ours, theirs)| theirs.kills() && !ours.kills());
    let all = kills(theirs);
    let only = only_theirs.count();
    println!("killed by tokio's tests: {all}, of which the suites miss {only}");
}

impl Study<'_> {
    /// Prints the score over all seeds, and gives the verdicts with the first.
    fn on_steps(&self, seeds: u64) -> Result<Vec<Verdict>> {
        let engine = EngineName::Steps;
        let suites = self.suites(EngineName::Steps)?;
        let first = parallel::map(&self.sample, |it| self.explore(&suites, (engine, 0), it))?;
        let mut scores = vec![kills(&first) as f64];
        for seed in 1..seeds {
            let killed = self.sample.iter().zip(&first).filter(|(_, it)| it.kills());
            let again = parallel::map(killed, |(it, _)| self.explore(&suites, (engine, seed), it))?;
            scores.push(kills(&again) as f64);
        }
        println!("killed on `{engine}`: {}", Spread::of(scores));
        Ok(first)
    }

    fn suites(&self, engine: EngineName) -> Result<Suites> {
        let suites = Suite::build_all(&Library::tokio_in(self.tokio.folder.clone()), Some(engine))?;
        for (name, built) in &suites {
            let switch = (CHOSEN, 0.to_string());
            let outcome = Target { built, switch }.explore(0, 0, Some(GLANCE))?;
            ensure!(outcome.is_clean(), "`{name}` is not clean without a mutant");
        }
        Ok(suites)
    }

    fn explore(
        &self,
        suites: &Suites,
        (engine, seed): (EngineName, u64),
        mutant: &Mutant,
    ) -> Result<Verdict> {
        self.ledger
            .verdict(Judge::Suites(engine, seed), mutant, || {
                let outcome = first_objection(&mutant.targets(suites), seed)?;
                Ok(match (outcome.findings.first(), outcome.troubles.first()) {
                    (Some(finding), _) => Verdict::Failed(finding.to_string()),
                    (None, Some(trouble)) => Verdict::Broke(trouble.clone()),
                    (None, None) => Verdict::Survived,
                })
            })
    }
}

impl Mutant {
    fn switch(&self) -> Switch {
        (CHOSEN, self.number.to_string())
    }

    /// The suites that run the mutated code.
    fn suites(&self) -> &'static [&'static str] {
        suites_of(&self.file)
    }

    fn targets<'a>(&self, suites: &'a Suites) -> Vec<Target<'a>> {
        let target = |name: &&str| Target {
            built: &suites[*name],
            switch: self.switch(),
        };
        self.suites().iter().map(target).collect()
    }
}
