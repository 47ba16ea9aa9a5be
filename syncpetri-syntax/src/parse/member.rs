//! The members of a net, and the types in them.

use proc_macro2::{Ident, TokenStream};
use syn::ext::IdentExt;
use syn::parse::ParseStream;
use syn::token::{Bracket, Paren};
use syn::{Error, LitInt, Result, Token};

use super::expr::{Expr, expr, sum};
use super::{
    alternatives, braces, brackets, commas, doc, eat, eat_word, expect_word, integer, name,
    next_word, op, optional_list, parens, stmt,
};
use crate::ast::{Color, Fields, Handle, Member, MemberKind, Place, PlaceKind, Type};
use crate::limits;

/// The members that end with `;` even if they contain braces.
pub const DECLARATIONS: [&str; 6] = ["const", "color", "place", "handle", "probe", "invariant"];
/// The other words that begin a member.
const OTHER_KEYWORDS: [&str; 9] = [
    "op",
    "async",
    "blocking",
    "default",
    "effect",
    "scenario",
    "legal",
    "near_legal",
    "concurrent",
];

/// Marks an inherited scenario in the source that a net passes on. It is no part of the language.
pub const INHERITED: &str = "__inherited";

pub enum Entry {
    Member(Box<Member>),
    Use {
        doc: String,
        schema: Ident,
        arguments: TokenStream,
    },
}

/// The words that begin a member, and so cannot name a schema.
pub fn keywords() -> impl Iterator<Item = &'static str> {
    DECLARATIONS.into_iter().chain(OTHER_KEYWORDS)
}

pub fn entry(input: ParseStream) -> Result<Entry> {
    let doc = doc(input)?;
    let Some(word) = next_word(input) else {
        return Err(input.error("expected a member, such as a `place`, a `handle` or an `op`"));
    };
    if word != INHERITED && !keywords().any(|keyword| keyword == word) {
        return Ok(Entry::Use {
            doc,
            schema: Ident::parse_any(input)?,
            arguments: input.parse()?,
        });
    }
    let inherited = eat_word(input, INHERITED);
    let default = eat_word(input, "default");
    let tokens = input.cursor().token_stream();
    let kind = match next_word(input).unwrap_or_default().as_str() {
        "op" | "async" | "blocking" => op::op(input)?,
        _ if default => return Err(input.error("expected `op` after `default`")),
        "effect" => effect(input)?,
        word if !DECLARATIONS.contains(&word) => MemberKind::Scenario(input.parse()?),
        _ => declaration(input)?,
    };
    Ok(Entry::Member(Box::new(Member {
        doc,
        default: default || inherited,
        kind,
        tokens,
    })))
}

fn effect(input: ParseStream) -> Result<MemberKind> {
    expect_word(input, "effect")?;
    let name = name(input)?;
    let body = braces(input, |input| stmt::statements(input, 0))?;
    Ok(MemberKind::Effect(name, body))
}

fn declaration(input: ParseStream) -> Result<MemberKind> {
    let kind = match Ident::parse_any(input)?.to_string().as_str() {
        "const" => {
            let name = name(input)?;
            input.parse::<Token![=]>()?;
            MemberKind::Const(name, expr(input)?)
        }
        "color" => MemberKind::Color(name_and_colon(input)?, color(input)?),
        "place" => MemberKind::Place(place(input)?),
        "handle" => MemberKind::Handle(handle(input)?),
        "probe" => MemberKind::Op(op::probe(input)?),
        _ => MemberKind::Invariant(name_and_colon(input)?, expr(input)?),
    };
    input.parse::<Token![;]>()?;
    Ok(kind)
}

pub fn name_and_colon(input: ParseStream) -> Result<Ident> {
    let name = name(input)?;
    input.parse::<Token![:]>()?;
    Ok(name)
}

fn color(input: ParseStream) -> Result<Color> {
    if eat_word(input, "fresh") {
        if eat::<Token![+]>(input) {
            expect_word(input, "Clone")?;
        }
        Ok(Color::Fresh)
    } else if eat::<Token![enum]>(input) {
        let variant = |input: ParseStream| doc(input).and_then(|_| name(input));
        let span = input.span();
        match braces(input, |input| commas(input, variant))? {
            variants if variants.is_empty() => Err(Error::new(span, "an enum needs a variant")),
            variants => Ok(Color::Enum(variants)),
        }
    } else {
        ty(input).map(Color::Alias)
    }
}

pub fn ty(input: ParseStream) -> Result<Type> {
    let ahead = input.fork();
    let span = input.span();
    if sum(&ahead).is_ok() && ahead.peek(Token![..]) {
        range(input).map(|(low, high)| Type::Range(low, high))
    } else if input.peek(Paren) {
        match parens(input, |input| commas(input, ty))? {
            parts if parts.len() < 2 => Err(Error::new(span, "a tuple has two or more parts")),
            parts => Ok(Type::Tuple(span, parts)),
        }
    } else if input.peek2(Token![<]) && eat_word(input, "list") {
        let [item] = colors(input)?;
        Ok(Type::List(span, Box::new(item)))
    } else if input.peek(syn::Ident) {
        name(input).map(Type::Named)
    } else {
        Err(input.error("expected a handle, a color, a tuple, or a range such as `0..=3`"))
    }
}

