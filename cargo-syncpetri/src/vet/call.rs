//! Checks the code of one call, in an adapter's step or in a scenario's event: its outcome must
//! come from the library.
//!
//! This is a simple taint analysis. The variables that hold the operation's handles start out
//! tainted, and each statement that reads a tainted variable taints the other variables in it. The
//! outcome must then depend on a tainted variable. So `let n = rx.len(); n` passes, and
//! `rx.len(); 0` does not.

use std::collections::BTreeSet;

use syn::visit::{self, Visit};
use syn::{Block, Expr, Macro, Stmt, UnOp};
use syncpetri_model::net::{Net, Op, Passing, RuleKind};
use syncpetri_model::{ClassId, OpId};
use syncpetri_syntax::naming;

use super::names::{FlatTokens, Variables, function_name, macro_arguments};
use crate::template::signature::only_class;

/// The names of the variables that hold a handle, or a value computed from one.
type Tainted = BTreeSet<String>;

/// Returns the problems in `body`. `handles` names the variables that hold the operation's handles.
pub fn check(net: &Net, id: OpId, handles: &Tainted, body: &Expr) -> Vec<String> {
    let op = &net.ops[id];
    let tokens = FlatTokens::of(body);
    let read = Variables::of(body).read;
    let mut errors: Vec<_> = handles
        .difference(&read)
        .map(|name| format!("it never uses `{name}`"))
        .collect();
    if tokens.contains(&["return"]) {
        errors.push("`return` is not allowed here; make the outcome the last expression".into());
    }
    // An operation that consumes all its handles may build the ones that it returns from scratch,
    // so only its other results must depend on the call.
    let consumes_all = op
        .handle_params()
        .all(|(_, _, passing)| passing == Passing::Moved);
    let outcome_needs_call = only_class(op).is_none_or(|class| {
        if consumes_all {
            class.handles().count() < class.payload.len()
        } else {
            !class.payload.is_empty()
        }
    });
    // If the handle is itself the future, as a oneshot receiver is, returning it counts as the
    // call.
    let has_call = op.has_future() && depends_on(body, handles) || calls_library(op, handles, body);
    if !handles.is_empty() && !has_call {
        errors.push("it never calls the library".into());
    } else if !handles.is_empty() && outcome_needs_call && !depends_on(body, handles) {
        errors.push("its outcome does not come from the real call".into());
    }
    if only_class(op).is_none() && !tokens.contains(&["adapter", ":", ":", &op.name]) {
        let outcome = naming::outcome_enum(op);
        let required = op
            .returned_classes()
            .filter(|(class, _)| is_required(net, id, *class));
        let absent =
            required.filter(|(_, class)| !tokens.contains(&[&outcome, ":", ":", &class.name]));
        errors.extend(absent.map(|(_, class)| {
            format!(
                "it never gives `{outcome}::{}`; map every result of the call",
                class.name
            )
        }));
        if discards_result(body, handles, &read) {
            errors.push(
                "it discards a result, so its outcome does not come from the real call".into(),
            );
        }
    }
    errors
}

/// Whether the code must mention this class. If all its rules are marked `may`, the library may
/// have no such result.
fn is_required(net: &Net, op: OpId, class: ClassId) -> bool {
    let mut rules = net
        .states
        .iter()
        .filter(|state| state.op == op)
        .flat_map(|state| &state.rules);
    rules.any(|rule| {
        !rule.optional && matches!(rule.kind, RuleKind::Case(rule_class, _) if rule_class == class)
    })
}

fn reads_any(expr: &Expr, tainted: &Tainted) -> bool {
    !Variables::of(expr).read.is_disjoint(tainted)
}

