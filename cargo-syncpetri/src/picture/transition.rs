//! One rule of a net as a transition: its name, its guards, and the places that it touches.

use std::collections::BTreeSet;

use syncpetri_model::net::{Expr, Net, Passing, Rule, RuleKind, Source, Stmt, Target, Yield};
use syncpetri_model::{ClassId, StateId, Value};

use super::graph::Stroke;

/// A place as it is drawn: one of the net's places, a kind of handle, or a state of a call. It is
/// identified by name, since the net counts calls in states of the same name together.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Place {
    pub(super) kind: PlaceKind,
    pub(super) name: String,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum PlaceKind {
    State,
    Handle,
    Plain,
}

#[derive(Default)]
pub(super) struct Transition {
    pub(super) name: String,
    pub(super) class: Option<ClassId>,
    pub(super) guards: Vec<String>,
    reads: BTreeSet<Place>,
    takes: BTreeSet<Place>,
    pub(super) puts: BTreeSet<Place>,
}

impl Place {
    pub(super) fn of(net: &Net, source: Source) -> Self {
        let (kind, name) = match source {
            Source::Place(place) => (PlaceKind::Plain, &net.places[place].name),
            Source::Handle(kind) => (PlaceKind::Handle, &net.handles[kind].name),
            Source::State(state) => (PlaceKind::State, &net.states[state].name),
        };
        let name = name.clone();
        Self { kind, name }
    }
}

impl Transition {
    pub(super) fn new(net: &Net, state: StateId, rule: &Rule) -> Self {
        let op = &net.ops[net.states[state].op];
        let mut transition = Self::default();
        let mut changes_state = false;
        transition
            .guards
            .extend(rule.otherwise.then(|| "otherwise".to_owned()));
        if let Some(limit) = op.time_limit.filter(|_| rule.timed) {
            transition
                .guards
                .push(format!("after {}", op.params[limit].name));
        }
        for stmt in &rule.body {
            if let Stmt::When(condition) = stmt {
                transition.guards.push(format!("when {}", condition.text));
            }
            stmt.walk(&mut |stmt| {
                changes_state |= matches!(stmt, Stmt::Goto { call: None, .. });
                transition.add_arcs(net, stmt);
            });
        }
        let (name, ends_call) = match &rule.kind {
            RuleKind::Case(class, results) => {
                transition.class = Some(*class);
                results
                    .iter()
                    .for_each(|result| transition.add_result(net, result));
                (op.classes[*class].name.as_str(), true)
            }
            RuleKind::Cancel => ("cancel", !changes_state),
            RuleKind::Step => ("step", false),
            RuleKind::Auto => ("auto", false),
            RuleKind::Create => ("create", false),
            RuleKind::Pending => ("Pending", false),
        };
        transition.name = format!("{}{name}", if rule.optional { "may " } else { "" });
        if state != op.start {
            transition.name += &format!(" in {}", net.states[state].name);
        }
        let moved = op
            .handle_params()
            .filter(|(_, _, passing)| ends_call && *passing == Passing::Moved);
        transition
            .takes
            .extend(moved.map(|(_, kind, _)| Place::of(net, Source::Handle(kind))));
        let state_place = (state != op.start).then(|| Place::of(net, Source::State(state)));
        if ends_call || changes_state {
            transition.takes.extend(state_place)
        } else {
            transition.reads.extend(state_place)
        }
        transition
    }

    /// The places that it takes from, and those that it only reads.
    pub(super) fn inputs(&self) -> impl Iterator<Item = (&Place, Stroke)> {
        let reads = self.reads.difference(&self.takes);
        let takes = self.takes.iter().map(|place| (place, Stroke::Arrow));
        takes.chain(reads.map(|place| (place, Stroke::Dashed)))
    }

    fn add_arcs(&mut self, net: &Net, stmt: &Stmt) {
        let place = |place| Place::of(net, Source::Place(place));
        match stmt {
            Stmt::When(condition) => self.read(net, [&condition.expr]),
            Stmt::Let(_, value) | Stmt::If(value, ..) => self.read(net, [value]),
            Stmt::Take {
                place: from,
                weight,
                ..
            } => {
                self.takes.insert(place(*from));
                self.read(net, weight);
            }
            Stmt::Put {
                place: to,
                weight,
                token,
                ..
            } => {
                self.puts.insert(place(*to));
                self.read(net, weight.iter().chain(token));
            }
            Stmt::Assign(target, value) => {
                // An assignment is drawn as taking all the place's tokens and putting the new
                // count.
                if let Target::Count(set) = target {
                    self.takes.insert(place(*set));
                    let empties = *value == Expr::Lit(Value::Int(0));
                    self.puts.extend((!empties).then(|| place(*set)));
                }
                self.read(net, [value]);
            }
            Stmt::Round(..) => {}
            Stmt::For(_, _, arms) => {
                for (source, body) in arms {
                    let mut moves_calls = false;
                    for stmt in body {
                        stmt.walk(&mut |stmt| {
                            moves_calls |= matches!(stmt, Stmt::Goto { call: Some(_), .. })
                        });
                    }
                    let moves_calls = moves_calls && matches!(source, Source::State(_));
                    let arcs = if moves_calls {
                        &mut self.takes
                    } else {
                        &mut self.reads
                    };
                    arcs.insert(Place::of(net, *source));
                }
            }
            Stmt::Goto { state, fields, .. } => {
                self.puts.insert(Place::of(net, Source::State(*state)));
                self.read(net, fields);
            }
        }
    }

    fn add_result(&mut self, net: &Net, result: &Yield) {
        match result {
            Yield::Value(value) => self.read(net, [value]),
            Yield::Handle(kind, fields) => {
                self.puts.insert(Place::of(net, Source::Handle(*kind)));
                self.read(net, fields);
            }
        }
    }

    fn read<'a>(&mut self, net: &Net, exprs: impl IntoIterator<Item = &'a Expr>) {
        let sources = exprs.into_iter().flat_map(Expr::sources);
        self.reads
            .extend(sources.map(|source| Place::of(net, source)));
    }
}
