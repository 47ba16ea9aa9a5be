//! Checks the code of one call, in a step or in an event: its outcome must come from the library.

use std::collections::BTreeSet;

use syn::visit::{self, Visit};
use syn::{Block, Expr, Macro, Stmt, UnOp};
use syncpetri_model::net::{Net, Op, Passing, RuleKind};
use syncpetri_model::{ClassId, OpId};
use syncpetri_syntax::naming;

use super::names::{Variables, Words, function_name, macro_arguments};
use crate::template::signature::only_class;

/// The variables that hold the handles, or something that came from them.
type Sources = BTreeSet<String>;

/// `handles` are the variables that `body` has for the operation's handles.
pub fn check(net: &Net, id: OpId, handles: &Sources, body: &Expr) -> Vec<String> {
    let op = &net.ops[id];
    let words = Words::of(body);
    let read = Variables::of(body).read;
    let mut errors = Vec::from_iter(
        handles
            .difference(&read)
            .map(|name| format!("it never uses `{name}`")),
    );
    if words.contains(&["return"]) {
        errors.push("`return` is not allowed here; make the outcome the last expression".into());
    }
    // An operation that trades handles for new ones may construct those from nothing.
    let consumes_all = op
        .handle_params()
        .all(|(_, _, passing)| passing == Passing::Moved);
    let has_news = only_class(op).is_none_or(|class| {
        if consumes_all {
            class.handles().count() < class.payload.len()
        } else {
            !class.payload.is_empty()
        }
    });
    // A handle can be a future itself.
    let has_call = op.has_future() && flows(body, handles) || calls_library(op, handles, body);
    if !handles.is_empty() && !has_call {
        errors.push("it never calls the library".into());
    } else if !handles.is_empty() && has_news && !flows(body, handles) {
        errors.push("its outcome does not come from the real call".into());
    }
    if only_class(op).is_none() && !words.contains(&["adapter", ":", ":", &op.name]) {
        let outcome = naming::outcome_enum(op);
        let required = op
            .returned_classes()
            .filter(|(class, _)| is_required(net, id, *class));
        let absent =
            required.filter(|(_, class)| !words.contains(&[&outcome, ":", ":", &class.name]));
        errors.extend(absent.map(|(_, class)| {
            format!(
                "it never gives `{outcome}::{}`; map every result of the call",
                class.name
            )
        }));
        if discards(body, handles, &read) {
            errors.push(
                "it discards a result, so its outcome does not come from the real call".into(),
            );
        }
    }
    errors
}

/// A library need not have a result for a class that is only ever marked `may`.
fn is_required(net: &Net, op: OpId, class: ClassId) -> bool {
    let mut rules = net
        .states
        .iter()
        .filter(|state| state.op == op)
        .flat_map(|state| &state.rules);
    rules.any(|rule| !rule.optional && matches!(rule.kind, RuleKind::Case(own, _) if own == class))
}

fn reads(expr: &Expr, sources: &Sources) -> bool {
    !Variables::of(expr).read.is_disjoint(sources)
}

fn calls_library(op: &Op, handles: &Sources, body: &Expr) -> bool {
    struct Search {
        sources: Sources,
        may_drop: bool,
        found: bool,
    }
    impl Visit<'_> for Search {
        fn visit_expr(&mut self, expr: &Expr) {
            let acts = match expr {
                Expr::Call(call) => function_name(&call.func).is_some_and(|name| {
                    !name.starts_with(char::is_uppercase) && (self.may_drop || name != "drop")
                }),
                Expr::Unary(unary) => matches!(unary.op, UnOp::Deref(_)),
                Expr::MethodCall(_) | Expr::Field(_) | Expr::Index(_) | Expr::Await(_) => true,
                _ => false,
            };
            self.found |= acts && reads(expr, &self.sources);
            match expr {
                Expr::Match(choice) if reads(&choice.expr, &self.sources) => {
                    let patterns = choice.arms.iter().map(|arm| &arm.pat);
                    self.sources
                        .extend(patterns.flat_map(Variables::declared_by));
                }
                Expr::Let(test) if reads(&test.expr, &self.sources) => {
                    self.sources.extend(Variables::declared_by(&test.pat));
                }
                _ => {}
            }
            visit::visit_expr(self, expr);
        }
        fn visit_stmt(&mut self, statement: &Stmt) {
            visit::visit_stmt(self, statement);
            spread(statement, &mut self.sources);
        }
        fn visit_macro(&mut self, mac: &Macro) {
            macro_arguments(mac)
                .iter()
                .for_each(|argument| self.visit_expr(argument));
        }
    }
    // Dropping a handle can be all that an operation does.
    let may_drop = op
        .handle_params()
        .any(|(_, _, passing)| passing == Passing::Moved);
    let mut search = Search {
        sources: handles.clone(),
        may_drop,
        found: false,
    };
    search.visit_expr(body);
    search.found
}

