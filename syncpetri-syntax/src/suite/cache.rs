//! Reads a suite's cache, and sorts its files into those that fit the net and those that do not.

use std::collections::BTreeMap;
use std::path::Path;

use quote::{ToTokens, quote};
use syn::Item;
use syncpetri_model::net::Net;
use syncpetri_model::scenario::{Event, Scenario};
use syncpetri_suite::{ADAPTER_FILE, INDEX_FILE, cache_files};

use super::file::check_merged;
use super::mentions::{mentions, path_heads};
use super::{Adapter, CacheFile, Content, Defect, Instances};
use crate::naming;

/// The contents of a suite's cache folder.
#[derive(Default)]
pub struct Cache {
    /// The names of the files that are there.
    pub files: Vec<String>,
    /// The adapter, if it is cached and fits.
    pub adapter: Option<Adapter>,
    /// The scenarios that fit.
    pub scenarios: Vec<CachedScenario>,
    /// The other files, by name.
    pub defects: BTreeMap<String, Defect>,
}

/// A cached scenario that fits.
pub struct CachedScenario {
    /// The scenario, with the const arguments of its instance.
    pub scenario: Scenario,
    /// Whether its code names anything of the adapter's.
    pub uses_adapter: bool,
}

impl Cache {
    /// Reads `folder`. `inline` is the adapter in the suite's module, if it has one.
    pub fn read(
        folder: &Path,
        instances: &Instances,
        inline: Option<&Adapter>,
    ) -> std::io::Result<Self> {
        let mut cache = Self {
            files: cache_files(folder)?,
            ..Self::default()
        };
        let read = |name: &str| {
            std::fs::read_to_string(folder.join(name))
                .map_err(|error| Defect::Damaged(format!("it cannot be read ({error})")))
        };
        let mut names = cache.files.clone();
        // Scenarios may call the adapter, so it goes first.
        names.sort_by_key(|name| name != ADAPTER_FILE);
        for name in names {
            let added = read(&name).and_then(|text| match name.as_str() {
                INDEX_FILE => cache.add_index(&text),
                ADAPTER_FILE if inline.is_some() => Err(Defect::Stale(
                    "the suite's module has an adapter of its own".into(),
                )),
                ADAPTER_FILE => Self::check_adapter(&text, &instances.net)
                    .map(|adapter| cache.adapter = Some(adapter)),
                _ => {
                    let scenario = Self::check_scenario(
                        &name,
                        &text,
                        instances,
                        inline.or(cache.adapter.as_ref()),
                    );
                    scenario.map(|scenario| cache.scenarios.push(scenario))
                }
            });
            cache
                .defects
                .extend(added.err().map(|defect| (name, defect)));
        }
        if inline.is_some() {
            cache
                .defects
                .retain(|name, defect| name != ADAPTER_FILE || *defect != Defect::Missing);
        } else if cache.adapter.is_none() {
            cache.require_scenarios(instances);
        }
        Ok(cache)
    }

    /// Without an adapter, nothing but a cache file can run a scenario.
    fn require_scenarios(&mut self, instances: &Instances) {
        let applies = |scenario: &&Scenario| {
            instances
                .models
                .iter()
                .any(|model| scenario.belongs_to(model.args()))
        };
        let written = instances
            .net
            .scenarios
            .iter()
            .filter(applies)
            .filter(|scenario| scenario.blocking_op_or_drop(&instances.net).is_none())
            .map(|scenario| format!("{}.rs", scenario.name));
        let nothing = self.scenarios.is_empty().then(|| ADAPTER_FILE.to_owned());
        for name in written
            .chain(nothing)
            .filter(|name| !self.files.contains(name))
        {
            self.defects.insert(name, Defect::Missing);
        }
    }

    fn add_index(&mut self, text: &str) -> Result<(), Defect> {
        let mut listed = read_index(text)?;
        listed.retain(|name| !self.files.contains(name));
        self.defects
            .extend(listed.into_iter().map(|name| (name, Defect::Missing)));
        Ok(())
    }

    /// Checks the text of an adapter's file against the net.
    pub fn check_adapter(text: &str, net: &Net) -> Result<Adapter, Defect> {
        let file = CacheFile::parse(text)?;
        if !matches!(file.content, Content::Adapter) {
            return Err(Defect::Damaged("its header does not say `adapter;`".into()));
        }
        let adapter = Adapter::find(net, &file.items).map_err(stale)?;
        let adapter =
            adapter.ok_or_else(|| Defect::Damaged("it is cut off, or has no `fn new`".into()))?;
        check_classes(net, &file.items)?;
        Ok(adapter)
    }

