//! Compiles and runs new files in a staging copy of the cache, so that the real cache only gets
//! code that works.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result};
use syncpetri_model::net::Net;
use syncpetri_suite::{ADAPTER_FILE, FindingRecord, INDEX_FILE, Verdict, cache_files, env};
use syncpetri_syntax::suite::Cache;

use super::Generator;
use crate::cache::Goal;
use crate::project::{CompileError, Package, Tests};
use crate::ui::{self, Progress};

/// A new file that has yet to be compiled.
pub struct Candidate {
    /// The index of its suite's generator.
    pub position: usize,
    pub goal: Goal,
    pub code: String,
    /// The whole file.
    pub text: String,
    pub errors: Vec<String>,
}

/// Fills in each candidate's errors. One file's errors can hide another's, since rustc stops after
/// the first phase that fails. So this builds again without the files at fault, until the rest
/// compile.
pub fn check(
    package: &Package,
    generators: &mut [Generator],
    candidates: &mut [Candidate],
) -> Result<()> {
    for candidate in candidates
        .iter()
        .filter(|candidate| matches!(candidate.goal, Goal::Adapter))
    {
        // The scenarios may have failed to compile only because of the old adapter, so try them
        // again.
        generators[candidate.position]
            .suite
            .compile_errors
            .retain(|name, _| name == ADAPTER_FILE);
    }
    loop {
        // Use a new folder for each build. cargo rebuilds when the variable that names the folder
        // changes, but not when a file is added to it.
        let stage = package.temporary_folder()?;
        for (position, generator) in generators.iter().enumerate() {
            let mut of_suite: Vec<_> = candidates
                .iter_mut()
                .filter(|candidate| candidate.position == position && candidate.errors.is_empty())
                .collect();
            stage_files(
                &stage.path().join(&generator.suite.name),
                generator,
                &mut of_suite,
            )
            .context("cannot stage the cache")?;
        }
        let pending: Vec<_> = candidates
            .iter()
            .filter(|candidate| candidate.errors.is_empty())
            .map(|candidate| &generators[candidate.position])
            .collect();
        if pending.is_empty() {
            return Ok(());
        }
        let tests = Tests::of(package, pending.iter().map(|generator| &generator.suite))
            .with_env(env::CACHE, stage.path());
        let tests = generators
            .iter()
            .fold(tests.without_twin(), |tests, generator| {
                tests.without_env(generator.settings.key_variable())
            });
        let errors = tests.build(&format!("with {}", ui::counted(pending.len(), "new file")))?;
        if errors.is_empty() {
            return check_markers(&tests, generators, candidates);
        }
        if !assign_errors(&errors, stage.path(), generators, candidates) {
            return Err(tests.build_error(&errors));
        }
    }
}

/// Fills a staging folder with the cache's files that are not known to be broken, and the
/// candidates. A candidate that the macro would reject gets that reason as its error.
fn stage_files(
    folder: &Path,
    generator: &Generator,
    candidates: &mut [&mut Candidate],
) -> Result<()> {
    if candidates.is_empty() {
        return Ok(());
    }
    let suite = &generator.suite;
    fs::create_dir_all(folder)?;
    for name in cache_files(suite.cache_dir())? {
        if name != INDEX_FILE && !suite.compile_errors.contains_key(&name) {
            fs::copy(suite.cache_dir().join(&name), folder.join(&name))?;
        }
    }
    for candidate in &*candidates {
        fs::write(folder.join(candidate.goal.file_name()), &candidate.text)?;
    }
    let cache = Cache::read(folder, &suite.instances, suite.inline.as_ref())?;
    for candidate in candidates {
        candidate.errors.extend(
            cache
                .defects
                .get(&candidate.goal.file_name())
                .map(|defect| defect.reason()),
        );
    }
    Ok(())
}

