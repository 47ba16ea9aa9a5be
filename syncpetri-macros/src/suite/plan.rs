//! Decides what a suite consists of, from its net, its module, its cache and the environment.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use proc_macro2::{Ident, Span};
use quote::quote;
use syn::parse::{ParseStream, Parser};
use syn::spanned::Spanned;
use syn::{Attribute, Error, Item, LitStr, Result, Token};
use syncpetri_model::Model;
use syncpetri_model::net::Net;
use syncpetri_model::replay::replay;
use syncpetri_model::scenario::{Event, Scenario};
use syncpetri_suite::{Entry, MISSING_ARGUMENTS, Manifest, Origin, env, may_declare_suite};
use syncpetri_syntax::ScenarioSyntax;
use syncpetri_syntax::suite::{Adapter, Cache, Inferred, Instances};

use super::arguments::Arguments;

pub struct Plan {
    pub manifest: Manifest,
    pub adapter: Option<Adapter>,
    pub adapter_is_cached: bool,
    pub runtime: Option<Ident>,
    /// Present if the suite names no model.
    pub inferred: Option<Inferred>,
    /// The name under which the module's parent imports the `reference`.
    pub reference: Option<Ident>,
    /// What was written above each `scenario!` and `accept!`, by the scenario's name.
    pub attributes: HashMap<String, Vec<Attribute>>,
}

/// Whether `item` is a `scenario!` or an `accept!`, which are for this macro and not for rustc.
pub fn is_directive(item: &Item) -> bool {
    let last = |item: &syn::ItemMacro| {
        item.mac
            .path
            .segments
            .last()
            .is_some_and(|last| last.ident == "scenario" || last.ident == "accept")
    };
    matches!(item, Item::Macro(item) if last(item))
}

impl Plan {
    pub fn new(
        name: &Ident,
        source: Option<&str>,
        arguments: &Arguments,
        items: &[Item],
        directives: &[Item],
    ) -> Result<Self> {
        let inferred = source
            .is_none()
            .then(|| Inferred::new(name, items))
            .transpose()?;
        let source = inferred
            .as_ref()
            .map(|inferred| inferred.source.as_str())
            .or(source);
        let source = source.expect("a net that is not given is inferred");
        let instances = instances(source, arguments)?;
        let inline = match &inferred {
            Some(inferred) => Some(inferred.adapter.clone()),
            None => Adapter::find(&instances.net, items)?,
        };
        let root = PathBuf::from(std::env::var_os("CARGO_MANIFEST_DIR").unwrap_or_default());
        let cache_dir = match &arguments.cache {
            Some(folder) => root.join(folder.value()),
            None => root.join("tests").join("scenarios").join(name.to_string()),
        };
        let stand_in = std::env::var_os(env::CACHE).filter(|folder| !folder.is_empty());
        let read_dir = stand_in.map_or_else(
            || cache_dir.clone(),
            |folder| Path::new(&folder).join(name.to_string()),
        );
        let cache = Cache::read(&read_dir, &instances, inline.as_ref());
        let cache = cache.map_err(|error| {
            Error::new(
                name.span(),
                format!("cannot read {}: {error}", read_dir.display()),
            )
        })?;
        if inferred.is_some() && !cache.files.is_empty() {
            let message = format!(
                "a suite with no `model` has no cache; remove {}, and keep a witness in `scenario!`",
                cache_dir.display()
            );
            return Err(Error::new(name.span(), message));
        }
        let standalone = cache.scenarios.iter().filter(|cached| !cached.uses_adapter);
        let mut plan = Self {
            runtime: arguments.runtime.clone(),
            attributes: HashMap::new(),
            adapter_is_cached: cache.adapter.is_some(),
            manifest: Manifest {
                name: name.to_string(),
                net: (*instances.net).clone(),
                net_source: source.to_owned(),
                instances: instances
                    .models
                    .iter()
                    .map(|model| model.args().to_vec())
                    .collect(),
                inline_adapter: inline
                    .is_some()
                    .then(|| adapter_text(items, inferred.is_some())),
                problems: cache
                    .defects
                    .iter()
                    .map(|(file, defect)| defect.explain(read_dir.join(file).display()))
                    .collect(),
                standalone: standalone
                    .map(|cached| cached.scenario.name.clone())
                    .collect(),
                entries: cache
                    .scenarios
                    .into_iter()
                    .map(|cached| Entry {
                        scenario: cached.scenario,
                        origin: Origin::Cached,
                    })
                    .collect(),
                files: cache.files,
                budget: arguments.budget,
                engines: arguments.engines.clone(),
                has_runtime: arguments.runtime.is_some(),
                promises: arguments.promises.resolve(&instances.net)?,
                inference: inferred.as_ref().map(|inferred| inferred.inference.clone()),
                cache_dir,
                read_dir,
            },
            inferred,
            reference: arguments.reference.as_ref().map(|_| super::alias(name)),
            adapter: inline.or(cache.adapter),
        };
        plan.add_written(&instances, arguments.model.span())?;
        let added = directives
            .iter()
            .map(|directive| plan.add_directive(&instances, directive));
        all_errors(added)?;
        let replays = plan.add_replays(&instances, &root);
        replays.map_err(|error| Error::new(name.span(), format!("{}: {error}", env::REPLAY)))?;
        Ok(plan)
    }

