//! `cargo syncpetri graph`

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use clap::{Args, ValueEnum};
use syncpetri_model::OpId;

use crate::exit::Exit;
use crate::picture::{NetPicture, ScenarioPicture, operation_name};
use crate::project::{Selection, Suite, discover_one};
use crate::ui;

#[derive(Args)]
pub struct Graph {
    /// Draw this scenario, not the net: the name of its test, or its text
    scenario: Option<String>,
    /// Draw only this operation of the net, or `drop`; it can be repeated
    #[arg(long, value_name = "NAME", conflicts_with = "scenario")]
    op: Vec<String>,
    /// [default: as the output's extension says, or else svg]
    #[arg(long, value_enum)]
    format: Option<Format>,
    /// The file to write [default: standard output]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    #[command(flatten)]
    selection: Selection,
}

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    Svg,
    Dot,
    Mermaid,
}

impl Graph {
    pub fn run(self) -> Result<Exit> {
        let format = match (self.format, &self.output) {
            (Some(format), _) => format,
            (None, Some(file)) => Format::of(file)?,
            (None, None) => Format::Svg,
        };
        let (_package, suite) = discover_one(&self.selection)?;
        let text = match (&self.scenario, format) {
            (None, Format::Svg) => self.net(&suite)?.svg().to_string(),
            (None, Format::Dot) => self.net(&suite)?.graph().dot(),
            (None, Format::Mermaid) => self.net(&suite)?.graph().mermaid(),
            (Some(wanted), Format::Svg) => scenario(&suite, wanted)?.svg().to_string(),
            (Some(wanted), Format::Dot) => scenario(&suite, wanted)?.graph().dot(),
            (Some(wanted), Format::Mermaid) => scenario(&suite, wanted)?.graph().mermaid(),
        };
        match &self.output {
            Some(file) => ui::save(file, &text)?,
            None => ui::print(text),
        }
        Ok(Exit::Success)
    }

    fn net(&self, suite: &Suite) -> Result<NetPicture> {
        let net = suite.net();
        let is_named =
            |op: OpId, name: &str| net.ops[op].name == name || operation_name(net, op) == name;
        if let Some(name) = self
            .op
            .iter()
            .find(|name| !net.ops.indices().any(|op| is_named(op, name)))
        {
            let known: Vec<_> = net
                .ops
                .indices()
                .map(|op| operation_name(net, op))
                .collect();
            bail!(
                "the net has no operation `{name}`; it has {}",
                known.join(", ")
            );
        }
        let mut picture = NetPicture::new(&suite.instances.models[0]);
        let is_wanted = |op| self.op.is_empty() || self.op.iter().any(|name| is_named(op, name));
        picture
            .operations
            .retain(|operation| is_wanted(operation.id));
        Ok(picture)
    }
}

fn scenario(suite: &Suite, wanted: &str) -> Result<ScenarioPicture> {
    let entries = suite.export.manifest.entries.iter();
    let written = suite.net().scenarios.iter();
    let mut known: Vec<_> = entries
        .map(|entry| &entry.scenario)
        .chain(written)
        .collect();
    known.retain(|scenario| suite.models_of(scenario).next().is_some());
    let scenario = match known.iter().find(|scenario| scenario.name == wanted) {
        Some(scenario) => (*scenario).clone(),
        None if wanted.contains('{') => suite
            .parse_scenario(wanted)
            .context("the suite refuses the scenario")?,
        None => {
            let names: BTreeSet<_> = known
                .iter()
                .map(|scenario| scenario.name.as_str())
                .collect();
            let names: Vec<_> = names.into_iter().collect();
            let names = if names.is_empty() {
                "none".to_owned()
            } else {
                names.join(", ")
            };
            bail!("the suite has no scenario `{wanted}`; it has {names}");
        }
    };
    let model = suite.models_of(&scenario).next();
    ScenarioPicture::new(
        model.context("the suite does not run its instance")?,
        &scenario,
    )
}

impl Format {
    fn of(file: &Path) -> Result<Self> {
        let extension = file.extension().unwrap_or_default().to_ascii_lowercase();
        Ok(match extension.to_str() {
            Some("svg" | "") => Self::Svg,
            Some("dot" | "gv") => Self::Dot,
            Some("mmd" | "mermaid") => Self::Mermaid,
            _ => bail!(
                "cannot tell a format from {}; end it in .svg, .dot or .mmd, or give `--format`",
                file.display()
            ),
        })
    }
}
