//! Prints a timeline as a table, with a column for each task of the race.

use syncpetri_model::scenario::Task;
use syncpetri_suite::timeline::{Cell, Row};

const SHORTEST_RULE: usize = 24;

pub(super) fn lines(rows: &[Row]) -> Vec<String> {
    let widths = widths(rows);
    let columns = |text_of: &dyn Fn(usize) -> String| {
        let padded = |(task, &width)| format!("{:width$}", text_of(task));
        let cells: Vec<_> = (1..).zip(&widths).map(padded).collect();
        cells.join(" | ").trim_end().to_owned()
    };
    let total = widths.iter().map(|width| width + 3).sum::<usize>();
    let rule = |title: &str| format!("{title:-<0$}", total.max(SHORTEST_RULE));
    let mut lines = Vec::new();
    for row in rows {
        match row {
            Row::Fork(_) => lines.extend([rule("-- race "), columns(&heading)]),
            Row::Join => lines.push(rule("-- follow-up ")),
            Row::Aside(text) => lines.push(format!("({text})")),
            Row::Cell(cell) if cell.task == Task::MAIN => lines.push(text(cell)),
            Row::Cell(cell) => lines.push(columns(&|task| {
                if task == cell.task.index() {
                    text(cell)
                } else {
                    String::new()
                }
            })),
        }
    }
    lines
}

/// The width of each task's column.
fn widths(rows: &[Row]) -> Vec<usize> {
    let tasks = rows.iter().map(Row::tasks);
    let width = |task: usize| {
        let texts = rows.iter().filter_map(|row| match row {
            Row::Cell(cell) if cell.task.index() == task => Some(text(cell).chars().count()),
            _ => None,
        });
        texts.fold(heading(task).len(), usize::max)
    };
    (1..=tasks.max().unwrap_or(0)).map(width).collect()
}

fn heading(task: usize) -> String {
    format!("task {task}")
}

fn text(cell: &Cell) -> String {
    format!("{}{}", cell.text, if cell.fails { "  <--" } else { "" })
}
