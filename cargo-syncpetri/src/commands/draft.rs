//! `cargo syncpetri draft`

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use clap::Args;

use super::init::Init;
use crate::cache::write_atomically;
use crate::draft::{self, NetDrafter, NetPrompt};
use crate::exit::Exit;
use crate::generation::{Summary, generate};
use crate::library::{self, Docs};
use crate::project::{CargoFlags, Module, Package, Selection, discover, discover_one};
use crate::provider::Writer;
use crate::settings::Settings;
use crate::template::signature;
use crate::ui;

const FROM_SUITE: &str = "The module below already tests this library. Its types are the handles, and its \
    functions but `new` are the operations, by the same names. Model those calls and no others, and call the \
    library as they do.";

#[derive(Args)]
pub struct Draft {
    /// The type or the module to model, such as async_lock::Semaphore or crate::Queue
    path: String,
    /// The name of the suite, and of its file in tests/ [default: after the path]
    #[arg(long, value_name = "NAME")]
    suite: Option<String>,
    /// A suite with no net, whose types and calls the net is to have
    #[arg(long, value_name = "NAME")]
    from: Option<String>,
    #[command(flatten)]
    cargo: CargoFlags,
    #[command(flatten)]
    settings: Settings,
}

impl Draft {
    pub fn run(self) -> Result<Exit> {
        let start = self.from.as_deref().map(|name| self.module_of(name));
        let start = start.transpose()?;
        let package = Package::only(&self.cargo)?;
        let default_name = || {
            self.path
                .replace("crate::", "")
                .replace("::", "_")
                .to_lowercase()
                + "_suite"
        };
        let suite = self.suite.clone().unwrap_or_else(default_name);
        ensure!(
            signature::is_valid_name(&suite),
            "`{suite}` cannot be the name of a module; choose another with `--suite`"
        );
        let mut settings = package.manifest_settings.resolve(&suite, &self.settings)?;
        if let Some(start) = &start {
            // The prompts for the net and for its adapter both show the notes.
            let notes = settings.notes.get_or_insert_default();
            *notes = format!("{FROM_SUITE}\n{}{notes}", start.source());
        }
        let file = package.root().join(format!("tests/{suite}.rs"));
        let exchange = package.exchange(&settings, &suite);
        let writer = Writer::new(&settings, &exchange)?;
        let header = format!("//! Drafted from the docs of `{}`, by ", self.path);
        let is_drafted = fs::read_to_string(&file).is_ok_and(|text| text.contains(&header));
        ensure!(
            !file.exists() || is_drafted && writer.llm.is_some(),
            "{} exists; choose another name with `--suite`",
            file.display()
        );
        let Some(mut llm) = writer.llm else {
            return self.write_skeleton(package, &settings, start.as_ref(), &suite, &file);
        };
        if !is_drafted {
            let crates = library::crates(&package)?;
            let syncpetri = crates
                .iter()
                .find(|krate| krate.name == package.syncpetri_name());
            let drafter = NetDrafter {
                package: &package,
                settings: &settings,
                net_prompt: NetPrompt {
                    subject: &self.path,
                    library: &self.signatures(&package, &settings, Docs::Whole)?,
                    notes: settings.notes.as_deref(),
                    stock_nets: draft::stock_nets(
                        &syncpetri.context("cargo does not list syncpetri")?.root,
                    )?,
                },
                suite: &suite,
                file: &file,
                header: format!("{header}{:?}.", writer.author),
                exchange,
            };
            if !drafter.run(llm.as_mut())? {
                let prompt = drafter
                    .exchange
                    .join(format!("{}.prompt.json", draft::FILE_STEM));
                ui::status(
                    "Waiting",
                    format_args!("for the reply to {}", ui::short(&prompt)),
                );
                ui::status(
                    "Next",
                    format_args!(
                        "save it beside that as {}.reply.md, and run this again",
                        draft::FILE_STEM
                    ),
                );
                return Ok(Exit::Waiting);
            }
        }
        let selection = Selection {
            cargo: self.flags(package),
            test: vec![suite],
            ..Selection::default()
        };
        self.write_adapter(&selection, settings, &file)
    }

    fn module_of(&self, name: &str) -> Result<Module> {
        let (_, suite) = discover_one(&Selection {
            cargo: self.cargo.clone(),
            suite: vec![name.to_owned()],
            ..Selection::default()
        })?;
        ensure!(!suite.has_model(), "`{name}` has a net already");
        Module::of(&suite)
    }

    /// The signatures at the given path, and at each path of the `library` setting.
    fn signatures(
        &self,
        package: &Package,
        settings: &Settings,
        docs: Docs,
    ) -> Result<Vec<library::Signature>> {
        let mut signatures = Vec::new();
        for path in self.paths(settings) {
            let found = library::read(package, &path, docs, false);
            signatures.extend(found.with_context(|| format!("cannot read `{path}`"))?);
        }
        Ok(signatures)
    }

    fn paths(&self, settings: &Settings) -> Vec<String> {
        let others = settings.library.iter().flatten();
        [&self.path].into_iter().chain(others).cloned().collect()
    }

    /// The cargo flags that select `package`. It is taken by value to release its lock, which the
    /// caller's next step takes again.
    fn flags(&self, package: Package) -> CargoFlags {
        CargoFlags {
            package: vec![package.name],
            ..self.cargo.clone()
        }
    }

    fn write_skeleton(
        &self,
        package: Package,
        settings: &Settings,
        start: Option<&Module>,
        suite: &str,
        file: &Path,
    ) -> Result<Exit> {
        let signatures = self.signatures(&package, settings, Docs::Summary)?;
        let first = signatures
            .first()
            .with_context(|| format!("`{}` has no public item", self.path))?;
        let subject = first.path.rsplit("::").next().unwrap_or_default();
        let net = format!("{suite}_net");
        let text = match start {
            Some(module) => draft::skeleton_of_suite(&net, module.items())?,
            None => draft::skeleton(&net, subject, &signatures),
        };
        let text = text.replacen("syncpetri", &package.syncpetri_name(), 1);
        write_atomically(
            file,
            &format!("//! The net and the suite of `{}`.\n\n{text}", self.path),
        )?;
        let init = Init {
            net: Some(net),
            of_type: None,
            suite: Some(suite.to_owned()),
            cargo: self.flags(package),
        };
        init.run().inspect_err(|_| drop(fs::remove_file(file)))
    }

    fn write_adapter(
        &self,
        selection: &Selection,
        mut settings: Settings,
        file: &Path,
    ) -> Result<Exit> {
        let mut summary = Summary::default();
        settings.library = Some(self.paths(&settings));
        settings.count.get_or_insert(0);
        let skipped = draft::skipped(&fs::read_to_string(file)?);
        let result = discover(selection)?.into_iter().try_for_each(|found| {
            let is_known = |name: &&String| {
                found
                    .suites
                    .iter()
                    .all(|suite| suite.net().op_named(name).is_some())
            };
            settings
                .skip
                .get_or_insert_default()
                .extend(skipped.iter().filter(is_known).cloned());
            generate(found, &settings, false, &mut summary)
        });
        summary.finish(result, false)
    }
}
