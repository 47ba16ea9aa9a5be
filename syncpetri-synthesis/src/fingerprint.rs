//! Tells scenarios apart up to the names of their variables and the order of their tasks.

use rustc_hash::FxHashMap;

use crate::key::{Key, Topic};
use syncpetri_model::scenario::{Action, Event, Scenario, Task};
use syncpetri_model::{EventId, IndexVec, Model, OpId, VarId};

/// A hash of some events, in which a variable is known by when it first appears.
#[derive(Clone)]
struct Fingerprinter<'a> {
    model: &'a Model,
    scenario: &'a Scenario,
    key: Key,
    labels: IndexVec<VarId, Option<Key>>,
}

/// Equal for scenarios that differ only in names and in the order of tasks.
pub(crate) fn fingerprint(model: &Model, scenario: &Scenario) -> Key {
    let mut fingerprinter = Fingerprinter {
        model,
        scenario,
        key: Key::new(Topic::Scenario),
        labels: vec![None; scenario.vars.len()].into(),
    };
    fingerprinter.read((0..scenario.race().start).map(EventId::new));
    fingerprinter.over_all_orders(&scenario.tasks().collect::<Vec<_>>())
}

/// Equal for lists of events that differ only in the numbers of their messages and new variables.
/// They need not make a scenario.
pub(crate) fn fingerprint_of_edit(model: &Model, events: &[Event]) -> Key {
    let initial = model.initial().handles().len();
    let mut labels: FxHashMap<VarId, usize> = FxHashMap::default();
    let mut key = Key::new(Topic::Scenario);
    for event in events {
        key = key.with(event.task.index()).and(match &event.action {
            Action::Call(op, args) | Action::Create(op, args, _) => {
                Key::of_event(*op, &event.action).with_exact(args)
            }
            // The label of its future tells the operation.
            action => Key::of_event(OpId::new(0), action),
        });
        for binding in &event.bindings {
            key = key.with(binding.class.index());
        }
        let inputs = event.inputs(model.net()).map(|(var, _)| var);
        for var in inputs.chain(event.outputs()) {
            let next = if var.index() < initial {
                var.index()
            } else {
                initial + labels.len()
            };
            key = key.with(*labels.entry(var).or_insert(next));
        }
    }
    key
}

impl Fingerprinter<'_> {
    /// Sums the hashes of the rest of the scenario for each order of `tasks`.
    fn over_all_orders(mut self, tasks: &[Task]) -> Key {
        let scenario = self.scenario;
        self.key = self.key.with(tasks.len());
        if tasks.is_empty() {
            self.read((scenario.race().end..scenario.events.len()).map(EventId::new));
            return self.key;
        }
        let starting_with = |first: &Task| {
            let mut fingerprinter = self.clone();
            fingerprinter.read(scenario.events_of(*first));
            let rest: Vec<_> = tasks.iter().copied().filter(|task| task != first).collect();
            fingerprinter.over_all_orders(&rest)
        };
        tasks
            .iter()
            .map(starting_with)
            .fold(Key::default(), Key::and_unordered)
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
