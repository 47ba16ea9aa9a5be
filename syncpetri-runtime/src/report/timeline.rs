//! Turns a rejected log into the rows of a timeline.

use std::mem::take;

use syncpetri_model::net::{Class, Payload};
use syncpetri_model::scenario::{Action, MAX_TASKS, Task};
use syncpetri_model::{ClassId, EventId};
use syncpetri_protocol::inert;
use syncpetri_suite::timeline::{Cell, Row};

use crate::oracle::{Failure, Layer, Oracle, counted};
use crate::record::log::{Crash, Exit, Mark, Record};
use crate::record::observe::Observed;

/// The middle of a longer timeline is left out.
const MAX_ROWS: usize = 40;

struct Timeline<'a> {
    oracle: Oracle<'a>,
    lines: Vec<Line>,
    /// How many records have been read.
    length: usize,
    current: [Option<Mark>; MAX_TASKS + 1],
    /// For each task that is in the library, the position of the line that says so.
    inside: [Option<usize>; MAX_TASKS + 1],
    /// The calls that the one running call has woken.
    wakes: Vec<Mark>,
}

struct Line {
    row: Row,
    event: Option<EventId>,
    /// The length of the log at this point.
    length: usize,
}

pub(super) fn rows(oracle: Oracle<'_>, log: &[Record], failure: &Failure) -> Vec<Row> {
    let log = &log[..failure.shown_by];
    let mut timeline = Timeline {
        oracle,
        lines: Vec::new(),
        length: 0,
        current: Default::default(),
        inside: Default::default(),
        wakes: Vec::new(),
    };
    log.iter().for_each(|record| timeline.read(record));
    let mut lines = timeline.lines;
    // A future that wakes itself is polled many times alike.
    lines.dedup_by(|later, earlier| later.row == earlier.row);
    let culprit = lines.iter().rposition(|line| match line.event {
        // A call that is left waiting is named after the event that started it.
        Some(event) if failure.mismatch.layer() == Some(Layer::Liveness) => {
            [Some(event), Some(oracle.scenario.call_of(event).0)].contains(&failure.event)
        }
        event => event.is_some() && event == failure.event,
    });
    let markings = match failure.mismatch.layer() {
        Some(Layer::Structural) => Vec::new(),
        _ if !oracle.has_model => Vec::new(),
        _ => oracle.markings_along(log),
    };
    let middle = MAX_ROWS / 4..lines.len().saturating_sub(MAX_ROWS * 3 / 4);
    let mut rows = Vec::new();
    let mut omitted = 0;
    for (position, mut line) in lines.into_iter().enumerate() {
        if let Row::Cell(cell) = &mut line.row {
            cell.fails = Some(position) == culprit;
            if !cell.fails && middle.contains(&position) {
                omitted += 1;
                continue;
            }
            let marking = markings.iter().find(|(at, _)| *at == line.length);
            cell.marking =
                marking.map_or_else(Vec::new, |(_, marking)| oracle.marking_parts(marking));
        }
        if omitted > 0 {
            rows.push(Row::Aside(counted(take(&mut omitted), "more row")));
        }
        rows.push(line.row);
    }
    rows
}

