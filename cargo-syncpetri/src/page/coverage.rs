//! The tables of broken preconditions, cancellations and conflict orders.

use syncpetri_model::net::{Net, Passing, Rule, RuleKind, Stmt};
use syncpetri_model::{ClassId, HandleId, OpId};
use syncpetri_suite::coverage::Moment;
use syncpetri_synthesis::conflict::Conflicts;

use super::{SuiteRun, heading, table};
use crate::picture::{Element, element, operation_name};

pub(super) fn preconditions(run: &SuiteRun<'_>) -> Vec<Element> {
    let net = run.suite.net();
    let broken = &run.coverage.broken;
    let mut rows = Vec::new();
    let mut seen = 0;
    let mut total = 0;
    for op in run.runnable_ops() {
        let mut conditions = conditions(net, op);
        for (_, text) in broken.iter().filter(|(broken_op, _)| *broken_op == op) {
            if !conditions.contains(&text.as_str()) {
                conditions.push(text);
            }
        }
        let chips = conditions.iter().map(|text| {
            let was_broken = broken.contains(&(op, (*text).to_owned()));
            (seen, total) = (seen + usize::from(was_broken), total + 1);
            chip(was_broken, text)
        });
        let cells = [name(net, op), element("td").children(chips)];
        rows.extend((!conditions.is_empty()).then(|| element("tr").children(cells)));
    }
    let title = format!("Broken preconditions: {seen} of {total}");
    let explanation = "The conditions of each operation's successful case, and whether a call was refused or kept waiting while one was false.";
    titled(
        title,
        explanation,
        total,
        table("", ["operation", "conditions"], rows),
    )
}

/// The guards and takes of the successful case, and of the first step towards it.
fn conditions(net: &Net, op: OpId) -> Vec<&str> {
    let succeeds =
        |rule: &&Rule| matches!(rule.kind, RuleKind::Case(class, _) if class == ClassId::new(0));
    let start = &net.states[net.ops[op].start].rules;
    let rules = match start.iter().find(succeeds) {
        Some(case) => vec![case],
        None => {
            let step = start
                .iter()
                .find(|rule| rule.kind == RuleKind::Step && !rule.optional);
            let states = net.states.iter().filter(|state| state.op == op);
            step.into_iter()
                .chain(states.flat_map(|state| &state.rules).find(succeeds))
                .collect()
        }
    };
    let can_fail = net.ops[op].can_wait() || net.ops[op].classes.len() > 1;
    let stmts = rules
        .into_iter()
        .filter(|_| can_fail)
        .flat_map(|rule| &rule.body);
    let texts = stmts.filter_map(|stmt| match stmt {
        Stmt::When(condition) => Some(condition.text.as_str()),
        Stmt::Take { text, .. } => Some(text.as_str()),
        _ => None,
    });
    texts.collect()
}

pub(super) fn cancellations(run: &SuiteRun<'_>) -> Vec<Element> {
    let net = run.suite.net();
    let mut ops = run.runnable_ops();
    ops.retain(|op| net.ops[*op].has_future());
    let mut seen = 0;
    let mut cell = |op: OpId, moment: Moment| {
        let cancelled = run.coverage.cancelled.iter();
        let states = cancelled
            .filter(|(state, dropped_at)| net.states[*state].op == op && *dropped_at == moment);
        let mut chips: Vec<_> = states
            .map(|(state, _)| chip(true, &net.states[*state].name))
            .collect();
        if chips.is_empty() {
            chips.push(chip(false, "never"))
        } else {
            seen += 1
        }
        element("td").children(chips)
    };
    let moments = [Moment::Unpolled, Moment::Waiting, Moment::Woken];
    let rows = ops.iter().map(|op| {
        element("tr")
            .child(name(net, *op))
            .children(moments.map(|moment| cell(*op, moment)))
    });
    let table = table(
        "",
        [
            "operation",
            "before its first poll",
            "while waiting",
            "once woken",
        ],
        rows,
    );
    let total = ops.len() * moments.len();
    let explanation = "The states in which each future was dropped. One that cannot wait is only dropped before its first poll.";
    titled(
        format!("Cancellations: {seen} of {total}"),
        explanation,
        total,
        table,
    )
}

pub(super) fn orders(run: &SuiteRun<'_>) -> Vec<Element> {
    let net = run.suite.net();
    let conflicts = Conflicts::new(run.suite.net());
    let mut ops = run.runnable_ops();
    ops.retain(|op| !net.ops[*op].is_probe());
    let names: Vec<_> = ops.iter().map(|op| operation_name(net, *op)).collect();
    let mut seen = 0;
    let mut total = 0;
    let mut cell = |first: OpId, then: OpId| {
        let raced = run.coverage.orders.contains(&(first, then));
        if !conflicts.between(first, then) || !raced && borrows_prevent_race(net, first, then) {
            return element("td");
        }
        (seen, total) = (seen + usize::from(raced), total + 1);
        let pair = format!(
            "{}, then {}",
            operation_name(net, first),
            operation_name(net, then)
        );
        let (class, mark) = if raced {
            ("seen", "●")
        } else {
            ("unseen", "○")
        };
        element("td").class(class).set("title", pair).text(mark)
    };
    let rows = ops.iter().map(|first| {
        let cells = ops.iter().map(|then| cell(*first, *then));
        element("tr").child(name(net, *first)).children(cells)
    });
    let headings = [""].into_iter().chain(names.iter().map(String::as_str));
    let table = table("matrix", headings, rows);
    let explanation = "● The row's operation raced the column's, and began first. ○ They conflict, but that order was not seen. Blank: they do not conflict, or cannot race.";
    titled(
        format!("Conflict orders: {seen} of {total}"),
        explanation,
        total,
        table,
    )
}

/// Whether the borrow checker keeps the two operations from racing: both take a kind of handle of
/// which only one exists, and at least one of them takes it by `&mut` or by value.
fn borrows_prevent_race(net: &Net, a: OpId, b: OpId) -> bool {
    let is_single = |kind: HandleId| {
        let mut returned = net
            .ops
            .iter()
            .flat_map(|op| &op.classes)
            .flat_map(|class| class.handles());
        let handle = &net.handles[kind];
        handle.max == 1 || handle.initial.len() == 1 && !returned.any(|other| other == kind)
    };
    net.ops[a].handle_params().any(|(_, kind, passing)| {
        let clashes = |(_, other, other_passing): (_, _, Passing)| {
            other == kind && passing.max(other_passing) != Passing::Shared
        };
        is_single(kind) && net.ops[b].handle_params().any(clashes)
    })
}

/// A table under its heading, or nothing if `items`, the number of things to cover, is 0.
fn titled(title: String, explanation: &str, items: usize, table: Element) -> Vec<Element> {
    let parts = heading(title, explanation).into_iter().chain([table]);
    parts.filter(|_| items > 0).collect()
}

fn name(net: &Net, op: OpId) -> Element {
    element("th").child(element("code").text(operation_name(net, op)))
}

/// A small label, coloured by whether the tests have seen what it names.
fn chip(seen: bool, text: &str) -> Element {
    element("code")
        .class(if seen { "chip seen" } else { "chip unseen" })
        .text(text)
}
