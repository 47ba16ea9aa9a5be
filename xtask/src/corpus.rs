//! Hunts for published bugs, and says how easily each was found.

use std::collections::{BTreeMap, BTreeSet};
use std::process::ExitCode;
use std::time::{Duration, Instant};

use anyhow::{Result, bail, ensure};
use serde::Deserialize;
use syncpetri_suite::EXPLORATION_PARTS;
use syncpetri_suite::EngineName;

use crate::hunt::{self, Built, Finding, Library, Run, Suite};
use crate::{files, parallel, workspace};

const MISSED: u8 = 4;

/// How much longer than the known reproducer a witness may be.
const SPARE_CALLS: usize = 2;
/// How often a suite runs with more of the other bugs accepted, before it counts as failing.
const ACCEPTING_ROUNDS: usize = 3;

#[derive(clap::Args)]
pub struct Options {
    /// Only the bugs with these ids, or in these crates.
    names: Vec<String>,
    /// Only the bugs that need this engine.
    #[arg(long, value_name = "NAME")]
    engine: Option<EngineName>,
    /// Each bug must be found with nine in ten of this many seeds, from 0. With more than one, a seed
    /// stops at the first test that finds the bug, and no suite is run on a fixed version.
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u64).range(1..))]
    seeds: u64,
    /// Also require a second run to find the same, and each witness to fail when it is replayed.
    #[arg(long, conflicts_with = "seeds")]
    confirm: bool,
    /// Only say how many findings each bug prints, and how many are left once the first is accepted.
    #[arg(long, conflicts_with_all = ["confirm", "seeds"])]
    grouping: bool,
    /// Hunt with the suites in xtask/no-model, which have no net. Each stops at the first test that finds its bugs.
    #[arg(long, conflicts_with_all = ["confirm", "grouping"])]
    no_model: bool,
}

#[derive(Deserialize)]
struct Corpus {
    bug: Vec<Bug>,
}

/// An entry of corpus.toml, which explains the fields.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Bug {
    id: String,
    #[serde(rename = "crate")]
    library: String,
    what: String,
    suite: String,
    buggy: String,
    fixed: String,
    engine: EngineName,
    calls: usize,
    layers: Vec<String>,
    #[serde(default)]
    fault: String,
    other_fault: Option<String>,
    needs: Vec<Vec<String>>,
    #[serde(default)]
    clean_seeds: u64,
}

pub fn main(options: &Options) -> Result<ExitCode> {
    let bugs = selected(options)?;
    if options.grouping {
        let mut passing = 0;
        for bug in &bugs {
            passing += usize::from(bug.print_grouping()?);
        }
        println!(
            "one `accept!` makes the suite pass for {passing} of {}",
            bugs.len()
        );
        return Ok(ExitCode::SUCCESS);
    }
    let mut hunts: BTreeMap<_, Vec<&Bug>> = BTreeMap::new();
    for bug in &bugs {
        let key = (bug.engine, &bug.library, &bug.suite, &bug.buggy, &bug.fixed);
        hunts.entry(key).or_default().push(bug);
    }
    let mut found = 0;
    let mut broken = 0;
    for bugs in hunts.values() {
        match hunt(bugs, options) {
            Ok((findings, time)) => {
                let reports = bugs
                    .iter()
                    .map(|bug| bug.report(&findings, options.seeds, time));
                found += reports.filter(|found| *found).count();
            }
            Err(error) => {
                eprintln!("error: {error:#}");
                bugs.iter()
                    .for_each(|bug| println!("{} not run: {}", bug.id, bug.what));
                broken += bugs.len();
            }
        }
    }
    println!("found {found} of {}", bugs.len());
    ensure!(broken == 0, "{broken} could not be hunted");
    let mut holds = found == bugs.len();
    for bug in bugs
        .iter()
        .filter(|bug| bug.clean_seeds > 0 && options.seeds == 1)
    {
        holds &= bug.is_clean_when_fixed()?;
    }
    Ok(ExitCode::from(if holds { 0 } else { MISSED }))
}

fn bugs() -> Result<Vec<Bug>> {
    let text = files::read(&workspace::root().join("xtask/corpus.toml"))?;
    Ok(toml::from_str::<Corpus>(&text)?.bug)
}

