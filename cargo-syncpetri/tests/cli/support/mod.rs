mod fixture;
#[path = "../../../../xtask/src/members.rs"]
mod members;
mod server;
mod stack;

use std::process::{Command, Output};
use std::time::{Duration, Instant};

pub use self::fixture::Fixture;
pub use self::server::{Answer, Api, KEY, Server};

pub const ADAPTER: &str = include_str!("../../fixtures/mailbox/adapter.rs");

/// A mistake that only a run shows.
pub const MAKES_M1_TWICE: &str = "{ let make = || t.message(1); (make(), make()).0 }";

/// A command that has ended.
pub struct Ended {
    code: Option<i32>,
    pub stdout: String,
    /// Both streams.
    pub text: String,
}

pub trait Run {
    fn run(&mut self) -> Ended;
}

impl Run for Command {
    fn run(&mut self) -> Ended {
        self.output().unwrap().into()
    }
}

impl From<Output> for Ended {
    fn from(output: Output) -> Self {
        let stdout = String::from_utf8(output.stdout).unwrap();
        let text = stdout.clone() + &String::from_utf8_lossy(&output.stderr);
        Self {
            code: output.status.code(),
            stdout,
            text,
        }
    }
}

impl Ended {
    pub fn has_succeeded(&self) -> bool {
        self.code == Some(0)
    }

    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, Some(code), "{}", self.text);
        self
    }

    #[track_caller]
    pub fn says(self, phrase: &str) -> Self {
        assert!(
            self.text.contains(phrase),
            "no `{phrase}` in:\n{}",
            self.text
        );
        self
    }

    #[track_caller]
    pub fn omits(self, phrase: &str) -> Self {
        assert!(
            !self.text.contains(phrase),
            "`{phrase}` is in:\n{}",
            self.text
        );
        self
    }

    #[track_caller]
    pub fn json(&self) -> serde_json::Value {
        serde_json::from_str(&self.stdout).unwrap()
    }
}

/// The limit is generous, since the machine may be busy.
#[track_caller]
pub fn wait_until(mut condition: impl FnMut() -> bool) {
    let start = Instant::now();
    while !condition() {
        assert!(
            start.elapsed() < Duration::from_secs(900),
            "it never happened"
        );
        std::thread::sleep(Duration::from_millis(2));
    }
}