impl Timeline<'_> {
    fn read(&mut self, record: &Record) {
        self.length += 1;
        match record {
            Record::Begin(task, mark, _) => self.current[task.index()] = Some(*mark),
            Record::Enter(task, _) => {
                self.inside[task.index()] = Some(self.lines.len());
                self.push_cell(*task, format!("{} ...", self.label(*task)));
            }
            // Omit the row for the creation of an awaited call, unless other rows came in between.
            Record::Exit(task, Exit::Done) if self.is_awaited(*task) && self.is_latest(*task) => {
                self.inside[task.index()] = None;
                self.lines.pop();
            }
            Record::Exit(task, exit) => self.conclude(*task, self.result(*task, exit)),
            Record::Unwound(task) if self.inside[task.index()].is_some() => {
                self.conclude(*task, Some("unwinds".to_owned()));
            }
            Record::Crash(task, crash) => {
                let is_inside = |task: &Task| self.inside[task.index()].is_some();
                let tasks = (0..=MAX_TASKS as u8).map(Task);
                if let Some(task) = task.iter().copied().chain(tasks).find(is_inside) {
                    self.conclude(task, Some(crash_text(crash).to_owned()));
                }
            }
            Record::Woken(call) if self.inside.iter().flatten().count() > 1 => {
                self.push(Row::Aside(format!("call {} is woken", call.0)), None);
            }
            Record::Woken(call) if !self.wakes.contains(call) => self.wakes.push(*call),
            Record::Fork(tasks) => self.push(Row::Fork(*tasks), None),
            Record::Join => self.push(Row::Join, None),
            _ => {}
        }
    }

    fn event(&self, task: Task) -> Option<EventId> {
        self.current[task.index()]?.event(self.oracle.scenario)
    }

    fn is_awaited(&self, task: Task) -> bool {
        let Oracle {
            model, scenario, ..
        } = self.oracle;
        let action = self.event(task).map(|event| &scenario.events[event].action);
        matches!(action, Some(Action::Call(op, _)) if model.net().ops[*op].can_wait())
    }

    /// Whether nothing has come after the start of the task's call.
    fn is_latest(&self, task: Task) -> bool {
        self.inside[task.index()].is_some_and(|start| start + 1 == self.lines.len())
    }

    /// Ends the task's call, on the line that started it if possible.
    fn conclude(&mut self, task: Task, result: Option<String>) {
        let mut text = if self.is_latest(task) {
            self.lines.pop();
            self.label(task)
        } else {
            format!("... {}", self.label(task))
        };
        self.inside[task.index()] = None;
        text.extend(result.map(|result| format!(" -> {result}")));
        if !self.wakes.is_empty() {
            let calls = self.wakes.drain(..).map(|call| format!("call {}", call.0));
            text += &format!(" (wakes {})", calls.collect::<Vec<_>>().join(", "));
        }
        self.push_cell(task, text);
    }

    fn push_cell(&mut self, task: Task, text: String) {
        let cell = Cell {
            task,
            text,
            fails: false,
            marking: Vec::new(),
        };
        self.push(Row::Cell(cell), self.event(task));
    }

    fn push(&mut self, row: Row, event: Option<EventId>) {
        let length = self.length;
        self.lines.push(Line { row, event, length });
    }

    fn label(&self, task: Task) -> String {
        let printer = self.oracle.printer();
        let events = &self.oracle.scenario.events;
        let action = self.event(task).map(|event| match events[event].action {
            Action::Create(..) => printer.event(event),
            _ => printer.action(event),
        });
        let number = self.current[task.index()].map_or(0, |mark| mark.0);
        format!("{number}: {}", action.as_deref().unwrap_or("?"))
    }

    fn result(&self, task: Task, exit: &Exit) -> Option<String> {
        let (reported, observed) = match exit {
            Exit::Done => return None,
            Exit::Pending => return Some("Pending".to_owned()),
            Exit::Returned(reported, observed) => (reported, observed),
        };
        if let Some(text) = observed.text() {
            return (text != "()").then(|| inert(text));
        }
        let known = self.event(task).and_then(|event| {
            let op = &self.oracle.model.net().ops[self.oracle.scenario.op_of(event)];
            let class = op.classes.position(|class| class.name == observed.class)?;
            (op.name == *reported).then_some((event, op, class))
        });
        let Some((event, op, class)) = known else {
            return Some(observed.class.to_owned());
        };
        let results = self.results(event, class, observed);
        match (observed.class, results.len()) {
            (Class::DONE, 0) if op.classes.len() == 1 && !op.can_wait() => None,
            (class, 0) => Some(class.to_owned()),
            (Class::DONE, 1) => Some(results.concat()),
            (class, _) => Some(format!("{class}({})", results.join(", "))),
        }
    }

    /// The values of an outcome, and its handles under the names of their variables.
    fn results(&self, event: EventId, class: ClassId, observed: &Observed) -> Vec<String> {
        let net = self.oracle.model.net();
        let scenario = self.oracle.scenario;
        let mut vars = scenario.events[event].bound_by(class).iter();
        let mut values = observed.values.iter();
        let result = |payload: &Payload| match payload {
            Payload::Handle(kind) => {
                let var = vars.next().map(|var| &scenario.vars[*var].name);
                Some(var.unwrap_or(&net.handles[*kind].name).clone())
            }
            Payload::Value(_) => Some(self.oracle.printer().value(values.next()?)),
        };
        let payload = &net.ops[scenario.op_of(event)].classes[class].payload;
        payload.iter().filter_map(result).collect()
    }
}

fn crash_text(crash: &Crash) -> &'static str {
    match crash {
        Crash::Panic(_) => "panics",
        Crash::DataRace(_) => "data race",
        Crash::Memory(_) => "stopped at the fault",
        Crash::Deadlock => "never returns",
        Crash::Overdue(_) => "has not returned",
        Crash::OutOfMemory(_) => "takes too much memory",
        Crash::Died(_) => "the process ends",
        Crash::Spin => "spins",
        _ => "cannot run",
    }
}
