//! Resolves names and checks types, which turns a flat net into a [`Net`].
//!
//! All names are declared first, so that members may come in any order. A declaration with an
//! error becomes [`Global::Broken`], and its uses fail without a further message.

mod declare;
mod each;
mod effect;
mod expr;
mod handle;
mod keyed;
mod list;
mod op;
mod param;
mod rule;
mod scope;
mod source;
mod stmt;
mod timeout;
mod twin;
mod types;
mod waits;

use std::collections::BTreeMap;
use std::fmt::Display;

use proc_macro2::{Ident, Span};
use syncpetri_model::net::{Condition, Invariant, Key, Net};
use syncpetri_model::{ColorId, ConstId, HandleId, IndexVec, OpId, PlaceId, StateId};

use self::scope::{Scope, Slot};
use crate::ast::{MemberKind, Stmt};
use crate::errors::{Checked, Errors, Reported, unknown};
use crate::flat::Flat;
use crate::limits;
use crate::parse::expr::Expr;
use crate::scenario::SpannedScenario;

/// A net, and where its parts were written.
#[derive(Default)]
pub struct Lowered {
    pub net: Net,
    pub spans: Spans,
}

#[derive(Default)]
pub struct Spans {
    pub ops: IndexVec<OpId, Span>,
    /// The head of each rule of each state.
    pub rules: IndexVec<StateId, Vec<Span>>,
    pub invariants: Vec<Span>,
    pub scenarios: Vec<ScenarioSpans>,
}

pub struct ScenarioSpans {
    pub name: Span,
    pub lines: SpannedScenario,
    /// Whether it is inherited, and so is left out where it does not replay.
    pub default: bool,
}

/// What a name means throughout a net.
#[derive(Clone)]
enum Global {
    Const(ConstId),
    Color(ColorId),
    Place(PlaceId),
    Handle(HandleId),
    /// The states of this name, in any operation.
    States(Vec<StateId>),
    Broken,
}

struct Lowerer<'a> {
    flat: &'a Flat,
    errors: &'a mut Errors,
    net: Net,
    spans: Spans,
    globals: BTreeMap<String, Global>,
    /// The slots of a call in each state.
    slots: IndexVec<StateId, Vec<Slot>>,
    /// The body of each `effect`, unless it has an error.
    effects: BTreeMap<String, Checked<&'a [Stmt]>>,
    /// The places that are a `set` or a `map`.
    keyed: BTreeMap<PlaceId, Key>,
    /// For each state with an `each`, the place that it goes through.
    rounds: BTreeMap<StateId, Checked<PlaceId>>,
    scope: Scope,
    nodes: usize,
}

/// The result means nothing if this adds errors, or if `flat` has members that were refused.
pub fn lower(flat: &Flat, errors: &mut Errors) -> Checked<Lowered> {
    if flat.members.len() > limits::MEMBERS {
        let message = format!("a net has at most {} members", limits::MEMBERS);
        return Err(errors.at(flat.name.span(), message));
    }
    let errors_before = errors.count();
    let mut lowerer = Lowerer {
        flat,
        errors,
        net: Net {
            name: flat.name.to_string(),
            doc: flat.doc.clone(),
            ..Net::default()
        },
        spans: Spans::default(),
        globals: BTreeMap::new(),
        slots: IndexVec::new(),
        effects: BTreeMap::new(),
        keyed: BTreeMap::new(),
        rounds: BTreeMap::new(),
        scope: Scope::constant(),
        nodes: 0,
    };
    lowerer.declarations();
    lowerer.ops()?;
    lowerer.invariants();
    // A scenario is checked against the whole net, so a mistake there would show up again.
    if lowerer.errors.count() == errors_before && flat.refused.is_empty() {
        lowerer.check_ordered_places();
        lowerer.scenarios();
    }
    Ok(Lowered {
        net: lowerer.net,
        spans: lowerer.spans,
    })
}

