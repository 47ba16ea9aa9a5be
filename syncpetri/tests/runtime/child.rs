//! Runs some of this binary's tests in a child process, and reads what they print.

use std::fmt::Debug;
use std::process::Command;

use syncpetri_protocol::emulator;

use crate::mailbox::{self, Fault};

pub struct Child(Command);

/// What a child printed, and whether its tests passed.
pub struct Output {
    pub text: String,
    passed: bool,
}

/// The tests whose names contain `filter`, with none of the caller's settings.
pub fn tests(filter: &str) -> Child {
    let mut command = emulator::command(std::env::current_exe().unwrap());
    command.args([filter, "--test-threads=1", "--show-output"]);
    for (name, _) in std::env::vars_os() {
        if name.to_string_lossy().starts_with("SYNCPETRI_") {
            command.env_remove(name);
        }
    }
    Child(command).env("RUST_BACKTRACE", "0")
}

/// Whether `variable`, a list of variants' names, has this one.
pub fn is_chosen(variable: &str, variant: impl Debug) -> bool {
    let has = |list: String| list.split(',').any(|name| name == format!("{variant:?}"));
    std::env::var(variable).is_ok_and(has)
}

impl Child {
    pub fn env(mut self, name: &str, value: &str) -> Self {
        self.0.env(name, value);
        self
    }

    /// Also runs the tests whose names contain `filter`.
    pub fn and(mut self, filter: &str) -> Self {
        self.0.arg(filter);
        self
    }

    pub fn with(self, faults: &[Fault]) -> Self {
        let names: Vec<_> = faults.iter().map(|fault| format!("{fault:?}")).collect();
        self.env(mailbox::FAULTS, &names.join(","))
    }

    /// Runs the tests. There must be some, and the binary must outlive them.
    #[track_caller]
    pub fn run(mut self) -> Output {
        let output = self.0.output().unwrap();
        let text = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
        let ran = text.contains("test result: ") && !text.contains("running 0 tests");
        assert!(ran, "{}:\n{text}", output.status);
        Output {
            text,
            passed: output.status.success(),
        }
    }

    #[track_caller]
    pub fn passes(self) -> Output {
        let output = self.run();
        assert!(output.passed, "it should pass:\n{}", output.text);
        output
    }

    #[track_caller]
    pub fn fails(self) -> Output {
        let output = self.run();
        assert!(!output.passed, "it should fail:\n{}", output.text);
        output
    }
}

impl Output {
    #[track_caller]
    pub fn says(&self, words: &str) -> &Self {
        assert!(self.text.contains(words), "no `{words}` in:\n{}", self.text);
        self
    }

    #[track_caller]
    pub fn never_says(&self, words: &str) -> &Self {
        assert!(!self.text.contains(words), "`{words}` in:\n{}", self.text);
        self
    }

    #[track_caller]
    pub fn blames_only_the_library(&self) {
        self.says("SemanticFailure")
            .never_says("ConcretizationError")
            .never_says("Inconclusive");
    }

    /// The events of each witness, without their numbers.
    pub fn witnesses(&self) -> Vec<Vec<&str>> {
        let lines = self.text.lines();
        let one_liners = lines.filter_map(|line| line.split_once("scenario witness"));
        let events = one_liners.map(|(_, body)| {
            let (statements, _) = body.rsplit_once(';').unwrap_or_default();
            let events = statements
                .split(';')
                .filter_map(|text| text.rsplit_once(": "));
            events.map(|(_, event)| event).collect::<Vec<_>>()
        });
        events.filter(|events| !events.is_empty()).collect()
    }

    /// The text without the harness's timing and thread ids.
    pub fn stable(&self) -> Vec<&str> {
        let volatile = |line: &&str| line.contains("finished in") || line.contains("panicked at");
        self.text.lines().filter(|line| !volatile(line)).collect()
    }
}
