//! The test that every suite has: its cache is whole, and is the one that was compiled.

use std::path::Path;

use serde::Serialize;
use syncpetri_suite::EngineName;
use syncpetri_suite::{Export, Manifest, cache_files, env};

use super::Compiled;
use super::loaded::Loaded;
use super::settings;

#[track_caller]
pub(super) fn check(compiled: &Compiled, loaded: &Loaded) {
    let manifest = &loaded.manifest;
    if compiled.publish(env::EXPORT, "export", || export(compiled, loaded)) {
        return;
    }
    let left_out = loaded.left_out();
    if !left_out.is_empty() {
        println!("left out, for want of a step: {}", left_out.join(", "));
    }
    let problems: Vec<_> = unseen_files(compiled, manifest)
        .chain(manifest.problems.iter().cloned())
        .chain(syncpetri_suite::unowned_cache_problems(manifest))
        .collect();
    assert!(problems.is_empty(), "\n{}\n", problems.join("\n"));
}

/// cargo rebuilds when a compiled file changes, but cannot know that one has appeared.
fn unseen_files(compiled: &Compiled, manifest: &Manifest) -> impl Iterator<Item = String> {
    let present = cache_files(&manifest.read_dir).unwrap_or_default();
    present
        .into_iter()
        .filter(|name| !manifest.files.contains(name))
        .map(|name| {
            let file = manifest.read_dir.join(name);
            format!(
                "{} has appeared since this test was built; run `touch {}` and test again",
                file.display(),
                quoted(compiled.file)
            )
        })
}

fn export(compiled: &Compiled, loaded: &Loaded) -> Export {
    let ops = loaded.covered_ops().map(|op| &loaded.net().ops[op]);
    let steps = ops.filter(|op| !op.is_drop()).map(|op| op.name.clone());
    Export {
        version: Export::VERSION,
        manifest: loaded.manifest.clone(),
        module_path: compiled.module_path.to_owned(),
        file: compiled.file.to_owned(),
        package: compiled.package.to_owned(),
        target: compiled.target(),
        steps: loaded.adapter.is_some().then(|| steps.collect()),
    }
}

/// `text` as one word of a shell command.
fn quoted(text: &str) -> String {
    let is_plain = |c: char| c.is_alphanumeric() || "_-./".contains(c);
    if text.chars().all(is_plain) {
        text.to_owned()
    } else {
        format!("'{}'", text.replace('\'', r"'\''"))
    }
}

impl Compiled {
    /// The suite's module, as the test harness names it.
    pub(super) fn test_path(&self) -> &str {
        self.module_path
            .split_once("::")
            .map_or("", |(_, path)| path)
    }

    /// The command that runs the tests of the suite's crate.
    pub(super) fn cargo_test(&self) -> String {
        let command = match settings::engine() {
            None => "cargo test".to_owned(),
            Some(EngineName::Preempt) => "cargo syncpetri test --engine preempt".to_owned(),
            Some(engine) => format!("{}={engine} cargo test", env::ENGINE),
        };
        let words = ["-p", self.package].map(str::to_owned).into_iter();
        let words = words.chain(self.target());
        words.fold(command, |command, word| command + " " + &quoted(&word))
    }

    fn target(&self) -> Vec<String> {
        let crate_name = self.module_path.split("::").next().unwrap_or_default();
        let mut stems = Path::new(self.file)
            .ancestors()
            .filter_map(|path| path.file_stem()?.to_str());
        let name = stems.find(|stem| self.integration_test && stem.replace('-', "_") == crate_name);
        name.map(|name| vec!["--test".to_owned(), name.to_owned()])
            .unwrap_or_default()
    }

    /// Writes JSON for the command, if `variable` names a folder for it, and tells whether it does.
    pub(super) fn publish<T: Serialize>(
        &self,
        variable: &str,
        name: &str,
        data: impl FnOnce() -> T,
    ) -> bool {
        let Some(folder) = std::env::var_os(variable).filter(|folder| !folder.is_empty()) else {
            return false;
        };
        let file = Path::new(&folder).join(format!(
            "{}.{}.{name}.json",
            self.package,
            self.module_path.replace("::", ".")
        ));
        let json = serde_json::to_vec(&data()).expect("the data is plain");
        let written = std::fs::create_dir_all(&folder).and_then(|()| std::fs::write(&file, json));
        written
            .unwrap_or_else(|error| panic!("{variable}: cannot write {}: {error}", file.display()));
        true
    }
}