/// Whether the value of `expr` depends on `sources`, on every path.
fn flows(expr: &Expr, sources: &Sources) -> bool {
    match expr {
        Expr::Block(inner) => flows_through(&inner.block, sources),
        Expr::Async(inner) => flows_through(&inner.block, sources),
        Expr::Paren(inner) => flows(&inner.expr, sources),
        Expr::If(branch) => {
            let other = branch.else_branch.as_ref();
            flows(&branch.cond, sources)
                || flows_through(&branch.then_branch, sources)
                    && other.is_some_and(|(_, other)| flows(other, sources))
        }
        Expr::Match(choice) => {
            flows(&choice.expr, sources) || choice.arms.iter().all(|arm| flows(&arm.body, sources))
        }
        Expr::Call(call) => call.args.iter().any(|argument| flows(argument, sources)),
        Expr::MethodCall(call) if call.method == "outcome" => match call.args.first() {
            Some(Expr::Closure(map)) => {
                let results = map.inputs.iter().flat_map(Variables::declared_by);
                flows(&call.receiver, sources)
                    && flows(&map.body, &results.chain(sources.iter().cloned()).collect())
            }
            _ => flows(&call.receiver, sources),
        },
        _ => reads(expr, sources),
    }
}

fn flows_through(block: &Block, sources: &Sources) -> bool {
    let mut sources = sources.clone();
    block
        .stmts
        .iter()
        .for_each(|statement| spread(statement, &mut sources));
    match block.stmts.last() {
        Some(Stmt::Expr(last, None)) => flows(last, &sources),
        Some(Stmt::Macro(last)) => macro_arguments(&last.mac)
            .iter()
            .any(|argument| flows(argument, &sources)),
        _ => false,
    }
}

/// Adds the variables that a statement fills from `sources`: those it declares, and any that it can write to.
fn spread(statement: &Stmt, sources: &mut Sources) {
    let (pattern, value) = match statement {
        Stmt::Local(syn::Local {
            pat,
            init: Some(init),
            ..
        }) => (Some(pat), &*init.expr),
        Stmt::Expr(value, Some(_)) => (None, value),
        _ => return,
    };
    if reads(value, sources) {
        sources.extend(pattern.into_iter().flat_map(Variables::declared_by));
        sources.extend(Variables::of(value).read);
    }
}

/// Whether a statement before the outcome computes something that nothing reads.
fn discards(body: &Expr, handles: &Sources, read: &Sources) -> bool {
    let (Expr::Block(syn::ExprBlock { block, .. }) | Expr::Async(syn::ExprAsync { block, .. })) =
        body
    else {
        return false;
    };
    block.stmts.iter().any(|statement| match statement {
        Stmt::Local(local) => Variables::declared_by(&local.pat).is_disjoint(read),
        Stmt::Expr(value, Some(_)) => reads(value, handles) && !can_write(value),
        Stmt::Expr(inner, None) => discards(inner, handles, read),
        _ => false,
    })
}

/// Whether it can leave a result in a variable: through a borrow, or from a closure that the library calls.
fn can_write(value: &Expr) -> bool {
    struct Assigns(bool);

    impl Visit<'_> for Assigns {
        fn visit_expr_assign(&mut self, assignment: &syn::ExprAssign) {
            self.0 |= !matches!(*assignment.left, Expr::Infer(_));
        }
    }
    let mut assigns = Assigns(false);
    assigns.visit_expr(value);
    assigns.0 || Words::of(value).contains(&["&", "mut"])
}
