//! Expressions. Patterns, results and a scenario's values are written as expressions too.

use std::fmt::{self, Display};

use proc_macro2::{Ident, Span, TokenTree};
use syn::parse::ParseStream;
use syn::token::{Bracket, Paren};
use syn::{LitBool, LitInt, Result, Token};
use syncpetri_model::net::BinaryOp;

use super::{braces, brackets, commas, eat, integer, name, parens};
use crate::limits;

#[derive(Clone, Debug)]
pub struct Expr {
    /// Its first token.
    pub span: Span,
    pub kind: ExprKind,
}

#[derive(Clone, Debug)]
pub enum ExprKind {
    Int(u32),
    Bool(bool),
    /// `_`
    Wild,
    Name(Ident),
    /// `Mode::Fast` or `notified::New`
    Path(Ident, Ident),
    Call(Ident, Vec<Expr>),
    Paren(Box<Expr>),
    Tuple(Vec<Expr>),
    List(Vec<Expr>),
    Field(Box<Expr>, Ident),
    /// `pair.0`
    Part(Box<Expr>, usize),
    Index(Box<Expr>, Box<Expr>),
    Method(Box<Expr>, Ident, Vec<Expr>),
    Closure(Ident, Box<Expr>),
    /// `..h`
    Spread(Ident),
    Not(Box<Expr>),
    Binary(BinaryOp, Box<Expr>, Box<Expr>),
    If(Box<Expr>, Box<Expr>, Box<Expr>),
}

/// Each operator with its precedence. One that begins another comes after it.
const OPERATORS: [(&str, BinaryOp, u8); 13] = [
    ("||", BinaryOp::Or, 1),
    ("&&", BinaryOp::And, 2),
    ("==", BinaryOp::Eq, 3),
    ("!=", BinaryOp::Ne, 3),
    ("<=", BinaryOp::Le, 3),
    (">=", BinaryOp::Ge, 3),
    ("<", BinaryOp::Lt, 3),
    (">", BinaryOp::Gt, 3),
    ("+", BinaryOp::Add, SUM),
    ("-", BinaryOp::Sub, SUM),
    ("*", BinaryOp::Mul, 5),
    ("/", BinaryOp::Div, 5),
    ("%", BinaryOp::Rem, 5),
];
const SUM: u8 = 4;

pub fn expr(input: ParseStream) -> Result<Expr> {
    Terms::default().binary(input, 0)
}

/// An expression without comparisons, which can stand between `<` and `>`.
pub fn sum(input: ParseStream) -> Result<Expr> {
    Terms::default().binary(input, SUM)
}

/// An expression without operators between its parts.
pub fn operand(input: ParseStream) -> Result<Expr> {
    Terms::default().operand(input)
}

/// Counts the terms of one expression, which bounds its depth.
#[derive(Default)]
struct Terms(usize);

impl Terms {
    fn count(&mut self, input: ParseStream) -> Result<()> {
        self.0 += 1;
        if self.0 > limits::TERMS {
            let message = format!("an expression has at most {} terms", limits::TERMS);
            return Err(input.error(message));
        }
        Ok(())
    }

    fn boxed(&mut self, input: ParseStream) -> Result<Box<Expr>> {
        self.binary(input, 0).map(Box::new)
    }

    fn list(&mut self, input: ParseStream) -> Result<Vec<Expr>> {
        commas(input, |input| self.binary(input, 0))
    }

    fn binary(&mut self, input: ParseStream, weakest: u8) -> Result<Expr> {
        let mut left = self.operand(input)?;
        while let Some((sign, op, strength)) = next_operator(input).filter(|op| op.2 >= weakest) {
            self.count(input)?;
            for _ in sign.chars() {
                input.parse::<TokenTree>()?;
            }
            let right = self.binary(input, strength + 1)?;
            left = left.wrap(|left| ExprKind::Binary(op, left, Box::new(right)));
        }
        Ok(left)
    }

    fn operand(&mut self, input: ParseStream) -> Result<Expr> {
        self.count(input)?;
        let span = input.span();
        let kind = self.atom(input)?;
        let mut operand = Expr { span, kind };
        loop {
            if input.peek(Bracket) {
                let index = brackets(input, |input| self.boxed(input))?;
                operand = operand.wrap(|list| ExprKind::Index(list, index));
            } else if !input.peek(Token![..]) && eat::<Token![.]>(input) {
                operand = self.after_dot(input, operand)?;
            } else {
                return Ok(operand);
            }
        }
    }

    fn after_dot(&mut self, input: ParseStream, base: Expr) -> Result<Expr> {
        self.count(input)?;
        if input.peek(LitInt) {
            let position = integer(input)? as usize;
            return Ok(base.wrap(|tuple| ExprKind::Part(tuple, position)));
        }
        if input.peek(syn::LitFloat) {
            return Err(input.error("write `(pair.0).1` for a part of a part"));
        }
        let member = name(input)?;
        if !input.peek(Paren) {
            return Ok(base.wrap(|base| ExprKind::Field(base, member)));
        }
        let args = parens(input, |input| self.list(input))?;
        Ok(base.wrap(|base| ExprKind::Method(base, member, args)))
    }

