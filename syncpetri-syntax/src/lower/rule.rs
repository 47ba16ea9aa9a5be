//! Rules, and the outcome classes that their cases add up to.

use proc_macro2::Ident;
use syncpetri_model::net::{Class, OpKind, Payload, Rule, RuleKind, Type, Yield};
use syncpetri_model::{ClassId, OpId, StateId};

use super::Lowerer;
use super::scope::Scope;
use super::types::Ty;
use crate::ast;
use crate::errors::{Checked, all};
use crate::parse::expr::{Expr, ExprKind};

impl Lowerer<'_> {
    pub(super) fn define_op(&mut self, id: OpId, op: &ast::Op) {
        let start = self.net.ops[id].start;
        self.scope = Scope::call(start, &self.slots[start]);
        let requires = op.requires.as_ref();
        self.net.ops[id].requires = requires.and_then(|it| self.condition(it).ok());
        for written in &op.rules {
            let state = self.state_of(id, &written.state_name()).unwrap_or(start);
            if let Some(fault) = fault(op, written) {
                self.errors.at(written.head.span(), fault);
            }
            if let Ok(rule) = self.rule(id, state, written) {
                self.net.states[state].rules.push(rule);
                self.spans.rules[state].push(written.head.span());
            }
        }
        if !(op.rules.iter()).any(|rule| matches!(rule.kind, ast::RuleKind::Case(_))) {
            let message = format!(
                "`{}` can never end: give it a case, such as `Done {{}}`",
                op.name
            );
            self.errors.at(op.name.span(), message);
        }
        if op.origin == ast::Origin::Waits {
            self.net.ops[id].hand_overs = self.hand_overs(id);
        }
        if let ast::OpKind::Probe(Some((low, high))) = &op.kind {
            self.define_range(id, low, high);
        }
    }

    /// The ends of a probe's range have the type of its result.
    fn define_range(&mut self, probe: OpId, low: &Expr, high: &Expr) {
        let class = self.net.ops[probe].classes.first();
        let Some(Payload::Value(ty)) = class.and_then(|class| class.payload.first()) else {
            return;
        };
        if !matches!(ty, Type::Int | Type::Bool) {
            let message = "only a probe of an integer or a `bool` can have a range";
            self.errors.at(low.span, message);
            return;
        }
        let ty = Ty::Value(ty.clone());
        let range = self.expect(low, &ty).ok().zip(self.expect(high, &ty).ok());
        self.net.ops[probe].kind = OpKind::Probe(range);
    }

    pub(super) fn state_of(&self, op: OpId, name: &str) -> Option<StateId> {
        (self.net.states).position(|state| state.op == op && state.name == name)
    }

    fn rule(&mut self, op: OpId, state: StateId, written: &ast::Rule) -> Checked<Rule> {
        self.charge(written.head.span())?;
        self.scope = Scope::call(state, &self.slots[state]);
        self.scope.sees_wake_ups = matches!(written.kind, ast::RuleKind::Pending);
        if let Some(limit) = &written.after {
            self.set_time_limit(op, limit)?;
        }
        let first = self.before_body(state, written)?;
        let body = self.statements(&written.body);
        let kind = match &written.kind {
            ast::RuleKind::Case(results) => self.case(op, &written.head, results)?,
            ast::RuleKind::Step | ast::RuleKind::Each(..) => RuleKind::Step,
            ast::RuleKind::Auto => RuleKind::Auto,
            ast::RuleKind::Create => RuleKind::Create,
            ast::RuleKind::Cancel => RuleKind::Cancel,
            ast::RuleKind::Pending => RuleKind::Pending,
        };
        let timed = written.after.is_some();
        Ok(Rule {
            kind,
            // Nothing says how soon a future is woken after its limit.
            optional: written.may || written.contended || timed && self.net.ops[op].has_future(),
            timed,
            contended: written.contended,
            otherwise: written.otherwise,
            stale: written.stale,
            body: first.into_iter().chain(body?).collect(),
        })
    }

    fn case(&mut self, op: OpId, name: &Ident, mut results: &[Expr]) -> Checked<RuleKind> {
        // A tuple cannot hold a handle, so `-> (Sender, Receiver)` is two results.
        if let [
            Expr {
                kind: ExprKind::Tuple(parts),
                ..
            },
        ] = results
            && !self.net.ops[op].is_probe()
            && parts.iter().any(|part| self.is_new_handle(part))
        {
            results = parts;
        }
        let results = all(results.iter().map(|result| self.result(op, result)))?;
        let (payload, yields) = results.into_iter().unzip();
        Ok(RuleKind::Case(self.class(op, name, payload)?, yields))
    }

    fn result(&mut self, op: OpId, result: &Expr) -> Checked<(Payload, Yield)> {
        let makes_handle = !self.net.ops[op].is_probe() && self.is_new_handle(result);
        if let Some((name, args)) = result.as_constructor().filter(|_| makes_handle) {
            let (kind, made) = self.new_handle(op, name, args.unwrap_or_default())?;
            return Ok((Payload::Handle(kind), made));
        }
        let (value, ty) = self.value(result)?;
        Ok((Payload::Value(ty), Yield::Value(value)))
    }

    fn class(&mut self, op: OpId, name: &Ident, payload: Vec<Payload>) -> Checked<ClassId> {
        let classes = &mut self.net.ops[op].classes;
        match classes.position(|class| *name == class.name) {
            Some(id) if classes[id].payload == payload => Ok(id),
            Some(_) => {
                let message = format!("an earlier `{name}` has results of other types");
                self.fail(name.span(), message)
            }
            None => {
                let name = name.to_string();
                Ok(classes.push(Class { name, payload }))
            }
        }
    }
}

