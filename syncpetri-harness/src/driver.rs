//! Explores one test in workers, and records how it has fared.

use std::path::PathBuf;
use std::{env, io, panic};

use syncpetri_driver::command::{quoted, steering};
use syncpetri_driver::function::{Run, search_existing};
use syncpetri_driver::{fail, settings, twin};
use syncpetri_protocol::function::{Coverage, Reply, Search, Test};
use syncpetri_protocol::{Package, Report, Verdict};

use crate::Case;
use crate::results::{Folder, Outcome, Record, target_of};

/// What the tests of one process share.
pub struct Driver {
    results: Folder,
    binary: PathBuf,
    package: Package,
}

impl Driver {
    pub(crate) fn new(results: PathBuf) -> Self {
        // cargo and nextest set these for a test.
        let variable = |name| &*env::var(name).unwrap_or_default().leak();
        let driver = Self {
            results: Folder(results),
            binary: env::current_exe().expect("a process can find its program"),
            package: Package {
                name: variable("CARGO_PKG_NAME"),
                folder: variable("CARGO_MANIFEST_DIR"),
                cargo: variable("CARGO"),
                variables: &[],
            },
        };
        driver.or_fail(driver.results.add_binary(&driver.binary));
        driver
    }

    /// Runs the test, and panics if it fails.
    pub fn test(&self, case: Case) {
        settings::check_names();
        let test = Test {
            path: format!("{}::{}", target_of(&self.binary), case.name).leak(),
            preemptions: None,
            budget: None,
            hold_up_ms: None,
            // libtest does not mind them.
            allows_thread_panics: true,
            checks_leaks: false,
            // `Case::run` sees to that, in each execution.
            should_panic: None,
            package: self.package,
        };
        let run = Run::new(&test, &self.binary, Some(search_existing(&test)));
        let Reply { executions, result } = run.on_machine();
        let record = |outcome| {
            let record = Record {
                package: self.package.name.to_owned(),
                target: target_of(&self.binary),
                test: case.name.to_owned(),
                place: format!("{}:{}", case.file, case.line),
                executions,
                outcome,
            };
            self.or_fail(self.results.add(&self.binary, &record));
        };
        let report = match result {
            Ok(pass) => {
                let summary = run.summary(executions, &pass);
                println!("{summary}");
                let is_covered = matches!(pass.coverage, Coverage::All | Coverage::Bounded { .. });
                return record(Outcome::Passed {
                    summary,
                    is_complete: is_covered && pass.accepted.is_empty(),
                    warnings: pass.occasional_panics,
                    has_threads: pass.has_threads,
                    cpu_time: pass.cpu_time,
                });
            }
            Err(report) => report,
        };
        let not_explored = |reason: &str, has_passed| {
            let reason = reason.to_owned();
            record(Outcome::NotExplored { reason, has_passed });
        };
        if let Some(reason) = obstacle(&report) {
            println!("not explored: {reason}");
            // This record stays if the test ends the process.
            not_explored(reason, false);
            case.run();
            not_explored(reason, true);
        } else if executions == 2 && self.fails_at_once(&test) {
            // Its first execution has passed, and a run off the machine would find the same leftovers.
            // A later failure is a finding even so: it may be what has kept the test from cleaning up.
            let reason = format!(
                "it fails on what earlier executions have left outside the process: {}",
                report.summary
            );
            println!("not explored: {reason}");
            not_explored(&reason, true);
        } else {
            let report = run.describe(executions, &report, &self.replay_command());
            record(Outcome::Failed {
                report: report.clone(),
            });
            fail(report);
        }
    }

    /// Whether the first execution of a new search fails.
    fn fails_at_once(&self, test: &Test) -> bool {
        let search = Search {
            limit: 1,
            ..search_existing(test)
        };
        let reply = Run::new(test, &self.binary, Some(search)).on_machine();
        let is_certain = |report: Report| report.verdict == Verdict::SemanticFailure;
        reply.executions == 1 && reply.result.is_err_and(is_certain)
    }

    fn replay_command(&self) -> String {
        let mut words = steering();
        words.push(self.or_fail(self.results.command()));
        let target = twin::build(self.package).map(|build| build.arguments());
        words.extend(target.iter().flatten().map(|word| quoted(word)));
        words.join(" ")
    }

    fn or_fail<T>(&self, result: io::Result<T>) -> T {
        result.unwrap_or_else(|error| panic!("cannot use {}: {error}", self.results.0.display()))
    }
}

/// Why the machine cannot run the test, if that is what this report says.
fn obstacle(report: &Report) -> Option<&str> {
    // That is how the worker's filter stops it.
    if report.summary.ends_with("(SIGSYS))") || report.summary.ends_with("(SIGSYS) (core dumped))")
    {
        return Some("it starts a process");
    }
    (report.verdict == Verdict::Inconclusive).then_some(&report.summary)
}
