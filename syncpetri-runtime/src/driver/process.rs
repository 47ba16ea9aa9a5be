//! One worker process, as the driver sees it.

use std::io::{self, BufRead, BufReader, PipeReader, Write};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::Duration;
use std::{env, thread};

use serde::Serialize;
use syncpetri_suite::READY_TEST;

use super::fail;
use crate::worker::Compiled;
use crate::worker::protocol::{Job, REPLY_MARK, Reply, WORKER_ARGUMENT};

/// So much is kept of what the library prints in one scenario. The end is what matters.
const OUTPUT_BYTES: usize = 8 << 10;
/// Announcements gather for this long, since to wake the driver for each would slow the worker.
const BATCH: Duration = Duration::from_millis(2);
const TUNABLES: &str = "GLIBC_TUNABLES";

/// It is killed when this is dropped.
pub(super) struct Process {
    child: Child,
    pipe: BufReader<PipeReader>,
    /// What was printed since the latest scenario began.
    output: Vec<u8>,
    has_replied: bool,
    has_ended: bool,
    /// Whether the last reply announced a scenario.
    is_exploring: bool,
}

/// A reply that has not been decoded, since most are never needed and the driver is not optimised.
#[derive(Clone)]
pub(super) struct Line(Vec<u8>);

impl Line {
    /// Whether it is the variant of [`Reply`] that has this name.
    pub(super) fn is(&self, variant: &str) -> bool {
        let name = self.0.strip_prefix(b"{\"").unwrap_or_default();
        name.starts_with(variant.as_bytes())
    }

    /// The instance of a [`Reply::Running`], which is the first number in it.
    pub(super) fn instance(&self) -> Option<usize> {
        let mut numbers = self.0.split(|byte| !byte.is_ascii_digit());
        let digits = numbers.find(|digits| !digits.is_empty())?;
        std::str::from_utf8(digits).ok()?.parse().ok()
    }

    /// None if the worker died while it wrote this.
    pub(super) fn decode(&self) -> Option<Reply> {
        serde_json::from_slice(&self.0).ok()
    }
}

impl Process {
    pub(super) fn start(program: &Path, compiled: &Compiled, job: &Job) -> Self {
        Self::start_test(program, &[&compiled.test_name(READY_TEST)], job)
    }

    /// Starts the one test that `filters` name, as a worker.
    pub(super) fn start_test(program: &Path, filters: &[&str], job: &impl Serialize) -> Self {
        let started = Self::spawn(program, filters);
        let mut process = started
            .unwrap_or_else(|error| fail(format!("cannot start {}: {error}", program.display())));
        process.send(&serde_json::to_string(job).expect("a job is plain data"));
        process
    }

    fn spawn(program: &Path, filters: &[&str]) -> io::Result<Self> {
        let (reader, writer) = io::pipe()?;
        // glibc keeps only seven free blocks of a size at hand, and the oracle frees many more.
        let tunables = env::var_os(TUNABLES).unwrap_or("glibc.malloc.tcache_count=256".into());
        let child = Command::new(program)
            .args(filters)
            .args([WORKER_ARGUMENT, "--exact"])
            .args(["--nocapture", "--include-ignored", "--test-threads=1"])
            .env("RUST_BACKTRACE", "0")
            .env(TUNABLES, tunables)
            .stdin(Stdio::piped())
            .stdout(writer.try_clone()?)
            .stderr(writer)
            .spawn()?;
        Ok(Self {
            child,
            pipe: BufReader::with_capacity(1 << 16, reader),
            output: Vec::new(),
            has_replied: false,
            has_ended: false,
            is_exploring: false,
        })
    }

    /// If the worker has died, the next line that is read says so.
    pub(super) fn send(&mut self, line: &str) {
        if let Some(input) = &mut self.child.stdin {
            let _ = input.write_all(format!("{line}\n").as_bytes());
        }
    }

    /// None when the worker has ended or died. It fails the test if the worker cannot do its job.
    pub(super) fn next(&mut self) -> Option<Line> {
        if std::mem::take(&mut self.is_exploring) && self.pipe.buffer().is_empty() {
            thread::sleep(BATCH);
        }
        let mut printed = Vec::new();
        let mut line = Line(Vec::new());
        let _ = self.pipe.read_until(REPLY_MARK, &mut printed);
        let is_reply = printed.pop_if(|last| *last == REPLY_MARK).is_some();
        // Before the first reply, only the test harness has printed.
        if self.has_replied || !is_reply {
            self.output.extend(printed);
            (self.output).drain(..self.output.len().saturating_sub(OUTPUT_BYTES));
        }
        if !is_reply || self.pipe.read_until(b'\n', &mut line.0).is_err() {
            return None;
        }
        self.has_replied = true;
        if line.is("Running") {
            self.output.clear();
            self.is_exploring = true;
        } else if line.is("Error")
            && let Some(Reply::Error(why)) = line.decode()
        {
            fail(why);
        } else if line.is("Note")
            && let Some(Reply::Note(note)) = line.decode()
        {
            static SAY: std::sync::Once = std::sync::Once::new();
            SAY.call_once(|| super::terminal::note(&note));
        }
        self.has_ended = line.0 == b"\"End\"\n";
        (!self.has_ended).then_some(line)
    }

    /// After the last line: how the process ended, if that was not by its own will.
    pub(super) fn death(&mut self) -> Option<String> {
        // `wait` would close its input first, and so end it for another reason.
        let _input = self.child.stdin.take();
        let status = self.child.wait();
        let status = status.unwrap_or_else(|error| fail(format!("a worker is lost: {error}")));
        if !self.has_replied {
            fail(format!(
                "a worker did not start ({status}):\n{}",
                self.output()
            ));
        }
        (!self.has_ended).then(|| status.to_string())
    }

    pub(super) fn output(&self) -> String {
        String::from_utf8_lossy(&self.output).trim().to_owned()
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
