//! A finding as a timeline: a lane for each task, beside the marking.

use syncpetri_model::scenario::Task;
use syncpetri_suite::timeline::{Cell, Row};

use super::run::FindingGroup;
use super::{collapsible, table};
use crate::picture::{Element, element};

pub(super) fn render(group: &FindingGroup<'_>, open: bool) -> Element {
    let finding = group.printed;
    let layer = finding.layer.iter().map(|layer| format!(", {layer} layer"));
    let kind = format!("{:?}{}", finding.verdict, layer.collect::<String>());
    let badge = element("span").class("badge").text(kind);
    let summary = element("summary")
        .child(badge)
        .text(" ")
        .prose(&finding.summary);
    let reason = finding
        .accepted
        .iter()
        .map(|reason| element("p").text(format!("Accepted: {reason}")));
    let notes = finding
        .notes
        .iter()
        .map(|note| element("li").class("note").prose(note));
    let tests = group.tests.iter().copied().collect::<Vec<_>>().join(", ");
    collapsible(open && finding.accepted.is_none())
        .class(if finding.accepted.is_some() {
            "finding accepted"
        } else {
            "finding"
        })
        .child(summary)
        .children(reason)
        .child(timeline(&finding.timeline))
        .child(element("ul").children(notes))
        .child(
            element("p")
                .class("hint")
                .text(format!("Found by {tests}. The witness:")),
        )
        .child(element("pre").text(&finding.witness))
}

fn timeline(rows: &[Row]) -> Element {
    let lanes = rows.iter().map(Row::tasks).max().unwrap_or(0);
    let mut before: &[String] = &[];
    let full_width_cell = |class, text: &str| {
        element("td")
            .class(class)
            .set("colspan", lanes + 2)
            .text(text)
    };
    let rows = rows.iter().map(|row| {
        element("tr").children(match row {
            Row::Fork(_) => vec![full_width_cell("rule", "race")],
            Row::Join => vec![full_width_cell("rule", "follow-up")],
            Row::Aside(text) => vec![full_width_cell("hint", text)],
            Row::Cell(cell) => {
                let marking = marking(&cell.marking, before);
                if !cell.marking.is_empty() {
                    before = &cell.marking;
                }
                let tasks = (0..=lanes).map(|task| lane(cell, task));
                tasks.chain([marking]).collect()
            }
        })
    });
    let tasks = (0..=lanes).map(|task| {
        if task == Task::MAIN.index() {
            "main".to_owned()
        } else {
            format!("task {task}")
        }
    });
    let headings: Vec<_> = tasks.chain(["marking after".to_owned()]).collect();
    table("timeline", headings.iter().map(String::as_str), rows)
}

fn lane(cell: &Cell, task: usize) -> Element {
    let class = if cell.fails { "event fails" } else { "event" };
    let event = (cell.task.index() == task).then(|| element("code").class(class).text(&cell.text));
    element("td").class("lane").children(event)
}

/// The parts of a marking, with those in bold that differ from the one `before`.
fn marking(parts: &[String], before: &[String]) -> Element {
    let part = |part: &String| {
        let changed = !before.is_empty() && !before.contains(part);
        element(if changed { "b" } else { "span" }).text(part)
    };
    element("td")
        .class("marking")
        .children(parts.iter().map(part))
}
