//! What suites with no net find among the seeded faults, and whether they raise false alarms.

use std::path::Path;

use anyhow::{Result, ensure};

use super::seeded;
use super::target::first_objection;
use crate::hunt::{Built, Outcome, Run, Suite};
use crate::{files, parallel, workspace};

const SEEDED: &str = "xtask/no-model/seeded";
const CORRECT: &str = "xtask/field/tests/no_model.rs";
const ATTRIBUTE: &str = "#[syncpetri::scenarios(keeps_messages = [Receiver])]";

#[derive(clap::Args)]
pub struct Options {
    /// Only this part of the study.
    part: Option<Part>,
    /// Only these faults, or the suites of correct types whose names start so.
    names: Vec<String>,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Part {
    /// The seeded channel, judged by its own sequential runs.
    Alone,
    /// The same suite, with a `reference`.
    Reference,
    /// Correct types of other crates.
    Correct,
}

pub fn main(options: &Options) -> Result<()> {
    let is_wanted = |part| options.part.is_none_or(|wanted| wanted == part);
    if is_wanted(Part::Alone) {
        seeded_faults(ATTRIBUTE, &options.names)?;
    }
    if is_wanted(Part::Reference) {
        let attribute = "#[syncpetri::scenarios(reference = reference)]";
        seeded_faults(attribute, &options.names)?;
    }
    if is_wanted(Part::Correct) {
        correct_types(&options.names)?;
    }
    Ok(())
}

fn seeded_faults(attribute: &str, names: &[String]) -> Result<()> {
    let faults = seeded::chosen_faults(names)?;
    let built = Built::of_library(seeded::CRATE, |folder| replace_suite(folder, attribute))?;
    // Otherwise a finding would say nothing of the fault.
    let clean = Run::default().all(&built)?;
    ensure!(clean.is_clean(), "with no fault: {}", describe(&clean));
    println!("| fault | `{attribute}` |\n|---|---|");
    let outcomes = parallel::map(&faults, |fault| {
        let outcome = first_objection(&[seeded::target(&built, fault)], 0)?;
        println!("| {fault} | {} |", describe(&outcome));
        Ok(outcome)
    })?;
    let found = outcomes.iter().filter(|it| !it.findings.is_empty()).count();
    let failed = outcomes.iter().filter(|it| !it.is_clean()).count();
    println!(
        "\nfound {found} of {}; the suite fails with no verdict for {} more\n",
        faults.len(),
        failed - found
    );
    Ok(())
}

/// Leaves the channel as a user would have it: on std's primitives, and with no net and no cache.
fn replace_suite(folder: &Path, attribute: &str) -> Result<()> {
    let source = |file| files::read(&workspace::root().join(SEEDED).join(file));
    let suite = source("suite.rs")?.replace(ATTRIBUTE, attribute);
    let tests = folder.join("src/tests");
    let modules = "mod faults;\n#[allow(unused)]\nmod reference;\n";
    files::write(&tests.join("mod.rs"), format!("{modules}{suite}"))?;
    files::write(&tests.join("reference.rs"), source("reference.rs")?)?;
    files::remove(&folder.join("tests"))?;
    seeded::put_on_std(folder)
}

fn correct_types(names: &[String]) -> Result<()> {
    let built = Suite::new(CORRECT, None)?.build_as_pinned()?;
    let tests = built.exploration_tests();
    let mut suites = Vec::from_iter(tests.iter().filter_map(|it| it.strip_suffix("::explore_1")));
    suites.retain(|suite| names.is_empty() || names.iter().any(|name| suite.starts_with(name)));
    ensure!(!suites.is_empty(), "no suite has such a name");
    println!("| suite | result |\n|---|---|");
    let mut alarms = 0;
    for suite in &suites {
        let own = tests.iter().filter(|test| test.starts_with(suite));
        let outcome = Run::default().each(&built, own.copied())?;
        println!("| {suite} | {} |", describe(&outcome));
        alarms += usize::from(!outcome.is_clean());
    }
    println!("\n{alarms} of {} raise an alarm\n", suites.len());
    Ok(())
}

/// A cell of the table.
fn describe(outcome: &Outcome) -> String {
    let shortest = outcome.findings.iter().min_by_key(|finding| finding.events);
    match (shortest, outcome.troubles.first()) {
        (Some(finding), _) => format!("{}, in `{}`", finding.summary, finding.witness),
        (None, Some(trouble)) => Vec::from_iter(trouble.split_whitespace()).join(" "),
        (None, None) => format!("passes, in {} executions", outcome.executions),
    }
}

#[cfg(test)]
mod tests {
    use syn::spanned::Spanned;

    use super::*;

    /// The studies claim that a suite this short will do.
    #[test]
    fn no_suite_has_more_than_25_lines_of_120_columns() {
        let root = workspace::root();
        let mut sources = files::read_tree(&root.join("xtask/no-model/tests")).unwrap();
        for file in [CORRECT.to_owned(), format!("{SEEDED}/suite.rs")] {
            sources.insert(file.clone().into(), std::fs::read(root.join(file)).unwrap());
        }
        for (file, source) in sources {
            let source = String::from_utf8(source).unwrap();
            assert!(source.lines().all(|line| line.len() <= 120), "{file:?}");
            for suite in syn::parse_file(&source).unwrap().items {
                let lines = suite.span().start().line..=suite.span().end().line;
                assert!(lines.count() <= 25, "{file:?}");
            }
        }
    }
}
