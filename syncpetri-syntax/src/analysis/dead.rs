//! Proves from the rules alone that a case can never fire, in any instance and any race.
//!
//! Each count gets a range that no rule can take it out of. The ranges are cut into cells, and the
//! conditions are evaluated on each combination of cells. What is not understood may be anything.

use super::interval::{Counts, Interval};
use syncpetri_model::net::{
    Expr, Net, Pattern, PlaceKind, Rule, RuleKind, Source, State, Stmt, Target,
};
use syncpetri_model::{PlaceId, StateId};

/// The most combinations of cells for one case. Further counts keep their whole range.
const MAX_COMBINATIONS: usize = 256;

/// The cases that are never enabled, each as a state and the position of a rule in it.
pub fn never_enabled(net: &Net) -> Vec<(StateId, usize)> {
    let mut bounds = initial_counts(net);
    let mut entered = Vec::new();
    let rules = net.states.iter().flat_map(|state| &state.rules);
    for stmt in rules.flat_map(|rule| &rule.body) {
        stmt.walk(&mut |stmt| match stmt {
            // By name, since a blocking twin has the states that only a `cancel` enters.
            Stmt::Goto { state, .. } => entered.push(&net.states[*state].name),
            _ => widen(&mut bounds, stmt),
        });
    }
    let mut dead = Vec::new();
    for (id, state) in net.states.iter_enumerated() {
        let op = &net.ops[state.op];
        let is_entered = id == op.start || entered.contains(&&state.name);
        let mut counts = bounds.clone();
        for (_, kind, _) in op.handle_params() {
            (counts.0).insert(Source::Handle(kind), Interval::new(1, i64::MAX));
        }
        for (position, rule) in state.rules.iter().enumerate() {
            let is_case = matches!(rule.kind, RuleKind::Case(..));
            if is_case && !(is_entered && may_fire(state, position, &counts)) {
                dead.push((id, position));
            }
        }
    }
    dead
}

fn initial_counts(net: &Net) -> Counts {
    let places = net.places.iter_enumerated().map(|(id, place)| {
        let count = match &place.kind {
            PlaceKind::Count(count) => Counts::default().amount(count),
            PlaceKind::Fifo(_, tokens) | PlaceKind::Bag(_, tokens) => {
                Interval::exactly(tokens.len() as i64)
            }
        };
        (Source::Place(id), count)
    });
    Counts(places.collect())
}

/// Makes room for all that `stmt` can do, however often it runs.
fn widen(bounds: &mut Counts, stmt: &Stmt) {
    let (place, reaches) = match stmt {
        Stmt::Take { place, .. } => (place, Interval::exactly(0)),
        Stmt::Put { place, .. } => (place, Interval::exactly(i64::MAX)),
        Stmt::Assign(Target::Count(place), value) => (place, Counts::default().amount(value)),
        _ => return,
    };
    let source = Source::Place(*place);
    bounds.0.insert(source, bounds.of(source).hull(reaches));
}

fn may_fire(state: &State, position: usize, bounds: &Counts) -> bool {
    let rule = &state.rules[position];
    let takes_precedence = |earlier: &&Rule| {
        let in_poll = matches!(
            earlier.kind,
            RuleKind::Case(..) | RuleKind::Step | RuleKind::Pending
        );
        rule.otherwise && in_poll && earlier.takes_precedence()
    };
    let earlier: Vec<_> = state.rules[..position]
        .iter()
        .filter(takes_precedence)
        .collect();
    let fires = |counts: &Counts| {
        enabled(rule, counts) != Interval::FALSE
            && earlier
                .iter()
                .all(|rule| enabled(rule, counts) != Interval::TRUE)
    };
    let sources = sources_of(std::iter::once(rule).chain(earlier.iter().copied()));
    any_cell(&sources, &mut bounds.clone(), MAX_COMBINATIONS, &fires)
}

