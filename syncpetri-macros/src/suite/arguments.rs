//! The attribute's arguments: `model = path<1, {2, 3}>, cache = "folder", budget = 5000`.

use syn::parse::{Parse, ParseStream};
use syn::punctuated::Punctuated;
use syn::{Error, Ident, LitBool, LitInt, LitStr, Path, Result, Token, braced, bracketed, token};
use syncpetri_suite::EngineName;
use syncpetri_syntax::suite::PromiseSyntax;

const KNOWN: &str = "`model`, `reference`, `cache`, `budget`, `engines`, `runtime`, \
                     `frees_wakers`, `frees_messages`, `keeps_messages`, `unwind_safe`, `reentrant_wakers`, \
                     `reentrant_messages`, `panicking_wakers`, `panicking_messages` or `steady_memory`";
/// Those that a suite with no model may have.
const WITHOUT_MODEL: [&str; 8] = [
    "reference",
    "budget",
    "engines",
    "frees_wakers",
    "frees_messages",
    "keeps_messages",
    "reentrant_wakers",
    "reentrant_messages",
];

pub struct Arguments {
    /// The net. Without one, it is inferred from the module.
    pub model: Option<Path>,
    /// The module whose answers are the right ones, if there is no net.
    pub reference: Option<Path>,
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
        let mut model = None;
        let mut reference = None;
        let mut cache = None;
        let mut budget = None;
        let mut engines = None;
        let mut runtime = None;
        let mut promises = PromiseSyntax::default();
        let mut given = Vec::new();
        while !input.is_empty() {
            let key: Ident = input.parse()?;
            let value = || input.parse::<Token![=]>().map(|_| input);
            match key.to_string().as_str() {
                "model" => model = Some((net_path(value()?)?, choices(input)?)),
                "reference" => reference = Some(module_path(value()?)?),
                "cache" => cache = Some(value()?.parse()?),
                "budget" => budget = Some(scenario_count(value()?)?),
                "engines" => engines = Some(engine_names(value()?)?),
                "runtime" => runtime = Some(runtime_name(value()?)?),
                "frees_wakers" => promises.frees_wakers = handles(value()?)?,
                "frees_messages" => promises.frees_messages = handles(value()?)?,
                "keeps_messages" => promises.keeps_messages = handles(value()?)?,
                "unwind_safe" => promises.unwind_safe = handles(value()?)?,
                "reentrant_wakers" => promises.reentrant_wakers = waker_methods(value()?)?,
                "reentrant_messages" => promises.reentrant_messages = message_methods(value()?)?,
                "panicking_wakers" => promises.panicking_wakers = waker_methods(value()?)?,
                "panicking_messages" => promises.panicking_messages = message_methods(value()?)?,
                "steady_memory" => promises.steady_memory = value()?.parse::<LitBool>()?.value,
                _ => {
                    let message = format!("unknown argument `{key}`; expected {KNOWN}");
                    return Err(Error::new(key.span(), message));
                }
            }
            if given.contains(&key) {
                return Err(Error::new(key.span(), format!("`{key}` is given twice")));
            }
            given.push(key);
            if !input.is_empty() {
                input.parse::<Token![,]>()?;
            }
        }
        for key in &given {
            if model.is_some() && key == "reference" {
                let message = "a suite is judged by a `model` or by a `reference`, not by both";
                return Err(Error::new(key.span(), message));
            }
            if model.is_some() && key == "keeps_messages" {
                let message = "a net says itself where each message goes; remove `keeps_messages`";
                return Err(Error::new(key.span(), message));
            }
            if model.is_none() && !WITHOUT_MODEL.iter().any(|allowed| key == allowed) {
                return Err(Error::new(key.span(), format!("`{key}` needs a `model`")));
            }
        }
        let (model, choices) = model.unzip();
        Ok(Self {
            model,
            reference,
            choices: choices.unwrap_or_default(),
            cache,
            budget,
            engines,
            runtime,
            promises,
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

fn module_path(input: ParseStream<'_>) -> Result<Path> {
    let advice = "expected the path of a module, as in `reference = simple_map`";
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

fn message_methods(input: ParseStream<'_>) -> Result<Vec<Ident>> {
    names(input, "a message's methods, as in `[clone, drop]`")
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
