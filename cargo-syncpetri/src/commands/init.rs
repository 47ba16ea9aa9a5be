//! `cargo syncpetri init`

mod from_type;
mod methods;

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use clap::Args;
use syncpetri_suite::{GENERATE, MISSING_ARGUMENTS};
use syncpetri_syntax::naming;

use crate::cache::write_atomically;
use crate::exit::Exit;
use crate::project::nets::{LocalNet, STOCK_NETS, local_nets, stock_parameters};
use crate::project::{CargoFlags, Package, Selection, Tests, discover_one};
use crate::template::{signature, skeleton};
use crate::ui;

#[derive(Args)]
pub struct Init {
    /// A net in tests/, a stock net such as semaphore or 'mpsc<2>', or the path of a net in a crate
    #[arg(long, value_name = "NAME", required_unless_present = "of_type")]
    pub net: Option<String>,
    /// A type such as dashmap::DashMap, to write a suite with no net from its methods
    #[arg(long = "type", value_name = "PATH", conflicts_with = "net")]
    pub of_type: Option<String>,
    /// The name of the suite, and of its file in tests/ if it needs one [default: after the net or the type]
    #[arg(long, value_name = "NAME")]
    pub suite: Option<String>,
    #[command(flatten)]
    pub cargo: CargoFlags,
}

/// The suite to write, and where it goes.
struct SuitePlan {
    suite: String,
    /// The net, as the attribute names it. A suite for a type has none.
    model: String,
    file: PathBuf,
    /// The integration test that the file is part of.
    target: String,
    /// The text of the file, if it exists.
    original: Option<String>,
    /// What comes before the suite in the file.
    preamble: String,
}

impl Init {
    pub fn run(self) -> Result<Exit> {
        let package = Package::only(&self.cargo)?;
        let (plan, written, next_step) = match (&self.net, &self.of_type) {
            (Some(net), _) => {
                let mut plan = self.plan(&package, net)?;
                let written = self.write(package, &mut plan);
                (plan, written, "fill in its types and each `todo!`")
            }
            (None, Some(path)) => {
                let name = naming::snake_case(path.rsplit("::").next().unwrap_or_default());
                let plan = self.in_new_file(&package, &name, String::new())?;
                let written = from_type::write(&package, path, &plan);
                (plan, written, "read through its calls")
            }
            (None, None) => bail!("name a net with `--net`, or a type with `--type`"),
        };
        if let Err(error) = written {
            plan.undo()?;
            return Err(error);
        }
        ui::status(
            "Wrote",
            format_args!("the suite {} in {}", plan.suite, ui::short(&plan.file)),
        );
        ui::status(
            "Next",
            format_args!("{next_step}, then run `cargo test --test {}`", plan.target),
        );
        Ok(Exit::Success)
    }

    fn plan(&self, package: &Package, given: &str) -> Result<SuitePlan> {
        let (path, arguments) = given.split_at(given.find('<').unwrap_or(given.len()));
        let last = syn::parse_str::<syn::Path>(path)
            .ok()
            .and_then(|path| path.segments.into_iter().next_back());
        let last =
            last.with_context(|| format!("`{given}` is not the name or the path of a net"))?;
        let is_numeric = |c: char| c.is_ascii_digit() || "<>{}, ".contains(c);
        ensure!(
            arguments.chars().all(is_numeric),
            "a net's arguments are numbers, as in `<1>` or `<{{1, 2}}>`"
        );
        let name = last.ident.to_string();
        let local = local_nets(&package.root().join("tests"));
        let matching: Vec<_> = local
            .iter()
            .filter(|net| net.name == path || net.path == path.trim_start_matches("crate::"))
            .collect();
        match matching.as_slice() {
            [net] => self.for_local_net(package, net, arguments),
            [a, b, ..] => bail!(
                "{} and {} both have a net `{path}`; rename one",
                ui::short(&a.file),
                ui::short(&b.file)
            ),
            [] if path.contains("::") => self.in_new_file(package, &name, given.to_owned()),
            [] => {
                let count = stock_parameters(path).with_context(|| unknown_net(path, &local))?;
                let model = format!("{}::nets::{given}", package.syncpetri_name());
                self.in_new_file(package, &name, with_arguments(model, count))
            }
        }
    }

    fn suite_name(&self, default: &str) -> Result<String> {
        let suite = self.suite.as_deref().unwrap_or(default);
        ensure!(
            signature::is_valid_name(suite),
            "`{suite}` cannot be the name of a module; choose another with `--suite`"
        );
        Ok(suite.to_owned())
    }

    fn in_new_file(&self, package: &Package, name: &str, model: String) -> Result<SuitePlan> {
        let suite = self.suite_name(name)?;
        let file = package.root().join("tests").join(format!("{suite}.rs"));
        ensure!(
            !file.exists(),
            "{} exists; choose another name with `--suite`",
            file.display()
        );
        Ok(SuitePlan {
            preamble: format!("//! The suite `{suite}`.\n"),
            target: suite.clone(),
            original: None,
            suite,
            model,
            file,
        })
    }

