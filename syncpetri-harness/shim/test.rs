//! The crate `test` of a twin that `cargo syncpetri test` builds: libtest, with another entry point.
//!
//! rustc's `main` for a test binary hands the list of its tests to `test::test_main_static`. This one
//! replaces each test's function with a search of its schedules, and leaves all else to libtest:
//! arguments, filters, threads and output.
//!
//! libtest's types are unstable, so this file alone is compiled with `RUSTC_BOOTSTRAP`.

#![feature(test)]

extern crate test as libtest;

use std::hint::black_box;
use std::sync::atomic::{AtomicBool, Ordering};

pub use libtest::*;
use syncpetri_harness::{Case, Role};

pub fn test_main_static(tests: &[&TestDescAndFn]) {
    let find = |name: &str| {
        let mut cases = tests.iter().filter_map(|test| case(test));
        let case = cases.find(|case| case.name == name);
        case.unwrap_or_else(|| panic!("this binary has no test `{name}`"))
    };
    // SAFETY: this is the start of `main`.
    match unsafe { Role::take() } {
        Role::Plain => libtest::test_main_static(tests),
        Role::Worker(name) => syncpetri_harness::serve(find(&name), canary),
        Role::Debugged(name) => syncpetri_harness::debug(find(&name), canary),
        Role::Driver(driver) => {
            let replace = |test: &&TestDescAndFn| {
                let mut desc = test.desc.clone();
                let testfn = match (case(test), &test.testfn) {
                    (Some(case), _) => {
                        // The driver holds each execution to that.
                        desc.should_panic = ShouldPanic::No;
                        DynTestFn(Box::new(move || Ok(driver.test(case))))
                    }
                    (None, StaticBenchFn(bench)) => StaticBenchFn(*bench),
                    (None, _) => unreachable!("rustc lists only static functions"),
                };
                TestDescAndFn { desc, testfn }
            };
            let arguments: Vec<_> = std::env::args().collect();
            test_main(&arguments, tests.iter().map(replace).collect(), None)
        }
    }
}

/// None for a benchmark.
fn case(test: &TestDescAndFn) -> Option<Case> {
    let (StaticTestName(name), StaticTestFn(body)) = (&test.desc.name, &test.testfn) else {
        return None;
    };
    Some(Case {
        name,
        file: test.desc.source_file,
        line: test.desc.start_line,
        expected_panic: match test.desc.should_panic {
            ShouldPanic::No => None,
            ShouldPanic::Yes => Some(""),
            ShouldPanic::YesWithMessage(text) => Some(text),
        },
        body: *body,
    })
}

/// This crate is instrumented as the tests are, so it can show the machine that they are.
fn canary() {
    let flag = AtomicBool::new(false);
    black_box(&flag).store(true, Ordering::SeqCst);
    black_box(std::thread::panicking());
}
