//! The checks that fire the net: its scenarios are replayed on each instance.

use std::sync::Arc;

use syncpetri_model::Model;
use syncpetri_model::net::Net;
use syncpetri_model::replay::replay;
use syncpetri_model::scenario::Scenario;

use crate::errors::Errors;
use crate::invocation::{Definition, Invocation, Status};
use crate::load::Instance;

impl Definition {
    /// The net, without the inherited scenarios that it no longer allows.
    pub(crate) fn instance(&self) -> Instance {
        let mut net = self.lowered.net.clone();
        let mut spans = self.lowered.spans.scenarios.iter();
        let shared = Arc::new(net.clone());
        net.scenarios.retain(|scenario| {
            let is_own = spans.next().is_some_and(|spans| !spans.default);
            is_own || !self.refuses(&shared, scenario)
        });
        let args = self.args.clone();
        Instance { net, args }
    }

    fn refuses(&self, net: &Arc<Net>, scenario: &Scenario) -> bool {
        let args = if scenario.args.is_empty() {
            &self.args
        } else {
            &scenario.args
        };
        Model::new(Arc::clone(net), args).is_ok_and(|model| replay(&model, scenario).is_err())
    }
}

pub fn check(invocation: &Invocation, errors: &mut Errors) {
    for entry in &invocation.entries {
        let Status::Defined(definition) = &entry.status else {
            continue;
        };
        let net = Arc::new(definition.lowered.net.clone());
        for (scenario, spans) in net
            .scenarios
            .iter()
            .zip(&definition.lowered.spans.scenarios)
        {
            let args = if scenario.args.is_empty() {
                &definition.args
            } else {
                &scenario.args
            };
            if let (false, Ok(model)) = (spans.default, Model::new(Arc::clone(&net), args))
                && let Err(error) = replay(&model, scenario)
            {
                errors.at(spans.events[error.event], error.reason);
            }
        }
    }
}
