//! What the test harness is running beside this test, so that a suite's findings are printed once.

use std::path::PathBuf;
use std::{env, fs};

use super::bugs::Identity;

/// The harness's options whose value is the next argument.
const WITH_VALUE: [&str; 7] = [
    "--skip",
    "--test-threads",
    "--color",
    "--format",
    "--logfile",
    "--shuffle-seed",
    "-Z",
];

/// Whether this process runs the test of this name, unless it is ignored.
pub(super) fn is_selected(test: &str) -> bool {
    let arguments = env::args_os().skip(1);
    selects(
        &arguments
            .map(|argument| argument.to_string_lossy().into_owned())
            .collect::<Vec<_>>(),
        test,
    )
}

fn selects(arguments: &[String], test: &str) -> bool {
    let is_exact = arguments.iter().any(|argument| argument == "--exact");
    let matches = |filter: &str| {
        if is_exact {
            test == filter
        } else {
            test.contains(filter)
        }
    };
    let mut filters = Vec::new();
    let mut arguments = arguments.iter().map(String::as_str);
    while let Some(argument) = arguments.next() {
        let (option, value) = match argument.split_once('=') {
            Some((option, value)) => (option, Some(value)),
            None if WITH_VALUE.contains(&argument) => (argument, arguments.next()),
            None => (argument, None),
        };
        if option == "--skip" && value.is_some_and(matches) {
            return false;
        }
        filters.extend((!argument.starts_with('-')).then_some(argument));
    }
    filters.is_empty() || filters.into_iter().any(matches)
}

/// The bugs that the other processes of one run of nextest have printed for a suite.
pub(super) struct Printed(Option<PathBuf>);

impl Printed {
    pub(super) fn of(suite_digest: u64) -> Self {
        // No test knows that it is the last, so the folder stays. Beside the binary, `cargo clean` removes it.
        let folder = |run: String| {
            let beside_binary = env::current_exe().ok()?.with_extension("printed");
            Some(beside_binary.join(format!("{run}-{suite_digest:x}")))
        };
        Self(env::var("NEXTEST_RUN_ID").ok().and_then(folder))
    }

    /// The name of a test other than `own` that has already printed this bug.
    pub(super) fn by(&self, bug: &Identity, own: &str) -> Option<String> {
        let mut files = fs::read_dir(self.0.as_ref()?).ok()?.flatten();
        files.find_map(|file| {
            let test = file.file_name().into_string().ok()?;
            let known: Vec<Identity> =
                syncpetri_json::from_str(&fs::read_to_string(file.path()).ok()?).ok()?;
            (test != own && known.iter().any(|known| known.explains(bug))).then_some(test)
        })
    }

    /// Records that `test` has printed `bugs`. Errors are ignored: at worst, a bug is printed
    /// twice.
    pub(super) fn add(&self, test: &str, bugs: &[&Identity]) {
        if let Some(folder) = self.0.as_ref().filter(|_| !bugs.is_empty()) {
            let json = syncpetri_json::to_string(&bugs).expect("they are plain data");
            let _ = fs::create_dir_all(folder).and_then(|()| fs::write(folder.join(test), json));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn filters_are_read_as_the_harness_reads_them() {
        for (arguments, is_selected) in [
            ("", true),
            ("--test-threads 1 --nocapture", true),
            ("other explore_", true),
            ("explore_1", false),
            ("explore_ --exact", false),
            ("--exact a::explore_8", true),
            ("--skip _8", false),
            ("a:: --skip=_7", true),
        ] {
            let words: Vec<_> = arguments.split_whitespace().map(str::to_owned).collect();
            assert_eq!(selects(&words, "a::explore_8"), is_selected, "{arguments}");
        }
    }
}
