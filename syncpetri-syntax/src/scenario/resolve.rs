//! Turns the lines of a scenario into events.

use std::collections::{BTreeMap, HashSet};
use std::fmt::Display;

use proc_macro2::{Ident, Span, TokenStream};
use syncpetri_model::net::{Net, ParamKind};
use syncpetri_model::scenario::{Action, Event, MAX_TASKS, Scenario, Task, Var, VarKind};
use syncpetri_model::{EventId, HandleId, IndexVec, OpId, Value, VarId};

use super::SpannedScenario;
use super::lines::{self, Act, EventLine, Input, Line};
use super::values::Role;
use crate::errors::{Checked, Errors, Reported, all, unknown, wrong_count};
use crate::parse::expr::{Expr, ExprKind};
use crate::tokens::{self, Words};
use crate::{limits, naming, parse};

pub struct Resolver<'a> {
    pub net: &'a Net,
    pub scenario: Scenario,
    pub errors: Errors,
    /// The messages that have been passed to a call.
    pub passed: HashSet<u32>,
    variables: BTreeMap<String, VarId>,
    /// The operation behind each future.
    futures: BTreeMap<VarId, OpId>,
    /// The inputs of the current event that are marked `?`.
    optional: Vec<VarId>,
    spans: IndexVec<EventId, Span>,
    expectations: BTreeMap<EventId, Span>,
    woken: Vec<(EventId, Ident)>,
    /// The words in lines that were refused, any of which may have been a new variable.
    refused: Words,
    /// How many lines have been events, refused or not.
    event_lines: usize,
    /// The task of the latest of them.
    latest_task: Option<Task>,
    has_race: bool,
}

pub fn resolve(net: &Net, empty: Scenario, body: TokenStream) -> syn::Result<SpannedScenario> {
    let body = tokens::admit(body, &mut { limits::TOKENS })?;
    let names = empty.vars.iter_enumerated();
    let mut resolver = Resolver {
        net,
        variables: names.map(|(id, var)| (var.name.clone(), id)).collect(),
        scenario: empty,
        errors: Errors::default(),
        passed: HashSet::new(),
        futures: BTreeMap::new(),
        optional: Vec::new(),
        spans: IndexVec::new(),
        expectations: BTreeMap::new(),
        woken: Vec::new(),
        refused: Words::default(),
        event_lines: 0,
        latest_task: None,
        has_race: false,
    };
    resolver.lines(body, Task::MAIN);
    let spanned = SpannedScenario {
        scenario: resolver.scenario,
        events: resolver.spans,
        expectations: resolver.expectations,
        woken: resolver.woken,
    };
    resolver.errors.finish().map_or(Ok(spanned), Err)
}