pub fn range(input: ParseStream) -> Result<(Expr, Expr)> {
    let low = sum(input)?;
    if !eat::<Token![..=]>(input) {
        return Err(input.error("expected `..=`: ranges include their end"));
    }
    Ok((low, sum(input)?))
}

pub fn fields(input: ParseStream) -> Result<Fields> {
    optional_list(input, |input| Ok((name_and_colon(input)?, ty(input)?)))
}

fn place(input: ParseStream) -> Result<Place> {
    let name = name(input)?;
    let kind = place_kind(input)?;
    let ordered = eat::<Token![,]>(input);
    if ordered {
        expect_word(input, "ordered")?;
    }
    Ok(Place {
        name,
        kind,
        ordered,
    })
}

fn place_kind(input: ParseStream) -> Result<PlaceKind> {
    if !eat::<Token![:]>(input) {
        let initial = eat::<Token![=]>(input).then(|| expr(input)).transpose()?;
        return Ok(PlaceKind::Count(initial));
    }
    let kind = if eat_word(input, "fifo") {
        let [color] = colors(input)?;
        PlaceKind::Fifo(color, initial_tokens(input)?)
    } else if eat_word(input, "bag") {
        let [color] = colors(input)?;
        PlaceKind::Bag(color, initial_tokens(input)?)
    } else if eat_word(input, "set") {
        let [color] = colors(input)?;
        PlaceKind::Set(color)
    } else if eat_word(input, "map") {
        let [key, value] = colors(input)?;
        PlaceKind::Map(key, value)
    } else {
        let message = "expected `fifo<Color>`, `bag<Color>`, `set<Color>` or `map<Key, Color>`";
        return Err(input.error(message));
    };
    if matches!(kind, PlaceKind::Set(_) | PlaceKind::Map(..)) && input.peek(Token![=]) {
        return Err(input.error("a `set` or a `map` starts empty"));
    }
    Ok(kind)
}

/// `<A>` or `<A, B>`
fn colors<const N: usize>(input: ParseStream) -> Result<[Type; N]> {
    let span = input.parse::<Token![<]>()?.span;
    let colors = commas(input, ty)?;
    input.parse::<Token![>]>()?;
    let expected = if N == 1 {
        "one color"
    } else {
        "the color of a key, and that of a value"
    };
    <[Type; N]>::try_from(colors).map_err(|_| Error::new(span, format!("expected {expected}")))
}

fn initial_tokens(input: ParseStream) -> Result<Vec<Expr>> {
    if eat::<Token![=]>(input) {
        tokens(input)
    } else {
        Ok(Vec::new())
    }
}

fn tokens(input: ParseStream) -> Result<Vec<Expr>> {
    brackets(input, |input| commas(input, expr))
}

fn handle(input: ParseStream) -> Result<Handle> {
    let mut handle = Handle {
        name: name(input)?,
        fields: fields(input)?,
        variable: eat::<Token![as]>(input).then(|| name(input)).transpose()?,
        initial: Vec::new(),
        borrows: Vec::new(),
        max: None,
        send: true,
        sync: true,
    };
    if eat::<Token![=]>(input) {
        handle.initial = initial_handles(input, &handle.name)?;
    }
    while !input.is_empty() && !input.peek(Token![;]) {
        eat::<Token![,]>(input);
        handle_option(input, &mut handle)?;
    }
    Ok(handle)
}

fn initial_handles(input: ParseStream, handle: &Ident) -> Result<Vec<Expr>> {
    let span = input.span();
    if input.peek(Bracket) {
        return tokens(input);
    }
    let count = input.peek(LitInt).then(|| integer(input)).transpose()?;
    let Some(count) = count.filter(|count| *count as usize <= limits::LIST) else {
        let limit = limits::LIST;
        let message = format!("expected a number up to {limit}, or a list: `[{handle}(…)]`");
        return Err(Error::new(span, message));
    };
    let one = Expr::name(Ident::new(&handle.to_string(), span));
    Ok(vec![one; count as usize])
}

fn handle_option(input: ParseStream, handle: &mut Handle) -> Result<()> {
    let start = input.span();
    let negated = eat::<Token![!]>(input);
    match negated {
        true if eat_word(input, "Send") => handle.send = false,
        true if eat_word(input, "Sync") => handle.sync = false,
        false if eat_word(input, "borrows") => handle.borrows.extend(alternatives(input, name)?),
        false if eat_word(input, "max") => handle.max = Some((input.span(), integer(input)?)),
        _ => {
            let message = "expected `;`, `borrows`, `max`, `!Send` or `!Sync`";
            return Err(Error::new(start, message));
        }
    }
    Ok(())
}
