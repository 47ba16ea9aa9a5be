//! The lines of a scenario as written.

use proc_macro2::{Ident, Span, TokenStream};
use syn::parse::ParseStream;
use syn::token::Paren;
use syn::{Error, LitInt, Result, Token};
use syncpetri_model::scenario::Waker;

use crate::parse::expr::{Expr, operand};
use crate::parse::{
    alternatives, braces, commas, doc, eat, eat_word, expect_word, integer, name, parens,
};

pub enum Line {
    Event(EventLine),
    /// The span of `par`, and each task's span and lines.
    Par(Span, Vec<(Span, TokenStream)>),
    Woken(Ident),
}

pub struct EventLine {
    pub number: Option<(Span, u32)>,
    /// The alternatives after `let`.
    pub names: Vec<Expr>,
    pub span: Span,
    pub action: Act,
    /// The alternatives after `=>`.
    pub expected: Vec<Expr>,
}

pub enum Act {
    Call {
        op: Ident,
        args: Vec<Input<Expr>>,
        awaited: bool,
    },
    Poll(Input<Ident>, Waker),
    Await(Input<Ident>),
    Drop(Input<Ident>),
}

/// An argument, and whether it is marked `?`.
pub struct Input<T> {
    pub value: T,
    pub optional: bool,
}

pub fn line(input: ParseStream) -> Result<Line> {
    doc(input)?;
    let span = input.span();
    if eat_word(input, "par") {
        return braces(input, tasks).map(|tasks| Line::Par(span, tasks));
    }
    let line = if eat_word(input, "woken") {
        Line::Woken(name(input)?)
    } else {
        Line::Event(event(input)?)
    };
    input.parse::<Token![;]>()?;
    Ok(line)
}

fn tasks(input: ParseStream) -> Result<Vec<(Span, TokenStream)>> {
    let mut tasks = Vec::new();
    while !input.is_empty() {
        tasks.push((input.span(), braces(input, |lines| lines.parse())?));
    }
    Ok(tasks)
}

fn event(input: ParseStream) -> Result<EventLine> {
    let mut number = None;
    if input.peek(LitInt) {
        number = Some((input.span(), integer(input)?));
        input.parse::<Token![:]>()?;
    }
    let mut names = Vec::new();
    if eat::<Token![let]>(input) {
        names = alternatives(input, operand)?;
        input.parse::<Token![=]>()?;
    }
    let span = input.span();
    let action = action(input)?;
    let expected = eat::<Token![=>]>(input).then(|| alternatives(input, operand));
    Ok(EventLine {
        number,
        names,
        span,
        action,
        expected: expected.transpose()?.unwrap_or_default(),
    })
}

fn action(input: ParseStream) -> Result<Act> {
    if input.peek2(Paren) {
        let op = name(input)?;
        if op == "drop" || op == "poll" {
            let message = format!("write `{op} x`, without parentheses");
            return Err(Error::new(op.span(), message));
        }
        let args = parens(input, |args| commas(args, |arg| marked(arg, operand)))?;
        let awaited = eat::<Token![.]>(input);
        if awaited {
            input.parse::<Token![await]>()?;
        }
        Ok(Act::Call { op, args, awaited })
    } else if eat_word(input, "drop") {
        marked(input, name).map(Act::Drop)
    } else if eat_word(input, "poll") {
        let future = marked(input, name)?;
        if !eat_word(input, "with") {
            return Ok(Act::Poll(future, Waker::Same));
        }
        expect_word(input, "new_waker").map(|()| Act::Poll(future, Waker::New))
    } else {
        let start = input.span();
        match marked(input, name) {
            Ok(future) if eat::<Token![.]>(input) && eat::<Token![await]>(input) => {
                Ok(Act::Await(future))
            }
            _ => {
                let message =
                    "expected a call such as `send(tx, m1)`, `poll f`, `f.await` or `drop x`";
                Err(Error::new(start, message))
            }
        }
    }
}

fn marked<T>(input: ParseStream, parser: fn(ParseStream) -> Result<T>) -> Result<Input<T>> {
    Ok(Input {
        value: parser(input)?,
        optional: eat::<Token![?]>(input),
    })
}
