//! Counts and prints what one run has written, removed and failed to write.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use serde::Serialize;
use syncpetri_suite::ADAPTER_FILE;

use crate::exit::Exit;
use crate::project::Suite;
use crate::provider::Tokens;
use crate::ui::{self, counted};

#[derive(Default, Serialize)]
pub struct Summary {
    written: Vec<Written>,
    pub(super) removed: Vec<PathBuf>,
    failed: Vec<Failed>,
    /// The prompts that have no reply file yet.
    waiting: Vec<PathBuf>,
    replies: usize,
    repairs: usize,
    tokens: Tokens,
    /// The cache folders of the suites that have a failed or waiting file.
    #[serde(skip)]
    incomplete: BTreeSet<PathBuf>,
}

#[derive(Serialize)]
struct Written {
    path: PathBuf,
    /// How many replies it took, in all runs; 0 from the template.
    rounds: u32,
}

#[derive(Serialize)]
struct Failed {
    path: PathBuf,
    errors: Vec<String>,
}

impl Summary {
    pub(super) fn count_reply(&mut self, round: u32, tokens: Tokens) {
        self.replies += 1;
        self.repairs += usize::from(round > 1);
        self.tokens.prompt = self.tokens.prompt.saturating_add(tokens.prompt);
        self.tokens.reply = self.tokens.reply.saturating_add(tokens.reply);
    }

    pub fn wrote(&mut self, path: PathBuf, rounds: u32) {
        self.written.push(Written { path, rounds });
    }

    pub(super) fn wait(&mut self, suite: &Suite, prompt: &Path) {
        self.incomplete.insert(suite.cache_dir().to_owned());
        self.waiting.push(prompt.to_owned());
    }

    pub(super) fn fail(&mut self, suite: &Suite, path: &Path, errors: Vec<String>) {
        self.incomplete.insert(suite.cache_dir().to_owned());
        if self.failed.iter().all(|failed| failed.path != path) {
            self.failed.push(Failed {
                path: path.to_owned(),
                errors,
            });
        }
    }

    pub(super) fn has_written(&self, path: &Path) -> bool {
        self.written.iter().any(|written| written.path == path)
    }

    pub(super) fn has_written_scenario(&self, folder: &Path) -> bool {
        let mut paths = self.written.iter().map(|written| &written.path);
        paths.any(|path| path.parent() == Some(folder) && !path.ends_with(ADAPTER_FILE))
    }

    /// Whether none of a suite's files has failed or is waiting.
    pub(super) fn is_complete(&self, suite: &Suite) -> bool {
        !self.incomplete.contains(suite.cache_dir())
    }

    /// Prints the summary, even if `result` is an error, and returns the exit code or that error.
    pub fn finish(&self, result: anyhow::Result<()>, json: bool) -> anyhow::Result<Exit> {
        for Failed { path, errors } in &self.failed {
            ui::error(format_args!(
                "could not write {}:\n{}",
                ui::short(path),
                errors.join("\n").trim_end()
            ));
        }
        for prompt in &self.waiting {
            ui::status(
                "Waiting",
                format_args!("for the reply to {}", ui::short(prompt)),
            );
        }
        if !self.waiting.is_empty() {
            ui::status(
                "Next",
                "save each reply beside its prompt as NAME.reply.rs, and run this command again",
            );
        }
        ui::status(
            if result.is_ok() {
                "Finished"
            } else {
                "Stopped"
            },
            self.line(),
        );
        if json {
            ui::print_json(self)?;
        }
        result?;
        if self.failed.is_empty() && !self.waiting.is_empty() {
            return Ok(Exit::Waiting);
        }
        Ok(Exit::problems_if(!self.failed.is_empty()))
    }

    fn line(&self) -> String {
        let mut parts = vec![format!("{} written", counted(self.written.len(), "file"))];
        let counts = [
            (self.removed.len(), "removed"),
            (self.failed.len(), "failed"),
            (self.waiting.len(), "waiting"),
        ];
        parts.extend(
            counts
                .iter()
                .filter(|(count, _)| *count > 0)
                .map(|(count, what)| format!("{count} {what}")),
        );
        if self.replies > 0 {
            let first_time = self
                .written
                .iter()
                .filter(|written| written.rounds == 1)
                .count();
            parts.push(format!(
                "{}, {}, {first_time} right first time",
                counted(self.replies, "attempt"),
                counted(self.repairs, "repair")
            ));
        }
        if self.tokens != Tokens::default() {
            parts.push(format!(
                "{} tokens in, {} out",
                self.tokens.prompt, self.tokens.reply
            ));
        }
        parts.join("; ")
    }
}