/// Whether `body` does anything with a handle: calls a method on it, passes it to a function, reads
/// a field of it or awaits it.
fn calls_library(op: &Op, handles: &Tainted, body: &Expr) -> bool {
    struct CallFinder {
        tainted: Tainted,
        may_drop: bool,
        found: bool,
    }
    impl Visit<'_> for CallFinder {
        fn visit_expr(&mut self, expr: &Expr) {
            let may_call = match expr {
                Expr::Call(call) => function_name(&call.func).is_some_and(|name| {
                    !name.starts_with(char::is_uppercase) && (self.may_drop || name != "drop")
                }),
                Expr::Unary(unary) => matches!(unary.op, UnOp::Deref(_)),
                Expr::MethodCall(_) | Expr::Field(_) | Expr::Index(_) | Expr::Await(_) => true,
                _ => false,
            };
            self.found |= may_call && reads_any(expr, &self.tainted);
            match expr {
                Expr::Match(matched) if reads_any(&matched.expr, &self.tainted) => {
                    let patterns = matched.arms.iter().map(|arm| &arm.pat);
                    self.tainted
                        .extend(patterns.flat_map(Variables::declared_by));
                }
                Expr::Let(test) if reads_any(&test.expr, &self.tainted) => {
                    self.tainted.extend(Variables::declared_by(&test.pat));
                }
                _ => {}
            }
            visit::visit_expr(self, expr);
        }
        fn visit_stmt(&mut self, statement: &Stmt) {
            visit::visit_stmt(self, statement);
            propagate_taint(statement, &mut self.tainted);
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
    let mut finder = CallFinder {
        tainted: handles.clone(),
        may_drop,
        found: false,
    };
    finder.visit_expr(body);
    finder.found
}

/// Whether the value of `expr` depends on a tainted variable, whichever branch is taken.
fn depends_on(expr: &Expr, tainted: &Tainted) -> bool {
    match expr {
        Expr::Block(inner) => block_depends_on(&inner.block, tainted),
        Expr::Async(inner) => block_depends_on(&inner.block, tainted),
        Expr::Paren(inner) => depends_on(&inner.expr, tainted),
        Expr::If(branch) => {
            let other = branch.else_branch.as_ref();
            depends_on(&branch.cond, tainted)
                || block_depends_on(&branch.then_branch, tainted)
                    && other.is_some_and(|(_, other)| depends_on(other, tainted))
        }
        Expr::Match(matched) => {
            depends_on(&matched.expr, tainted)
                || matched
                    .arms
                    .iter()
                    .all(|arm| depends_on(&arm.body, tainted))
        }
        Expr::Call(call) => call
            .args
            .iter()
            .any(|argument| depends_on(argument, tainted)),
        Expr::MethodCall(call) if call.method == "outcome" => match call.args.first() {
            Some(Expr::Closure(map)) => {
                let results = map.inputs.iter().flat_map(Variables::declared_by);
                depends_on(&call.receiver, tainted)
                    && depends_on(&map.body, &results.chain(tainted.iter().cloned()).collect())
            }
            _ => depends_on(&call.receiver, tainted),
        },
        _ => reads_any(expr, tainted),
    }
}

fn block_depends_on(block: &Block, tainted: &Tainted) -> bool {
    let mut tainted = tainted.clone();
    block
        .stmts
        .iter()
        .for_each(|statement| propagate_taint(statement, &mut tainted));
    match block.stmts.last() {
        Some(Stmt::Expr(last, None)) => depends_on(last, &tainted),
        Some(Stmt::Macro(last)) => macro_arguments(&last.mac)
            .iter()
            .any(|argument| depends_on(argument, &tainted)),
        _ => false,
    }
}

/// If the statement reads a tainted variable, taints those that it declares. It also taints every
/// other variable that it mentions, since the statement may write to them, as in
/// `rx.read(&mut buffer)`.
fn propagate_taint(statement: &Stmt, tainted: &mut Tainted) {
    let (pattern, value) = match statement {
        Stmt::Local(syn::Local {
            pat,
            init: Some(init),
            ..
        }) => (Some(pat), &*init.expr),
        Stmt::Expr(value, Some(_)) => (None, value),
        _ => return,
    };
    if reads_any(value, tainted) {
        tainted.extend(pattern.into_iter().flat_map(Variables::declared_by));
        tainted.extend(Variables::of(value).read);
    }
}

/// Whether `body` throws a result away, as `rx.try_recv();` and `let _ = rx.try_recv();` do.
fn discards_result(body: &Expr, handles: &Tainted, read: &BTreeSet<String>) -> bool {
    let (Expr::Block(syn::ExprBlock { block, .. }) | Expr::Async(syn::ExprAsync { block, .. })) =
        body
    else {
        return false;
    };
    block.stmts.iter().any(|statement| match statement {
        Stmt::Local(local) => Variables::declared_by(&local.pat).is_disjoint(read),
        Stmt::Expr(value, Some(_)) => reads_any(value, handles) && !can_write(value),
        Stmt::Expr(inner, None) => discards_result(inner, handles, read),
        _ => false,
    })
}

/// Whether the expression can store its result in a variable: through a `&mut`, or by an assignment
/// in a closure that the library calls.
fn can_write(value: &Expr) -> bool {
    struct AssignmentFinder(bool);

    impl Visit<'_> for AssignmentFinder {
        fn visit_expr_assign(&mut self, assignment: &syn::ExprAssign) {
            self.0 |= !matches!(*assignment.left, Expr::Infer(_));
        }
    }
    let mut assigns = AssignmentFinder(false);
    assigns.visit_expr(value);
    assigns.0 || FlatTokens::of(value).contains(&["&", "mut"])
}
