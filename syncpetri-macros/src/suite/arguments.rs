//! The attribute's arguments: `model = path<1, {2, 3}>, cache = "folder", budget = 5000`.

use proc_macro2::Span;
use syn::parse::{Parse, ParseStream};
use syn::punctuated::Punctuated;
use syn::{Error, Ident, LitInt, LitStr, Path, Result, Token, braced, bracketed, token};
use syncpetri_suite::EngineName;
use syncpetri_syntax::suite::PromiseSyntax;

pub struct Arguments {
    pub model: Path,
    /// The values to run for each const parameter.
    pub choices: Vec<Vec<i64>>,
    pub cache: Option<LitStr>,
    pub budget: Option<usize>,
    pub engines: Option<Vec<EngineName>>,
    /// The name of the async runtime, which can only be `tokio`.
    pub runtime: Option<Ident>,
    pub promises: PromiseSyntax,
}

impl Parse for Arguments {
    fn parse(input: ParseStream<'_>) -> Result<Self> {
        let (mut model, mut cache, mut budget) = (None, None, None);
        let (mut frees_wakers, mut unwind_safe) = (None, None);
        let mut frees_messages = None;
        let mut reentrant_wakers = None;
        let mut engines = None;
        let mut runtime = None;
        while !input.is_empty() {
            let key: Ident = input.parse()?;
            let value = |input: ParseStream<'_>| input.parse::<Token![=]>().map(drop);
            let repeated = match key.to_string().as_str() {
                "model" => model
                    .replace((
                        value(input).and_then(|()| net_path(input))?,
                        choices(input)?,
                    ))
                    .is_some(),
                "cache" => cache
                    .replace(value(input).and_then(|()| input.parse())?)
                    .is_some(),
                "budget" => budget
                    .replace(value(input).and_then(|()| scenario_count(input))?)
                    .is_some(),
                "engines" => engines
                    .replace(value(input).and_then(|()| engine_names(input))?)
                    .is_some(),
                "runtime" => runtime
                    .replace(value(input).and_then(|()| runtime_name(input))?)
                    .is_some(),
                "frees_wakers" => frees_wakers
                    .replace(value(input).and_then(|()| handles(input))?)
                    .is_some(),
                "frees_messages" => frees_messages
                    .replace(value(input).and_then(|()| handles(input))?)
                    .is_some(),
                "unwind_safe" => unwind_safe
                    .replace(value(input).and_then(|()| handles(input))?)
                    .is_some(),
                "reentrant_wakers" => reentrant_wakers
                    .replace(value(input).and_then(|()| waker_methods(input))?)
                    .is_some(),
                _ => {
                    let known = "`model`, `cache`, `budget`, `engines`, `runtime`, `frees_wakers`, \
                                 `frees_messages`, `unwind_safe` or `reentrant_wakers`";
                    return Err(Error::new(
                        key.span(),
                        format!("unknown argument `{key}`; expected {known}"),
                    ));
                }
            };
            if repeated {
                return Err(Error::new(key.span(), format!("`{key}` is given twice")));
            }
            if !input.is_empty() {
                input.parse::<Token![,]>()?;
            }
        }
        let (model, choices) = model.ok_or_else(|| {
            Error::new(
                Span::call_site(),
                "name the net: `#[scenarios(model = my_net)]`",
            )
        })?;
        Ok(Self {
            model,
            choices,
            cache,
            budget,
            engines,
            runtime,
            promises: PromiseSyntax {
                frees_wakers: frees_wakers.unwrap_or_default(),
                frees_messages: frees_messages.unwrap_or_default(),
                unwind_safe: unwind_safe.unwrap_or_default(),
                reentrant_wakers: reentrant_wakers.unwrap_or_default(),
            },
        })
    }
}

impl Arguments {
    /// Each combination of the choices.
    pub fn instances(&self) -> Vec<Vec<i64>> {
        self.choices
            .iter()
            .fold(vec![Vec::new()], |instances, values| {
                let extend = |args: &Vec<i64>| {
                    values
                        .iter()
                        .map(|value| [args.as_slice(), &[*value]].concat())
                        .collect::<Vec<_>>()
                };
                instances.iter().flat_map(extend).collect()
            })
    }
}

fn net_path(input: ParseStream<'_>) -> Result<Path> {
    let advice = "expected the path of a net, as in `model = syncpetri::nets::mpsc<1>`";
    Path::parse_mod_style(input).map_err(|error| Error::new(error.span(), advice))
}

fn scenario_count(input: ParseStream<'_>) -> Result<usize> {
    let count: LitInt = input.parse()?;
    match count.base10_parse()? {
        0 => Err(Error::new(
            count.span(),
            "a budget of 0 would check nothing",
        )),
        count => Ok(count),
    }
}

fn engine_names(input: ParseStream<'_>) -> Result<Vec<EngineName>> {
    let advice = "expected a list of engines, as in `[steps, preempt]`";
    if !input.peek(token::Bracket) {
        return Err(input.error(advice));
    }
    let list;
    let brackets = bracketed!(list in input);
    let names = list.parse_terminated(Ident::parse, Token![,])?;
    if names.is_empty() {
        return Err(Error::new(brackets.span.join(), advice));
    }
    let engine = |name: Ident| {
        let engine = name.to_string().parse();
        engine.map_err(|why| Error::new(name.span(), format!("unknown engine `{name}`; {why}")))
    };
    names.into_iter().map(engine).collect()
}

fn runtime_name(input: ParseStream<'_>) -> Result<Ident> {
    let span = input.span();
    let name = input.parse::<Ident>().ok().filter(|name| name == "tokio");
    name.ok_or_else(|| Error::new(span, "expected `tokio`, which is the only runtime"))
}

fn handles(input: ParseStream<'_>) -> Result<Vec<Ident>> {
    names(input, "the net's handles, as in `[Receiver]`")
}

fn waker_methods(input: ParseStream<'_>) -> Result<Vec<Ident>> {
    names(input, "a waker's methods, as in `[wake, drop]`")
}

fn names(input: ParseStream<'_>, what: &str) -> Result<Vec<Ident>> {
    if !input.peek(token::Bracket) {
        return Err(input.error(format!("expected a list of {what}")));
    }
    let list;
    bracketed!(list in input);
    Ok(Vec::from_iter(
        list.parse_terminated(Ident::parse, Token![,])?,
    ))
}

fn number(input: ParseStream<'_>) -> Result<i64> {
    let advice = "expected a number, or several as in `{1, 2}`; the macro cannot read a constant";
    input
        .parse::<LitInt>()
        .map_err(|error| Error::new(error.span(), advice))?
        .base10_parse::<u32>()
        .map(i64::from)
}

fn values(input: ParseStream<'_>) -> Result<Vec<i64>> {
    if !input.peek(token::Brace) {
        return Ok(vec![number(input)?]);
    }
    let set;
    braced!(set in input);
    let values = Punctuated::<_, Token![,]>::parse_separated_nonempty_with(&set, number)?;
    Ok(values.into_iter().collect())
}

fn choices(input: ParseStream<'_>) -> Result<Vec<Vec<i64>>> {
    if input.parse::<Option<Token![<]>>()?.is_none() {
        return Ok(Vec::new());
    }
    let choices = Punctuated::<_, Token![,]>::parse_separated_nonempty_with(input, values)?;
    input.parse::<Token![>]>()?;
    Ok(choices.into_iter().collect())
}
