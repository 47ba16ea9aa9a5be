//! Far traces: a cycle that is repeated until it meets a bound of the net's, such as a capacity of 1,024.
//!
//! Each event costs as much as the marking is large, so these are drawn only if the instance has a
//! large number in it, and only a few times.

use syncpetri_model::firing::Fault;
use syncpetri_model::net::{Expr, Stmt};
use syncpetri_model::{Model, Value};

use super::Focus;
use super::cycle::{Cycle, distance};
use super::long::rarest_cycle;
use crate::context::Context;
use crate::walk::Walk;

/// A bound up to this size needs no far trace, because tours and long traces pass it often enough.
const MAX_NEAR_BOUND: usize = 64;
/// There are this many far traces, and fewer if together they would pass `TOTAL_ROUNDS`.
const MAX_TRACES: usize = 4;
const TOTAL_ROUNDS: usize = 4_096;
/// How many more rounds run once the cycle has stopped changing the counts. They show a bound that
/// is off by one or two.
const ROUNDS_AT_BOUND: usize = 2;

/// The far traces that are still to be drawn.
pub(crate) struct FarTraces {
    /// The largest number of the instance that a trace has room to count up to.
    bound: usize,
    left: usize,
}

impl FarTraces {
    pub(crate) fn new(cx: &Context<'_>) -> Self {
        let numbers = numbers(cx.model).into_iter();
        let sizes = numbers.filter_map(|number| usize::try_from(number).ok());
        let bound = sizes.filter(|size| *size < room(cx)).max().unwrap_or(0);
        let left = if bound > MAX_NEAR_BOUND {
            (TOTAL_ROUNDS / bound).clamp(1, MAX_TRACES)
        } else {
            0
        };
        Self { bound, left }
    }

    /// Leaves at most one far trace, for a restarted worker. If far traces keep ending their
    /// workers, other scenarios must still get to run.
    pub(crate) fn keep_at_most_one(&mut self, cx: &mut Context<'_>) {
        self.left = usize::from(self.left > 0 && cx.random.percent(25));
    }

    pub(crate) fn next<'m>(&mut self, cx: &mut Context<'m>) -> Result<Option<Walk<'m>>, Fault> {
        if self.left == 0 {
            return Ok(None);
        }
        self.left -= 1;
        let room = room(cx);
        let gets_there = |cycle: &Cycle| {
            cycle.changes_counts && !cycle.adds_futures && cycle.actions.len() * self.bound < room
        };
        let Some((mut walk, cycle)) = rarest_cycle(cx, Focus::Any, &gets_there)? else {
            self.left = 0;
            return Ok(None);
        };
        walk.max_events = room;
        let mut rounds_at_bound = 0;
        // The bound may be a sum or a multiple of the numbers.
        for _ in 0..=2 * self.bound {
            let before = walk.marking().clone();
            let has_lasted = walk.repeat(&cycle, &mut |_| Ok(()))?;
            rounds_at_bound += usize::from(distance(&before, walk.marking()) == 0);
            if !has_lasted || rounds_at_bound > ROUNDS_AT_BOUND {
                break;
            }
        }
        walk.max_events = cx.settings.limits.far_events;
        walk.observe_at_bound(cx, &cycle)?;
        Ok(Some(walk))
    }
}

impl<'m> Walk<'m> {
    /// Probes, makes a call wait and releases it, and then drains what has piled up.
    fn observe_at_bound(&mut self, cx: &mut Context<'m>, cycle: &Cycle) -> Result<(), Fault> {
        self.probe(cx, usize::MAX, &[])?;
        self.add_refusals(cx, cycle)?;
        self.park(cx)?;
        self.release(cx)?;
        self.observe(cx, &cycle.ops)
    }
}

/// The events that the cycle may take. The rest are for what follows it.
fn room(cx: &Context<'_>) -> usize {
    let limits = cx.settings.limits;
    limits.far_events.saturating_sub(4 * limits.events)
}

/// The instance's constants, its initial counts, and the literals in its conditions and weights.
fn numbers(model: &Model) -> Vec<i64> {
    let net = model.net();
    let initial = model.initial().places().iter();
    let mut numbers: Vec<i64> = initial.map(|tokens| tokens.count()).collect();
    let constants = net.consts.indices().map(Expr::Const);
    numbers.extend(constants.filter_map(|constant| model.integer(&constant).ok()));
    let rules = net.states.iter().flat_map(|state| &state.rules);
    for stmt in rules.flat_map(|rule| &rule.body) {
        stmt.walk(&mut |stmt| {
            let expr = match stmt {
                Stmt::When(condition) => &condition.expr,
                Stmt::If(expr, ..)
                | Stmt::Take {
                    weight: Some(expr), ..
                } => expr,
                _ => return,
            };
            expr.walk(&mut |part| {
                if let Expr::Lit(Value::Int(number)) = part {
                    numbers.push(*number);
                }
            });
        });
    }
    numbers
}
