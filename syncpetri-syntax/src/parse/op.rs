//! Operations and probes, with their states and rules.

use proc_macro2::Ident;
use syn::parse::ParseStream;
use syn::token::{Brace, Paren};
use syn::{Error, Result, Token};
use syncpetri_model::net::{Class, Passing};

use super::expr::{Expr, binder, expr};
use super::member::{fields, name_and_colon, range, ty};
use super::stmt::statements;
use super::{braces, commas, doc, eat, eat_word, expect_word, name, optional_list, parens};
use crate::ast::{MemberKind, Op, OpKind, Origin, Param, Rule, RuleKind, State, Twin, Type, Waits};

/// An `op`, an `async op` or a `blocking op`.
pub fn op(input: ParseStream) -> Result<MemberKind> {
    let kind = if eat::<Token![async]>(input) {
        OpKind::Async
    } else if eat_word(input, "blocking") {
        OpKind::Blocking
    } else {
        OpKind::Sync
    };
    expect_word(input, "op")?;
    let name = name(input)?;
    if input.peek(Token![=]) && name != "drop" {
        return derived(input, name, kind);
    }
    let kind = match kind {
        OpKind::Sync if name == "drop" => OpKind::Drop,
        OpKind::Blocking if name == "drop" => OpKind::BlockingDrop,
        kind => kind,
    };
    let mut op = signature(input, name, kind)?;
    let by_value = |param: &Param| param.passing == Passing::Moved;
    let drops_one = matches!(&op.params[..], [p @ Param { ty: Type::Named(_), .. }] if by_value(p));
    if op.name == "drop" && (matches!(op.kind, OpKind::Async) || !drops_one) {
        let message = "a drop takes one handle by value, and is not async: `op drop(h: Handle)`";
        return Err(Error::new(op.name.span(), message));
    }
    let result = eat::<Token![->]>(input).then(|| expr(input)).transpose()?;
    if eat_word(input, "requires") {
        op.requires = Some(expr(input)?);
    }
    braces(input, |body| match result {
        Some(result) if starts_rule(body) => {
            let message = "`->` is for an operation without named cases; give each case its result";
            Err(Error::new(result.span, message))
        }
        None if starts_rule(body) => rules(body, &mut op, None),
        result => {
            op.rules.push(rule_body(body, done(&op.name, result))?);
            Ok(())
        }
    })?;
    Ok(MemberKind::Op(op))
}

/// What follows `probe`.
pub fn probe(input: ParseStream) -> Result<Op> {
    let mut op = signature(input, name(input)?, OpKind::Probe(None))?;
    input.parse::<Token![=]>()?;
    op.rules.push(done(&op.name, Some(expr(input)?)));
    if eat::<Token![in]>(input) {
        op.kind = OpKind::Probe(Some(range(input)?));
    }
    Ok(op)
}

/// `= base waits Class;` or, for a blocking operation, `= base;`
fn derived(input: ParseStream, own_name: Ident, kind: OpKind) -> Result<MemberKind> {
    if matches!(kind, OpKind::Sync) {
        let message = format!("an operation that waits is async: write `async op {own_name}`");
        return Err(Error::new(own_name.span(), message));
    }
    input.parse::<Token![=]>()?;
    let base = name(input)?;
    if matches!(kind, OpKind::Blocking) && eat::<Token![;]>(input) {
        let name = own_name;
        return Ok(MemberKind::Twin(Twin { name, base }));
    }
    expect_word(input, "waits")?;
    let class = name(input)?;
    let mut time_limit = None;
    if eat::<Token![for]>(input) {
        time_limit = Some((name_and_colon(input)?, ty(input)?));
    }
    input.parse::<Token![;]>()?;
    Ok(MemberKind::Waits(Waits {
        name: own_name,
        kind,
        base,
        class,
        time_limit,
    }))
}

fn signature(input: ParseStream, name: Ident, kind: OpKind) -> Result<Op> {
    Ok(Op {
        name,
        kind,
        origin: Origin::Written,
        params: parens(input, |input| commas(input, param))?,
        requires: None,
        states: Vec::new(),
        rules: Vec::new(),
    })
}

