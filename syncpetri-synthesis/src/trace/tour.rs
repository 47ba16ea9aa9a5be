//! Tours: the first scenarios, which together call each available operation so that it succeeds.
//!
//! A tour takes whatever it can reach next. For the rest it works backwards from the call: it makes
//! the missing handles, and tries the calls that write what the call reads, once or many times over.

use std::collections::BTreeSet;

use syncpetri_model::firing::Fault;
use syncpetri_model::net::{Domain, Net, ParamKind};
use syncpetri_model::{OpId, SortShort};

use crate::context::Context;
use crate::operations::{ActionKind, takes};
use crate::walk::Walk;

/// How many lists of arguments are tried for one call.
const ARGUMENT_DRAWS: usize = 6;
/// The longest chain of calls that prepare another.
const MAX_DEPTH: usize = 4;
/// How often one call is repeated to prepare another.
const REPEATS: usize = 70;
/// How many calls one search may try.
const FUEL: usize = 600;

/// The operations that no tour has reached.
pub(crate) struct Tours {
    goals: Vec<OpId>,
    /// The blocking operations that cannot succeed without another task.
    blocked: Vec<OpId>,
}

/// One way to change the marking for a goal.
#[derive(Clone, Copy)]
enum SetupStep {
    Call(OpId),
    /// A future that is polled once, and kept.
    Start(OpId),
}

struct GoalSearch<'a, 'm> {
    cx: &'a mut Context<'m>,
    walk: &'a mut Walk<'m>,
    fuel: usize,
    /// Whether a call may close something for good, or end the last handle of its kind.
    may_close: bool,
}

impl Tours {
    pub(crate) fn new(cx: &mut Context<'_>) -> Self {
        let mut goals = cx.ops.calls.clone();
        goals.extend(&cx.ops.probes);
        goals.extend(cx.model.net().handles.iter().map(|handle| handle.drop));
        cx.random.shuffle(&mut goals);
        // The first tour starts by probing the new object.
        goals.sort_short_by_key(|op| !cx.model.net().ops[*op].is_probe());
        Self {
            goals,
            blocked: Vec::new(),
        }
    }

    /// A tour that reaches at least one more operation. None once all are reached or given up.
    pub(crate) fn next<'m>(&mut self, cx: &mut Context<'m>) -> Result<Option<Walk<'m>>, Fault> {
        while !self.goals.is_empty() {
            let first = self.goals.remove(0);
            let mut walk = Walk::new(cx);
            if reach_somehow(cx, &mut walk, first)? {
                self.add_nearby_goals(cx, &mut walk)?;
                walk.observe(cx, &[])?;
                return Ok(Some(walk));
            }
            if cx.model.net().ops[first].is_blocking() {
                self.blocked.push(first);
            }
        }
        Ok(None)
    }

    /// Removes the goals that have been reached already.
    pub(crate) fn skip(&mut self, reached: &BTreeSet<OpId>) {
        self.goals.retain(|goal| !reached.contains(goal));
    }

    /// A blocking operation that is left to a race.
    pub(crate) fn next_blocked(&mut self) -> Option<OpId> {
        self.blocked.pop()
    }

    /// Adds calls of the goals that need little or no setup. Those that close something come last.
    fn add_nearby_goals<'m>(
        &mut self,
        cx: &mut Context<'m>,
        walk: &mut Walk<'m>,
    ) -> Result<(), Fault> {
        for (depth, may_close) in [(0, false), (0, false), (1, false), (0, true)] {
            let mut position = 0;
            while position < self.goals.len() && walk.room() > 1 {
                let mut search = GoalSearch {
                    cx,
                    walk,
                    fuel: FUEL / 20,
                    may_close,
                };
                if search.reach(self.goals[position], depth)? {
                    self.goals.remove(position);
                } else {
                    position += 1;
                }
            }
        }
        Ok(())
    }
}

/// Tries ever longer ways to `goal`, and at last ways that pass the usual limits.
fn reach_somehow<'m>(cx: &mut Context<'m>, walk: &mut Walk<'m>, goal: OpId) -> Result<bool, Fault> {
    let mut search = GoalSearch {
        cx,
        walk,
        fuel: FUEL,
        may_close: true,
    };
    for depth in 0..=MAX_DEPTH {
        search.fuel = FUEL;
        if search.reach(goal, depth)? {
            return Ok(true);
        }
    }
    if !search.cx.settings.has_long_traces() {
        return Ok(false);
    }
    let ordinary = search.walk.max_events;
    search.walk.max_events = search.cx.settings.limits.long_events;
    search.fuel = 4 * FUEL;
    let reached = search.reach_by_repeating(goal)?;
    search.walk.max_events = search
        .walk
        .max_events
        .min(search.walk.draft.len() + ordinary);
    Ok(reached)
}

