//! Draws a log as a table: a column for each task, and time running down.

use syncpetri_model::firing::Phase;
use syncpetri_model::scenario::{Action, MAX_TASKS, Task};
use syncpetri_model::{EventId, Outcome};

use crate::log::{Exit, Record};
use crate::oracle::{Failure, Oracle};

/// The middle of a longer table is left out.
const MAX_ROWS: usize = 40;

#[derive(PartialEq)]
enum Row {
    Fork,
    Join,
    Cell(Task, String),
}

struct Timeline<'a> {
    oracle: Oracle<'a>,
    rows: Vec<Row>,
    /// Each task's current event, after the number that it was given.
    current: [(usize, Option<EventId>); MAX_TASKS + 1],
    wakes: Vec<usize>,
}

pub(super) fn draw(oracle: Oracle<'_>, log: &[Record], failure: &Failure) -> String {
    let mut timeline = Timeline {
        oracle,
        rows: Vec::new(),
        current: Default::default(),
        wakes: Vec::new(),
    };
    log[..failure.shown_by]
        .iter()
        .for_each(|record| timeline.read(record));
    timeline.rows.dedup();
    timeline.render()
}

impl Timeline<'_> {
    fn read(&mut self, record: &Record) {
        match record {
            Record::Begin(task, mark, _) => {
                self.current[task.index()] = (mark.0, mark.event(self.oracle.scenario))
            }
            Record::Enter(task, Phase::Create) if self.is_awaited(*task) => {}
            Record::Enter(task, _) => self
                .rows
                .push(Row::Cell(*task, format!("{} ...", self.label(*task)))),
            Record::Exit(task, Exit::Done) if self.is_awaited(*task) => {}
            Record::Exit(task, exit) => self.conclude(*task, &self.result(*task, exit)),
            Record::Crash(Some(task), _) if self.is_last_row_of(*task) => {
                self.conclude(*task, " -> panics")
            }
            Record::Woken(call) if !self.wakes.contains(&call.0) => self.wakes.push(call.0),
            Record::Fork(_) => self.rows.push(Row::Fork),
            Record::Join => self.rows.push(Row::Join),
            _ => {}
        }
    }

    fn is_awaited(&self, task: Task) -> bool {
        let action = self.current[task.index()]
            .1
            .map(|event| &self.oracle.scenario.events[event].action);
        matches!(action, Some(Action::Call(op, _)) if self.oracle.model.net().ops[*op].is_async())
    }

    fn is_last_row_of(&self, task: Task) -> bool {
        matches!(self.rows.last(), Some(Row::Cell(owner, text)) if *owner == task && text.ends_with("..."))
    }

    fn conclude(&mut self, task: Task, result: &str) {
        let wakes: Vec<_> = self.wakes.drain(..).map(|call| call.to_string()).collect();
        let wakes = if wakes.is_empty() {
            String::new()
        } else {
            format!(" (wakes {})", wakes.join(", "))
        };
        let label = if self.is_last_row_of(task) {
            self.rows.pop();
            self.label(task)
        } else {
            format!("{}: ... returns", self.current[task.index()].0)
        };
        self.rows
            .push(Row::Cell(task, format!("{label}{result}{wakes}")));
    }

    fn label(&self, task: Task) -> String {
        let (number, event) = self.current[task.index()];
        let action = event.map_or_else(
            || "?".to_owned(),
            |event| self.oracle.printer().event(event),
        );
        format!("{number}: {action}")
    }

    fn result(&self, task: Task, exit: &Exit) -> String {
        let (reported, observed) = match exit {
            Exit::Done => return String::new(),
            Exit::Pending => return " -> Pending".to_owned(),
            Exit::Returned(reported, observed) => (reported, observed),
        };
        let net = self.oracle.model.net();
        let op = self.current[task.index()]
            .1
            .map(|event| self.oracle.scenario.op_of(event));
        let op = op.filter(|op| net.ops[*op].name == *reported);
        let class = op.and_then(|op| {
            net.ops[op]
                .classes
                .position(|class| class.name == observed.class)
        });
        match op.zip(class) {
            Some((op, _))
                if net.ops[op].classes.len() == 1
                    && observed.values.is_empty()
                    && !net.ops[op].is_async() =>
            {
                String::new()
            }
            Some((op, class)) => format!(
                " -> {}",
                self.oracle.printer().outcome(
                    op,
                    &Outcome {
                        class,
                        values: observed.values.clone()
                    }
                )
            ),
            None => format!(" -> {}", observed.class),
        }
    }

    fn render(mut self) -> String {
        if self.rows.len() > MAX_ROWS {
            let omitted = MAX_ROWS / 4..self.rows.len() - MAX_ROWS * 3 / 4;
            let note = Row::Cell(Task::MAIN, format!("({} more rows)", omitted.len()));
            self.rows.splice(omitted, [note]);
        }
        let mut widths = [0; MAX_TASKS + 1];
        for row in &self.rows {
            if let Row::Cell(task, text) = row {
                widths[task.index()] = widths[task.index()]
                    .max(text.chars().count())
                    .max("task 1".len());
            }
        }
        let columns = widths
            .iter()
            .rposition(|width| *width > 0)
            .unwrap_or(0)
            .max(self.oracle.scenario.tasks().len());
        let widths: Vec<_> = widths[1..=columns]
            .iter()
            .map(|width| "task 1".len().max(*width))
            .collect();
        let line = |cell: &dyn Fn(usize) -> String| {
            let cells: Vec<_> = (1..)
                .zip(&widths)
                .map(|(task, &width)| format!("{:width$}", cell(task)))
                .collect();
            cells.join(" | ").trim_end().to_owned()
        };
        let total = widths.iter().map(|width| width + 3).sum::<usize>().max(24);
        let mut lines = Vec::new();
        for row in &self.rows {
            match row {
                Row::Fork => lines.extend([
                    format!("{:-<total$}", "-- race "),
                    line(&|task| format!("task {task}")),
                ]),
                Row::Join => lines.push(format!("{:-<total$}", "-- follow-up ")),
                Row::Cell(Task::MAIN, text) => lines.push(text.clone()),
                Row::Cell(owner, text) => lines.push(line(&|task| {
                    if task == owner.index() {
                        text.clone()
                    } else {
                        String::new()
                    }
                })),
            }
        }
        lines.join("\n")
    }
}