impl Lowerer<'_> {
    fn invariants(&mut self) {
        for member in &self.flat.members {
            let MemberKind::Invariant(name, condition) = &member.kind else {
                continue;
            };
            self.scope = Scope::marking();
            if let Ok(condition) = self.condition(condition) {
                self.spans.invariants.push(name.span());
                let name = name.to_string();
                self.net.invariants.push(Invariant { name, condition });
            }
        }
    }

    /// `ordered` is checked where a token is taken, so without a `take` it would check nothing.
    fn check_ordered_places(&mut self) {
        for member in &self.flat.members {
            let name = member.name();
            if matches!(&member.kind, MemberKind::Place(place) if place.ordered)
                && let Some(Global::Place(place)) = self.globals.get(&name.to_string())
                && !self
                    .net
                    .ops
                    .indices()
                    .any(|op| self.net.takes_from(op, *place))
            {
                let message =
                    format!("no rule has a `take {name}`, so `ordered` would check nothing");
                self.errors.at(name.span(), message);
            }
        }
    }

    fn scenarios(&mut self) {
        for member in &self.flat.members {
            let MemberKind::Scenario(syntax) = &member.kind else {
                continue;
            };
            let resolved = syntax.check_target(&self.flat.name);
            match resolved.and_then(|()| syntax.resolve(&self.net)) {
                Ok(spanned) => {
                    self.net.scenarios.push(spanned.scenario.clone());
                    self.spans.scenarios.push(ScenarioSpans {
                        name: syntax.name().span(),
                        lines: spanned,
                        default: member.default,
                    });
                }
                Err(_) if member.default => {}
                Err(error) => drop(self.errors.add(error)),
            }
        }
    }

    fn condition(&mut self, written: &Expr) -> Checked<Condition> {
        Ok(Condition {
            expr: self.boolean(written)?,
            text: written.to_string(),
        })
    }

    fn fail<T>(&mut self, span: Span, message: impl Display) -> Checked<T> {
        Err(self.errors.at(span, message))
    }

    /// Counts one part of the net against the limit on its size.
    fn charge(&mut self, span: Span) -> Checked<()> {
        self.nodes += 1;
        match self.nodes.checked_sub(limits::NODES) {
            None => Ok(()),
            Some(0) => self.fail(span, format!("a net has at most {} parts", limits::NODES)),
            Some(_) => Err(Reported),
        }
    }

    /// What `name` means, if `select` accepts it. `what` names the kinds that it accepts.
    fn global<T>(
        &mut self,
        name: &Ident,
        what: &str,
        select: impl Fn(&Global) -> Option<T>,
    ) -> Checked<T> {
        match self.globals.get(&name.to_string()) {
            Some(Global::Broken) => Err(Reported),
            Some(global) => select(global).ok_or_else(|| {
                let message = format!("expected a {what}, but `{name}` is a {}", global.noun());
                self.errors.at(name.span(), message)
            }),
            None => {
                let accepted = self.globals.iter().filter(|(_, it)| select(it).is_some());
                let known = accepted.map(|(name, _)| name.clone()).collect();
                Err(self.unknown(what, name, known))
            }
        }
    }

    fn unknown(&mut self, what: &str, name: &Ident, known: Vec<String>) -> Reported {
        if self.flat.refused.contains(name) {
            return Reported;
        }
        self.errors.add(unknown(what, name, known))
    }

    /// Reports the names that repeat an earlier one.
    fn distinct<'n>(&mut self, what: &str, names: impl IntoIterator<Item = &'n Ident>) {
        let mut seen = std::collections::HashSet::new();
        for name in names.into_iter().filter(|name| !seen.insert(*name)) {
            let message = format!("the {what} `{name}` appears twice");
            self.errors.at(name.span(), message);
        }
    }
}

impl Global {
    fn noun(&self) -> &'static str {
        match self {
            Self::Const(_) => "constant",
            Self::Color(_) => "color",
            Self::Place(_) => "place",
            Self::Handle(_) => "handle",
            Self::States(_) => "state",
            Self::Broken => "name",
        }
    }

    fn color(&self) -> Option<ColorId> {
        match self {
            Self::Color(color) => Some(*color),
            _ => None,
        }
    }

    fn place(&self) -> Option<PlaceId> {
        match self {
            Self::Place(place) => Some(*place),
            _ => None,
        }
    }

    fn handle(&self) -> Option<HandleId> {
        match self {
            Self::Handle(kind) => Some(*kind),
            _ => None,
        }
    }
}
