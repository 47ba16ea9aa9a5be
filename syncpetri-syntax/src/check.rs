//! The checks that fire a net: each instance is explored, and its scenarios are replayed.

use std::collections::HashSet;
use std::fmt::Write;
use std::rc::Rc;
use std::sync::Arc;

use proc_macro2::Span;
use syncpetri_model::net::{Net, RuleKind, Source};
use syncpetri_model::replay::replay;
use syncpetri_model::scenario::{Printer, Scenario};
use syncpetri_model::{Marking, Model, OpId, StateId};

use crate::analysis::{self, Finding, Problem};
use crate::errors::Errors;
use crate::invocation::{Definition, Entry, Invocation, Status};
use crate::load::{Instance, definition};
use crate::lower::ScenarioSpans;

/// A net with a value for each parameter.
struct Subject<'a> {
    definition: &'a Definition,
    args: &'a [i64],
    /// Where those values are written.
    span: Span,
}

struct Checker<'a> {
    errors: &'a mut Errors,
    /// A mistake that several instances share is reported for the first.
    reported: HashSet<(String, String)>,
}

pub fn check(invocation: &Invocation, errors: &mut Errors) {
    let subjects = subjects(invocation);
    let reported = HashSet::new();
    let mut checker = Checker { errors, reported };
    for entry in &invocation.entries {
        if let (Status::Defined(definition), true) = (&entry.status, has_body(entry)) {
            checker.report_dead(definition, analysis::never_enabled(&definition.lowered.net));
        }
    }
    checker.check_all(&subjects);
}

/// Explores the last net in `source` with each list of arguments, as `petri_net!` does for the
/// instances that it knows. Text has no spans, so neither have the errors.
pub fn check_instances(source: &str, instances: &[Vec<i64>]) -> syn::Result<()> {
    let definition = &definition(source.parse()?, None)?;
    let span = Span::call_site();
    let subjects = instances.iter().map(|args| Subject {
        definition,
        args,
        span,
    });
    let mut errors = Errors::default();
    let reported = HashSet::new();
    let mut checker = Checker {
        errors: &mut errors,
        reported,
    };
    checker.check_all(&subjects.collect::<Vec<_>>());
    errors.finish().map_or(Ok(()), Err)
}

fn has_body(entry: &Entry) -> bool {
    entry.item.as_ref().is_some_and(|item| item.body.is_some())
}

/// The instances, the nets without parameters, and whatever scenarios name; each once.
fn subjects(invocation: &Invocation) -> Vec<Subject<'_>> {
    let mut subjects: Vec<Subject> = Vec::new();
    for entry in &invocation.entries {
        let Status::Defined(definition) = &entry.status else {
            continue;
        };
        let mut named = vec![(&definition.args, entry.header.name.span())];
        if has_body(entry) {
            let scenarios = definition.own_scenarios();
            named.extend(scenarios.map(|(scenario, spans)| (&scenario.args, spans.name)));
        }
        for (args, span) in named {
            let is_known = |known: &Subject| {
                Rc::ptr_eq(&known.definition.lowered, &definition.lowered) && known.args == args
            };
            if args.len() == definition.flat.params.len() && !subjects.iter().any(is_known) {
                subjects.push(Subject {
                    definition,
                    args,
                    span,
                });
            }
        }
    }
    subjects
}

impl Checker<'_> {
    fn check_all(&mut self, subjects: &[Subject]) {
        let mut budget = analysis::BUDGET;
        for (position, subject) in subjects.iter().enumerate() {
            budget -= self.check(subject, budget / (subjects.len() - position));
        }
    }

    /// Gives how much of `budget` it used.
    fn check(&mut self, subject: &Subject, budget: usize) -> usize {
        let net = &subject.definition.lowered.net;
        let model = match Model::new(Arc::new(net.clone()), subject.args) {
            Ok(model) => model,
            Err(fault) => {
                let name = net.instance_name(subject.args);
                self.errors.at(
                    subject.span,
                    format!("`{name}` has no initial marking: {fault}"),
                );
                return 0;
            }
        };
        let analysis = analysis::analyse(&model, budget);
        for finding in &analysis.findings {
            let (span, headline) = headline(subject, &finding.problem);
            self.report(span, headline, &witness(&model, finding));
        }
        self.report_dead(subject.definition, analysis.dead_cases);
        // A scenario would only run into the same mistakes.
        if analysis.findings.is_empty() {
            self.replay_scenarios(subject, &model);
        }
        analysis.spent
    }

    fn report_dead(&mut self, definition: &Definition, cases: Vec<(StateId, usize)>) {
        let net = &definition.lowered.net;
        let spans = &definition.lowered.spans;
        for (id, position) in cases {
            let state = &net.states[id];
            let span = spans.rules[id][position];
            let RuleKind::Case(class, _) = state.rules[position].kind else {
                continue;
            };
            let class = &net.ops[state.op].classes[class].name;
            let op = op_name(net, state.op);
            // The operations that are copied from one share its cases, and so the mistake.
            if self.reported.insert((format!("{span:?}"), class.clone())) {
                let message = format!(
                    "the case `{class}` of `{op}` can never fire; mend its conditions, or remove it"
                );
                self.errors.at(span, message);
            }
        }
    }

    fn replay_scenarios(&mut self, subject: &Subject, model: &Model) {
        let scenarios = subject.definition.own_scenarios();
        for (scenario, spans) in scenarios.filter(|(it, _)| it.belongs_to(subject.args)) {
            if let Err(error) = replay(model, scenario) {
                let instance = if scenario.args == subject.args {
                    String::new()
                } else {
                    format!(" (in `{}`)", model.net().instance_name(subject.args))
                };
                self.report(
                    spans.lines.span_of(&error),
                    error.reason.to_string(),
                    &instance,
                );
            }
        }
    }

    fn report(&mut self, span: Span, headline: String, detail: &str) {
        if self
            .reported
            .insert((format!("{span:?}"), headline.clone()))
        {
            self.errors.at(span, headline + detail);
        }
    }
}

