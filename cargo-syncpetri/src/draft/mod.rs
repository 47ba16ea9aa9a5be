//! Has an LLM write a net from a library's docs, and repair it until it compiles.

mod prompt;
mod reply;
mod skeleton;

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use serde::{Deserialize, Serialize};

pub use self::prompt::{NetPrompt, stock_nets};
pub use self::reply::skipped;
pub use self::skeleton::{skeleton, skeleton_of_suite};
use crate::cache::write_atomically;
use crate::project::{Package, Tests};
use crate::prompt::Rejection;
use crate::provider::{Provider, Request};
use crate::settings::Settings;
use crate::ui::{self, Progress, counted};

/// The stem of the prompt's and the reply's files, as in `net.prompt.json`.
pub const FILE_STEM: &str = "net";

/// Runs the repair loop for one suite's net.
pub struct NetDrafter<'a> {
    pub package: &'a Package,
    pub settings: &'a Settings,
    pub net_prompt: NetPrompt<'a>,
    pub suite: &'a str,
    /// The test file to write.
    pub file: &'a Path,
    /// The first line of that file, which says who drafted it.
    pub header: String,
    pub exchange: PathBuf,
}

/// The state of the repair loop. It is saved after each change, so that a later run can resume.
#[derive(Default, Serialize, Deserialize)]
struct Journal {
    /// Names the type and the author. A draft of another type, or by another model, starts afresh.
    header: String,
    rounds: u32,
    /// The latest reply, until it has been checked.
    unchecked: Option<String>,
    rejection: Option<Rejection>,
}

impl NetDrafter<'_> {
    /// Returns true once the file is written, and false if the run must wait for a reply file.
    pub fn run(&self, llm: &mut dyn Provider) -> Result<bool> {
        let file = self.exchange.join("net.json");
        let saved = fs::read(&file)
            .ok()
            .and_then(|json| serde_json::from_slice(&json).ok());
        let saved = saved.filter(|journal: &Journal| journal.header == self.header);
        let mut journal = saved.unwrap_or_else(|| Journal {
            header: self.header.clone(),
            ..Journal::default()
        });
        loop {
            if let Some(code) = journal.unchecked.take() {
                let errors = self.check_and_write(&code, journal.rounds)?;
                if errors.is_empty() {
                    fs::remove_file(&file)?;
                    return Ok(true);
                }
                ui::status(
                    "Refused",
                    format_args!("the net, with {}", counted(errors.len(), "error")),
                );
                journal.rejection = Some(Rejection { code, errors });
            } else if journal.rounds >= self.settings.rounds() {
                let errors = journal
                    .rejection
                    .map(|rejection| rejection.errors)
                    .unwrap_or_default();
                bail!(
                    "no net was right in {}; they are in {}, and a higher `--rounds` goes on\n{}",
                    counted(journal.rounds as usize, "round"),
                    ui::short(&self.exchange.join("answered")),
                    errors.join("\n")
                );
            } else if !self.ask(llm, &mut journal)? {
                return Ok(false);
            }
            write_atomically(&file, &serde_json::to_string_pretty(&journal)?)?;
        }
    }

    /// Asks for one more reply, and records it in the journal. Returns false if it has not come
    /// yet.
    fn ask(&self, llm: &mut dyn Provider, journal: &mut Journal) -> Result<bool> {
        let prompt = &self
            .settings
            .redact(&self.net_prompt.text(journal.rejection.as_ref())?);
        let request = Request {
            name: FILE_STEM,
            round: journal.rounds + 1,
            prompt,
        };
        let reply = Progress::new("Drafting", 1).step("the net", || llm.ask(&request));
        let Some(reply) = reply.context("cannot draft the net")? else {
            return Ok(false);
        };
        journal.rounds += 1;
        reply.save_copy(&request, self.settings, &self.exchange)?;
        match reply.code(self.settings, "petri_net!") {
            Ok(code) => journal.unchecked = Some(code),
            Err(why) => {
                journal.rejection = Some(Rejection {
                    code: String::new(),
                    errors: vec![why],
                })
            }
        }
        Ok(true)
    }

    /// Checks and compiles the net, and returns its errors. If there are none, the test file is
    /// written.
    fn check_and_write(&self, code: &str, rounds: u32) -> Result<Vec<String>> {
        let drafted = match reply::read(code, self.net_prompt.library) {
            Ok(drafted) => drafted,
            Err(errors) => return Ok(errors),
        };
        let model = &drafted.name;
        let suite = self.suite;
        let body = format!(
            "\n{}\n\n#[syncpetri::scenarios(model = {model})]\nmod {suite} {{}}\n",
            code.trim()
        );
        let body = body.replace(
            "syncpetri::",
            &format!("{}::", self.package.syncpetri_name()),
        );
        // Compile the file without its header. `draft` takes a file with a header to be checked,
        // and an interrupted run may leave this one behind.
        write_atomically(self.file, &body)?;
        let errors =
            Tests::new(self.package, vec![format!("--test={suite}")]).build("to check the net");
        fs::remove_file(self.file)?;
        let errors: Vec<_> = errors?.into_iter().map(|error| error.rendered).collect();
        if errors.is_empty() {
            write_atomically(self.file, &format!("{}\n{body}", self.header))?;
            ui::status(
                "Wrote",
                format_args!(
                    "{} in {}; of its rules, {} quote the docs and {} guess",
                    ui::short(self.file),
                    counted(rounds as usize, "round"),
                    drafted.quotes,
                    drafted.guesses
                ),
            );
        }
        Ok(errors)
    }
}
