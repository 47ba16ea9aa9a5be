//! The settings of generation. From the highest precedence to the lowest, they come from flags, the
//! environment, the suite's table in `Cargo.toml`, and the package's table.

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::{Args, ValueEnum};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

/// The variable that holds the API key, unless `key-env` names another.
const DEFAULT_KEY_VARIABLE: &str = "SYNCPETRI_API_KEY";

/// Who writes the code.
#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum ProviderName {
    /// No LLM: scenarios call the adapter's steps
    Template,
    /// Prompts are written to files, and the next run reads the reply files
    Files,
    /// A shell command reads each prompt and prints the reply
    Command,
    /// An OpenAI-compatible server, such as llama.cpp, Ollama or vLLM
    Openai,
    /// Anthropic's Messages API
    Anthropic,
}

/// The settings of one suite, or one layer of them.
#[derive(Clone, Debug, Default, Args, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
#[command(next_help_heading = "Generation (also under [package.metadata.syncpetri])")]
pub struct Settings {
    /// How many scenarios to cache beside the net's own; 0 for the adapter alone [default: 12]
    #[arg(long, value_name = "N")]
    pub count: Option<usize>,
    /// A module or an item whose signatures the prompts show, such as tokio::sync::mpsc
    #[arg(long, value_name = "PATH", value_delimiter = ',')]
    pub library: Option<Vec<String>>,
    /// An operation that the library lacks, so the adapter gets no step for it
    #[arg(long, value_name = "OPERATION", value_delimiter = ',')]
    pub skip: Option<Vec<String>>,
    /// Advice that is added to each prompt
    #[arg(long, value_name = "TEXT")]
    pub notes: Option<String>,
    /// Who writes the code [default: template]
    #[arg(long, env = "SYNCPETRI_PROVIDER")]
    pub provider: Option<ProviderName>,
    /// The LLM's name, which each file records as its author
    #[arg(long, env = "SYNCPETRI_MODEL", value_name = "NAME")]
    pub model: Option<String>,
    /// The API's address, such as http://127.0.0.1:8080/v1
    #[arg(long, env = "SYNCPETRI_URL", hide_env_values = true)]
    pub url: Option<String>,
    /// The shell command of the provider `command`
    #[arg(
        long,
        env = "SYNCPETRI_COMMAND",
        hide_env_values = true,
        value_name = "CMD"
    )]
    pub command: Option<String>,
    /// The folder for prompts, replies and unfinished work [default: in the target folder]
    #[arg(long, value_name = "DIR")]
    pub exchange: Option<PathBuf>,
    /// The most replies for one file, repairs included [default: 4]
    #[arg(long, value_name = "N")]
    pub rounds: Option<std::num::NonZeroU32>,
    /// The most tokens in one reply [default: 8192]
    #[arg(long, value_name = "N")]
    pub max_tokens: Option<u32>,
    /// How long to wait for one reply [default: 600]
    #[arg(long, value_name = "SECONDS")]
    pub timeout: Option<u32>,
    /// The environment variable that holds the API key [default: SYNCPETRI_API_KEY]
    #[arg(long, value_name = "VARIABLE")]
    pub key_env: Option<String>,
    /// The header that carries the key [default: authorization, or x-api-key for anthropic]
    #[arg(long, value_name = "NAME")]
    pub key_header: Option<String>,
    /// The value of the header anthropic-version [default: 2023-06-01]
    #[arg(long, value_name = "DATE")]
    pub anthropic_version: Option<String>,
}

/// The settings in `[package.metadata.syncpetri]`: the package's, and each suite's.
#[derive(Default)]
pub struct ManifestSettings {
    package: Settings,
    pub suites: BTreeMap<String, Settings>,
}

impl ManifestSettings {
    /// Reads a package's `metadata`. Relative paths in it start at `root`.
    pub fn read(metadata: &Value, root: &std::path::Path) -> Result<Self> {
        let Some(table) = metadata.get("syncpetri") else {
            return Ok(Self::default());
        };
        let layer = |table: Value, name: &str| -> Result<Settings> {
            let mut layer: Settings = serde_json::from_value(table).with_context(|| {
                let manifest = root.join("Cargo.toml");
                format!(
                    "in [package.metadata.syncpetri{name}] of {}",
                    manifest.display()
                )
            })?;
            layer.exchange = layer.exchange.map(|folder| root.join(folder));
            Ok(layer)
        };
        let mut table = table.clone();
        let tables = table
            .as_object_mut()
            .and_then(|table| table.remove("suites"));
        let tables: Option<Map<_, _>> = serde_json::from_value(tables.unwrap_or_default())
            .context("in [package.metadata.syncpetri.suites]")?;
        let mut suites = BTreeMap::new();
        for (name, table) in tables.unwrap_or_default() {
            suites.insert(name.clone(), layer(table, &format!(".suites.{name}"))?);
        }
        Ok(Self {
            package: layer(table, "")?,
            suites,
        })
    }

    /// Merges the settings for one suite. `flags` already includes the environment.
    pub fn resolve(&self, suite: &str, flags: &Settings) -> Result<Settings> {
        let mut merged = Map::new();
        for layer in [Some(&self.package), self.suites.get(suite), Some(flags)]
            .iter()
            .flatten()
        {
            let fields: Map<_, _> = serde_json::from_value(serde_json::to_value(layer)?)?;
            merged.extend(fields.into_iter().filter(|(_, value)| !value.is_null()));
        }
        Ok(serde_json::from_value(merged.into())?)
    }
}

impl Settings {
    pub fn count(&self) -> usize {
        self.count.unwrap_or(12)
    }

    pub fn rounds(&self) -> u32 {
        self.rounds.map_or(4, std::num::NonZeroU32::get)
    }

    pub fn max_tokens(&self) -> u32 {
        self.max_tokens.unwrap_or(8192)
    }

    pub fn timeout(&self) -> std::time::Duration {
        std::time::Duration::from_secs(self.timeout.unwrap_or(600).into())
    }

    pub fn skips(&self, operation: &str) -> bool {
        self.skip.iter().flatten().any(|name| name == operation)
    }

    pub fn key_variable(&self) -> &str {
        self.key_env.as_deref().unwrap_or(DEFAULT_KEY_VARIABLE)
    }

    /// The API key, if the environment has one.
    pub fn key(&self) -> Option<String> {
        let key = std::env::var(self.key_variable()).ok()?;
        Some(key.trim().to_owned()).filter(|key| !key.is_empty())
    }

    /// Replaces the API key in `text` with `[key]`. A key of under 8 bytes is left alone: it is a
    /// placeholder for a local server, such as `none`, and may occur in ordinary code.
    pub fn redact(&self, text: &str) -> String {
        match self.key().filter(|key| key.len() >= 8) {
            Some(key) => text.replace(&key, "[key]"),
            None => text.to_owned(),
        }
    }
}