fn headline(subject: &Subject, problem: &Problem) -> (Span, String) {
    let net = &subject.definition.lowered.net;
    let spans = &subject.definition.lowered.spans;
    match problem {
        Problem::BrokenInvariant(position) => {
            let name = &net.invariants[*position].name;
            (
                spans.invariants[*position],
                format!("the invariant `{name}` can be broken"),
            )
        }
        Problem::NoOutcome(op) => {
            let name = op_name(net, *op);
            let remedy = "add a case, such as one with `otherwise`, or a `requires`";
            (
                spans.ops[*op],
                format!("`{name}` cannot wait, yet may have no case enabled; {remedy}"),
            )
        }
        Problem::Fault(Some(op), fault) => (
            spans.ops[*op],
            format!("in `{}`, {fault}", op_name(net, *op)),
        ),
        Problem::Fault(None, fault) => (
            subject.span,
            format!("in an invariant or an `auto` rule, {fault}"),
        ),
    }
}

/// The trace as lines of a scenario, and the marking that it ends in.
fn witness(model: &Model, Finding { trace, marking, .. }: &Finding) -> String {
    let net = model.net();
    let when = if trace.events.is_empty() {
        "at the start"
    } else {
        "by the shortest way:"
    };
    let mut text = format!("\nin `{}`, {when}", model.name());
    for event in trace.events.indices() {
        let _ = write!(
            text,
            "\n    {};",
            Printer {
                net,
                scenario: trace
            }
            .event(event)
        );
    }
    format!("{text}\nwhere {}", counts(net, marking))
}

fn counts(net: &Net, marking: &Marking) -> String {
    let places = net.places.iter_enumerated();
    let places = places.map(|(id, place)| (&place.name, Source::Place(id)));
    let handles = net.handles.iter_enumerated();
    let handles = handles.map(|(id, handle)| (&handle.name, Source::Handle(id)));
    let count = |(name, source)| format!("{name} = {}", marking.count(source));
    places
        .chain(handles)
        .map(count)
        .collect::<Vec<_>>()
        .join(", ")
}

fn op_name(net: &Net, op: OpId) -> String {
    match net.handles.iter().find(|handle| handle.drop == op) {
        Some(handle) => format!("drop({})", handle.name),
        None => net.ops[op].name.clone(),
    }
}

impl Definition {
    fn own_scenarios(&self) -> impl Iterator<Item = (&Scenario, &ScenarioSpans)> {
        let scenarios = self.lowered.net.scenarios.iter();
        (scenarios.zip(&self.lowered.spans.scenarios)).filter(|(_, spans)| !spans.default)
    }

    /// The net, without the inherited scenarios that it no longer allows.
    pub fn instance(&self) -> Instance {
        let mut net = self.lowered.net.clone();
        let shared = Arc::new(net.clone());
        let mut spans = self.lowered.spans.scenarios.iter();
        net.scenarios.retain(|scenario| {
            let is_own = spans.next().is_some_and(|spans| !spans.default);
            is_own || !self.refuses(&shared, scenario)
        });
        let args = self.args.clone();
        Instance { net, args }
    }

    /// While parameters are open, nothing is refused yet.
    fn refuses(&self, net: &Arc<Net>, scenario: &Scenario) -> bool {
        let args = if scenario.args.is_empty() {
            &self.args
        } else {
            &scenario.args
        };
        let model = Model::new(Arc::clone(net), args);
        args.len() == self.flat.params.len() && !model.is_ok_and(|it| replay(&it, scenario).is_ok())
    }
}
