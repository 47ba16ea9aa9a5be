//! Tells scenarios apart up to the names of their variables and the order of their tasks.

use index_vec::{IndexVec, index_vec};

use crate::key::{Key, Topic};
use syncpetri_model::scenario::{Action, Scenario, Task};
use syncpetri_model::{EventId, Model, VarId};

/// A hash of some events, in which a variable is known by when it first appears.
#[derive(Clone)]
struct Reading<'a> {
    model: &'a Model,
    scenario: &'a Scenario,
    key: Key,
    labels: IndexVec<VarId, Option<Key>>,
}

/// Equal for scenarios that differ only in names and in the order of tasks.
pub(crate) fn fingerprint(model: &Model, scenario: &Scenario) -> Key {
    let mut reading = Reading {
        model,
        scenario,
        key: Key::new(Topic::Scenario),
        labels: index_vec![None; scenario.vars.len()],
    };
    reading.read((0..scenario.race().start).map(EventId::new));
    reading.over_all_orders(&scenario.tasks().collect::<Vec<_>>())
}

impl Reading<'_> {
    /// Sums the hashes of the rest of the scenario for each order of `tasks`.
    fn over_all_orders(mut self, tasks: &[Task]) -> Key {
        let scenario = self.scenario;
        self.key = self.key.with(tasks.len());
        if tasks.is_empty() {
            self.read((scenario.race().end..scenario.events.len()).map(EventId::new));
            return self.key;
        }
        let starting_with = |first: &Task| {
            let mut reading = self.clone();
            reading.read(scenario.events_of(*first));
            let rest: Vec<_> = tasks.iter().copied().filter(|task| task != first).collect();
            reading.over_all_orders(&rest)
        };
        tasks
            .iter()
            .map(starting_with)
            .fold(Key::default(), Key::plus)
    }

    fn read(&mut self, events: impl Iterator<Item = EventId>) {
        for id in events {
            let event = &self.scenario.events[id];
            self.key = self
                .key
                .and(Key::of_event(self.scenario.op_of(id), &event.action));
            if let Action::Call(_, args) | Action::Create(_, args, _) = &event.action {
                self.key = self.key.with_exact(args);
            }
            for var in event
                .inputs(self.model.net())
                .map(|(var, _)| var)
                .chain(event.outputs())
            {
                // The constructor's handles of one kind are alike only if their fields are.
                let fields = self
                    .model
                    .initial()
                    .handle(var)
                    .map_or(&[][..], |h| &h.fields);
                let label = *self.labels[var].get_or_insert(self.key.with_exact(fields));
                self.key = self.key.and(label);
            }
        }
    }
}
