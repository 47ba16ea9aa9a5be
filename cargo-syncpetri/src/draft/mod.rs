//! Has an LLM write a net from a library's docs, and repair it until it compiles.

mod prompt;
mod reply;
mod skeleton;

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use serde::{Deserialize, Serialize};

pub use self::prompt::{Brief, stock_nets};
pub use self::reply::skipped;
pub use self::skeleton::skeleton;
use crate::cache::write_atomically;
use crate::project::{Package, Tests};
use crate::prompt::Rejection;
use crate::provider::{Provider, Request};
use crate::settings::Settings;
use crate::ui::{self, Progress, counted};

/// The stem of the prompt's file.
pub const NET: &str = "net";

/// The drafting of one suite's net.
pub struct Drafting<'a> {
    pub package: &'a Package,
    pub settings: &'a Settings,
    pub brief: Brief<'a>,
    pub suite: &'a str,
    /// The file to write, and its first line.
    pub file: &'a Path,
    pub header: String,
    pub exchange: PathBuf,
}

/// How far it has got, on disk, so that the next run goes on from there.
#[derive(Default, Serialize, Deserialize)]
struct Journal {
    rounds: u32,
    /// The latest reply, until it has been checked.
    unchecked: Option<String>,
    rejection: Option<Rejection>,
}

impl Drafting<'_> {
    /// Whether the file has been written. If not, a reply is awaited.
    pub fn run(&self, llm: &mut dyn Provider) -> Result<bool> {
        let file = self.exchange.join("net.json");
        let saved = fs::read(&file)
            .ok()
            .and_then(|it| serde_json::from_slice(&it).ok());
        let mut journal: Journal = saved.unwrap_or_default();
        loop {
            if let Some(code) = journal.unchecked.take() {
                let errors = self.write(&code, journal.rounds)?;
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
                let errors = journal.rejection.map(|it| it.errors).unwrap_or_default();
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

    /// Whether a reply has come.
    fn ask(&self, llm: &mut dyn Provider, journal: &mut Journal) -> Result<bool> {
        let prompt = &self
            .settings
            .redact(&self.brief.prompt(journal.rejection.as_ref())?);
        let request = Request {
            name: NET,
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

    /// Gives what is wrong with the net. If nothing is, the file stays.
    fn write(&self, code: &str, rounds: u32) -> Result<Vec<String>> {
        let drafted = match reply::read(code, self.brief.library) {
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
        // Without its header, a file that an interrupted run leaves does not pass for a checked one.
        write_atomically(self.file, &body)?;
        let errors =
            Tests::new(self.package, vec![format!("--test={suite}")]).build("to check the net");
        fs::remove_file(self.file)?;
        let errors = Vec::from_iter(errors?.into_iter().map(|error| error.rendered));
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
