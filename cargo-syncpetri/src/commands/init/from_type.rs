//! `init --type`: writes a suite with no model, and removes functions from it until it compiles.

use std::fmt::Write;

use anyhow::{Context, Result, ensure};

use super::SuitePlan;
use super::methods::SuiteParts;
use crate::cache::write_atomically;
use crate::library::{self, Docs};
use crate::project::{CompileError, Package, Tests};

const ADVICE: &str = "\
// Mark a call `#[blocking]` if it may wait, and `#[not_atomic]` if others may see it half done.
// Remove one whose answer does not follow from the calls before it.";

pub(super) fn write(package: &Package, path: &str, plan: &SuitePlan) -> Result<()> {
    let listed = library::read(package, path, Docs::Summary, false)?;
    let name = path.rsplit("::").next();
    let listed = listed
        .first()
        .filter(|first| first.path.rsplit("::").next() == name);
    let mut parts = SuiteParts::of(listed.with_context(|| format!("`{path}` is not a type"))?)?;
    let tests = Tests::new(package, vec![format!("--test={}", plan.target)]);
    loop {
        ensure!(
            !parts.calls.is_empty(),
            "no method of `{path}` can be called with integers alone; write the suite by hand"
        );
        let text = text(package, plan, &parts);
        write_atomically(&plan.file, &text)?;
        let errors = tests.build("to try its calls")?;
        if errors.is_empty() {
            return Ok(());
        }
        let mut has_removed = false;
        for name in functions_with_errors(&text, &plan.target, &errors) {
            if let Some(position) = parts.calls.iter().position(|call| call.name == name) {
                parts.left_out.push(parts.calls.remove(position).name);
                has_removed = true;
            } else if name == "new" && !parts.constructors.is_empty() {
                parts.constructors.remove(0);
                has_removed = true;
            }
        }
        if !has_removed {
            return Err(tests
                .build_error(&errors)
                .context(format!("cannot use `{}`", parts.ty)));
        }
    }
}

fn text(package: &Package, plan: &SuitePlan, parts: &SuiteParts) -> String {
    let SuiteParts { handle, ty, .. } = parts;
    let construct = parts.constructors.first().map_or("todo!()", String::as_str);
    let mut body = format!("{ADVICE}\n");
    for name in &parts.left_out {
        let _ = writeln!(
            body,
            "// Left out, as a suite cannot make its arguments or compare its result: `{name}`"
        );
    }
    let _ = writeln!(
        body,
        "\ntype {handle} = {ty};\n\nfn new() -> {handle} {{\n    {construct}\n}}"
    );
    for line in parts.calls.iter().flat_map(|call| &call.lines) {
        let _ = writeln!(body, "{line}");
    }
    let indented = |line| format!("    {line}").trim_end().to_owned() + "\n";
    format!(
        "{}\n#[{}::scenarios]\nmod {} {{\n{}}}\n",
        plan.preamble,
        package.syncpetri_name(),
        plan.suite,
        body.lines().map(indented).collect::<String>()
    )
}

/// The names of the functions in `text` that have a compile error, without duplicates.
fn functions_with_errors(text: &str, target: &str, errors: &[CompileError]) -> Vec<String> {
    let file_prefix = format!("{target}.rs:");
    let function = |error: &CompileError| {
        let (_, rest) = error.rendered.split_once(&file_prefix)?;
        let number: usize = rest.split(':').next()?.parse().ok()?;
        let heads = text.lines().take(number).filter_map(|line| {
            let head = line.trim_start().trim_start_matches("async ");
            head.strip_prefix("fn ")?.split('(').next()
        });
        heads.last().map(str::to_owned)
    };
    let mut names: Vec<_> = errors.iter().filter_map(function).collect();
    names.sort();
    names.dedup();
    names
}
