//! The parts of a `#[scenarios]` suite: its adapter, and the files of its cache.

mod adapter;
mod cache;
mod depth;
mod file;
mod inferred;
mod mentions;
mod promises;

use std::sync::Arc;

use syn::{Error, Result};
use syncpetri_model::Model;
use syncpetri_model::net::Net;
use syncpetri_model::replay::replay;
use syncpetri_model::scenario::Scenario;
use syncpetri_suite::READY_TEST;

pub use self::adapter::{Adapter, HandleType, Step};
pub use self::cache::{Cache, CachedScenario, read_index};
pub use self::file::{CacheFile, Content, Defect, FORMAT, is_conflict_marker, parse_items};
pub use self::inferred::{Case, Inferred, Shape};
pub use self::promises::PromiseSyntax;
use crate::{ScenarioSyntax, SpannedScenario};

/// The instances of a net that a suite runs.
#[derive(Clone, Debug)]
pub struct Instances {
    /// The net.
    pub net: Arc<Net>,
    /// One for each list of const arguments.
    pub models: Vec<Model>,
}

impl Instances {
    /// Resolves a scenario, and replays it on each instance that it belongs to. There must be one.
    pub fn admit(&self, syntax: &ScenarioSyntax) -> Result<Scenario> {
        let SpannedScenario {
            scenario, events, ..
        } = syntax.resolve(&self.net)?;
        let refuse = |message: String| Err(Error::new(syntax.name().span(), message));
        if is_reserved(&scenario.name) {
            return refuse(format!(
                "the name `{}` is reserved for the suite's own use",
                scenario.name
            ));
        }
        let mut models = self
            .models
            .iter()
            .filter(|model| scenario.belongs_to(model.args()))
            .peekable();
        if models.peek().is_none() {
            let instance = self.net.instance_name(&scenario.args);
            return refuse(format!("the suite does not run `{instance}`"));
        }
        for model in models {
            replay(model, &scenario).map_err(|error| Error::new(events[error.event], error))?;
        }
        Ok(scenario)
    }
}

/// Whether a suite uses this name for a test or a file of its own.
pub fn is_reserved(name: &str) -> bool {
    let numbered = name
        .strip_prefix("explore_")
        .is_some_and(|part| part.parse::<u32>().is_ok());
    numbered || [READY_TEST, "adapter", "new"].contains(&name) || name.starts_with("replay_")
}