/// Whether `test` holds for some way to narrow each source to none, one, or more tokens.
fn any_cell(
    sources: &[Source],
    counts: &mut Counts,
    room: usize,
    test: &impl Fn(&Counts) -> bool,
) -> bool {
    const CELLS: [Interval; 3] = [
        Interval::exactly(0),
        Interval::exactly(1),
        Interval::new(2, i64::MAX),
    ];
    let Some((&source, rest)) = sources.split_first().filter(|_| room >= CELLS.len()) else {
        return test(counts);
    };
    let whole = counts.of(source);
    let cells = CELLS.map(|cell| Interval::new(cell.low.max(whole.low), cell.high.min(whole.high)));
    let found = cells
        .into_iter()
        .filter(|cell| cell.low <= cell.high)
        .any(|cell| {
            counts.0.insert(source, cell);
            any_cell(rest, counts, room / CELLS.len(), test)
        });
    counts.0.insert(source, whole);
    found
}

/// The sources that the rules' conditions count.
fn sources_of<'a>(rules: impl Iterator<Item = &'a Rule>) -> Vec<Source> {
    let mut sources = Vec::new();
    let mut add = |source| {
        if !sources.contains(&source) {
            sources.push(source);
        }
    };
    for stmt in rules.flat_map(|rule| &rule.body) {
        match stmt {
            Stmt::Take { place, .. } => add(Source::Place(*place)),
            Stmt::When(condition) => condition.expr.walk(&mut |part| {
                if let Expr::Count(source) = part {
                    add(*source);
                }
            }),
            _ => {}
        }
    }
    sources
}

/// Whether the rule's statements run to their end.
fn enabled(rule: &Rule, counts: &Counts) -> Interval {
    let mut counts = counts.clone();
    let passes = rule.body.iter().map(|stmt| run(stmt, &mut counts));
    passes.fold(Interval::TRUE, Interval::min)
}

/// Applies `stmt` to the counts, and tells whether it lets the rule go on.
fn run(stmt: &Stmt, counts: &mut Counts) -> Interval {
    let amount = |weight: &Option<Expr>| {
        (weight.as_ref()).map_or(Interval::exactly(1), |weight| counts.amount(weight))
    };
    let held = |place: &PlaceId| counts.of(Source::Place(*place));
    let (place, count, passes) = match stmt {
        Stmt::When(condition) => return counts.truth(&condition.expr),
        Stmt::Round(..) => return Interval::MAYBE,
        Stmt::Let(..) | Stmt::Assign(Target::Slot(_) | Target::Field(..), _) => {
            return Interval::TRUE;
        }
        Stmt::Take {
            place,
            weight,
            pattern,
            ..
        } => {
            let matches = match pattern {
                Pattern::Any | Pattern::Bind(_) => Interval::TRUE,
                Pattern::Equal(_) | Pattern::Tuple(_) => Interval::MAYBE,
            };
            let left = held(place).minus(amount(weight)).max(Interval::exactly(0));
            (
                place,
                left,
                amount(weight).at_most(held(place)).min(matches),
            )
        }
        Stmt::Put {
            place,
            key: Some(_),
            ..
        } => {
            let added = held(place).plus(Interval::new(0, 1));
            (place, added, Interval::TRUE)
        }
        Stmt::Put { place, weight, .. } => {
            (place, held(place).plus(amount(weight)), Interval::TRUE)
        }
        Stmt::Assign(Target::Count(place), value) => (place, counts.amount(value), Interval::TRUE),
        Stmt::If(..) | Stmt::For(..) | Stmt::Goto { .. } => {
            let mut has_condition = false;
            stmt.walk(&mut |inner| {
                has_condition |= matches!(inner, Stmt::When(_) | Stmt::Take { .. })
            });
            *counts = Counts::default();
            return Interval::new((!has_condition).into(), 1);
        }
    };
    counts.0.insert(Source::Place(*place), count);
    passes
}