/// Assigns each compile error to the candidate that it points at. If none points at a candidate, it
/// marks the older cache files that they point at as broken. Returns false if it could do neither.
fn assign_errors(
    errors: &[CompileError],
    stage: &Path,
    generators: &mut [Generator],
    candidates: &mut [Candidate],
) -> bool {
    let mut any_assigned = false;
    let is_staged = |error: &CompileError| error.files.iter().any(|file| file.starts_with(stage));
    let any_staged = errors.iter().any(is_staged);
    for candidate in candidates
        .iter_mut()
        .filter(|candidate| candidate.errors.is_empty())
    {
        let suite = &generators[candidate.position].suite;
        let folder = stage.join(&suite.name);
        let is_in_candidate = |error: &&CompileError| match error.file_in(&folder) {
            Some(file) => file == candidate.goal.file_name(),
            // A step with a wrong signature fails where the macro calls it, which rustc reports at
            // the suite's module.
            None => {
                !any_staged
                    && matches!(candidate.goal, Goal::Adapter)
                    && error.files.contains(&suite.source)
            }
        };
        let prefix = format!("{}{}", folder.display(), std::path::MAIN_SEPARATOR);
        candidate.errors = errors
            .iter()
            .filter(is_in_candidate)
            .map(|error| error.rendered.replace(&prefix, ""))
            .collect();
        any_assigned |= !candidate.errors.is_empty();
    }
    if any_assigned {
        return true;
    }
    for Generator { suite, .. } in generators {
        for error in errors {
            if let Some(file) = error.file_in(&stage.join(&suite.name)) {
                any_assigned |= suite
                    .compile_errors
                    .insert(file, error.rendered.clone())
                    .is_none();
            }
        }
    }
    any_assigned
}

/// Runs the new scenarios, to check that their markers match their events. Every other finding is
/// ignored, since it may be a bug in the library.
fn check_markers(
    tests: &Tests<'_>,
    generators: &[Generator],
    candidates: &mut [Candidate],
) -> Result<()> {
    let is_pending = |candidate: &&mut Candidate| {
        candidate.errors.is_empty() && matches!(candidate.goal, Goal::Scenario(_))
    };
    let pending: Vec<_> = candidates.iter_mut().filter(is_pending).collect();
    if pending.is_empty() {
        return Ok(());
    }
    let names = pending.iter().map(|candidate| {
        generators[candidate.position]
            .suite
            .test_name(candidate.goal.name())
    });
    let arguments: Vec<_> = names.chain(["--exact".to_owned()]).collect();
    let what = format!("the markers of {}", ui::counted(pending.len(), "scenario"));
    let ran = Progress::new("Checking", 1).step(what, || tests.results(&arguments))?;
    for candidate in pending {
        let suite = &generators[candidate.position].suite.name;
        let name = candidate.goal.name();
        match ran
            .records
            .iter()
            .find(|result| result.suite == *suite && result.test == name)
        {
            Some(result) => candidate
                .errors
                .extend(result.findings.iter().filter_map(|finding| {
                    marker_error(generators[candidate.position].suite.net(), finding)
                })),
            // A library can abort the process. That is a finding for `cargo test`, not a reason to repair.
            None => ui::warning(format_args!(
                "the test {suite}::{name} did not finish, so its markers were only read"
            )),
        }
    }
    Ok(())
}

/// The error for a finding about markers, and `None` for any other finding.
///
/// This is the only text from a run that can reach a prompt. A summary that names a class or a
/// panic could reveal what the library returned, so it is replaced by a fixed sentence.
fn marker_error(net: &Net, finding: &FindingRecord) -> Option<String> {
    let summary = (finding.verdict == Verdict::ConcretizationError).then_some(&finding.summary)?;
    let is_class = |word: &str| {
        net.ops
            .iter()
            .flat_map(|op| &op.classes)
            .any(|class| class.name == word)
    };
    let mut words = summary.split(|c: char| !c.is_alphanumeric() && c != '_');
    Some(
        if words.any(|word| is_class(word) || word.starts_with("panic")) {
            "the code panics outside an event, or gives the outcome enum of another operation"
                .to_owned()
        } else {
            summary.clone()
        },
    )
}
