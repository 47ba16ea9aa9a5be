//! The repair loop. Each round asks for every unfinished file, and checks all the replies in one
//! build.

use anyhow::{Context, Result};
use syncpetri_model::scenario::Family;

use super::stage::{self, Candidate};
use super::{Generator, Job, Summary};
use crate::cache::{self, Goal};
use crate::project::Package;
use crate::prompt::Rejection;
use crate::provider::Request;
use crate::template::{Calls, Script};
use crate::ui::{self, Progress};
use crate::vet::vet;

/// The result of one attempt to get a file's code.
enum Attempt {
    Code(String),
    Rejected(Rejection),
    /// The reply will come in a later run.
    Waiting,
}

pub fn run(
    package: &Package,
    generators: &mut [Generator],
    mut jobs: Vec<Job>,
    summary: &mut Summary,
) -> Result<()> {
    for (position, goal) in &jobs {
        let generator = &mut generators[*position];
        generator
            .journal
            .entry(&generator.suite, goal, &generator.writer.author);
    }
    generators
        .iter()
        .try_for_each(|generator| generator.journal.save())?;
    while !jobs.is_empty() {
        let mut candidates = Vec::new();
        let mut rejected = Vec::new();
        let progress = Progress::new("Drafting", jobs.len());
        for (position, goal) in jobs {
            let generator = &mut generators[position];
            let label = format!("{}/{}", generator.suite.name, goal.file_name());
            let attempt = progress.step(&label, || generator.attempt(package, &goal, summary));
            match attempt.with_context(|| format!("cannot draft {label}"))? {
                Attempt::Code(code) => {
                    let text = cache::render(
                        generator.suite.net(),
                        &goal,
                        &generator.writer.author,
                        &code,
                    );
                    candidates.push(Candidate {
                        position,
                        goal,
                        code,
                        text,
                        errors: Vec::new(),
                    });
                }
                Attempt::Rejected(rejection) => rejected.push((position, goal, rejection)),
                Attempt::Waiting => summary.wait(
                    &generator.suite,
                    &generator
                        .exchange
                        .join(format!("{}.prompt.json", goal.name())),
                ),
            }
        }
        drop(progress);
        stage::check(package, generators, &mut candidates)?;
        for Candidate {
            position,
            goal,
            code,
            text,
            errors,
        } in candidates
        {
            if errors.is_empty() {
                generators[position].accept(&goal, &text, summary)?
            } else {
                rejected.push((position, goal, Rejection { code, errors }))
            }
        }
        jobs = Vec::new();
        for (position, goal, rejection) in rejected {
            let should_retry = generators[position].reject(&goal, rejection, summary)?;
            jobs.extend(should_retry.then_some((position, goal)));
        }
    }
    Ok(())
}

impl Generator {
    fn attempt(
        &mut self,
        package: &Package,
        goal: &Goal,
        summary: &mut Summary,
    ) -> Result<Attempt> {
        if let (Goal::Scenario(scenario), false) = (goal, self.uses_llm()) {
            return Ok(Attempt::Code(
                Script::new(&self.suite.instances, scenario)?.code(Calls::Steps),
            ));
        }
        let entry = self.journal.entry(&self.suite, goal, &self.writer.author);
        // If an interrupted run left a reply unchecked, use that rather than ask again.
        let code = match entry.unchecked.clone() {
            Some(code) => code,
            None => match self.ask(package, goal, summary)? {
                Attempt::Code(code) => code,
                other => return Ok(other),
            },
        };
        let errors = vet(
            &self.suite.instances,
            goal,
            &code,
            &self.settings,
            package.manifest.edition,
        )?;
        Ok(if errors.is_empty() {
            Attempt::Code(code)
        } else {
            Attempt::Rejected(Rejection { code, errors })
        })
    }

    /// Asks the LLM for one more round, and notes its reply in the journal.
    fn ask(&mut self, package: &Package, goal: &Goal, summary: &mut Summary) -> Result<Attempt> {
        let entry = self.journal.entry(&self.suite, goal, &self.writer.author);
        let name = goal.name();
        let round = entry.rounds + 1;
        let prompt = &self.prompt(package, goal)?;
        let llm = self.writer.llm.as_mut();
        let llm = llm.context("the template writes no adapter")?;
        let request = Request {
            name,
            round,
            prompt,
        };
        let Some(reply) = llm.ask(&request)? else {
            return Ok(Attempt::Waiting);
        };
        summary.count_reply(round, reply.tokens);
        reply.save_copy(&request, &self.settings, &self.exchange)?;
        let expected_text = match goal {
            Goal::Adapter => "fn new",
            Goal::Scenario(_) => "fn run",
        };
        let code = reply.code(&self.settings, expected_text);
        let entry = self.journal.entry(&self.suite, goal, &self.writer.author);
        (entry.rounds, entry.unchecked) = (round, code.clone().ok());
        self.journal.save()?;
        let refused = |error| Rejection {
            code: String::new(),
            errors: vec![error],
        };
        Ok(code
            .map_err(refused)
            .map_or_else(Attempt::Rejected, Attempt::Code))
    }

    fn accept(&mut self, goal: &Goal, text: &str, summary: &mut Summary) -> Result<()> {
        let folder = self.suite.cache_dir().to_owned();
        let name = goal.file_name();
        let path = folder.join(&name);
        // Asking can take long, and someone may have edited the file meanwhile.
        if !self.force
            && path.exists()
            && cache::FileStatus::read(&path, cache::State::Stale, None, None).edited
        {
            summary.fail(
                &self.suite,
                &path,
                vec!["someone has changed it; `--force` replaces it".to_owned()],
            );
            return Ok(());
        }
        let is_from_net = |name: &str| {
            self.suite
                .net()
                .scenarios
                .iter()
                .any(|scenario| scenario.name == name)
        };
        let pinned = match goal {
            Goal::Scenario(scenario) => {
                scenario.family == Family::Written && !is_from_net(&scenario.name)
            }
            Goal::Adapter => false,
        };
        cache::write(&folder, &name, text, pinned)?;
        self.suite.compile_errors.remove(&name);
        let rounds = self
            .journal
            .entry(&self.suite, goal, &self.writer.author)
            .rounds;
        let after = if rounds > 1 {
            format!(", in round {rounds}")
        } else {
            String::new()
        };
        ui::status("Wrote", format_args!("{}{after}", ui::short(&path)));
        summary.wrote(path, rounds);
        self.journal.end(goal.name(), true)
    }

    /// Records a rejected attempt. Returns true if the file gets another round.
    fn reject(
        &mut self,
        goal: &Goal,
        mut rejection: Rejection,
        summary: &mut Summary,
    ) -> Result<bool> {
        let path = self.suite.cache_dir().join(goal.file_name());
        rejection.errors = rejection
            .errors
            .iter()
            .take(30)
            .map(|error| self.settings.redact(error))
            .collect();
        let entry = self.journal.entry(&self.suite, goal, &self.writer.author);
        if self.writer.llm.is_none() || entry.rounds >= self.settings.rounds() {
            summary.fail(&self.suite, &path, rejection.errors);
            return self.journal.end(goal.name(), false).map(|()| false);
        }
        let headline = rejection
            .errors
            .first()
            .and_then(|error| error.lines().next())
            .unwrap_or_default();
        ui::status(
            "Refused",
            format_args!(
                "reply {} for {}: {headline}",
                entry.rounds,
                goal.file_name()
            ),
        );
        (entry.unchecked, entry.rejection) = (None, Some(rejection));
        self.journal.save().map(|()| true)
    }
}
