//! The test that every suite has: its cache is whole, and is the one that was compiled.

use std::fs;
use std::path::Path;

use serde::Serialize;
use syncpetri_suite::{Export, cache_files, env};

use super::Driver;
use syncpetri_driver::command::quoted;
use syncpetri_driver::fail;

impl Driver {
    pub(crate) fn test_ready(&self) {
        if self.publish(env::EXPORT, "export", || self.export()) {
            return;
        }
        let left_out = self.left_out();
        if !left_out.is_empty() {
            println!(
                "left out, as the adapter has no function for them: {}",
                left_out.join(", ")
            );
        }
        let mut problems = self.unseen_files();
        problems.extend(self.loaded.manifest.problems.iter().cloned());
        problems.extend(syncpetri_suite::unowned_cache_problems(
            &self.loaded.manifest,
        ));
        if !problems.is_empty() {
            fail(problems.join("\n"));
        }
    }

    /// cargo rebuilds when a compiled file changes, but cannot know that one has appeared.
    fn unseen_files(&self) -> Vec<String> {
        let manifest = &self.loaded.manifest;
        let mut unseen = cache_files(&manifest.read_dir).unwrap_or_default();
        unseen.retain(|name| !manifest.files.contains(name));
        let advice = |name: &String| {
            format!(
                "{} has appeared since this test was built; run `touch {}` and test again",
                manifest.read_dir.join(name).display(),
                quoted(self.loaded.compiled.file)
            )
        };
        unseen.iter().map(advice).collect()
    }

    fn export(&self) -> Export {
        let compiled = self.loaded.compiled;
        Export {
            version: Export::VERSION,
            manifest: self.loaded.manifest.clone(),
            module_path: compiled.module_path.to_owned(),
            file: compiled.file.to_owned(),
            package: compiled.package.name.to_owned(),
            target: self.target(),
            steps: self
                .loaded
                .adapter
                .is_some()
                .then(|| self.op_names(self.steps())),
        }
    }

    /// The arguments that choose the suite's test, if it is one of its own.
    fn target(&self) -> Vec<String> {
        let build = syncpetri_driver::twin::build(self.loaded.compiled.package);
        let mut arguments = build.map(|build| build.arguments()).unwrap_or_default();
        let is_own_test = arguments.first().is_some_and(|first| first == "--test");
        arguments.truncate(if is_own_test { 2 } else { 0 });
        arguments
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
        let compiled = self.loaded.compiled;
        let module = compiled.module_path.replace("::", ".");
        let file = format!("{}.{module}.{name}.json", compiled.package.name);
        let file = Path::new(&folder).join(file);
        let json = syncpetri_json::to_string(&data()).expect("the data is plain");
        if let Err(error) = fs::create_dir_all(&folder).and_then(|()| fs::write(&file, json)) {
            fail(format!(
                "{variable}: cannot write {}: {error}",
                file.display()
            ));
        }
        true
    }
}