    /// Adds the net's own scenarios that the cache does not have.
    fn add_written(&mut self, instances: &Instances, span: Span) -> Result<()> {
        for scenario in &instances.net.scenarios {
            let models: Vec<_> = instances
                .models
                .iter()
                .filter(|model| scenario.belongs_to(model.args()))
                .collect();
            if let Some(error) = models
                .iter()
                .find_map(|model| replay(model, scenario).err())
            {
                return Err(Error::new(
                    span,
                    format!(
                        "this instance refuses the net's scenario `{}`: {error}",
                        scenario.name
                    ),
                ));
            }
            if self.adapter.is_some() && !models.is_empty() && !self.has_entry(&scenario.name) {
                self.add(scenario.clone(), Origin::Written, span)?;
            }
        }
        Ok(())
    }

    fn add_directive(&mut self, instances: &Instances, directive: &Item) -> Result<()> {
        let Item::Macro(directive) = directive else {
            return Ok(());
        };
        let accepts = directive
            .mac
            .path
            .segments
            .last()
            .is_some_and(|last| last.ident == "accept");
        let (origin, scenarios) = directive.mac.parse_body_with(|input: ParseStream<'_>| {
            let origin = if accepts {
                Origin::Accepted(reason(input)?)
            } else {
                Origin::Written
            };
            let mut scenarios = vec![input.parse::<ScenarioSyntax>()?];
            while !input.is_empty() {
                scenarios.push(input.parse()?);
            }
            Ok((origin, scenarios))
        })?;
        all_errors(scenarios.iter().map(|syntax| {
            let name = syntax.name();
            if self.inferred.is_some() {
                refuse_expectations(syntax, &instances.net)?;
            }
            self.attributes
                .insert(name.to_string(), directive.attrs.clone());
            self.add(instances.admit(syntax)?, origin.clone(), name.span())
        }))
    }

    /// A request that no suite could take is an error, since its command would run nothing and pass.
    fn add_replays(&mut self, instances: &Instances, root: &Path) -> Result<()> {
        let request = std::env::var(env::REPLAY).unwrap_or_default();
        if request.trim().is_empty() {
            return Ok(());
        }
        let refuse = |why: String| Err(Error::new(Span::call_site(), why));
        let parts = request.split_once(':');
        let Some((suite, text)) = parts.filter(|(_, text)| !text.trim().is_empty()) else {
            return refuse("expected `suite: scenario …`, as a finding prints it".to_owned());
        };
        let suite = suite.trim();
        if suite != self.manifest.name {
            if may_exist(root, suite) {
                return Ok(());
            }
            return refuse(format!("there is no suite `{suite}`"));
        }
        let parse_all = |input: ParseStream<'_>| {
            while !input.is_empty() {
                let scenario = instances.admit(&input.parse()?)?;
                let scenario = Scenario {
                    name: format!("replay_{}", scenario.name),
                    ..scenario
                };
                self.add(scenario, Origin::Replayed, Span::call_site())?;
            }
            Ok(())
        };
        parse_all.parse_str(text)
    }

    fn add(&mut self, scenario: Scenario, origin: Origin, span: Span) -> Result<()> {
        let name = &scenario.name;
        if self.has_entry(name) || self.manifest.net.op_named(name).is_some() {
            return Err(Error::new(
                span,
                format!(
                    "the suite already has a scenario or a step called `{name}`; rename this scenario"
                ),
            ));
        }
        self.manifest.entries.push(Entry { scenario, origin });
        Ok(())
    }

    fn has_entry(&self, name: &str) -> bool {
        self.manifest
            .entries
            .iter()
            .any(|entry| entry.scenario.name == name)
    }
}

