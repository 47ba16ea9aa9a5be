//! What a scenario has answered when its calls were made one at a time.

use syncpetri_model::EventId;
use syncpetri_model::scenario::Scenario;

use super::calls::{Call, Calls, Span};
use crate::record::log::Record;

/// A run for each order of one scenario's race.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct SequentialRuns(pub(super) Vec<Run>);

/// One order. It ends early if a call blocks.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Run {
    pub(super) calls: Calls,
    /// For each event, its position among the calls that returned.
    positions: Vec<Option<usize>>,
}

impl SequentialRuns {
    /// Adds the log of an execution in which no calls overlapped.
    pub(crate) fn add(&mut self, scenario: &Scenario, log: &[Record]) {
        let calls = Calls::of(scenario, log);
        let mut positions = vec![None; scenario.events.len()];
        for (position, call) in calls.returned.iter().enumerate() {
            positions[call.span.event.index()] = Some(position);
        }
        self.0.push(Run { calls, positions });
    }

    pub(crate) fn append(&mut self, other: &mut Self) {
        self.0.append(&mut other.0);
    }
}

impl Run {
    pub(super) fn call(&self, event: EventId) -> Option<&Call> {
        Some(&self.calls.returned[self.positions[event.index()]?])
    }

    pub(super) fn blocks_at(&self, event: EventId) -> bool {
        self.calls.stuck.iter().any(|span| span.event == event)
    }

    /// Whether it has the calls of `race` in an order that their times allow.
    pub(super) fn keeps_order_of(&self, race: &[Span]) -> bool {
        let is_reversed = |first: &Span, then: &Span| {
            let own = self.call(first.event).zip(self.call(then.event));
            first.precedes(*then) && own.is_some_and(|(first, then)| then.span.precedes(first.span))
        };
        !race
            .iter()
            .any(|first| race.iter().any(|then| is_reversed(first, then)))
    }

    pub(super) fn agrees_with(&self, call: &Call) -> bool {
        self.call(call.span.event)
            .is_some_and(|own| own.answer == call.answer)
    }
}