fn selected(options: &Options) -> Result<Vec<Bug>> {
    let mut bugs = bugs()?;
    let is_known = |name: &&String| bugs.iter().any(|bug| bug.answers_to(name));
    if let Some(name) = options.names.iter().find(|name| !is_known(name)) {
        bail!("the corpus has no bug or crate `{name}`");
    }
    bugs.retain(|bug| {
        (options.names.is_empty() || options.names.iter().any(|name| bug.answers_to(name)))
            && options.engine.is_none_or(|engine| engine == bug.engine)
    });
    ensure!(!bugs.is_empty(), "no bug of the corpus fits");
    if options.no_model {
        bugs.iter_mut().for_each(Bug::forget_model);
    }
    Ok(bugs)
}

/// The findings that show one of `bugs`, which share their suite and versions, and how long the runs took.
fn hunt(bugs: &[&Bug], options: &Options) -> Result<(Vec<Finding>, Duration)> {
    let suite = Suite::new(&bugs[0].suite, Some(bugs[0].engine))?;
    let built = suite.build(&bugs[0].buggy()?)?;
    let start = Instant::now();
    let mut findings = if options.seeds == 1 && !options.no_model {
        in_all_tests(&built, options.confirm)?
    } else {
        let seeds = parallel::map(0..options.seeds, |seed| until_found(bugs, &built, seed))?;
        seeds.concat()
    };
    let time = start.elapsed();
    drop(built);
    findings.retain(|finding| bugs.iter().any(|bug| bug.fits(finding)));
    let other_fault = bugs[0].other_fault.as_deref();
    let findings = hunt::passing_on(&bugs[0].fixed()?, &suite, findings, other_fault)?;
    if options.confirm
        && let Some(lost) =
            hunt::passing_on(&bugs[0].buggy()?, &suite, findings.clone(), other_fault)?.first()
    {
        bail!("this does not fail when it is replayed: {lost}");
    }
    Ok((findings, time))
}

fn with_seed(seed: u64) -> Run {
    Run {
        seed: Some(seed),
        ..Run::default()
    }
}

fn in_all_tests(built: &Built, twice: bool) -> Result<Vec<Finding>> {
    let outcome = with_seed(0).all(built)?;
    for trouble in &outcome.troubles {
        eprintln!("warning: {trouble}");
    }
    if twice {
        let trace = |it: &Finding| (it.to_string(), it.found_after);
        let again = with_seed(0).all(built)?.findings;
        let same = (again.iter().map(trace)).eq(outcome.findings.iter().map(trace));
        ensure!(same, "a second run found something else");
    }
    Ok(outcome.findings)
}

/// Runs the exploration tests in turn, until each bug has a short witness.
fn until_found(bugs: &[&Bug], built: &Built, seed: u64) -> Result<Vec<Finding>> {
    let mut findings = Vec::new();
    for test in built.exploration_tests() {
        findings.extend(with_seed(seed).test(built, test)?.findings);
        let is_found = |bug: &&Bug| findings.iter().any(|it| bug.fits(it) && bug.is_short(it));
        if bugs.iter().all(is_found) {
            break;
        }
    }
    Ok(findings)
}

impl Bug {
    fn buggy(&self) -> Result<Library> {
        Library::new(&self.library, &self.buggy)
    }

    fn fixed(&self) -> Result<Library> {
        Library::new(&self.library, &self.fixed)
    }

    /// Names the suite with no net in place of its own. The fixed version need not pass that one,
    /// since it marks none of the calls that a net allows to be seen half done.
    fn forget_model(&mut self) {
        let file = self.suite.rsplit('/').next().unwrap_or_default();
        self.suite = format!("xtask/no-model/tests/{file}");
        self.clean_seeds = 0;
    }

    fn answers_to(&self, name: &str) -> bool {
        self.id == name || self.library == name
    }

    /// Runs the whole suite on the fixed version, on its usual engines, and prints how it went.
    fn is_clean_when_fixed(&self) -> Result<bool> {
        let fixed = self.fixed()?;
        let built = Suite::new(&self.suite, None)?.build(&fixed)?;
        let mut is_clean = true;
        for seed in 0..self.clean_seeds {
            let outcome = with_seed(seed).all(&built)?;
            let (known, unknown): (Vec<_>, Vec<_>) =
                (outcome.findings.iter()).partition(|finding| {
                    (self.other_fault.as_ref()).is_some_and(|words| finding.summary.contains(words))
                });
            let (executions, known) = (outcome.executions, known.len());
            println!(
                "{fixed}, seed {seed}: {executions} executions, {known} findings of its other fault"
            );
            unknown.iter().for_each(|it| println!("    {it}"));
            outcome.troubles.iter().for_each(|it| println!("    {it}"));
            is_clean &= unknown.is_empty() && outcome.troubles.is_empty();
        }
        Ok(is_clean)
    }

