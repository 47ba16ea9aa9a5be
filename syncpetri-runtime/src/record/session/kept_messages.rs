//! The checks of `frees_messages` and `keeps_messages`: which messages are in the library's hands.

use syncpetri_model::scenario::{Action, Scenario};

use super::{Plan, Session};
use crate::record::log::{Exit, Mark, Record};
use crate::record::message::holds;

impl Session {
    /// Notes a message that the library should have freed or kept, now that `done` events have ended and none runs.
    pub(super) fn check_messages(&self, done: usize) {
        self.note_kept_message(done);
        self.note_lost_message(done);
    }

    fn note_lost_message(&self, done: usize) {
        let Plan {
            model,
            scenario,
            checks,
            ..
        } = &*self.plan;
        if !checks.must_keep_messages(model, scenario, done) {
            return;
        }
        let mut discarded = self.messages.discarded().into_iter();
        if let Some(message) = discarded.find(|message| !was_cancelled(scenario, done, *message)) {
            let mut state = self.state();
            state
                .broken_promise
                .get_or_insert(Record::LostMessage(message));
        }
    }

    fn note_kept_message(&self, done: usize) {
        let Some(drop) = self.frees_messages.filter(|drop| drop.index() < done) else {
            return;
        };
        let alive = self.messages.alive();
        let mut state = self.state();
        let is_kept = |message: &u32| {
            !was_returned(&state.log, *message)
                && !is_with_caller(&self.plan.scenario, done, *message)
        };
        if let Some(message) = alive.into_iter().find(is_kept) {
            let drop = Mark::of(drop);
            state
                .broken_promise
                .get_or_insert(Record::KeptMessage { drop, message });
        }
    }
}

/// A cached scenario may keep an outcome, with its message, to the end.
fn was_returned(log: &[Record], message: u32) -> bool {
    log.iter().any(|record| match record {
        Record::Exit(_, Exit::Returned(_, seen)) => holds(&seen.values, message),
        _ => false,
    })
}

/// Whether the message was given to a future that one of the first `done` events has dropped.
fn was_cancelled(scenario: &Scenario, done: usize, message: u32) -> bool {
    scenario.events.indices().take(done).any(|event| {
        let (_, _, args) = scenario.call_of(event);
        matches!(scenario.events[event].action, Action::Cancel(_)) && holds(args, message)
    })
}

/// Whether the message is for an event still to come, or for a future that may be alive.
fn is_with_caller(scenario: &Scenario, done: usize, message: u32) -> bool {
    let actions = || scenario.events.iter().map(|event| &event.action);
    let has_gone = |future| {
        let mut past = actions().take(done);
        past.any(
            |action| matches!(action, Action::Await(var) | Action::Cancel(var) if var == future),
        )
    };
    actions()
        .enumerate()
        .any(|(position, action)| match action {
            Action::Call(_, args) => position >= done && holds(args, message),
            Action::Create(_, args, future) => holds(args, message) && !has_gone(future),
            _ => false,
        })
}
