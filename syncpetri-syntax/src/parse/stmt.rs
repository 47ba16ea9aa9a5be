//! The statements of a rule.

use syn::parse::ParseStream;
use syn::token::Paren;
use syn::{Error, Result, Token};
use syncpetri_model::net::{BinaryOp, End, Pick};

use super::expr::{ExprKind, binder, expr, operand};
use super::{alternatives, braces, doc, eat, eat_word, name, next_word, optional_list};
use crate::ast::{Arc, For, Goto, Stmt};
use crate::errors::unknown;
use crate::limits;

const KEYWORDS: [&str; 8] = [
    "when",
    "otherwise",
    "take",
    "put",
    "let",
    "if",
    "for",
    "goto",
];

/// Statements up to the end of the input, inside `depth` others.
pub fn statements(input: ParseStream, depth: usize) -> Result<Vec<Stmt>> {
    let mut body = Vec::new();
    while !input.is_empty() {
        doc(input)?;
        body.push(statement(input, depth)?);
    }
    Ok(body)
}

fn statement(input: ParseStream, depth: usize) -> Result<Stmt> {
    if depth == limits::NESTING {
        return Err(input.error(format!("statements nest more than {depth} deep")));
    }
    let block = || braces(input, |input| statements(input, depth + 1));
    if eat::<Token![if]>(input) {
        let condition = expr(input)?;
        let then = block()?;
        let otherwise = match eat::<Token![else]>(input) {
            true if input.peek(Token![if]) => vec![statement(input, depth + 1)?],
            true => block()?,
            false => Vec::new(),
        };
        return Ok(Stmt::If(condition, then, otherwise));
    }
    if eat::<Token![for]>(input) {
        let variable = binder(input)?;
        input.parse::<Token![in]>()?;
        return Ok(Stmt::For(For {
            variable,
            pick: pick(input),
            sources: alternatives(input, operand)?,
            body: block()?,
        }));
    }
    let stmt = simple_statement(input)?;
    input.parse::<Token![;]>()?;
    Ok(stmt)
}

fn pick(input: ParseStream) -> Pick {
    match input.peek2(syn::Ident) {
        true if eat_word(input, "first") => Pick::First,
        true if eat_word(input, "last") => Pick::Last,
        _ => Pick::All,
    }
}

fn simple_statement(input: ParseStream) -> Result<Stmt> {
    if next_word(input).is_some_and(|word| word == "otherwise") {
        return Err(input.error("`otherwise` must be the first statement of its rule"));
    }
    if eat_word(input, "when") {
        expr(input).map(Stmt::When)
    } else if eat_word(input, "take") {
        let is_last = input.peek2(syn::Ident) && eat_word(input, "last");
        let end = if is_last { End::Newest } else { End::Oldest };
        Ok(Stmt::Take(end, arc(input)?))
    } else if eat_word(input, "put") {
        arc(input).map(Stmt::Put)
    } else if eat::<Token![let]>(input) {
        let variable = name(input)?;
        input.parse::<Token![=]>()?;
        Ok(Stmt::Let(variable, expr(input)?))
    } else if starts_goto(input) {
        goto(input).map(Stmt::Goto)
    } else if input.peek(syn::Ident) && input.peek2(Token![;]) {
        name(input).map(Stmt::Effect)
    } else if input.peek(syn::Ident) && input.peek2(syn::Ident) {
        Err(unknown("statement", &name(input)?, KEYWORDS))
    } else {
        assignment(input)
    }
}

fn arc(input: ParseStream) -> Result<Arc> {
    let place = name(input)?;
    let has_token = input.peek(Paren);
    let mut tokens = optional_list(input, expr)?;
    if has_token && tokens.len() != 1 {
        let message = format!("expected one token, as in `{place}(x)` or `{place}((x, y))`");
        return Err(Error::new(place.span(), message));
    }
    let weight = eat::<Token![*]>(input).then(|| expr(input)).transpose()?;
    Ok(Arc {
        place,
        token: tokens.pop(),
        weight,
    })
}

fn starts_goto(input: ParseStream) -> bool {
    let ahead = input.fork();
    eat_word(&ahead, "goto")
        || name(&ahead).is_ok() && eat::<Token![.]>(&ahead) && eat_word(&ahead, "goto")
}

fn goto(input: ParseStream) -> Result<Goto> {
    let mut call = None;
    if !eat_word(input, "goto") {
        call = Some(name(input)?);
        input.parse::<Token![.]>()?;
        eat_word(input, "goto");
    }
    Ok(Goto {
        call,
        state: name(input)?,
        fields: optional_list(input, expr)?,
    })
}

fn assignment(input: ParseStream) -> Result<Stmt> {
    let start = input.span();
    let not_a_statement = || {
        let message = "expected a statement: `when`, `take`, `put`, `let`, `if`, `for`, `goto` \
                       or an assignment";
        Error::new(start, message)
    };
    let target = operand(input).map_err(|_| not_a_statement())?;
    if let ExprKind::Method(list, method, _) = &target.kind
        && method == "push"
    {
        return Ok(Stmt::Assign((**list).clone(), None, target));
    }
    let operator = if eat::<Token![+=]>(input) {
        Some(BinaryOp::Add)
    } else if eat::<Token![-=]>(input) {
        Some(BinaryOp::Sub)
    } else if !input.peek(Token![==]) && eat::<Token![=]>(input) {
        None
    } else {
        return Err(not_a_statement());
    };
    Ok(Stmt::Assign(target, operator, expr(input)?))
}
