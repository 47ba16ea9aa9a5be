//! Writes a scenario as Rust, without an LLM.
//!
//! Each event becomes one statement. Replaying the scenario on the net has already checked its
//! moves and borrows, so that order satisfies the borrow checker. If an event may fail to return a
//! handle, the handle's variable is an `Option`, and each later event that uses it is inside an
//! `if let`.

mod call;
mod results;
pub mod signature;
mod skeleton;

use anyhow::{Context, Result};
use syncpetri_model::net::{Net, Passing};
use syncpetri_model::replay::{Replay, replay};
use syncpetri_model::scenario::{Action, Printer, Scenario, Task, Waker};
use syncpetri_model::{EventId, VarId};
use syncpetri_syntax::suite::Instances;

pub use self::skeleton::skeleton;

/// The author that the template's files record.
pub const AUTHOR: &str = "template";

/// What goes in the closures that make the calls.
#[derive(Clone, Copy, PartialEq)]
pub enum Calls {
    /// The adapter's steps.
    Steps,
    /// A `todo!` that says what belongs there.
    Todos,
}

/// Writes the code of one scenario. Its replay on the net tells which variables may be empty, and
/// which are alive at the end.
pub struct Script<'a> {
    pub net: &'a Net,
    pub scenario: &'a Scenario,
    pub replay: Replay,
}

impl<'a> Script<'a> {
    pub fn new(instances: &'a Instances, scenario: &'a Scenario) -> Result<Self> {
        let model = instances
            .models
            .iter()
            .find(|model| model.args() == scenario.args);
        let model = model.with_context(|| {
            format!("`{}` does not say which instance it is for", scenario.name)
        })?;
        Ok(Self {
            net: &instances.net,
            replay: replay(model, scenario)?,
            scenario,
        })
    }

    /// The source of the scenario's function `run`.
    pub fn code(&self, calls: Calls) -> String {
        let race = self.scenario.race();
        let events = self.scenario.events.len();
        let statements = |range: std::ops::Range<usize>| {
            range.flat_map(move |event| self.statements(EventId::new(event), calls))
        };
        let initial: Vec<_> = (0..self.net.initial_handles().count())
            .map(VarId::new)
            .collect();
        let survivors = self
            .replay
            .survivors()
            .map(|var| format!("&{}", self.name(var)));
        let mut lines = vec![format!(
            "let {} = t.start(|| {})?;",
            self.pattern(&initial),
            self.constructor_call()
        )];
        lines.extend(statements(0..race.start));
        lines.extend((!race.is_empty()).then(|| self.race(calls)));
        lines.extend(statements(race.end..events));
        lines.push(format!(
            "t.finish(&[{}])",
            survivors.collect::<Vec<_>>().join(", ")
        ));
        format!("fn run(t: &Run) -> Option<()> {}\n", block(&lines))
    }