    fn atom(&mut self, input: ParseStream) -> Result<ExprKind> {
        Ok(if input.peek(LitInt) {
            ExprKind::Int(integer(input)?)
        } else if input.peek(LitBool) {
            ExprKind::Bool(input.parse::<LitBool>()?.value)
        } else if input.peek(Paren) {
            let parts = parens(input, |input| self.list(input))?;
            match <[Expr; 1]>::try_from(parts) {
                Ok([only]) => ExprKind::Paren(Box::new(only)),
                Err(parts) => ExprKind::Tuple(parts),
            }
        } else if input.peek(Bracket) {
            ExprKind::List(brackets(input, |input| self.list(input))?)
        } else if eat::<Token![_]>(input) {
            ExprKind::Wild
        } else if eat::<Token![!]>(input) {
            ExprKind::Not(Box::new(self.operand(input)?))
        } else if eat::<Token![..]>(input) {
            ExprKind::Spread(name(input)?)
        } else if eat::<Token![|]>(input) {
            let variable = binder(input)?;
            input.parse::<Token![|]>()?;
            ExprKind::Closure(variable, self.boxed(input)?)
        } else if eat::<Token![if]>(input) {
            self.conditional(input)?
        } else if input.peek(syn::Ident) {
            self.named(input)?
        } else {
            return Err(input.error("expected an expression"));
        })
    }

    fn conditional(&mut self, input: ParseStream) -> Result<ExprKind> {
        let condition = self.boxed(input)?;
        let then = braces(input, |input| self.boxed(input))?;
        input.parse::<Token![else]>()?;
        let otherwise = if input.peek(Token![if]) {
            Box::new(self.operand(input)?)
        } else {
            braces(input, |input| self.boxed(input))?
        };
        Ok(ExprKind::If(condition, then, otherwise))
    }

    fn named(&mut self, input: ParseStream) -> Result<ExprKind> {
        let first = name(input)?;
        Ok(if eat::<Token![::]>(input) {
            ExprKind::Path(first, name(input)?)
        } else if input.peek(Paren) {
            ExprKind::Call(first, parens(input, |input| self.list(input))?)
        } else {
            ExprKind::Name(first)
        })
    }
}

/// The variable of a closure or a loop, which may be `_`.
pub fn binder(input: ParseStream) -> Result<Ident> {
    let span = input.span();
    if eat::<Token![_]>(input) {
        return Ok(Ident::new("_", span));
    }
    name(input)
}

fn next_operator(input: ParseStream) -> Option<(&'static str, BinaryOp, u8)> {
    let (first, rest) = input.cursor().punct()?;
    let mut signs = first.to_string();
    signs.extend(rest.punct().map(|(second, _)| second.as_char()));
    let found = OPERATORS.into_iter().find(|op| signs.starts_with(op.0));
    found.filter(|_| !["+=", "-=", "->"].contains(&signs.as_str()))
}

impl Expr {
    pub fn name(name: Ident) -> Self {
        let span = name.span();
        let kind = ExprKind::Name(name);
        Self { span, kind }
    }

    fn wrap(self, outer: impl FnOnce(Box<Self>) -> ExprKind) -> Self {
        let span = self.span;
        let kind = outer(Box::new(self));
        Self { span, kind }
    }

    /// `Name` or `Name(a, b)`: the name, and the arguments if there are parentheses.
    pub fn as_constructor(&self) -> Option<(&Ident, Option<&[Self]>)> {
        match &self.kind {
            ExprKind::Name(name) => Some((name, None)),
            ExprKind::Call(name, args) => Some((name, Some(args))),
            _ => None,
        }
    }

    /// The operands of its outermost `&&`s.
    pub fn conjuncts(&self) -> Vec<&Self> {
        match &self.kind {
            ExprKind::Binary(BinaryOp::And, left, right) => {
                [left.conjuncts(), right.conjuncts()].concat()
            }
            ExprKind::Paren(inner) => inner.conjuncts(),
            _ => vec![self],
        }
    }
}

impl Display for Expr {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let list = |items: &[Self]| {
            let items: Vec<_> = items.iter().map(Self::to_string).collect();
            items.join(", ")
        };
        match &self.kind {
            ExprKind::Int(number) => write!(f, "{number}"),
            ExprKind::Bool(truth) => write!(f, "{truth}"),
            ExprKind::Wild => write!(f, "_"),
            ExprKind::Name(name) => write!(f, "{name}"),
            ExprKind::Path(outer, inner) => write!(f, "{outer}::{inner}"),
            ExprKind::Call(name, args) => write!(f, "{name}({})", list(args)),
            ExprKind::Paren(inner) => write!(f, "({inner})"),
            ExprKind::Tuple(parts) => write!(f, "({})", list(parts)),
            ExprKind::List(items) => write!(f, "[{}]", list(items)),
            ExprKind::Field(base, field) => write!(f, "{base}.{field}"),
            ExprKind::Part(base, position) => write!(f, "{base}.{position}"),
            ExprKind::Index(base, index) => write!(f, "{base}[{index}]"),
            ExprKind::Method(base, name, args) => write!(f, "{base}.{name}({})", list(args)),
            ExprKind::Closure(variable, body) => write!(f, "|{variable}| {body}"),
            ExprKind::Spread(name) => write!(f, "..{name}"),
            ExprKind::Not(inner) => write!(f, "!{inner}"),
            ExprKind::Binary(op, left, right) => {
                let written = OPERATORS.iter().find(|entry| entry.1 == *op);
                write!(f, "{left} {} {right}", written.ok_or(fmt::Error)?.0)
            }
            ExprKind::If(condition, then, other) => {
                write!(f, "if {condition} {{ {then} }} else {{ {other} }}")
            }
        }
    }
}
