//! One execution as rows, with time running down. The runtime prints them, and the command draws them.

use serde::{Deserialize, Serialize};

use syncpetri_model::scenario::Task;

/// One moment of an execution.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Row {
    /// The race starts, with this many tasks.
    Fork(usize),
    /// The race is over.
    Join,
    /// A task does something.
    Cell(Cell),
    /// A remark that belongs to no task.
    Aside(String),
}

/// A call, or its start or its end if others come in between.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Cell {
    /// Who makes it.
    pub task: Task,
    /// The event and its result.
    pub text: String,
    /// Whether the failure shows here.
    pub fails: bool,
    /// The parts of a marking that fits after it; none if a call is running then.
    pub marking: Vec<String>,
}

impl Row {
    /// How many tasks the race has at least, going by this row.
    pub fn tasks(&self) -> usize {
        match self {
            Self::Fork(tasks) => *tasks,
            Self::Cell(cell) => cell.task.index(),
            Self::Join | Self::Aside(_) => 0,
        }
    }
}
