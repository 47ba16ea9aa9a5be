//! The code of the library that no scenario has reached.

use std::path::PathBuf;

use super::{SuiteRun, collapsible, heading, table};
use crate::lines::SourceFile;
use crate::picture::{Element, element};
use crate::ui::counted;

pub(super) fn unreached(run: &SuiteRun<'_>) -> Vec<Element> {
    let Some(files) = &run.lines else {
        let why = "This takes an instrumented twin, and a library that is this package or a direct dependency.";
        return heading("Code never reached: not known", why).into();
    };
    let [functions, lines] = [
        files.iter().map(|file| file.functions.len()).sum(),
        files.iter().map(|file| file.lines.len()).sum(),
    ];
    let title = format!("Code never reached: {}", tally(functions, lines));
    let explanation = format!(
        "The suite reached {} in {}. What is left in those files may need an operation, an argument or a state that the net lacks.",
        counted(files.iter().map(|file| file.reached).sum(), "line"),
        counted(files.len(), "file"),
    );
    let with_unreached = files
        .iter()
        .filter(|file| file.functions.len() + file.lines.len() > 0);
    let parts = heading(title, &explanation).into_iter();
    parts.chain(with_unreached.map(listing)).collect()
}

fn tally(functions: usize, lines: usize) -> String {
    let lines = counted(lines, "other line");
    format!("{} and {lines}", counted(functions, "function"))
}

fn listing(file: &SourceFile) -> Element {
    let functions = file
        .functions
        .iter()
        .map(|(number, name)| (*number, format!("fn {name}")));
    let mut rows: Vec<_> = functions.chain(file.lines.iter().cloned()).collect();
    rows.sort();
    let rows = rows.into_iter().map(|(number, text)| {
        element("tr").children([
            element("td").class("number").text(number),
            element("td").child(element("code").text(text)),
        ])
    });
    // Show the path from the package's folder, which is the one above `src`.
    let parts: Vec<_> = file.path.components().collect();
    let src = parts.iter().rposition(|part| part.as_os_str() == "src");
    let package = src.map_or(0, |src| src.saturating_sub(1));
    let name: PathBuf = parts[package..].iter().collect();
    let summary = element("summary")
        .child(element("code").text(name.display()))
        .text(format!(
            ": {}",
            tally(file.functions.len(), file.lines.len())
        ));
    collapsible(false).children([summary, table("", ["line", "code"], rows)])
}
