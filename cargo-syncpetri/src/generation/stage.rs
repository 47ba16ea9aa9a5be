//! Tries candidates in a copy of the cache, so that the real one only ever gets code that works.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result};
use syncpetri_model::net::Net;
use syncpetri_suite::{ADAPTER_FILE, FindingRecord, INDEX_FILE, Verdict, cache_files, env};
use syncpetri_syntax::suite::Cache;

use super::Work;
use crate::cache::Goal;
use crate::project::{CompileError, Package, Tests};
use crate::ui::{self, Progress};

pub struct Candidate {
    /// The position of its suite.
    pub work: usize,
    pub goal: Goal,
    pub code: String,
    /// The whole file.
    pub text: String,
    pub errors: Vec<String>,
}

/// Fills in each candidate's errors. rustc reports them in phases, so it builds again without the
/// files at fault until the rest compile.
pub fn check(package: &Package, works: &mut [Work], candidates: &mut [Candidate]) -> Result<()> {
    for candidate in candidates
        .iter()
        .filter(|candidate| matches!(candidate.goal, Goal::Adapter))
    {
        // The old adapter may have been the cause.
        works[candidate.work]
            .suite
            .broken
            .retain(|name, _| name == ADAPTER_FILE);
    }
    loop {
        // A new folder each time, since cargo notices a new variable but not a new file.
        let stage = package.temporary_folder()?;
        for (position, work) in works.iter().enumerate() {
            let mut own: Vec<_> = candidates
                .iter_mut()
                .filter(|it| it.work == position && it.errors.is_empty())
                .collect();
            fill(&stage.path().join(&work.suite.name), work, &mut own)
                .context("cannot stage the cache")?;
        }
        let open: Vec<_> = candidates
            .iter()
            .filter(|it| it.errors.is_empty())
            .map(|it| &works[it.work])
            .collect();
        if open.is_empty() {
            return Ok(());
        }
        let tests =
            Tests::of(package, open.iter().map(|work| &work.suite)).with(env::CACHE, stage.path());
        let tests = works.iter().fold(tests.without_twin(), |tests, work| {
            tests.without(work.settings.key_variable())
        });
        let errors = tests.build(&format!("with {}", ui::counted(open.len(), "new file")))?;
        if errors.is_empty() {
            return check_structure(&tests, works, candidates);
        }
        if !blame(&errors, stage.path(), works, candidates) {
            return Err(tests.broken(&errors));
        }
    }
}

/// Copies the files that may compile, adds the candidates, and refuses those that the macro would.
fn fill(folder: &Path, work: &Work, candidates: &mut [&mut Candidate]) -> Result<()> {
    if candidates.is_empty() {
        return Ok(());
    }
    let suite = &work.suite;
    fs::create_dir_all(folder)?;
    for name in cache_files(suite.cache_dir())? {
        if name != INDEX_FILE && !suite.broken.contains_key(&name) {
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

/// Lays errors on candidates or, if they have none, on older files. Tells whether any took one.
fn blame(
    errors: &[CompileError],
    stage: &Path,
    works: &mut [Work],
    candidates: &mut [Candidate],
) -> bool {
    let mut blamed = false;
    let is_staged = |error: &CompileError| error.files.iter().any(|file| file.starts_with(stage));
    let any_staged = errors.iter().any(is_staged);
    for candidate in candidates
        .iter_mut()
        .filter(|candidate| candidate.errors.is_empty())
    {
        let suite = &works[candidate.work].suite;
        let folder = stage.join(&suite.name);
        let is_own = |error: &&CompileError| match error.file_in(&folder) {
            Some(file) => file == candidate.goal.file_name(),
            // The macro's calls of the steps are at the suite's module.
            None => {
                !any_staged
                    && matches!(candidate.goal, Goal::Adapter)
                    && error.files.contains(&suite.source)
            }
        };
        let prefix = format!("{}{}", folder.display(), std::path::MAIN_SEPARATOR);
        candidate.errors = errors
            .iter()
            .filter(is_own)
            .map(|error| error.rendered.replace(&prefix, ""))
            .collect();
        blamed |= !candidate.errors.is_empty();
    }
    if blamed {
        return true;
    }
    for Work { suite, .. } in works {
        for error in errors {
            if let Some(file) = error.file_in(&stage.join(&suite.name)) {
                blamed |= suite.broken.insert(file, error.rendered.clone()).is_none();
            }
        }
    }
    blamed
}

/// Runs the new scenarios. All that is kept of a run is what is wrong with its markers.
fn check_structure(tests: &Tests<'_>, works: &[Work], candidates: &mut [Candidate]) -> Result<()> {
    let is_open = |candidate: &&mut Candidate| {
        candidate.errors.is_empty() && matches!(candidate.goal, Goal::Scenario(_))
    };
    let open: Vec<_> = candidates.iter_mut().filter(is_open).collect();
    if open.is_empty() {
        return Ok(());
    }
    let names = open
        .iter()
        .map(|candidate| works[candidate.work].suite.test_name(candidate.goal.name()));
    let arguments: Vec<_> = names.chain(["--exact".to_owned()]).collect();
    let what = format!("the markers of {}", ui::counted(open.len(), "scenario"));
    let ran = Progress::new("Checking", 1).step(what, || tests.results(&arguments))?;
    for candidate in open {
        let suite = &works[candidate.work].suite.name;
        let name = candidate.goal.name();
        match ran
            .records
            .iter()
            .find(|result| result.suite == *suite && result.test == name)
        {
            Some(result) => candidate
                .errors
                .extend(result.findings.iter().filter_map(|finding| {
                    structural_error(works[candidate.work].suite.net(), finding)
                })),
            // A library can abort the process. That is a finding for `cargo test`, not a reason to repair.
            None => ui::warning(format_args!(
                "the test {suite}::{name} did not finish, so its markers were only read"
            )),
        }
    }
    Ok(())
}

/// The only way from a run to a prompt. A summary that could quote the run, by naming a class or
/// a panic, gives way to a fixed sentence.
fn structural_error(net: &Net, finding: &FindingRecord) -> Option<String> {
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
