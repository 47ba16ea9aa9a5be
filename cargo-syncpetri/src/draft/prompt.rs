//! The prompt for a net. It shows the library's signatures and docs, but neither its function
//! bodies nor its results at run time, so that the net models what is promised rather than what is
//! implemented.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result};
use serde::Serialize;

use crate::library::Signature;
use crate::prompt::{Rejection, Repair, lines};

const TASK: &str = "Write a model of the contract of the Rust type `subject`, as a Petri net in the language of \
    `language`. A test harness will run the real library in every schedule, and report whatever the net does not allow. \
    So the net must allow all that the docs allow, and forbid all that they forbid.";

const RULES: &[&str] = &[
    "Say what the docs promise, and nothing of how the library might be written.",
    "If one of `stock_nets` fits, start from it, as in `pub net mine<const N: u32> extends syncpetri::nets::semaphore<N> { … }`, and write only the members that differ or that it lacks. Its operations that the library lacks go in `skip`.",
    "The last item is the net to test. It has no parameters: if need be, end with an instance, as in `pub net mine_2 = mine<2>;`. Keep the numbers small.",
    "Put a doc comment on each rule, probe, invariant and use of a schema that you write, and on each operation that has no named rules. It quotes the words of the library's docs that it rests on, exactly and in double quotes: /// \"Returns None if the queue is empty\". Where the docs do not say, begin it with `Guess:` and give your reason.",
    "Name each operation after its method, and each handle after its type. Where that does not tell how to call it, say so in the operation's doc comment: an adapter will be written from this net and the signatures alone.",
    "Cover the methods that tasks can call at the same time. Leave out formatting, conversions, and methods that need `unsafe`.",
    "An operation is one call of the library. Its adapter cannot loop, catch a panic, forget a value, start a thread or use another crate, so model nothing that would take those.",
    "Write no `schema`.",
];

const REPLY: &str = "Reply with one ```rust fence that has one `syncpetri::petri_net! { … }`. If the library lacks \
    operations of the net, the fence begins with a line `// skip: name, name`.";

#[derive(Serialize)]
struct Prompt<'a> {
    kind: &'static str,
    task: &'static str,
    subject: &'a str,
    rules: &'static [&'static str],
    #[serde(skip_serializing_if = "Option::is_none")]
    notes: Option<&'a str>,
    library: &'a [Signature],
    language: Vec<String>,
    recipes: Vec<String>,
    stock_nets: &'a [String],
    #[serde(skip_serializing_if = "Option::is_none")]
    repair: Option<Repair>,
    reply: &'static str,
}

/// The parts of the prompt that stay the same in every round.
pub struct NetPrompt<'a> {
    pub subject: &'a str,
    pub library: &'a [Signature],
    pub notes: Option<&'a str>,
    pub stock_nets: Vec<String>,
}

impl NetPrompt<'_> {
    pub fn text(&self, rejection: Option<&Rejection>) -> Result<String> {
        let prompt = Prompt {
            kind: "net",
            task: TASK,
            subject: self.subject,
            rules: RULES,
            notes: self.notes,
            library: self.library,
            language: lines(include_str!("language.md")),
            recipes: lines(include_str!("recipes.md")),
            stock_nets: &self.stock_nets,
            repair: rejection.map(Repair::of),
            reply: REPLY,
        };
        Ok(serde_json::to_string_pretty(&prompt)? + "\n")
    }
}

/// The source lines of the stock nets. `root` is the path of the crate `syncpetri`'s `lib.rs`.
pub fn stock_nets(root: &Path) -> Result<Vec<String>> {
    let folder = root.with_file_name("nets");
    let entries =
        fs::read_dir(&folder).with_context(|| format!("cannot read {}", folder.display()))?;
    let mut files = entries
        .map(|entry| Ok(entry?.path()))
        .collect::<Result<Vec<_>>>()?;
    files.retain(|file| !file.ends_with("mod.rs"));
    files.sort();
    let mut text = Vec::new();
    for file in files {
        let source = fs::read_to_string(file)?;
        text.extend(
            source
                .lines()
                .map(str::trim)
                .filter(|line| !line.is_empty())
                .map(str::to_owned),
        );
    }
    Ok(text)
}
