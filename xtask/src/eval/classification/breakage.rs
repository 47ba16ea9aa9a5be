//! Mechanical ways to break the code of a cached scenario.

use std::ops::Range;

use anyhow::Result;
use syn::spanned::Spanned;
use syn::visit::{self, Visit};

/// The methods of `Run` that make an event. Each takes its number first.
const MARKERS: [&str; 6] = ["call", "wait", "create", "poll", "cancel", "drop"];

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Breakage {
    OmitsEvent,
    RepeatsEvent,
    SwapsEvents,
    WrongNumber,
    WrongOperation,
    WrongMessage,
    ReturnsEarly,
    RunsRacerBeforeFork,
    WrongCapacity,
    ReportsCallNotMade,
}

/// A statement that is one event and binds nothing.
struct Event {
    bytes: Range<usize>,
    number: Range<usize>,
    /// Where the statement with the race starts, if it is in one.
    fork: Option<usize>,
}

/// Where a file can be broken.
#[derive(Default)]
struct Sites {
    events: Vec<Event>,
    messages: Vec<Range<usize>>,
    capacities: Vec<Range<usize>>,
    /// Calls of the adapter whose result is not used.
    steps: Vec<Range<usize>>,
    /// The starts of the statements that enclose the visitor.
    statements: Vec<usize>,
    in_race: bool,
}

impl Breakage {
    pub const ALL: [Self; 10] = [
        Self::OmitsEvent,
        Self::RepeatsEvent,
        Self::SwapsEvents,
        Self::WrongNumber,
        Self::WrongOperation,
        Self::WrongMessage,
        Self::ReturnsEarly,
        Self::RunsRacerBeforeFork,
        Self::WrongCapacity,
        Self::ReportsCallNotMade,
    ];

    /// `source`, broken at a random place where it can be.
    pub fn apply(self, source: &str, seed: u64) -> Result<Option<String>> {
        let mut sites = Sites::default();
        sites.visit_file(&syn::parse_str(source)?);
        Ok(fastrand::Rng::with_seed(seed).choice(self.variants(source, &sites)))
    }

    fn variants(self, source: &str, sites: &Sites) -> Vec<String> {
        let text = |bytes: &Range<usize>| &source[bytes.clone()];
        let with = |bytes: &Range<usize>, new: &str| {
            [&source[..bytes.start], new, &source[bytes.end..]].concat()
        };
        let raised = |bytes: &Range<usize>| with(bytes, &format!("{} + 1", text(bytes)));
        let events = sites.events.iter();
        let neighbours = events.clone().zip(events.clone().skip(1));
        match self {
            Self::OmitsEvent => events.map(|event| with(&event.bytes, "")).collect(),
            Self::RepeatsEvent => events
                .map(|event| with(&event.bytes, &text(&event.bytes).repeat(2)))
                .collect(),
            Self::SwapsEvents => neighbours
                .filter(|(a, b)| text(&(a.bytes.end..b.bytes.start)).trim().is_empty())
                .map(|(a, b)| {
                    with(
                        &(a.bytes.start..b.bytes.end),
                        &[text(&b.bytes), text(&a.bytes)].concat(),
                    )
                })
                .collect(),
            Self::WrongNumber => events.map(|event| raised(&event.number)).collect(),
            Self::WrongOperation => neighbours
                .filter_map(|(a, b)| {
                    let head = b.bytes.start..b.number.start;
                    let tail = b.number.end..b.bytes.end;
                    let other = [text(&head), text(&a.number), text(&tail)].concat();
                    let step = |code: &str| {
                        Some(
                            code.split_once("adapter::")?
                                .1
                                .split_once('(')?
                                .0
                                .to_owned(),
                        )
                    };
                    (step(&other) != step(text(&a.bytes))).then(|| with(&a.bytes, &other))
                })
                .collect(),
            Self::WrongMessage => sites.messages.iter().map(raised).collect(),
            Self::ReturnsEarly => events
                .map(|event| {
                    with(
                        &event.bytes,
                        &format!("None::<()>?; {}", text(&event.bytes)),
                    )
                })
                .collect(),
            Self::RunsRacerBeforeFork => events
                .filter_map(|event| {
                    let before = event.fork?..event.bytes.start;
                    Some(with(
                        &(before.start..event.bytes.end),
                        &[text(&event.bytes), text(&before)].concat(),
                    ))
                })
                .collect(),
            Self::WrongCapacity => sites.capacities.iter().map(raised).collect(),
            Self::ReportsCallNotMade => sites.steps.iter().map(|step| with(step, "")).collect(),
        }
    }
}

fn calls_adapter(call: &syn::ExprCall, step: &str) -> bool {
    let path = call.func.span().source_text().unwrap_or_default();
    path.starts_with(&format!("adapter::{step}"))
}

impl Visit<'_> for Sites {
    fn visit_stmt(&mut self, statement: &syn::Stmt) {
        let bytes = statement.span().byte_range();
        match statement {
            syn::Stmt::Expr(syn::Expr::Try(tried), Some(_)) => {
                if let syn::Expr::MethodCall(call) = &*tried.expr
                    && MARKERS.iter().any(|marker| call.method == marker)
                    && let Some(number) = call.args.first()
                {
                    let outer = self.statements.first().copied();
                    self.events.push(Event {
                        bytes: bytes.clone(),
                        number: number.span().byte_range(),
                        fork: outer.filter(|_| self.in_race),
                    });
                }
            }
            syn::Stmt::Expr(syn::Expr::Call(call), Some(_)) if calls_adapter(call, "") => {
                self.steps.push(bytes.clone());
            }
            _ => {}
        }
        self.statements.push(bytes.start);
        visit::visit_stmt(self, statement);
        self.statements.pop();
    }

    fn visit_expr_method_call(&mut self, call: &syn::ExprMethodCall) {
        if call.method == "message" {
            self.messages.push(call.args.span().byte_range());
        }
        let outside = self.in_race;
        self.in_race |= call.method.to_string().starts_with("par");
        visit::visit_expr_method_call(self, call);
        self.in_race = outside;
    }

    fn visit_expr_call(&mut self, call: &syn::ExprCall) {
        if calls_adapter(call, "new") {
            self.capacities.push(call.args.span().byte_range());
        }
        visit::visit_expr_call(self, call);
    }
}
