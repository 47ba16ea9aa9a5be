//! The report: one HTML page that loads nothing and runs no script.

mod coverage;
mod explored;
mod finding;
mod lines;
mod run;

use std::collections::BTreeSet;

use syncpetri_suite::TestResult;

pub use self::run::SuiteRun;
use crate::explore::Summary;
use crate::picture::{self, CaseCoverage, Element, NetPicture, Operation, element};
use crate::ui::counted;

/// How many findings of a suite are expanded when the page opens. The rest are collapsed.
const OPEN_FINDINGS: usize = 3;

pub fn render(runs: &[SuiteRun<'_>], tests: Option<&Summary>) -> String {
    let meta = |key, name, content| element("meta").set(key, name).set("content", content);
    let style = element("style").verbatim(include_str!("page.css"));
    let head = element("head").children([
        element("meta").set("charset", "utf-8"),
        meta("name", "viewport", "width=device-width, initial-scale=1"),
        meta(
            "http-equiv",
            "Content-Security-Policy",
            "default-src 'none'; style-src 'unsafe-inline'",
        ),
        element("title").text("SyncPetri report"),
        style.verbatim(picture::STYLE),
    ]);
    let body = element("body")
        .child(element("h1").text("SyncPetri report"))
        .children((!runs.is_empty()).then(|| overview(runs)))
        .children(tests.map(explored::section))
        .children(runs.iter().map(section));
    let html = element("html").set("lang", "en").children([head, body]);
    format!("<!doctype html>\n{html}")
}

/// A table that scrolls sideways if it must.
fn table<'a>(
    class: &str,
    headings: impl IntoIterator<Item = &'a str>,
    rows: impl IntoIterator<Item = Element>,
) -> Element {
    let headings = headings
        .into_iter()
        .map(|text| element("th").child(element("span").text(text)));
    let head = element("thead").child(element("tr").children(headings));
    let table = element("table")
        .class(class)
        .children([head, element("tbody").children(rows)]);
    element("div").class("scroll").child(table)
}

fn heading(text: impl std::fmt::Display, explanation: &str) -> [Element; 2] {
    [
        element("h3").text(text),
        element("p").class("hint").text(explanation),
    ]
}

fn overview(runs: &[SuiteRun<'_>]) -> Element {
    let rows = runs.iter().map(|run| {
        let link = element("a").set("href", format!("#{}", run.suite.export.module_path));
        let (seen, unseen) = cases(run);
        let engines: BTreeSet<_> = run
            .tests
            .iter()
            .flat_map(|test| &test.granularities)
            .map(String::as_str)
            .collect();
        let engines = engines
            .into_iter()
            .map(|engine| element("div").text(engine));
        let number = |text: String| element("td").class("number").text(text);
        element("tr").children([
            element("td").child(link.text(&run.suite.name)),
            element("td")
                .class(if run.passed() { "good" } else { "bad" })
                .text(run.verdict()),
            number(run.total(|test| test.scenarios).to_string()),
            number(run.total(|test| test.executions).to_string()),
            number(format!("{} of {}", seen.len(), seen.len() + unseen.len())),
            element("td").children(engines),
        ])
    });
    table(
        "",
        [
            "suite",
            "result",
            "scenarios",
            "executions",
            "cases seen",
            "engines",
        ],
        rows,
    )
}

/// The cases that some test saw, and those that none did.
fn cases<'a>(run: &'a SuiteRun<'_>) -> (BTreeSet<&'a str>, BTreeSet<&'a str>) {
    let seen = run.names(|test| &test.observed);
    let runnable = run.runnable_ops();
    let ops = &run.suite.net().ops;
    let could_run = |case: &&str| {
        runnable
            .iter()
            .any(|op| case.split("::").next() == Some(&ops[*op].name))
    };
    let unseen = &run.names(|test| &test.unobserved) - &seen;
    (seen, unseen.into_iter().filter(could_run).collect())
}

