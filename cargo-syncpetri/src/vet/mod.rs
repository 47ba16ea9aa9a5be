//! Static checks of the code in an LLM's reply, which run before it is compiled.
//!
//! They catch mistakes, and short cuts that would hide a bug, such as a constant outcome. They see
//! only syntax and know no types, so they are not a sandbox against hostile code.

mod adapter;
mod banned;
mod call;
mod markers;
mod names;
mod scenario;
#[cfg(test)]
mod tests;

use anyhow::Result;
use cargo_metadata::Edition;
use syncpetri_model::net::Net;
use syncpetri_syntax::analysis::never_enabled;
use syncpetri_syntax::suite::{Instances, parse_items};

use crate::cache::Goal;
use crate::settings::Settings;
use crate::template::Script;

/// The rules, as the prompts state them.
pub const BANNED: &[&str] = &[
    "An outcome that does not come from the real call: a constant, a guess from another call, or a discarded result.",
    "Assertions, `panic!`, `unwrap` and `expect`. For a result that no class stands for, use an arm with `unreachable!()`.",
    "Any macro other than `matches!`, `vec!` and `unreachable!`, and any attribute other than `allow` and `derive`.",
    "Loops, retries, and `return` inside a call's code.",
    "Catching panics, sleeping, timeouts, threads, spawning and executors.",
    "`unsafe`, statics, helper functions, `impl` blocks, modules, and forgetting or leaking a value.",
    "Files, processes, the network and the environment.",
];

/// Checks `code`, and returns one sentence for each problem. These go into the repair prompt.
pub fn vet(
    instances: &Instances,
    goal: &Goal,
    code: &str,
    settings: &Settings,
    edition: Edition,
) -> Result<Vec<String>> {
    let items = match parse_items(code) {
        Ok(items) => items,
        Err(defect) => {
            return Ok(vec![format!(
                "the code cannot be read: {}",
                defect.reason()
            )]);
        }
    };
    let instances = &without_skipped(instances, settings);
    let mut errors = banned::check(&instances.net, &items);
    errors.extend(match goal {
        Goal::Adapter => adapter::check(&instances.net, &items, settings, edition),
        Goal::Scenario(scenario) => scenario::check(&Script::new(instances, scenario)?, &items),
    });
    let mut seen = std::collections::BTreeSet::new();
    errors.retain(|error| seen.insert(error.clone()));
    Ok(errors)
}

/// Makes optional each case that only a skipped operation could enable, such as `Closed` with no `close`.
fn without_skipped(instances: &Instances, settings: &Settings) -> Instances {
    let mut net = Net::clone(&instances.net);
    for state in &mut net.states {
        if settings.skips(&net.ops[state.op].name) {
            state.rules.clear();
        }
    }
    let dead = never_enabled(&net);
    let mut net = Net::clone(&instances.net);
    for (state, position) in dead {
        net.states[state].rules[position].optional = true;
    }
    Instances {
        net: net.into(),
        models: instances.models.clone(),
    }
}
