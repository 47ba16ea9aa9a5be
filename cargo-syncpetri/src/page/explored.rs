//! The section on the tests that `cargo syncpetri test` has explored.

use syncpetri_harness::results::{Outcome, Record};

use super::{collapsible, table};
use crate::explore::{Summary, is_failure};
use crate::picture::{Element, element};

pub(super) fn section(summary: &Summary) -> Element {
    let hint = format!(
        "The latest run of `cargo syncpetri test` {}.",
        summary.headline()
    );
    let binaries = summary.binary_notes().map(|note| element("p").text(note));
    element("section")
        .child(element("h2").text("Tests"))
        .child(element("p").class("hint").prose(&hint))
        .children(summary.tests.iter().filter_map(finding))
        .child(table(
            "",
            ["package", "test", "source", "result", "remarks"],
            summary.tests.iter().map(row),
        ))
        .children(binaries)
}

fn finding(test: &Record) -> Option<Element> {
    let Outcome::Failed { report } = &test.outcome else {
        return None;
    };
    let parts = [
        element("summary").text(&test.test),
        element("pre").text(report),
    ];
    Some(collapsible(true).class("finding").children(parts))
}

fn row(test: &Record) -> Element {
    let (result, remarks): (_, Vec<&str>) = match &test.outcome {
        Outcome::Passed {
            summary,
            is_complete,
            warnings,
            ..
        } => {
            let lines = [summary].into_iter().chain(warnings).map(String::as_str);
            (
                if *is_complete {
                    "passed"
                } else {
                    "passed in part"
                },
                lines.collect(),
            )
        }
        Outcome::Failed { report } => ("failed", report.lines().take(1).collect()),
        Outcome::NotExplored {
            reason,
            has_passed: true,
        } => ("not explored", vec![reason]),
        Outcome::NotExplored {
            reason,
            has_passed: false,
        } => ("not explored, and failed", vec![reason]),
    };
    let class = match &test.outcome {
        _ if is_failure(test) => "bad",
        Outcome::NotExplored { .. } => "unseen",
        _ => "good",
    };
    element("tr")
        .children([&test.package, &test.test, &test.place].map(|text| element("td").text(text)))
        .child(element("td").class(class).text(result))
        .child(element("td").children(remarks.into_iter().map(|line| element("div").prose(line))))
}
