//! Scenarios, in the syntax that nets, cache files and reports share.

mod bindings;
mod lines;
mod resolve;
mod values;

use std::collections::BTreeMap;

use proc_macro2::{Ident, Literal, Span, TokenStream};
use quote::quote;
use syn::parse::{Parse, ParseStream};
use syn::{Error, Result, Token};
use syncpetri_model::net::Net;
use syncpetri_model::replay::{Refusal, ReplayError};
use syncpetri_model::scenario::{Family, Scenario};
use syncpetri_model::{EventId, IndexVec};

use crate::errors::wrong_count;
use crate::parse::{braces, eat, eat_word, expect_word, integer, name, optional_angles};

/// `[legal | near_legal | concurrent] scenario NAME [for net<args>] { … }`
///
/// Parsing reads the header and keeps the body for [`resolve`](Self::resolve).
#[derive(Clone, Debug)]
pub struct ScenarioSyntax {
    family: Family,
    name: Ident,
    target: Option<Ident>,
    args: Vec<i64>,
    body: TokenStream,
}

/// A scenario, and where its events were written.
#[derive(Clone, Debug)]
pub struct SpannedScenario {
    /// The scenario. It has not been replayed.
    pub scenario: Scenario,
    /// The span of each event.
    pub events: IndexVec<EventId, Span>,
    /// What follows each `=>`.
    expectations: BTreeMap<EventId, Span>,
    /// The future in each `woken` line, with the event before it.
    woken: Vec<(EventId, Ident)>,
}

impl SpannedScenario {
    /// The token that is at fault when the net refuses this scenario.
    pub fn span_of(&self, error: &ReplayError) -> Span {
        let exact = match &error.reason {
            Refusal::Mismatch(_) => self.expectations.get(&error.event).copied(),
            Refusal::NotWoken(name) => {
                let mut lines = self.woken.iter();
                let line = lines.find(|(event, future)| *event == error.event && future == name);
                line.map(|(_, future)| future.span())
            }
            _ => None,
        };
        exact.unwrap_or(self.events[error.event])
    }
}

impl Parse for ScenarioSyntax {
    fn parse(input: ParseStream) -> Result<Self> {
        let is_next = |family: &Family| family.keyword().is_some_and(|word| eat_word(input, word));
        let mut named = [Family::Legal, Family::NearLegal, Family::Concurrent].into_iter();
        let family = named.find(is_next).unwrap_or(Family::Written);
        expect_word(input, "scenario")?;
        let own_name = name(input)?;
        let target = eat::<Token![for]>(input).then(|| name(input)).transpose()?;
        let args = match target {
            Some(_) => optional_angles(input, |input| integer(input).map(i64::from))?,
            None => Vec::new(),
        };
        Ok(Self {
            family,
            name: own_name,
            target,
            args,
            body: braces(input, |body| body.parse())?,
        })
    }
}

impl ScenarioSyntax {
    /// Its name.
    pub fn name(&self) -> &Ident {
        &self.name
    }

    /// How it came about.
    pub fn family(&self) -> Family {
        self.family
    }

    /// The const arguments after `for`, if any.
    pub fn args(&self) -> &[i64] {
        &self.args
    }

    /// Resolves its names and checks its types against `net`, whatever the net is called after
    /// `for`. The error holds every mistake.
    pub fn resolve(&self, net: &Net) -> Result<SpannedScenario> {
        let params = net.params().count();
        if let (Some(target), false) = (&self.target, [0, params].contains(&self.args.len())) {
            return Err(wrong_count(target, "parameter", params, self.args.len()));
        }
        let empty = Scenario::empty(net, self.name.to_string(), self.family, self.args.clone());
        resolve::resolve(net, empty, self.body.clone())
    }

    pub(crate) fn check_target(&self, net: &Ident) -> Result<()> {
        match &self.target {
            Some(target) if target != net => {
                let message = format!("this scenario is in the net `{net}`; write `for {net}<…>`");
                Err(Error::new(target.span(), message))
            }
            _ => Ok(()),
        }
    }

    pub(crate) fn retargeted(&self, net: &Ident, args: Vec<i64>) -> Self {
        Self {
            target: Some(net.clone()),
            args,
            ..self.clone()
        }
    }

    pub(crate) fn to_tokens(&self) -> TokenStream {
        let Self { name, body, .. } = self;
        let family = (self.family.keyword()).map(|word| Ident::new(word, name.span()));
        let args = self.args.iter().copied().map(Literal::i64_unsuffixed);
        let target = (self.target.as_ref()).map(|net| quote!(for #net<#(#args),*>));
        quote!(#family scenario #name #target { #body })
    }
}
