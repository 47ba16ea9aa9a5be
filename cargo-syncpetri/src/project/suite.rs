//! One `#[scenarios]` module, as the command knows it.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use cargo_metadata::Target;
use syncpetri_model::Model;
use syncpetri_model::net::Net;
use syncpetri_model::scenario::{Printer, Scenario};
use syncpetri_suite::{ADAPTER_FILE, Export};
use syncpetri_syntax::suite::{Adapter, Instances};

use super::Package;

pub struct Suite {
    pub name: String,
    /// What its test binary exported. If the real cache does not compile, that binary was built
    /// with an empty one, so the cached scenarios may be missing here.
    pub export: Export,
    pub instances: Instances,
    /// The adapter in its module, if it has one.
    pub inline: Option<Adapter>,
    /// The argument that makes `cargo test` pick its target.
    pub target: String,
    /// The file that has its module.
    pub source: PathBuf,
    /// The cache files that do not compile, each with one of rustc's errors.
    pub compile_errors: BTreeMap<String, String>,
}

impl Suite {
    pub(super) fn new(package: &Package, export: Export) -> Result<Self> {
        let manifest = &export.manifest;
        let net = Arc::new(manifest.net.clone());
        let models = manifest
            .instances
            .iter()
            .map(|args| Model::new(Arc::clone(&net), args));
        let models = models.collect::<Result<_, _>>()?;
        let inline = match &manifest.inline_adapter {
            Some(source) => Adapter::find(&net, &syn::parse_file(source)?.items)?,
            None => None,
        };
        Ok(Self {
            name: manifest.name.clone(),
            instances: Instances { net, models },
            target: target(package, &export)?,
            source: package.workspace_root.join(&export.file),
            compile_errors: BTreeMap::new(),
            inline,
            export,
        })
    }

    pub fn net(&self) -> &Net {
        &self.instances.net
    }

    /// Without a `model`, its net is inferred and says nothing about results, and it has no cache.
    pub fn has_model(&self) -> bool {
        self.export.manifest.inference.is_none()
    }

    pub fn ensure_model(&self) -> Result<()> {
        ensure!(
            self.has_model(),
            "this command needs a net, and `{}` has no `model`",
            self.name
        );
        Ok(())
    }

    pub fn cache_dir(&self) -> &Path {
        &self.export.manifest.cache_dir
    }

    /// The items of its adapter, inline or cached, without macro calls, modules and tests.
    pub fn adapter_items(&self) -> Vec<syn::Item> {
        let cached = || std::fs::read_to_string(self.cache_dir().join(ADAPTER_FILE)).ok();
        let text = self.export.manifest.inline_adapter.clone().or_else(cached);
        let file = text.and_then(|text| syn::parse_file(&text).ok());
        let mut items = file.map(|file| file.items).unwrap_or_default();
        items.retain(|item| match item {
            syn::Item::Fn(function) => !function
                .attrs
                .iter()
                .any(|attr| attr.path().is_ident("test")),
            item => !matches!(item, syn::Item::Macro(_) | syn::Item::Mod(_)),
        });
        items
    }

    /// Whether it is inside the library, whose items it then reaches through `crate::`.
    pub fn is_in_library(&self) -> bool {
        self.target == "--lib"
    }

    /// The name by which the test harness knows one of its tests.
    pub fn test_name(&self, test: &str) -> String {
        let path = self
            .export
            .module_path
            .split_once("::")
            .map_or("", |(_, path)| path);
        format!("{path}::{test}")
    }

    /// The instances that a scenario belongs to.
    pub fn models_of(&self, scenario: &Scenario) -> impl Iterator<Item = &Model> {
        self.instances
            .models
            .iter()
            .filter(|model| scenario.belongs_to(model.args()))
    }

    pub fn printer<'a>(&'a self, scenario: &'a Scenario) -> Printer<'a> {
        Printer {
            net: self.net(),
            scenario,
        }
    }

    /// Reads a scenario, and checks that the net allows it.
    pub fn parse_scenario(&self, text: &str) -> Result<Scenario> {
        Ok(self.instances.admit(&syn::parse_str(text)?)?)
    }
}

pub fn is_library(target: &Target) -> bool {
    !(target.is_bin()
        || target.is_test()
        || target.is_bench()
        || target.is_example()
        || target.is_custom_build())
}

fn target(package: &Package, export: &Export) -> Result<String> {
    if !export.target.is_empty() {
        return Ok(export.target.join("="));
    }
    let crate_name = export.module_path.split("::").next().unwrap_or_default();
    let mut targets = package.manifest.targets.iter().filter(|target| target.test);
    let target = targets.find(|target| target.name.replace('-', "_") == crate_name);
    let target =
        target.with_context(|| format!("{} has no target `{crate_name}`", package.name))?;
    Ok(match target.kind.first() {
        Some(kind) if !is_library(target) => format!("--{kind}={}", target.name),
        _ => "--lib".to_owned(),
    })
}