impl Resolver<'_> {
    pub fn fail<T>(&mut self, span: Span, message: impl Display) -> Checked<T> {
        Err(self.errors.at(span, message))
    }

    fn lines(&mut self, body: TokenStream, task: Task) {
        for tokens in tokens::split(body, &[]) {
            if self.event_lines >= limits::EVENTS {
                let message = format!("a scenario has at most {} events", limits::EVENTS);
                self.errors.at(tokens[0].span(), message);
                return;
            }
            let line = self.errors.check(parse::entry(&tokens, lines::line));
            if !matches!(line, Ok(Line::Par(..) | Line::Woken(_))) {
                self.event_lines += 1;
                self.latest_task = Some(task);
            }
            let resolved = line.and_then(|line| match line {
                Line::Event(event) => self.event(&event, task),
                Line::Par(span, tasks) => self.race(span, tasks, task),
                Line::Woken(future) => self.woken(&future, task),
            });
            if resolved.is_err() {
                self.refused.add(tokens);
            }
        }
    }

    fn race(&mut self, span: Span, tasks: Vec<(Span, TokenStream)>, within: Task) -> Checked<()> {
        if within != Task::MAIN || std::mem::replace(&mut self.has_race, true) {
            return self.fail(span, "a scenario has only one `par`");
        }
        if !(2..=MAX_TASKS).contains(&tasks.len()) {
            return self.fail(span, format!("a `par` has from 2 to {MAX_TASKS} tasks"));
        }
        for ((span, body), task) in tasks.into_iter().zip((1..).map(Task)) {
            self.lines(body, task);
            if self.latest_task != Some(task) {
                self.errors.at(span, "this task has no event");
            }
        }
        Ok(())
    }

    fn woken(&mut self, name: &Ident, task: Task) -> Checked<()> {
        let (future, _) = self.future(name)?;
        if self.latest_task != Some(task) {
            return self.fail(
                name.span(),
                "`woken` must directly follow an event of its own task",
            );
        }
        let event = self.scenario.events.last_mut().ok_or(Reported)?;
        event.then_woken.push(future);
        self.woken.push((self.spans.last_idx(), name.clone()));
        Ok(())
    }

    fn event(&mut self, line: &EventLine, task: Task) -> Checked<()> {
        // A refused line may or may not have been meant as an event.
        if let Some((span, number)) = line.number
            && number as usize != self.event_lines
            && self.errors.count() == 0
        {
            let message = format!("this is event {}, not {number}", self.event_lines);
            self.errors.at(span, message);
        }
        self.optional.clear();
        let (action, ending) = self.action(line)?;
        let mut event = Event::new(task, action);
        event.optional = std::mem::take(&mut self.optional);
        if let Some(op) = ending {
            self.outcomes(op, line, &mut event)?;
        } else if let Some(first) = line.expected.first() {
            return self.fail(first.span, "creating or cancelling a future has no outcome");
        } else if let (Action::Cancel(_), Some(first)) = (&event.action, line.names.first()) {
            return self.fail(first.span, "cancelling a future returns nothing");
        }
        let id = self.scenario.events.push(event);
        self.expectations
            .extend(line.expected.first().map(|first| (id, first.span)));
        self.spans.push(line.span);
        Ok(())
    }

    /// What a line does, and the operation whose call it may end.
    fn action(&mut self, line: &EventLine) -> Checked<(Action, Option<OpId>)> {
        match &line.action {
            Act::Call { op, args, awaited } => self.call(op, args, *awaited, &line.names),
            Act::Poll(input, waker) => {
                let (future, op) = self.future_input(input)?;
                Ok((Action::Poll(future, *waker), Some(op)))
            }
            Act::Await(input) => {
                let (future, op) = self.future_input(input)?;
                Ok((Action::Await(future), Some(op)))
            }
            Act::Drop(input) => {
                let var = self.variable(&input.value)?;
                self.optional.extend(input.optional.then_some(var));
                let VarKind::Handle(kind) = self.scenario.vars[var].kind else {
                    return Ok((Action::Cancel(var), None));
                };
                let op = self.net.handles[kind].drop;
                Ok((Action::Call(op, vec![Value::Handle(var)].into()), Some(op)))
            }
        }
    }

    fn call(
        &mut self,
        name: &Ident,
        args: &[Input<Expr>],
        awaited: bool,
        names: &[Expr],
    ) -> Checked<(Action, Option<OpId>)> {
        let Some(id) = self.net.op_named(&name.to_string()) else {
            let known = self
                .net
                .ops
                .iter()
                .filter(|op| !op.is_drop())
                .map(|op| &op.name);
            return Err(self.errors.add(unknown("operation", name, known)));
        };
        let op = &self.net.ops[id];
        if args.len() != op.params.len() {
            let error = wrong_count(name, "parameter", op.params.len(), args.len());
            return Err(self.errors.add(error));
        }
        let args = args.iter().zip(&op.params);
        let args = all(args.map(|(arg, param)| self.argument(arg, &param.kind)))?.into();
        match (op.has_future(), awaited, names) {
            (false, true, _) if op.is_blocking() => self.fail(
                name.span(),
                format!("`{name}` blocks its thread, and has no future; remove `.await`"),
            ),
            (false, true, _) => self.fail(
                name.span(),
                format!("`{name}` is not async; remove `.await`"),
            ),
            (
                true,
                false,
                [
                    Expr {
                        kind: ExprKind::Name(future),
                        ..
                    },
                ],
            ) => {
                let var = self.declare(future, VarKind::Future(self.scenario.events.next_idx()))?;
                self.futures.insert(var, id);
                Ok((Action::Create(id, args, var), None))
            }
            (true, false, _) => {
                let message =
                    format!("`{name}` is async: add `.await`, or keep its future with `let f = …`");
                self.fail(name.span(), message)
            }
            _ => Ok((Action::Call(id, args), Some(id))),
        }
    }

    fn argument(&mut self, arg: &Input<Expr>, param: &ParamKind) -> Checked<Value> {
        match param {
            ParamKind::Handle(kind, _) => {
                let var = self.handle(&arg.value, *kind)?;
                self.optional.extend(arg.optional.then_some(var));
                Ok(Value::Handle(var))
            }
            ParamKind::Value(_) if arg.optional => self.fail(
                arg.value.span,
                "only a handle or a future can be marked `?`",
            ),
            ParamKind::Value(domain) => self.value(&arg.value, &domain.ty(), Role::Argument),
        }
    }

    fn handle(&mut self, arg: &Expr, kind: HandleId) -> Checked<VarId> {
        let expected = format!("expected a `{}`", self.net.handles[kind].name);
        let ExprKind::Name(name) = &arg.kind else {
            return self.fail(arg.span, expected);
        };
        let var = self.variable(name)?;
        let found = match self.scenario.vars[var].kind {
            VarKind::Handle(found) if found == kind => return Ok(var),
            VarKind::Handle(found) => format!("`{}`", self.net.handles[found].name),
            VarKind::Future(_) => "future".to_owned(),
        };
        self.fail(arg.span, format!("{expected}, but `{name}` is a {found}"))
    }

    fn future_input(&mut self, input: &Input<Ident>) -> Checked<(VarId, OpId)> {
        let (future, op) = self.future(&input.value)?;
        self.optional.extend(input.optional.then_some(future));
        Ok((future, op))
    }

    fn future(&mut self, name: &Ident) -> Checked<(VarId, OpId)> {
        let var = self.variable(name)?;
        match self.futures.get(&var) {
            Some(op) => Ok((var, *op)),
            None => self.fail(name.span(), format!("`{name}` is a handle, not a future")),
        }
    }

    fn variable(&mut self, name: &Ident) -> Checked<VarId> {
        match self.variables.get(&name.to_string()) {
            Some(var) => Ok(*var),
            None if self.refused.contains(name) => Err(Reported),
            None => Err(self
                .errors
                .add(unknown("variable", name, self.variables.keys()))),
        }
    }

    pub fn declare(&mut self, name: &Ident, kind: VarKind) -> Checked<VarId> {
        let text = name.to_string();
        let is_taken = self.variables.contains_key(&text);
        let is_one_too_many = self.variables.len() >= limits::EVENTS;
        let fault = naming::variable_fault(&text)
            .or(is_taken.then_some("an earlier one has that name"))
            .or(is_one_too_many.then_some("the scenario has too many"));
        if let Some(fault) = fault {
            return self.fail(
                name.span(),
                format!("`{name}` cannot be a new variable: {fault}"),
            );
        }
        let var = self.scenario.vars.push(Var {
            name: text.clone(),
            kind,
        });
        self.variables.insert(text, var);
        Ok(var)
    }
}
