//! The ways to reach an LLM. A provider carries text, and knows nothing of nets or Rust.

mod agent;
mod anthropic;
mod command;
mod extract;
mod files;
mod http;
mod openai;
mod retry;

use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use serde::Serialize;
use serde_json::Value;

use self::extract::extract_code;
pub use self::files::Files;
use crate::cache::write_atomically;
use crate::settings::{ProviderName, Settings};
use crate::template;

/// The size limit of one reply, including the JSON around it. It is far above any real source file,
/// and keeps a faulty provider from filling the memory.
const MAX_REPLY: u64 = 4 << 20;

pub trait Provider {
    /// Sends one prompt. Returns `None` if the reply will come in a later run, as with reply files.
    /// The provider does its own retries, so an error is final.
    fn ask(&mut self, request: &Request<'_>) -> Result<Option<Reply>>;
}

pub struct Request<'a> {
    /// The stem of the file that is asked for.
    pub name: &'a str,
    /// 1 for the first prompt, and more for a repair.
    pub round: u32,
    pub prompt: &'a str,
}

#[derive(Debug, Default)]
pub struct Reply {
    pub text: String,
    pub early_stop: Option<EarlyStop>,
    pub tokens: Tokens,
}

/// Why the model stopped without a complete reply, as the provider reports it.
#[derive(Debug, PartialEq)]
pub enum EarlyStop {
    CutOff,
    Refused(String),
}

/// The token usage that the provider reports.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct Tokens {
    pub prompt: u64,
    pub reply: u64,
}

/// The author of a suite's files: an LLM, or the template.
pub struct Writer {
    pub author: String,
    /// None for the template.
    pub llm: Option<Box<dyn Provider>>,
}

impl Writer {
    /// `exchange` is the suite's own folder for prompts and replies.
    pub fn new(settings: &Settings, exchange: &Path) -> Result<Self> {
        let llm: Box<dyn Provider> = match settings.provider {
            None if settings.model.is_some()
                || settings.url.is_some()
                || settings.command.is_some() =>
            {
                bail!("a model, an address or a command is set, but no `--provider`")
            }
            None | Some(ProviderName::Template) => {
                return Ok(Self {
                    author: template::AUTHOR.to_owned(),
                    llm: None,
                });
            }
            Some(ProviderName::Files) => Box::new(Files::new(exchange)),
            Some(ProviderName::Command) => Box::new(command::Shell::new(settings)?),
            Some(ProviderName::Openai) => Box::new(openai::OpenAi::new(settings)?),
            Some(ProviderName::Anthropic) => Box::new(anthropic::Anthropic::new(settings)?),
        };
        Ok(Self {
            author: model(settings)?,
            llm: Some(llm),
        })
    }
}

fn model(settings: &Settings) -> Result<String> {
    let model = settings
        .model
        .as_deref()
        .map(str::trim)
        .filter(|name| !name.is_empty());
    let model = model.context("name the LLM with `--model`; each file records who wrote it")?;
    ensure!(
        model != template::AUTHOR,
        "`{model}` is the author of files that no LLM wrote; give the model's real name"
    );
    Ok(model.to_owned())
}

impl Reply {
    /// Extracts the code that contains `expected_text`, such as `fn run`. The error says why there
    /// is none.
    pub fn code(&self, settings: &Settings, expected_text: &str) -> Result<String, String> {
        match &self.early_stop {
            Some(EarlyStop::CutOff) => Err(format!(
                "the reply was cut off at the limit of {} tokens (`--max-tokens`)",
                settings.max_tokens()
            )),
            Some(EarlyStop::Refused(why)) => Err(format!("the model refused to answer: {why}")),
            None => extract_code(&settings.redact(&self.text), expected_text),
        }
    }

    /// Saves a copy in `answered/`, so that the user can see why a reply was refused. The provider
    /// `files` has already moved its reply there.
    pub fn save_copy(
        &self,
        request: &Request<'_>,
        settings: &Settings,
        exchange: &Path,
    ) -> Result<()> {
        if settings.provider == Some(ProviderName::Files) {
            return Ok(());
        }
        let copy = format!("answered/{}.{}.reply.txt", request.name, request.round);
        write_atomically(&exchange.join(copy), &settings.redact(&self.text))
    }
}

impl Tokens {
    fn read(prompt: &Value, reply: &Value) -> Self {
        Self {
            prompt: prompt.as_u64().unwrap_or(0),
            reply: reply.as_u64().unwrap_or(0),
        }
    }
}

/// The text of a message's content, which is a string, null, or a list of blocks. Blocks of other
/// types, such as reasoning, are ignored.
fn text_of(content: &Value) -> String {
    let blocks = content
        .as_array()
        .into_iter()
        .flatten()
        .filter(|block| block["type"] == "text");
    content
        .as_str()
        .into_iter()
        .chain(blocks.filter_map(|block| block["text"].as_str()))
        .collect()
}