fn section(run: &SuiteRun<'_>) -> Element {
    let suite = run.suite;
    let findings = run.findings();
    let instances: Vec<_> = suite
        .instances
        .models
        .iter()
        .map(|model| model.name())
        .collect();
    let origin = format!("{} in {}", instances.join(", "), suite.export.file);
    let transcript = run.failure.iter().map(|transcript| {
        let unexplained = findings
            .iter()
            .all(|group| group.printed.accepted.is_some());
        let summary = element("summary").text("What the tests printed");
        collapsible(unexplained).children([summary, element("pre").text(transcript)])
    });
    element("section")
        .set("id", &suite.export.module_path)
        .child(element("h2").text(&suite.name))
        .child(element("p").class("hint").text(origin))
        .child(element("h3").text(format!("Result: {}", run.verdict())))
        .children(
            (0..)
                .zip(&findings)
                .map(|(rank, group)| finding::render(group, rank < OPEN_FINDINGS)),
        )
        .children(transcript)
        .children(gaps(run))
        .children(lines::unreached(run))
        .children(coverage::preconditions(run))
        .children(coverage::cancellations(run))
        .children(coverage::orders(run))
        .children(net(run))
}

/// A `<details>` element, which is expanded at first if `open`.
fn collapsible(open: bool) -> Element {
    if open {
        element("details").set("open", "")
    } else {
        element("details")
    }
}

/// The section that lists what the run did not test.
fn gaps(run: &SuiteRun<'_>) -> [Element; 2] {
    let stopped = run.tests.iter().filter(|test| test.stopped_early);
    let lists = [
        ("Cases never seen", cases(run).1),
        (
            "Left out, as the adapter has no function for them",
            run.names(|test| &test.left_out),
        ),
        (
            "Left to the preempt and threads engines",
            run.names(|test| &test.skipped),
        ),
        (
            "Stopped before the end of their budget",
            stopped
                .map(|test: &TestResult| test.test.as_str())
                .collect(),
        ),
    ];
    let lists = lists.into_iter().filter(|(_, names)| !names.is_empty());
    let mut items: Vec<_> = lists
        .map(|(title, names)| {
            let names: Vec<_> = names.into_iter().collect();
            format!("{title}: {}", names.join(", "))
        })
        .collect();
    let cut_short = run.total(|test| test.cut_short);
    items.extend((cut_short > 0).then(|| {
        format!(
            "Cut short before every schedule had run: {}",
            counted(cut_short, "scenario")
        )
    }));
    items.extend(run.suite.export.manifest.problems.iter().cloned());
    let list = if items.is_empty() {
        element("p").text("Nothing.")
    } else {
        element("ul").children(items.iter().map(|item| element("li").prose(item)))
    };
    [element("h3").text("Left out or cut short"), list]
}

fn net(run: &SuiteRun<'_>) -> impl Iterator<Item = Element> {
    let net = run.suite.net();
    let picture = NetPicture::new(&run.suite.instances.models[0]);
    let seen = run.names(|test| &test.observed);
    let panel = |operation: &Operation| {
        let op = &net.ops[operation.id];
        operation.inline(
            |class| match format!("{}::{}", op.name, op.classes[class].name) {
                // Coverage is recorded from outcomes, and neither a drop nor a panic returns one.
                _ if op.is_drop() || Some(class) == op.panic_class() => CaseCoverage::NotShown,
                case if seen.contains(case.as_str()) => CaseCoverage::Seen,
                _ => CaseCoverage::Unseen,
            },
        )
    };
    let explanation = format!(
        "The initial marking of {}, then each operation. An arrow moves tokens, and a dashed line reads. \
         A case is green if it was seen, and amber with a dashed border if not.",
        picture.title
    );
    let panels = element("div")
        .class("panels")
        .children(picture.operations.iter().map(panel));
    heading("The net, and its cases", &explanation)
        .into_iter()
        .chain([picture.inline_marking(1100), panels])
}