    fn fits(&self, finding: &Finding) -> bool {
        let words = finding.words();
        let has = |choice: &String| words.iter().any(|word| word.ends_with(choice));
        finding.is_explored()
            && self.layers.contains(&finding.layer)
            && finding.summary.contains(&self.fault)
            && self.needs.iter().all(|choices| choices.iter().any(has))
    }

    fn is_short(&self, finding: &Finding) -> bool {
        finding.events <= self.calls + SPARE_CALLS
    }

    /// Splits the findings into this bug's and the others: those that do not fit it, or that its fix does not cure.
    fn tell_apart(&self, suite: &Suite, mut findings: Vec<Finding>) -> Result<[Vec<Finding>; 2]> {
        let mut own = findings.clone();
        own.retain(|finding| self.fits(finding));
        if !own.is_empty() {
            own = hunt::passing_on(&self.fixed()?, suite, own, self.other_fault.as_deref())?;
        }
        findings.retain(|finding| own.iter().all(|it| it.witness != finding.witness));
        own.iter().for_each(|it| eprintln!("    this: {it}"));
        findings.iter().for_each(|it| eprintln!("    other: {it}"));
        Ok([own, findings])
    }

    /// Tells whether one `accept!` makes the suite pass, once the version's other bugs are all accepted.
    fn print_grouping(&self) -> Result<bool> {
        let suite = Suite::new(&self.suite, Some(self.engine))?;
        let printed = |built: Built| Run::default().together(&built, "::explore_");
        let (_, findings) = printed(suite.build(&self.buggy()?)?)?;
        let [own, mut accepted] = self.tell_apart(&suite, findings)?;
        let Some(shortest) = own.first() else {
            println!("{} missed", self.id);
            return Ok(false);
        };
        accepted.push(shortest.clone());
        // A failing suite stops early, so more findings of the other bugs may come to light now.
        let mut rounds = 0;
        let (passes, left) = loop {
            let (passes, findings) = printed(suite.build_accepting(&self.buggy()?, &accepted)?)?;
            let [left, others] = self.tell_apart(&suite, findings)?;
            rounds += 1;
            if !left.is_empty() || others.is_empty() || rounds == ACCEPTING_ROUNDS {
                break (passes, left);
            }
            accepted.extend(others);
        };
        let verdict = if passes { "passes" } else { "fails" };
        println!(
            "{} prints {}, beside {} of other bugs; after one `accept!` {} are left, and the suite {verdict}",
            self.id,
            own.len(),
            accepted.len() - 1,
            left.len()
        );
        Ok(passes)
    }

    /// Prints how it went, and tells whether enough seeds gave a short witness.
    fn report(&self, findings: &[Finding], seeds: u64, time: Duration) -> bool {
        let findings: Vec<_> = findings
            .iter()
            .filter(|finding| self.fits(finding))
            .collect();
        let shortest = |seed| {
            let own = findings.iter().filter(|finding| finding.seed == Some(seed));
            own.min_by_key(|finding| finding.events)
        };
        let per_seed: Vec<_> = (0..seeds).filter_map(shortest).collect();
        let worst = per_seed.iter().max_by_key(|finding| finding.events);
        let short = per_seed.iter().filter(|it| self.is_short(it)).count();
        let is_enough = |count: usize| count as u64 * 10 >= seeds * 9;
        let found = is_enough(short);
        let verdict = if found {
            "found"
        } else if is_enough(per_seed.len()) {
            "too long"
        } else {
            "missed"
        };
        println!("{} {verdict}: {}", self.id, self.what);
        let Some(worst) = worst else { return found };
        let parts = findings
            .iter()
            .map(|finding| (finding.seed, &finding.module, &finding.test));
        let mut firsts: Vec<_> = BTreeSet::from_iter(parts)
            .into_iter()
            .filter_map(|part| {
                let own = findings
                    .iter()
                    .filter(|f| (f.seed, &f.module, &f.test) == part);
                own.map(|finding| finding.found_after).min()
            })
            .collect();
        firsts.sort_unstable();
        let share = if seeds == 1 {
            format!("{} of {EXPLORATION_PARTS} exploration tests", firsts.len())
        } else {
            let in_first = findings.iter().filter(|it| it.test == "explore_1");
            let in_first = BTreeSet::from_iter(in_first.map(|it| it.seed)).len();
            format!("{short} of {seeds} seeds, {in_first} of them in the first test")
        };
        println!(
            "    {share}, after {} executions (median); {:.1} s",
            firsts[firsts.len() / 2],
            time.as_secs_f64(),
        );
        println!(
            "    {} events for {} calls: {worst}",
            worst.events, self.calls
        );
        println!("    {}", worst.summary);
        found
    }
}
