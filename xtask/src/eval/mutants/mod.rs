//! Mutation score on tokio's sync primitives: the suites beside tokio's own tests.

mod baseline;
mod list;
mod switch;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};

pub use self::list::Mutant;
pub use self::switch::{CHOSEN, Switchable};
use crate::files;
use crate::hunt::{self, Built, Engine, Run, Suite, Tokio};

/// A budget whose scenarios are the first of the default one. Most mutants need no more.
const GLANCE: &str = "400";

#[derive(clap::Args)]
pub struct Options {
    /// How many mutants to draw.
    #[arg(long, value_name = "N", default_value_t = 100)]
    sample: usize,
    /// Decides which are drawn.
    #[arg(long, default_value_t = 0)]
    seed: u64,
    /// Run the suites again on the mutants that they have judged.
    #[arg(long, value_name = "WHICH")]
    again: Option<Again>,
    /// Give the mutants that survive to this engine too.
    #[arg(long, value_name = "NAME")]
    then: Option<Engine>,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Again {
    Survivors,
    All,
}

/// What some tests made of a mutant.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Verdict {
    Survived,
    Failed(String),
    /// A test crashed, hung or reached no verdict.
    Broke(String),
}

/// The verdicts so far, by judge and mutant. They are saved as they come, so a run can be resumed.
struct Ledger {
    file: PathBuf,
    verdicts: BTreeMap<String, Verdict>,
}

pub fn main(options: &Options) -> Result<()> {
    let tokio = Switchable::new()?;
    let sample = tokio.sample(options.seed, options.sample);
    let mut ledger = Ledger::open(&tokio)?;
    let clean = tokio.baseline.judge(0)?;
    ensure!(
        clean == Verdict::Survived,
        "tokio fails its own tests: {clean:?}"
    );
    let again = |verdict: &Verdict| match options.again {
        Some(Again::Survivors) => *verdict == Verdict::Survived,
        again => again.is_some(),
    };
    let mut ours = vec![Verdict::Survived; sample.len()];
    for engine in [Engine::Steps].into_iter().chain(options.then) {
        let suites = Suite::build_all(&Tokio::Folder(tokio.folder.clone()), Some(engine))?;
        for (name, suite) in &suites {
            let outcome = run(0, GLANCE).all(suite)?;
            let is_clean = outcome.findings.is_empty() && outcome.troubles.is_empty();
            ensure!(is_clean, "`{name}` is not clean without a mutant");
        }
        let open = sample.iter().zip(&mut ours);
        for (mutant, verdict) in open.filter(|(_, verdict)| **verdict == Verdict::Survived) {
            let judge = format!("{engine:?}");
            *verdict = ledger.verdict(&judge, mutant, again, || hunt(&suites, mutant))?;
        }
    }
    let mut counts = [[0; 2]; 2];
    for (mutant, ours) in sample.iter().zip(&ours) {
        let theirs = ledger.verdict(
            "tokio",
            mutant,
            |_| false,
            || tokio.baseline.judge(mutant.number),
        )?;
        let kills = |verdict: &Verdict| usize::from(*verdict != Verdict::Survived);
        counts[kills(ours)][kills(&theirs)] += 1;
        if *ours == Verdict::Survived {
            println!(
                "survived: {} {} | tokio's tests: {theirs:?}",
                mutant.number, mutant.label
            );
        }
    }
    let [[neither, only_theirs], [only_ours, both]] = counts;
    let broke = ours
        .iter()
        .filter(|verdict| matches!(verdict, Verdict::Broke(_)));
    println!(
        "{} of {} mutants that compile",
        sample.len(),
        tokio.mutants.len()
    );
    println!(
        "killed by the suites: {} ({} by a crash or a hang)",
        both + only_ours,
        broke.count()
    );
    println!("killed by tokio's tests: {}", both + only_theirs);
    println!(
        "both {both}, only the suites {only_ours}, only tokio's tests {only_theirs}, neither {neither}"
    );
    Ok(())
}

/// The mutants for which exploration on `steps` has reported a finding, in the order of seed 0.
pub fn killed(tokio: &Switchable) -> Result<Vec<&Mutant>> {
    let ledger = Ledger::open(tokio)?;
    let mut mutants = tokio.sample(0, usize::MAX);
    mutants.retain(|mutant| {
        let verdict = ledger
            .verdicts
            .get(&format!("{:?}: {}", Engine::Steps, mutant.label));
        matches!(verdict, Some(Verdict::Failed(_)))
    });
    Ok(mutants)
}

impl Mutant {
    /// The suites that run the mutated code.
    pub fn suites(&self) -> &'static [&'static str] {
        let entry = list::FILES.iter().find(|(file, _)| *file == self.file);
        entry.map_or(&[], |(_, suites)| suites)
    }
}

/// How to run a suite on a mutant. An empty budget is the default one.
fn run(mutant: usize, budget: &str) -> Run {
    Run {
        seed: Some(0),
        patience: Duration::from_secs(180),
        env: vec![
            (CHOSEN, mutant.to_string()),
            ("SYNCPETRI_BUDGET", budget.into()),
        ],
        confined: true,
    }
}

/// Runs the exploration tests in turn until one objects.
fn hunt(suites: &BTreeMap<String, Built>, mutant: &Mutant) -> Result<Verdict> {
    for budget in [GLANCE, ""] {
        for suite in mutant.suites().iter().map(|name| &suites[*name]) {
            let tests = hunt::suite_tests(suite)?;
            for test in tests.iter().filter(|test| test.contains("::explore_")) {
                let outcome = run(mutant.number, budget).test(suite, test)?;
                if let Some(finding) = outcome.findings.first() {
                    return Ok(Verdict::Failed(finding.to_string()));
                } else if let Some(trouble) = outcome.troubles.first() {
                    return Ok(Verdict::Broke(trouble.clone()));
                }
            }
        }
    }
    Ok(Verdict::Survived)
}

impl Ledger {
    fn open(tokio: &Switchable) -> Result<Self> {
        let file = tokio.folder.with_file_name("verdicts.json");
        let json = if file.exists() {
            files::read(&file)?
        } else {
            "{}".into()
        };
        let verdicts = serde_json::from_str(&json)?;
        Ok(Self { file, verdicts })
    }

    fn verdict(
        &mut self,
        judge: &str,
        mutant: &Mutant,
        again: impl Fn(&Verdict) -> bool,
        run: impl FnOnce() -> Result<Verdict>,
    ) -> Result<Verdict> {
        let key = format!("{judge}: {}", mutant.label);
        if let Some(known) = self.verdicts.get(&key).filter(|known| !again(known)) {
            return Ok(known.clone());
        }
        let verdict = run()?;
        eprintln!("{key}: {:.100}", format!("{verdict:?}"));
        self.verdicts.insert(key, verdict.clone());
        files::write(&self.file, serde_json::to_vec_pretty(&self.verdicts)?)?;
        Ok(verdict)
    }
}