    /// Plans a suite for a net in `tests/`. One integration test cannot use another's items, so the
    /// suite goes into the net's own file. If that file is part of no test, the suite gets a new
    /// file, which includes it as a module.
    fn for_local_net(
        &self,
        package: &Package,
        net: &LocalNet,
        arguments: &str,
    ) -> Result<SuitePlan> {
        let name = format!("{}_suite", net.name);
        let model = format!("{}{arguments}", net.path);
        let tests = package.root().join("tests");
        let mut targets = package
            .manifest
            .targets
            .iter()
            .filter(|target| target.is_test());
        let owning_test = targets.find(|target| {
            let main = target.src_path.as_std_path();
            let folder = main.parent().filter(|folder| *folder != tests);
            main == net.file || folder.is_some_and(|folder| net.file.starts_with(folder))
        });
        let Some(owning_test) = owning_test else {
            let mut plan = self.in_new_file(package, &name, format!("shared::{model}"))?;
            let path = net.file.strip_prefix(&tests)?;
            plan.preamble += &format!("\n#[allow(dead_code)]\n#[path = {path:?}]\nmod shared;\n");
            return Ok(plan);
        };
        let text = read(&net.file)?;
        Ok(SuitePlan {
            suite: self.suite_name(&name)?,
            file: net.file.clone(),
            target: owning_test.name.clone(),
            preamble: text.clone(),
            original: Some(text),
            model,
        })
    }

    /// Writes the suite twice. The net's operations are known only after a build, so the module is
    /// first written empty and built, and then filled with the adapter's skeleton.
    fn write(&self, package: Package, plan: &mut SuitePlan) -> Result<()> {
        let tests = Tests::new(&package, vec![format!("--test={}", plan.target)]);
        let build = |plan: &SuitePlan| {
            plan.save(&package, "", "")?;
            tests.build("to read the net")
        };
        let mut errors = build(plan)?;
        // The macro's error is the only place that tells how many parameters the net has.
        let missing_arguments = errors.iter().find_map(|error| {
            let (_, rest) = error.rendered.split_once(MISSING_ARGUMENTS)?;
            rest.split_once(", as in")
        });
        if let Some((names, _)) = missing_arguments {
            plan.model = with_arguments(plan.model.clone(), names.split(',').count());
            errors = build(plan)?;
        }
        if !errors.is_empty() {
            let context = format!("cannot use the net `{}`", plan.model);
            return Err(tests.build_error(&errors).context(context));
        }
        let cargo = CargoFlags {
            package: vec![package.name.clone()],
            ..self.cargo.clone()
        };
        // Release the package's lock, which discovery takes again.
        drop(package);
        let (package, found) = discover_one(&Selection {
            cargo,
            test: vec![plan.target.clone()],
            suite: vec![plan.suite.clone()],
            ..Selection::default()
        })?;
        let items = format!(
            "// Fill in this adapter. Or empty the module, and let an LLM write it: `{GENERATE} --help`.\n\n{}",
            skeleton(found.net(), package.manifest.edition)
        );
        let indented = |line| format!("\n    {line}").trim_end_matches(' ').to_owned();
        let body = items.lines().map(indented).collect::<String>() + "\n";
        let allow = "#[allow(unused_variables)] // Remove this once each `todo!` is gone.\n";
        plan.save(&package, allow, &body)
    }
}

impl SuitePlan {
    fn save(&self, package: &Package, attributes: &str, body: &str) -> Result<()> {
        let mut module = format!(
            "\n#[{}::scenarios(model = {})]\n{attributes}mod {} {{{body}}}\n",
            package.syncpetri_name(),
            self.model,
            self.suite
        );
        if self.preamble.contains("\r\n") {
            module = module.replace('\n', "\r\n");
        }
        write_atomically(&self.file, &format!("{}{module}", self.preamble))
    }

    fn undo(&self) -> Result<()> {
        if let Some(text) = &self.original {
            return write_atomically(&self.file, text);
        }
        let _ = fs::remove_file(&self.file);
        let _ = fs::remove_dir(self.file.with_file_name(""));
        Ok(())
    }
}

/// Adds an argument of 1 for each parameter, as in `mpsc<1>`, unless `model` already has arguments.
fn with_arguments(model: String, parameters: usize) -> String {
    if parameters == 0 || model.contains('<') {
        return model;
    }
    format!("{model}<{}>", vec!["1"; parameters].join(", "))
}

fn unknown_net(name: &str, local: &[LocalNet]) -> String {
    let mut message = format!(
        "there is no net `{name}`\nthe stock nets are: {}",
        STOCK_NETS.join(", ")
    );
    if !local.is_empty() {
        let names: Vec<_> = local.iter().map(|net| net.name.as_str()).collect();
        message += &format!("\nthe nets in tests/ are: {}", names.join(", "));
    }
    message
}

fn read(file: &Path) -> Result<String> {
    fs::read_to_string(file).with_context(|| format!("cannot read {}", file.display()))
}
