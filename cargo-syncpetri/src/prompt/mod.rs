//! The prompts: JSON that says all that an LLM needs to write one cache file.
//!
//! They are made from the net, the source code and static errors. Nothing that the library has
//! answered is ever in one, or the repair loop would learn to hide bugs.

mod adapter;
mod net_text;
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

/// Writes the prompts of one suite.
struct Prompter<'a> {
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

/// Reads the library's source once, for all the prompts of a suite.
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
        let prompter = Prompter {
            suite,
            settings,
            edition: package.manifest.edition,
            library,
        };
        let text = match goal {
            Goal::Adapter => prompter.json(adapter::task(&prompter), rejection),
            Goal::Scenario(scenario) => {
                let script = Script::new(&suite.instances, scenario)?;
                prompter.json(
                    scenario::task(&script, prompter.adapter_source()),
                    rejection,
                )
            }
        };
        Ok(settings.redact(&text?))
    }
}

impl Prompter<'_> {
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

/// Code reads better in JSON as a list of lines.
pub fn lines(text: &str) -> Vec<String> {
    text.trim_end().lines().map(str::to_owned).collect()
}
