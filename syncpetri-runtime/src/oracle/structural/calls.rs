//! Does each call pass the scenario's messages, and report an outcome of its own operation?

use smallvec::SmallVec;
use syncpetri_model::scenario::{Action, Task};
use syncpetri_model::{EventId, SortShort, Value};

use super::Checker;
use crate::oracle::Mismatch;
use crate::record::log::Exit;
use crate::record::observe::Observed;

impl Checker<'_> {
    pub(super) fn exit(&mut self, task: Task, exit: &Exit) {
        let scenario = self.oracle.scenario;
        let Some((_, Some(event))) = self.task(task).current else {
            return self.task(task).in_library = false;
        };
        let mut messages = SmallVec::new();
        match (&scenario.events[event].action, exit) {
            (Action::Create(_, args, future), _) => {
                self.filled[*future] = true;
                collect_messages(args, &mut messages);
            }
            // The polls of an awaited call come after its arguments were made.
            (Action::Call(op, args), _)
                if *exit == Exit::Done || !self.oracle.model.net().ops[*op].can_wait() =>
            {
                collect_messages(args, &mut messages);
            }
            (Action::Poll(future, _), Exit::Returned(..)) => self.filled[*future] = false,
            _ => {}
        }
        self.leave(task, Some(event), messages);
        if let Exit::Returned(op, observed) = exit {
            self.returned(task, event, op, observed);
        }
    }

    /// The library returns, having been given exactly these messages.
    pub(super) fn leave(
        &mut self,
        task: Task,
        event: Option<EventId>,
        mut expected: SmallVec<[u32; 2]>,
    ) {
        self.task(task).in_library = false;
        let mut created = std::mem::take(&mut self.task(task).created);
        created.sort_short();
        expected.sort_short();
        if created != expected && self.oracle.survivors.is_some() {
            let who = event.map_or_else(|| "`start`".to_owned(), |event| self.oracle.label(event));
            let expected = message_names(&expected);
            let created = message_names(&created);
            let summary = format!("{who} must make {expected} in its closure, but makes {created}");
            self.fail(task, Mismatch::WrongCall, event, summary);
        }
    }

    fn returned(&mut self, task: Task, event: EventId, reported: &str, observed: &Observed) {
        let scenario = self.oracle.scenario;
        let op = &self.oracle.model.net().ops[scenario.op_of(event)];
        match op.classes.position(|class| class.name == observed.class) {
            Some(class) if op.name == reported => {
                scenario.events[event]
                    .bound_by(class)
                    .iter()
                    .for_each(|var| self.filled[*var] = true);
            }
            _ => {
                let summary = format!(
                    "{} reports `{}` of `{reported}`",
                    self.oracle.label(event),
                    observed.class
                );
                self.fail(task, Mismatch::WrongCall, Some(event), summary);
            }
        }
    }
}

fn message_names(numbers: &[u32]) -> String {
    let names: Vec<_> = numbers.iter().map(|number| format!("m{number}")).collect();
    if names.is_empty() {
        "no message".to_owned()
    } else {
        names.join(" and ")
    }
}

fn collect_messages(values: &[Value], into: &mut SmallVec<[u32; 2]>) {
    for value in values {
        match value {
            Value::Fresh(number) => into.push(*number),
            Value::Tuple(parts) => collect_messages(parts, into),
            _ => {}
        }
    }
}