impl GoalSearch<'_, '_> {
    /// Adds a successful call of `goal` after up to `depth` setup steps. If it cannot, it adds
    /// nothing.
    fn reach(&mut self, goal: OpId, depth: usize) -> Result<bool, Fault> {
        let checkpoint = self.walk.draft.checkpoint();
        if self.call(goal)? {
            return Ok(true);
        }
        self.walk.draft.restore(&checkpoint);
        if depth == 0 {
            return Ok(false);
        }
        for setup in self.setup_steps(goal) {
            if self.fuel == 0 {
                break;
            }
            if self.run_setup(setup, depth - 1)? && self.reach(goal, depth - 1)? {
                return Ok(true);
            }
            self.walk.draft.restore(&checkpoint);
        }
        Ok(false)
    }

    fn reach_by_repeating(&mut self, goal: OpId) -> Result<bool, Fault> {
        let checkpoint = self.walk.draft.checkpoint();
        let max_futures = self.walk.max_futures;
        for setup in self.setup_steps(goal) {
            if matches!(setup, SetupStep::Start(_)) {
                self.walk.allow_crowd();
            }
            for _ in 0..REPEATS {
                if self.fuel == 0 || !self.run_setup(setup, 0)? {
                    break;
                }
                if self.reach(goal, 0)? {
                    return Ok(true);
                }
            }
            self.walk.draft.restore(&checkpoint);
            self.walk.max_futures = max_futures;
            self.walk.draft.beyond_limits = false;
        }
        Ok(false)
    }

    /// Adds the handles for `op`, and a call of it that succeeds.
    fn call(&mut self, op: OpId) -> Result<bool, Fault> {
        let definition = &self.cx.model.net().ops[op];
        self.fuel = self.fuel.saturating_sub(1);
        if !self.walk.supply(self.cx, op, 1)? {
            return Ok(false);
        }
        let has_choice = definition.params.iter().any(|param| match &param.kind {
            ParamKind::Handle(kind, _) => self.walk.handles(*kind).count() > 1,
            ParamKind::Value(domain) => !matches!(domain, Domain::Fresh(_)),
        });
        for _ in 0..if has_choice { ARGUMENT_DRAWS } else { 1 } {
            let Some(attempt) = self.walk.try_any(self.cx, ActionKind::Call(op))? else {
                continue;
            };
            let facts = attempt.facts();
            let succeeds = definition.is_probe()
                || facts.outcomes.first().is_some_and(|first| first.class == 0);
            if succeeds
                && facts.absent.is_empty()
                && (self.may_close || !self.walk.is_irreversible(self.cx, &attempt))
            {
                self.walk.draft.commit(attempt)?;
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Adds a setup step. Returns whether that succeeded and changed the marking.
    fn run_setup(&mut self, setup: SetupStep, depth: usize) -> Result<bool, Fault> {
        let before = self.walk.marking().clone();
        let done = match setup {
            SetupStep::Call(op) => self.reach(op, depth)?,
            SetupStep::Start(op) => {
                self.walk.supply(self.cx, op, 1)? && self.walk.start(self.cx, op)?
            }
        };
        Ok(done && *self.walk.marking() != before)
    }

    /// The steps that may change the answer of `goal`, or of a call that makes a handle which
    /// `goal` lacks.
    fn setup_steps(&mut self, goal: OpId) -> Vec<SetupStep> {
        let cx = &mut *self.cx;
        let net = cx.model.net();
        let mut targets = vec![goal];
        for (_, kind, _) in net.ops[goal].handle_params() {
            if self.walk.handles(kind).next().is_none() {
                targets.extend(&cx.ops.makers[kind]);
            }
        }
        let drops = net.handles.iter().map(|handle| handle.drop);
        let mut setup_steps = Vec::new();
        for op in cx.ops.calls.iter().copied().chain(drops) {
            if targets.iter().any(|target| {
                cx.conflicts.affects(op, *target) || changes_field_of(net, op, *target)
            }) {
                if op != goal {
                    setup_steps.push(SetupStep::Call(op));
                }
                if net.ops[op].has_future() {
                    setup_steps.push(SetupStep::Start(op));
                }
            }
        }
        cx.random.shuffle(&mut setup_steps);
        setup_steps
    }
}

/// Whether `op` may change the fields of a handle that `target` takes. Conflicts know only places.
fn changes_field_of(net: &Net, op: OpId, target: OpId) -> bool {
    let mut params = net.ops[target].handle_params();
    params.any(|(_, kind, _)| !net.handles[kind].fields.is_empty() && takes(&net.ops[op], kind))
}
