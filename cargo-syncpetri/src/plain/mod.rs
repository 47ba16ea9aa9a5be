//! Writes a finding as a test that needs only the library and std.
//!
//! The test has no net. It replays the history that the oracle rejected: each call waits until the
//! calls that preceded it in the history have returned. The test fails if every call returns the
//! same result as it did then. `harness.rs` does the replay, and is copied into the test verbatim.

#[cfg(test)]
#[expect(dead_code, reason = "it is compiled here only for the lints")]
mod harness;
mod outcomes;

use std::collections::BTreeSet;

use anyhow::{Context, Result, ensure};
use quote::ToTokens;
use syn::Item;
use syncpetri_model::scenario::Scenario;
use syncpetri_suite::FindingRecord;
use syncpetri_suite::history::{Answer, Flaw, History};

use crate::cache::rustfmt;
use crate::library::Crate;
use crate::project::Suite;
use crate::template::{Calls, Script};

/// How the panic messages in `harness.rs` begin when the test reproduces the finding.
pub const FAILURE_PREFIXES: [&str; 2] = ["reproduced in round", "a call hangs in round"];

/// The source of the test file. `crates` are the package's library and its dependencies; the file's
/// header gives the versions of those that the test uses.
pub fn test(
    suite: &Suite,
    scenario: &Scenario,
    finding: &FindingRecord,
    crates: &[Crate],
) -> Result<String> {
    let history = finding.history.as_ref().with_context(|| {
        format!(
            "plain code cannot show this finding: {}\npin it without `--plain`, or write a `#[syncpetri::test]`",
            finding.summary
        )
    })?;
    ensure!(
        !suite.export.manifest.has_runtime,
        "a plain test has no runtime, and this suite needs one"
    );
    let net = suite.net();
    let used: BTreeSet<_> = scenario
        .events
        .indices()
        .map(|event| scenario.op_of(event))
        .collect();
    let (adapter, steps) = pruned_adapter(
        suite,
        used.iter().map(|op| net.ops[*op].name.clone()).collect(),
    );
    let ops = net
        .ops
        .iter()
        .filter(|op| !op.is_drop() && steps.contains(&op.name));
    let siblings = if adapter.contains("super::") {
        sibling_items(suite)?
    } else {
        String::new()
    };
    let is_used = |krate: &&Crate| {
        [&adapter, &siblings]
            .iter()
            .any(|text| text.contains(&format!("{}::", krate.name)))
    };
    let versions: Vec<_> = crates
        .iter()
        .filter(is_used)
        .map(|krate| krate.release.as_str())
        .collect();
    let flaw = match history.flaw {
        Flaw::Unwoken(event) => format!("Unwoken({})", event.number()),
        flaw => format!("{flaw:?}"),
    };
    let code = format!(
        "{header}\n#![allow(unused, clippy::all)]\n\nuse harness::{{Flaw, OutcomeExt as _, Run, Stay}};\nuse net::*;\n\n\
         #[test]\nfn {name}() {{ harness::repeat({summary:?}, HISTORY, Flaw::{flaw}, run); }}\n\n{run}\n\
         /// Event, task, how many of these had ended before, and answer.\nconst HISTORY: &[Stay] = &[\n{stays}];\n\n\
         {siblings}\nmod adapter {{\nuse super::harness::OutcomeExt as _;\nuse super::net::*;\n{adapter}}}\n\n\
         mod net {{\n{outcomes}}}\n\nmod harness {{\n{harness}}}\n",
        header = header(suite, scenario, finding, &versions),
        name = scenario.name,
        summary = finding.summary,
        run = Script::new(&suite.instances, scenario)?.code(Calls::Steps),
        stays = history_entries(suite, scenario, history),
        outcomes = outcomes::items(net, ops),
        harness = include_str!("harness.rs"),
    );
    Ok(rustfmt(&code).unwrap_or(code))
}

fn header(
    suite: &Suite,
    scenario: &Scenario,
    finding: &FindingRecord,
    versions: &[&str],
) -> String {
    let versions = if versions.is_empty() {
        "std".to_owned()
    } else {
        versions.join(", ")
    };
    let notes: String = finding
        .notes
        .iter()
        .map(|note| format!("\n  - {note}"))
        .collect();
    let text = format!(
        "A failure that SyncPetri has found, with {versions}. This test fails for as long as it recurs.\n\n\
         {}\n\nWhat came: {}\nWhat was expected:{notes}",
        suite.printer(scenario).text(),
        finding.summary
    );
    text.split(['\n', '\r'])
        .map(|line| format!("// {line}\n"))
        .collect()
}

/// The elements of the test's constant `HISTORY`, one on each line.
fn history_entries(suite: &Suite, scenario: &Scenario, history: &History) -> String {
    let net = suite.net();
    let mut lines = String::new();
    for stay in &history.stays {
        let answer = stay.answer.as_ref().map(|answer| match answer {
            Answer::Done => String::new(),
            Answer::Pending => "Pending".to_owned(),
            Answer::Returned(outcome) => {
                outcomes::text(net, &net.ops[scenario.op_of(stay.event)], outcome)
            }
        });
        let event = stay.event.number();
        let task = stay.task.index();
        lines += &format!("Stay({event}, {task}, {}, {answer:?}),\n", stay.after);
    }
    lines
}

/// The adapter's source, with only the `wanted` steps and those that they call, directly or not.
/// Also returns the names of the steps that were kept.
fn pruned_adapter(suite: &Suite, mut wanted: BTreeSet<String>) -> (String, BTreeSet<String>) {
    let mut items = suite.adapter_items();
    let step = |item: &Item| match item {
        Item::Fn(function) => {
            Some(function.sig.ident.to_string()).filter(|name| suite.net().op_named(name).is_some())
        }
        _ => None,
    };
    let is_kept = |item: &Item, wanted: &BTreeSet<String>| {
        step(item).is_none_or(|name| wanted.contains(&name))
    };
    // Each pass adds the steps that the kept items call. No chain of calls is longer than the list.
    for _ in 0..items.len() {
        let kept = items.iter().filter(|item| is_kept(item, &wanted));
        let text: String = kept
            .map(|item| item.to_token_stream().to_string())
            .collect();
        let is_called = |name: &String| text.replace(". ", ".").contains(&format!(" {name} ("));
        wanted.extend(items.iter().filter_map(step).filter(is_called));
    }
    items.retain(|item| is_kept(item, &wanted));
    for item in &mut items {
        match item {
            Item::Fn(syn::ItemFn { vis, .. })
            | Item::Struct(syn::ItemStruct { vis, .. })
            | Item::Enum(syn::ItemEnum { vis, .. }) => *vis = syn::parse_quote!(pub(crate)),
            _ => {}
        }
    }
    (source(items), wanted)
}

/// The items beside the suite, which its adapter reaches through `super`.
fn sibling_items(suite: &Suite) -> Result<String> {
    let mut items = syn::parse_file(&std::fs::read_to_string(&suite.source)?)?.items;
    items.retain(|item| match item {
        Item::Fn(function) => !function.attrs.iter().any(|attr| {
            attr.path()
                .segments
                .iter()
                .any(|segment| segment.ident == "test")
        }),
        item => !matches!(item, Item::Macro(_) | Item::Mod(_)),
    });
    Ok(source(items))
}

fn source(items: Vec<Item>) -> String {
    let unparse = |item| prettyplease::unparse(&syn::parse_quote!(#item)) + "\n";
    items.into_iter().map(unparse).collect()
}