/// The module's items, for the command. It reads them as the adapter of a net, where no step is an `async fn`.
fn adapter_text(items: &[Item], is_inferred: bool) -> String {
    let mut items = items.to_vec();
    for item in items.iter_mut().filter(|_| is_inferred) {
        if let Item::Fn(function) = item {
            function.sig.asyncness = None;
        }
    }
    quote!(#(#items)*).to_string()
}

/// Whether a package in this folder, or at most two below it, may have a suite of this name.
fn members_may_declare(workspace: &Path, suite: &str) -> bool {
    let below = |folder: &PathBuf| {
        let entries = std::fs::read_dir(folder).into_iter().flatten().flatten();
        entries.map(|entry| entry.path())
    };
    let near = Vec::from_iter(below(&workspace.to_owned()));
    let mut folders = near
        .iter()
        .flat_map(below)
        .chain(near.clone())
        .chain([workspace.to_owned()]);
    folders.any(|folder| folder.join("Cargo.toml").is_file() && may_declare_suite(&folder, suite))
}

/// `=>` and `woken` are checked against the net alone, so with an inferred one they would assert nothing.
fn refuse_expectations(syntax: &ScenarioSyntax, net: &Net) -> Result<()> {
    let resolved = syntax.resolve(net)?;
    let expects = |event: &Event| !event.expected.is_empty() || !event.then_woken.is_empty();
    match resolved.scenario.events.position(expects) {
        Some(event) => Err(Error::new(
            resolved.events[event],
            "`=>` and `woken` say what a net allows, so they need a `model`",
        )),
        None => Ok(()),
    }
}

fn all_errors(results: impl Iterator<Item = Result<()>>) -> Result<()> {
    let combined = results.filter_map(Result::err).reduce(|mut all, error| {
        all.combine(error);
        all
    });
    combined.map_or(Ok(()), Err)
}

fn reason(input: ParseStream<'_>) -> Result<String> {
    let advice = "begin with the reason: `accept! { \"why this is no bug of ours\"; scenario … }`";
    let reason: LitStr = input
        .parse()
        .map_err(|error| Error::new(error.span(), advice))?;
    input.parse::<Token![;]>()?;
    Some(reason.value())
        .filter(|text| !text.trim().is_empty())
        .ok_or_else(|| Error::new(reason.span(), advice))
}

fn instances(source: &str, arguments: &Arguments) -> Result<Instances> {
    let refuse = |message: String| Error::new_spanned(&arguments.model, message);
    let loaded = syncpetri_syntax::load(source)?;
    let open: Vec<_> = loaded.net.params().skip(loaded.args.len()).collect();
    if open.len() != arguments.choices.len() {
        return Err(refuse(match open.len() {
            0 => "this net takes no const arguments".to_owned(),
            count if count < arguments.choices.len() => format!(
                "this net takes only `{}`; to run several values, write `<{{1, 2}}>`",
                open.join("`, `")
            ),
            _ => format!(
                "{MISSING_ARGUMENTS} `{}`, as in `<1>`, or several, as in `<{{1, 2}}>`",
                open.join("`, `")
            ),
        }));
    }
    let net = Arc::new(loaded.net);
    let model = |args: Vec<i64>| {
        Model::new(Arc::clone(&net), &[loaded.args.clone(), args].concat())
            .map_err(|fault| refuse(fault.to_string()))
    };
    let models = arguments
        .instances()
        .into_iter()
        .map(model)
        .collect::<Result<_>>()?;
    // `petri_net!` cannot know the arguments that are given here.
    if !arguments.choices.is_empty()
        && let Err(errors) = syncpetri_syntax::check_instances(source, &arguments.instances())
    {
        all_errors(
            errors
                .into_iter()
                .map(|error| Err(refuse(error.to_string()))),
        )?;
    }
    Ok(Instances { net, models })
}

/// Whether the workspace may have this suite. Each suite of a crate asks, and the answer takes all its sources.
fn may_exist(root: &Path, suite: &str) -> bool {
    static FOUND: OnceLock<(PathBuf, String)> = OnceLock::new();
    let question = (root.to_owned(), suite.to_owned());
    // rustc runs in the workspace's root, and the suite may be another package's.
    let workspace = std::env::current_dir().unwrap_or_default();
    let exists = FOUND.get() == Some(&question)
        || may_declare_suite(root, suite)
        || members_may_declare(&workspace, suite);
    if exists {
        FOUND.get_or_init(|| question);
    }
    exists
}
