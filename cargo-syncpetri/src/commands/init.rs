//! `cargo syncpetri init`

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use cargo_metadata::Edition;
use clap::Args;
use syncpetri_model::net::Net;
use syncpetri_suite::{GENERATE, MISSING_ARGUMENTS};

use crate::cache::write_atomically;
use crate::exit::Exit;
use crate::project::{CargoFlags, Package, Selection, Tests, discover_one};
use crate::template::signature;
use crate::ui;

#[derive(Args)]
pub struct Init {
    /// A stock net, such as semaphore or 'mpsc<2>', or the path of a net in a crate
    #[arg(long, value_name = "NAME")]
    net: String,
    /// The name of the suite and of its file in tests/ [default: the net's]
    #[arg(long, value_name = "NAME")]
    suite: Option<String>,
    #[command(flatten)]
    cargo: CargoFlags,
}

impl Init {
    pub fn run(self) -> Result<Exit> {
        let (path, arguments) = self
            .net
            .split_at(self.net.find('<').unwrap_or(self.net.len()));
        let last = syn::parse_str::<syn::Path>(path)
            .ok()
            .and_then(|path| path.segments.into_iter().next_back());
        let last =
            last.with_context(|| format!("`{}` is not the name or the path of a net", self.net))?;
        let is_numeric = |c: char| c.is_ascii_digit() || "<>{}, ".contains(c);
        ensure!(
            arguments.chars().all(is_numeric),
            "a net's arguments are numbers, as in `<1>` or `<{{1, 2}}>`"
        );
        let suite = self.suite.clone().unwrap_or_else(|| last.ident.to_string());
        ensure!(
            signature::is_plain_name(&suite),
            "`{suite}` cannot be the name of a module; choose another with `--suite`"
        );
        let package = self.package()?;
        let file = package
            .manifest
            .manifest_path
            .as_std_path()
            .with_file_name("tests")
            .join(format!("{suite}.rs"));
        ensure!(
            !file.exists(),
            "{} exists; choose another name with `--suite`",
            file.display()
        );
        let prefix = if path.contains("::") {
            ""
        } else {
            "syncpetri::nets::"
        };
        let written = self.write(package, &file, &suite, format!("{prefix}{}", self.net));
        if written.is_err() {
            let _ = fs::remove_file(&file);
            let _ = fs::remove_dir(file.with_file_name(""));
        }
        written?;
        ui::status("Wrote", ui::short(&file));
        ui::status(
            "Next",
            format_args!(
                "fill in its types and each `todo!`, then run `cargo test --test {suite}`"
            ),
        );
        Ok(Exit::Success)
    }

    fn package(&self) -> Result<Package> {
        let mut packages = Package::selected(&self.cargo)?;
        let (Some(package), true) = (packages.pop(), packages.is_empty()) else {
            bail!("choose one package with `-p`");
        };
        ensure!(
            package.uses_syncpetri(),
            "{0} does not depend on `syncpetri`; run `cargo add -p {0} --dev syncpetri`",
            package.name
        );
        Ok(package)
    }

    /// Only a build can tell what a net has, so the suite is written empty first.
    fn write(&self, package: Package, file: &Path, suite: &str, mut model: String) -> Result<()> {
        let attribute = |model: &str| format!("#[syncpetri::scenarios(model = {model})]");
        let tests = Tests::new(&package, vec![format!("--test={suite}")]);
        let build = |model: &str| {
            write_atomically(file, &format!("{}\nmod {suite} {{}}\n", attribute(model)))?;
            tests.build("to read the net")
        };
        let mut errors = build(&model)?;
        // The macro's error is the only place that tells how many parameters the net has.
        let open = errors.iter().find_map(|error| {
            let (_, rest) = error.rendered.split_once(MISSING_ARGUMENTS)?;
            rest.split_once(", as in")
        });
        if let (Some((names, _)), false) = (open, model.contains('<')) {
            model += &format!("<{}>", vec!["1"; names.split(',').count()].join(", "));
            errors = build(&model)?;
        }
        if !errors.is_empty() {
            return Err(tests
                .broken(&errors)
                .context(format!("cannot use the net `{model}`")));
        }
        let cargo = CargoFlags {
            package: vec![package.name.clone()],
            ..self.cargo.clone()
        };
        drop(package);
        let (package, found) = discover_one(&Selection {
            cargo,
            test: vec![suite.to_owned()],
            ..Selection::default()
        })?;
        let items = skeleton(found.net(), package.manifest.edition).replace('\n', "\n    ");
        let text = format!(
            "//! Fill in the adapter below. Or empty the module, and let an LLM write it: `{GENERATE} --help`.\n\n\
             {}\n#[allow(unused_variables)] // Remove this once each `todo!` is gone.\nmod {suite} {{\n    {items}\n}}",
            attribute(&model)
        );
        write_atomically(
            file,
            &text
                .lines()
                .map(|line| format!("{}\n", line.trim_end()))
                .collect::<String>(),
        )
    }
}

fn skeleton(net: &Net, edition: Edition) -> String {
    let mut parts = Vec::new();
    if edition < Edition::E2024 && net.ops.iter().any(|op| op.has_future()) {
        parts.push("use std::future::Future;".to_owned());
    }
    let aliases = net.handles.iter_enumerated().map(|(kind, handle)| {
        let stand_in = if handle.borrows.is_empty() {
            "()"
        } else {
            "&'a ()"
        };
        format!(
            "\ntype {} = {stand_in};",
            signature::handle_type(net, kind, || "'a".into())
        )
    });
    parts.push(format!(
        "// Put the library's type for each handle here.{}",
        aliases.collect::<String>()
    ));
    parts.push(format!("{} {{\n    todo!(\"fill in the adapter's handle types, then `new`, which constructs the resource\")\n}}", signature::constructor(net)));
    for (id, op) in net.ops.iter_enumerated().filter(|(_, op)| !op.is_drop()) {
        let outcome = signature::only_class(op)
            .is_none()
            .then(|| signature::outcome_enum(net, op));
        let notes = op.doc.lines().map(str::trim).chain(outcome.as_deref());
        let notes: String = notes.map(|line| format!("// {line}\n")).collect();
        let body = match op.has_future() {
            true => format!(
                "std::future::poll_fn(|_| todo!(\"make `{}` return the library's future, or delete it\"))",
                op.name
            ),
            false => format!(
                "todo!(\"make `{}` call the library, or delete it\")",
                op.name
            ),
        };
        parts.push(format!(
            "{notes}{} {{\n    {body}\n}}",
            signature::step(net, id, edition)
        ));
    }
    parts.join("\n\n")
}
