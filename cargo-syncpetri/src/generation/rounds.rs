//! The repair loop. Each round asks for every open file, and checks all the replies in one build.

use anyhow::{Context, Result};
use syncpetri_model::scenario::Family;

use super::stage::{self, Candidate};
use super::{Job, Summary, Work};
use crate::cache::{self, Goal};
use crate::project::Package;
use crate::prompt::Rejection;
use crate::provider::Request;
use crate::template::{Calls, Script};
use crate::ui::{self, Progress};
use crate::vet::vet;

/// What asking for a file gave.
enum Draft {
    Code(String),
    Refused(Rejection),
    Awaited,
}

pub fn run(
    package: &Package,
    works: &mut [Work],
    mut jobs: Vec<Job>,
    summary: &mut Summary,
) -> Result<()> {
    for (position, goal) in &jobs {
        let work = &mut works[*position];
        work.journal.entry(&work.suite, goal, &work.writer.author);
    }
    works.iter().try_for_each(|work| work.journal.save())?;
    while !jobs.is_empty() {
        let mut candidates = Vec::new();
        let mut rejected = Vec::new();
        let progress = Progress::new("Drafting", jobs.len());
        for (position, goal) in jobs {
            let work = &mut works[position];
            let label = format!("{}/{}", work.suite.name, goal.file_name());
            let draft = progress.step(&label, || work.draft(package, &goal, summary));
            match draft.with_context(|| format!("cannot draft {label}"))? {
                Draft::Code(code) => {
                    let text = cache::render(work.suite.net(), &goal, &work.writer.author, &code);
                    candidates.push(Candidate {
                        work: position,
                        goal,
                        code,
                        text,
                        errors: Vec::new(),
                    });
                }
                Draft::Refused(rejection) => rejected.push((position, goal, rejection)),
                Draft::Awaited => summary.wait(
                    &work.suite,
                    &work.exchange.join(format!("{}.prompt.json", goal.name())),
                ),
            }
        }
        drop(progress);
        stage::check(package, works, &mut candidates)?;
        for Candidate {
            work,
            goal,
            code,
            text,
            errors,
        } in candidates
        {
            if errors.is_empty() {
                works[work].accept(&goal, &text, summary)?
            } else {
                rejected.push((work, goal, Rejection { code, errors }))
            }
        }
        jobs = Vec::new();
        for (position, goal, rejection) in rejected {
            let goes_on = works[position].reject(&goal, rejection, summary)?;
            jobs.extend(goes_on.then_some((position, goal)));
        }
    }
    Ok(())
}

impl Work {
    fn draft(&mut self, package: &Package, goal: &Goal, summary: &mut Summary) -> Result<Draft> {
        if let (Goal::Scenario(scenario), false) = (goal, self.uses_llm()) {
            return Ok(Draft::Code(
                Script::new(&self.suite.instances, scenario)?.code(Calls::Steps),
            ));
        }
        let entry = self.journal.entry(&self.suite, goal, &self.writer.author);
        // A reply that an interrupted run never checked is not asked for again.
        let code = match entry.unchecked.clone() {
            Some(code) => code,
            None => match self.ask(package, goal, summary)? {
                Draft::Code(code) => code,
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
            Draft::Code(code)
        } else {
            Draft::Refused(Rejection { code, errors })
        })
    }

    /// Asks the LLM for one more round, and notes its reply in the journal.
    fn ask(&mut self, package: &Package, goal: &Goal, summary: &mut Summary) -> Result<Draft> {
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
            return Ok(Draft::Awaited);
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
            .map_or_else(Draft::Refused, Draft::Code))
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
        let is_from_net = |name: &str| self.suite.net().scenarios.iter().any(|it| it.name == name);
        let pinned = matches!(goal, Goal::Scenario(it) if it.family == Family::Written && !is_from_net(&it.name));
        cache::write(&folder, &name, text, pinned)?;
        self.suite.broken.remove(&name);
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

    /// Tells whether there is to be another round.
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
