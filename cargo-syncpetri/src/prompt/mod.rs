//! Builds the prompts. Each is a JSON document with all that an LLM needs to write one cache file.
//!
//! A prompt is made from the net, the source code and static errors. It never contains a result
//! that the library returned at run time. Otherwise the repair loop could change the test until it
//! agrees with a buggy library.

mod adapter;
pub mod net_text;
mod scenario;

use anyhow::Result;
use cargo_metadata::Edition;
use serde::{Deserialize, Serialize};

use crate::cache::Goal;
use crate::library::{self, Signature};
use crate::project::{Package, Suite};
use crate::settings::Settings;
use crate::template::{Script, signature};

const REPLY: &str =
    "Reply with the Rust source of the whole file, in one ```rust fence or bare, and nothing else.";

/// A reply that was refused.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Rejection {
    pub code: String,
    pub errors: Vec<String>,
}

/// What a prompt is built from.
struct PromptInputs<'a> {
    suite: &'a Suite,
    settings: &'a Settings,
    edition: Edition,
    library: &'a [Signature],
}

#[derive(Serialize)]
struct Prompt<'a, T> {
    #[serde(flatten)]
    task: T,
    banned: &'static [&'static str],
    #[serde(skip_serializing_if = "Option::is_none")]
    notes: Option<&'a str>,
    edition: &'static str,
    net: NetPart<'a>,
    library: &'a [Signature],
    #[serde(skip_serializing_if = "Option::is_none")]
    repair: Option<Repair>,
    reply: &'static str,
}

#[derive(Serialize)]
struct NetPart<'a> {
    about: &'static str,
    name: &'a str,
    colors: Vec<String>,
    source: Vec<String>,
}

#[derive(Serialize)]
pub struct Repair {
    about: &'static str,
    previous_reply: Vec<String>,
    errors: Vec<Vec<String>>,
}

impl Repair {
    pub fn of(rejection: &Rejection) -> Self {
        Self {
            about: "Your previous reply was refused. Mend these errors, and send the whole file again.",
            previous_reply: lines(&rejection.code),
            errors: rejection.errors.iter().map(|error| lines(error)).collect(),
        }
    }
}

/// Builds the prompts of one suite. It holds the library's signatures, which are read on first use.
#[derive(Default)]
pub struct Prompts(Option<Vec<Signature>>);

impl Prompts {
    /// The prompt for one file, which asks for a repair if a reply has been rejected.
    pub fn text(
        &mut self,
        package: &Package,
        suite: &Suite,
        settings: &Settings,
        goal: &Goal,
        rejection: Option<&Rejection>,
    ) -> Result<String> {
        let library = match &mut self.0 {
            Some(library) => library,
            unread => unread.insert(library::signatures(package, suite, settings)?),
        };
        let inputs = PromptInputs {
            suite,
            settings,
            edition: package.manifest.edition,
            library,
        };
        let text = match goal {
            Goal::Adapter => inputs.json(adapter::task(&inputs), rejection),
            Goal::Scenario(scenario) => {
                let script = Script::new(&suite.instances, scenario)?;
                inputs.json(scenario::task(&script, inputs.adapter_source()), rejection)
            }
        };
        Ok(settings.redact(&text?))
    }
}

impl PromptInputs<'_> {
    fn json(&self, task: impl Serialize, rejection: Option<&Rejection>) -> Result<String> {
        let net = self.suite.net();
        let prompt = Prompt {
            task,
            banned: crate::vet::BANNED,
            notes: self.settings.notes.as_deref(),
            edition: self.edition.as_str(),
            net: NetPart {
                about: "The Petri net that models the API. Read it to learn what each class means. The test harness applies it; your code must not.",
                name: &net.name,
                colors: signature::colors(net),
                source: net_text::lines(&self.suite.export.manifest.net_source),
            },
            library: self.library,
            repair: rejection.map(Repair::of),
            reply: REPLY,
        };
        Ok(serde_json::to_string_pretty(&prompt)? + "\n")
    }

    fn adapter_source(&self) -> Vec<String> {
        let items = self.suite.adapter_items();
        lines(&prettyplease::unparse(&syn::parse_quote!(#(#items)*)))
    }
}

/// Splits text into lines, since code is easier to read as a JSON array than as one escaped string.
pub fn lines(text: &str) -> Vec<String> {
    text.trim_end().lines().map(str::to_owned).collect()
}
