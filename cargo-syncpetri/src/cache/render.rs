//! The text of a cache file.

use std::io::Write;
use std::process::{Command, Stdio};

use syncpetri_model::net::Net;
use syncpetri_model::scenario::{Printer, Scenario};
use syncpetri_suite::ADAPTER_FILE;
use syncpetri_syntax::suite::FORMAT;

use super::digest::digest;

/// What a cache file is to contain.
#[derive(Clone, Debug)]
pub enum Goal {
    Adapter,
    /// A scenario with the const arguments of its instance.
    Scenario(Scenario),
}

impl Goal {
    pub fn name(&self) -> &str {
        match self {
            Self::Adapter => ADAPTER_FILE.trim_end_matches(".rs"),
            Self::Scenario(scenario) => &scenario.name,
        }
    }

    pub fn file_name(&self) -> String {
        format!("{}.rs", self.name())
    }
}

/// `code` under its header, laid out by rustfmt if that is installed.
pub fn render(net: &Net, goal: &Goal, author: &str, code: &str) -> String {
    let content = match goal {
        Goal::Adapter => "adapter;".to_owned(),
        Goal::Scenario(scenario) => Printer { net, scenario }.text().replace('\n', "\n    "),
    };
    let code = rustfmt(code).unwrap_or_else(|| code.to_owned());
    let text = |digest: &str| {
        format!(
            "syncpetri::cached! {{\n    format {FORMAT};\n    by {author:?};\n    digest {digest:?};\n    {content}\n}}\n\n{}\n",
            code.trim()
        )
    };
    text(&digest(&text("")).unwrap_or_default())
}

pub fn rustfmt(code: &str) -> Option<String> {
    let mut command = Command::new(std::env::var_os("RUSTFMT").unwrap_or_else(|| "rustfmt".into()));
    command.args(["--edition=2024", "--config=newline_style=Unix"]);
    command
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::null());
    let mut child = command.spawn().ok()?;
    // rustfmt reads all of its input before it writes, so writing it all first cannot deadlock.
    let written = child.stdin.take()?.write_all(code.as_bytes());
    let output = child.wait_with_output().ok()?;
    (written.is_ok() && output.status.success()).then(|| String::from_utf8(output.stdout).ok())?
}