fn param(input: ParseStream) -> Result<Param> {
    let name = input.peek2(Token![:]).then(|| name(input)).transpose()?;
    if name.is_some() {
        input.parse::<Token![:]>()?;
    }
    let passing = match eat::<Token![&]>(input) {
        true if eat::<Token![mut]>(input) => Passing::Exclusive,
        true => Passing::Shared,
        false => Passing::Moved,
    };
    let ty = ty(input)?;
    Ok(Param { name, passing, ty })
}

fn starts_rule(input: ParseStream) -> bool {
    let ahead = input.fork();
    if doc(&ahead).is_err() || !ahead.peek(syn::Ident) {
        return false;
    }
    let is_marked = |word| eat_word(&ahead, word);
    ahead.peek2(Brace)
        || ahead.peek2(Paren) && ahead.peek3(Brace)
        || (ahead.peek2(syn::Ident) || ahead.peek2(Token![_]))
            && ["state", "may", "stale", "contended", "after", "each"]
                .into_iter()
                .any(is_marked)
}

fn rules(input: ParseStream, op: &mut Op, state: Option<&Ident>) -> Result<()> {
    while !input.is_empty() {
        if !starts_rule(input) {
            return Err(input.error("expected a case, as in `Sent { … }`, or another rule"));
        }
        doc(input)?;
        let start = input.span();
        if !eat_word(input, "state") {
            op.rules.push(rule(input, state)?);
        } else if state.is_some() {
            return Err(Error::new(start, "a state cannot be inside another"));
        } else {
            let state = state_head(input)?;
            braces(input, |input| rules(input, op, Some(&state.name)))?;
            op.states.push(state);
        }
    }
    Ok(())
}

/// `Queue(got: u32): fifo, ordered`
fn state_head(input: ParseStream) -> Result<State> {
    let mut state = State::plain(name(input)?);
    state.fields = fields(input)?;
    let mut has_option = eat::<Token![:]>(input);
    while has_option {
        if eat_word(input, "fifo") {
            state.fifo = true;
        } else if eat_word(input, "ordered") {
            state.ordered = true;
        } else {
            return Err(input.error("expected `fifo` or `ordered`"));
        }
        has_option = eat::<Token![,]>(input);
    }
    Ok(state)
}

fn rule(input: ParseStream, state: Option<&Ident>) -> Result<Rule> {
    let stale_first = eat_word(input, "stale");
    let may = eat_word(input, "may");
    let contended = input.peek2(syn::Ident) && eat_word(input, "contended");
    let stale = stale_first || eat_word(input, "stale");
    let is_timed = input.peek2(syn::Ident) && eat_word(input, "after");
    let after = is_timed.then(|| name(input)).transpose()?;
    if after.is_some() && !input.peek(syn::Ident) {
        return Err(input.error("expected a parameter, then a case: `after ms Timeout { … }`"));
    }
    let head = name(input)?;
    let kind = match head.to_string().as_str() {
        "each" => {
            let variable = binder(input)?;
            input.parse::<Token![in]>()?;
            RuleKind::Each(variable, name(input)?)
        }
        "step" => RuleKind::Step,
        "auto" => RuleKind::Auto,
        "create" => RuleKind::Create,
        "cancel" => RuleKind::Cancel,
        "Pending" => RuleKind::Pending,
        _ => RuleKind::Case(optional_list(input, expr)?),
    };
    let rule = Rule {
        state: state.cloned(),
        may,
        stale,
        contended,
        after,
        ..plain_rule(head, kind)
    };
    braces(input, |input| rule_body(input, rule))
}

fn rule_body(input: ParseStream, mut rule: Rule) -> Result<Rule> {
    rule.otherwise = eat_word(input, "otherwise");
    if rule.otherwise {
        input.parse::<Token![;]>()?;
    }
    rule.body = statements(input, 0)?;
    Ok(rule)
}

/// The one case of an operation that names none, still without statements.
pub fn done(op: &Ident, result: Option<Expr>) -> Rule {
    let head = Ident::new(Class::DONE, op.span());
    plain_rule(head, RuleKind::Case(result.into_iter().collect()))
}

pub fn plain_rule(head: Ident, kind: RuleKind) -> Rule {
    Rule {
        head,
        kind,
        state: None,
        may: false,
        stale: false,
        contended: false,
        after: None,
        otherwise: false,
        body: Vec::new(),
    }
}