/// What is wrong with the shape of a rule, whatever its names mean.
fn fault(op: &ast::Op, rule: &ast::Rule) -> Option<String> {
    use ast::RuleKind::{Auto, Cancel, Case, Create, Each, Pending, Step};
    let head = &rule.head;
    let has_effect = ast::Stmt::first_effect(&rule.body).is_some();
    let is_blocking = matches!(op.kind, ast::OpKind::Blocking | ast::OpKind::BlockingDrop);
    let can_wait = is_blocking || matches!(op.kind, ast::OpKind::Async);
    let is_copy = op.origin == ast::Origin::Waits;
    let may_fail = |it: &ast::Stmt| matches!(it, ast::Stmt::When(_) | ast::Stmt::Take(..));
    Some(match &rule.kind {
        Case(_) if rule.after.is_some() && !can_wait => {
            "only an `async op` or a `blocking op` waits, and so can give up".into()
        }
        Create | Cancel | Pending | Step | Auto | Each(..) if rule.after.is_some() => {
            "only a case can be marked `after`".into()
        }
        Each(..) if rule.may || rule.contended || rule.otherwise => {
            "every round of an `each` runs, so it takes no mark and no `otherwise`".into()
        }
        Each(..) if !can_wait && rule.body.iter().any(may_fail) => {
            "other calls come between rounds, and this one cannot wait: \
             put each `take` inside an `if`, and use no `when`"
                .into()
        }
        Create | Cancel if is_blocking => {
            format!("a `blocking op` has no future, so it has no `{head}`")
        }
        Create | Cancel | Pending if !can_wait => format!("only an `async op` has `{head}`"),
        Create | Cancel | Pending if rule.may && !is_copy => {
            format!("`{head}` cannot be marked `may`")
        }
        Create | Cancel | Pending | Auto if rule.contended && !is_copy => {
            "only a case or a `step` can be marked `contended`".into()
        }
        Create if rule.state_name() != ast::START => "`create` belongs in the state `New`".into(),
        Pending if has_effect => "`Pending` never fires, so it can have no effects".into(),
        Step | Auto | Each(..) if !has_effect => {
            format!("this `{head}` does nothing: it needs a `goto` or an effect")
        }
        Case(_) | Step if rule.contended && rule.may && !is_copy => {
            "a `contended` rule is never required; leave out `may`".into()
        }
        Case(_) if rule.stale && has_effect => "a `stale` case can have no effects".into(),
        Case(_) if moves_own_call(&rule.body) => {
            format!("`{head}` ends the call, so it cannot `goto`; use a `step`")
        }
        Case(_) if head.to_string().starts_with(char::is_lowercase) => {
            format!(
                "expected `step`, `auto`, `create`, `cancel` or a capitalised case, not `{head}`"
            )
        }
        Case(results) if op.dropped().is_some() && (head != Class::DONE || !results.is_empty()) => {
            "a drop has no outcome: its only case is `Done`, without results".into()
        }
        Case(results) if head == Class::PANICS && !results.is_empty() => {
            "`Panics` has no results".into()
        }
        Case(_) => return None,
        _ if rule.stale => "only a case can be marked `stale`".into(),
        _ => return None,
    })
}

fn moves_own_call(body: &[ast::Stmt]) -> bool {
    body.iter().any(|stmt| match stmt {
        ast::Stmt::Goto(goto) => goto.call.is_none(),
        ast::Stmt::If(_, then, otherwise) => moves_own_call(then) || moves_own_call(otherwise),
        ast::Stmt::For(each) => moves_own_call(&each.body),
        _ => false,
    })
}