    /// Checks the text of the scenario's file called `name` against the net and the suite's adapter.
    pub fn check_scenario(
        name: &str,
        text: &str,
        instances: &Instances,
        adapter: Option<&Adapter>,
    ) -> Result<CachedScenario, Defect> {
        let CacheFile { content, items, .. } = CacheFile::parse(text)?;
        let Content::Scenario(syntax) = content else {
            return Err(Defect::Damaged("its header has no scenario".into()));
        };
        if name != format!("{}.rs", syntax.name()) {
            return Err(Defect::Damaged(format!(
                "it holds `{0}`, which belongs in {0}.rs",
                syntax.name()
            )));
        }
        if !items
            .iter()
            .any(|item| matches!(item, Item::Fn(function) if function.sig.ident == "run"))
        {
            return Err(Defect::Damaged("it is cut off, or has no `fn run`".into()));
        }
        let net = &instances.net;
        let scenario = instances.admit(&syntax).map_err(stale)?;
        if let Some(op) = scenario.blocking_op_or_drop(net) {
            return Err(Defect::Stale(format!(
                "it calls `{}`, which is a `blocking op`; only an adapter can run those, \
                 so keep this scenario in the net or in a `scenario!`",
                net.ops[op].name
            )));
        }
        if scenario.args.len() != net.params().count() {
            return Err(Defect::Stale(
                "it does not say for which const arguments it was written".into(),
            ));
        }
        if net
            .scenarios
            .iter()
            .any(|written| written.name == scenario.name && !same_calls(written, &scenario))
        {
            return Err(Defect::Stale(
                "the net's scenario of this name has changed".into(),
            ));
        }
        check_classes(net, &items)?;
        let heads = path_heads(quote!(#(#items)*));
        let mut used = heads
            .iter()
            .filter(|(module, _)| module == "adapter")
            .map(|(_, item)| item)
            .peekable();
        let uses_adapter = used.peek().is_some();
        let is_type = |item: &syn::Ident| item.to_string().starts_with(char::is_uppercase);
        if let Some(gone) = used.find(|item| {
            adapter.is_none_or(|adapter| !is_type(item) && !adapter.functions.contains(item))
        }) {
            return Err(Defect::Stale(format!("it needs `{gone}` from an adapter")));
        }
        Ok(CachedScenario {
            scenario,
            uses_adapter,
        })
    }
}

/// The file names that the text of an index lists, sorted.
pub fn read_index(text: &str) -> Result<Vec<String>, Defect> {
    check_merged(text)?;
    let lines = text.trim_start_matches('\u{feff}').lines();
    let lines = lines.map(|line| line.split('#').next().unwrap_or_default().trim());
    let mut names = Vec::new();
    for (number, name) in (1..).zip(lines).filter(|(_, name)| !name.is_empty()) {
        if !name.strip_suffix(".rs").is_some_and(naming::is_plain_name) {
            return Err(Defect::Damaged(format!(
                "line {number} is not the name of a cache file"
            )));
        }
        names.push(name.to_owned());
    }
    names.sort();
    Ok(names)
}

fn stale(error: syn::Error) -> Defect {
    let reasons: Vec<_> = error.into_iter().map(|error| error.to_string()).collect();
    Defect::Stale(reasons.join("; "))
}

/// Whether two scenarios differ in no more than names and expectations.
fn same_calls(written: &Scenario, cached: &Scenario) -> bool {
    let same = |(a, b): (&Event, &Event)| {
        (a.task, &a.action, &a.bindings) == (b.task, &b.action, &b.bindings)
    };
    written.belongs_to(&cached.args)
        && written.events.len() == cached.events.len()
        && written.events.iter().zip(&cached.events).all(same)
}

/// Code that names a class which the net has lost is stale. Compiling it would break the build instead.
fn check_classes(net: &Net, items: &[Item]) -> Result<(), Defect> {
    let declares = |name: &str| {
        items.iter().any(|item| match item {
            Item::Use(import) => mentions(import.to_token_stream(), name),
            Item::Type(item) => item.ident == name,
            Item::Enum(item) => item.ident == name,
            Item::Struct(item) => item.ident == name,
            _ => false,
        })
    };
    for (outcome, class) in path_heads(quote!(#(#items)*)) {
        let outcome = outcome.to_string();
        let class = class.to_string();
        let op = net
            .ops
            .iter()
            .find(|op| !op.is_drop() && naming::outcome_enum(op) == outcome);
        let lost = op.filter(|op| {
            class.starts_with(char::is_uppercase)
                && op.classes.iter().all(|known| known.name != class)
        });
        if let Some(op) = lost.filter(|_| !declares(&outcome)) {
            return Err(Defect::Stale(format!(
                "`{}` has no class `{class}`",
                op.name
            )));
        }
    }
    Ok(())
}