    /// The method of `Run` that records an event.
    pub fn marker_method(&self, event: EventId) -> &'static str {
        match &self.scenario.events[event].action {
            Action::Call(op, _) if self.net.ops[*op].is_drop() => "drop",
            Action::Call(op, _) if self.net.ops[*op].has_future() => "wait",
            Action::Call(..) => "call",
            Action::Create(..) => "create",
            Action::Poll(_, Waker::Same) => "poll",
            Action::Poll(_, Waker::New) => "poll_with_new_waker",
            Action::Await(_) => "resume",
            Action::Cancel(_) => "cancel",
        }
    }

    /// The inputs of an event that are `Option`s, each once.
    pub fn optional_inputs(&self, event: EventId) -> Vec<(VarId, Passing)> {
        let mut optional = Vec::new();
        for input in self.scenario.events[event].inputs(self.net) {
            if !self.replay.is_certain(input.0) && !optional.contains(&input) {
                optional.push(input);
            }
        }
        optional
    }

    /// The future that this event is sure to complete, if any. The code must drop its variable at
    /// once, or the future's borrows would outlast the call.
    pub fn ended_future(&self, event: EventId) -> Option<VarId> {
        match self.scenario.events[event].action {
            Action::Poll(future, _) if self.replay.ends_future(self.scenario, event) => {
                Some(future)
            }
            _ => None,
        }
    }

    pub fn name(&self, var: VarId) -> &'a str {
        &self.scenario.vars[var].name
    }

    pub fn printer(&self) -> Printer<'a> {
        Printer {
            net: self.net,
            scenario: self.scenario,
        }
    }

    fn statements(&self, event: EventId, calls: Calls) -> Vec<String> {
        let outputs = self.outputs(event);
        let optional = self.optional_inputs(event);
        let value = self.results(event, &self.marker(event, calls), &outputs);
        let statement = match (optional.is_empty(), outputs.is_empty()) {
            (true, true) => format!("{value};"),
            (true, false) => format!("let {} = {value};", self.pattern(&outputs)),
            (false, true) => format!(
                "{} {}",
                self.condition(&optional),
                block(&[format!("{value};")])
            ),
            (false, false) => format!(
                "let {} = {} {} else {};",
                self.pattern(&outputs),
                self.condition(&optional),
                block(&[value]),
                block(&[tuple(outputs.iter().map(|_| "None"))])
            ),
        };
        let release = self
            .ended_future(event)
            .map(|future| format!("drop({});", self.name(future)));
        [statement].into_iter().chain(release).collect()
    }

    fn condition(&self, optional: &[(VarId, Passing)]) -> String {
        let patterns = optional
            .iter()
            .map(|(var, _)| format!("Some({})", self.name(*var)));
        let values = match optional {
            // The braces move the whole `Option`. Without them only its contents would move, and
            // the borrow checker would treat what it borrows as still borrowed.
            [(var, Passing::Moved)] => format!("{{ {} }}", self.name(*var)),
            _ => tuple(
                optional
                    .iter()
                    .map(|(var, passing)| format!("{}{}", sigil(*passing), self.name(*var))),
            ),
        };
        format!("if let {} = {values}", tuple(patterns))
    }

    fn race(&self, calls: Calls) -> String {
        let kept: Vec<_> = self
            .scenario
            .tasks()
            .map(|task| self.kept_by(task))
            .collect();
        let tasks = self.scenario.tasks().zip(&kept).map(|(task, kept)| {
            let events = self.scenario.events_of(task);
            let mut lines: Vec<_> = events
                .flat_map(|event| self.statements(event, calls))
                .collect();
            lines.push(format!(
                "Some({})",
                tuple(kept.iter().map(|var| self.name(*var)))
            ));
            format!("|t| {},", block(&lines))
        });
        let call = format!(
            "t.par{}(\n{}\n)?;",
            kept.len(),
            indented(&tasks.collect::<Vec<_>>())
        );
        if kept.iter().all(Vec::is_empty) {
            call
        } else {
            format!(
                "let {} = {call}",
                tuple(kept.iter().map(|kept| self.pattern(kept)))
            )
        }
    }

    /// The variables that a task creates and does not consume. Its closure returns them, for the
    /// events after the race.
    fn kept_by(&self, task: Task) -> Vec<VarId> {
        let mut kept = Vec::new();
        for event in self.scenario.events_of(task) {
            let inputs = || self.scenario.events[event].inputs(self.net);
            kept.retain(|var| {
                self.ended_future(event) != Some(*var)
                    && inputs().all(|input| input != (*var, Passing::Moved))
            });
            kept.extend(self.outputs(event));
        }
        kept
    }

    fn outputs(&self, event: EventId) -> Vec<VarId> {
        let mut outputs: Vec<_> = self.scenario.events[event].outputs().collect();
        outputs.sort();
        outputs.dedup();
        outputs
    }

    fn pattern(&self, vars: &[VarId]) -> String {
        tuple(vars.iter().map(|var| {
            let mut uses = self
                .scenario
                .events
                .iter()
                .flat_map(|event| event.inputs(self.net));
            let mutable = uses.any(|input| input == (*var, Passing::Exclusive));
            format!("{}{}", if mutable { "mut " } else { "" }, self.name(*var))
        }))
    }
}

/// The `&` or `&mut ` before an argument that is passed in this way.
pub fn sigil(passing: Passing) -> &'static str {
    match passing {
        Passing::Shared => "&",
        Passing::Exclusive => "&mut ",
        Passing::Moved => "",
    }
}

/// `()`, `a` or `(a, b)`.
fn tuple(parts: impl IntoIterator<Item: ToString>) -> String {
    let parts: Vec<_> = parts.into_iter().map(|part| part.to_string()).collect();
    match parts.as_slice() {
        [only] => only.clone(),
        _ => format!("({})", parts.join(", ")),
    }
}

fn block(lines: &[String]) -> String {
    format!("{{\n{}\n}}", indented(lines))
}

fn indented(lines: &[String]) -> String {
    format!("    {}", lines.join("\n").replace('\n', "\n    "))
}
