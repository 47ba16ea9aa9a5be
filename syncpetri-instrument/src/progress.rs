//! Runs the twin's build, and tells how far it has come.

use std::io::{self, BufReader, Read};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use syncpetri_json::Value;

use crate::TwinError;

/// How often the status is repeated while cargo is silent.
const TICK: Duration = Duration::from_millis(100);

/// These make cargo print its status and its progress bar, although we are no terminal.
const SETTINGS: [&str; 3] = [
    "--config=term.quiet=false",
    "--config=term.progress.when='always'",
    "--config=term.progress.width=80",
];

/// What [`build_twin`](crate::build_twin) is doing.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Status<'a> {
    /// It has started to compile, in this folder. This comes once for each run of cargo.
    Started(&'a Path),
    /// Another process is building a twin in the same folder. This is repeated.
    Waiting,
    /// cargo's count of units and those in progress, such as `12/70: serde, tokio`. This is repeated.
    Building(&'a str),
}

/// Runs `cargo`, which builds in `folder`, and gives the test that it built from `manifest`.
pub(crate) fn run_build(
    mut cargo: Command,
    manifest: &Path,
    folder: &Path,
    on_status: &mut dyn FnMut(Status<'_>),
) -> Result<PathBuf, TwinError> {
    cargo.arg("--message-format=json-render-diagnostics");
    cargo.args(SETTINGS).stdout(Stdio::piped());
    let (errors, writer) = io::pipe()?;
    let child = cargo.stderr(writer).spawn()?;
    // It holds the pipe open.
    drop(cargo);
    let (sender, lines) = mpsc::channel();
    thread::spawn(move || send_lines(errors, &sender));
    let output = thread::spawn(move || child.wait_with_output());
    let (mut has_started, mut progress, mut printed) = (false, None, String::new());
    loop {
        match lines.recv_timeout(TICK) {
            Ok(line) if line.trim_start().starts_with("Compiling ") => {
                if !std::mem::replace(&mut has_started, true) {
                    on_status(Status::Started(folder));
                }
            }
            Ok(line) => match in_progress_bar(&line) {
                Some(text) => progress = Some(text.to_owned()),
                None => printed.extend([&line, "\n"]),
            },
            Err(RecvTimeoutError::Timeout) => {}
            Err(RecvTimeoutError::Disconnected) => break,
        }
        if let Some(progress) = &progress {
            on_status(Status::Building(progress));
        }
    }
    let output = output.join().expect("waiting for cargo does not panic")?;
    let messages = String::from_utf8_lossy(&output.stdout);
    match messages
        .lines()
        .find_map(|message| built_test(message, manifest))
    {
        Some(test) if output.status.success() => Ok(test),
        _ => Err(TwinError::Failed(printed)),
    }
}

/// The executable, if this message of cargo's says that a test was built from `manifest`.
fn built_test(message: &str, manifest: &Path) -> Option<PathBuf> {
    let message: Value = message.parse().ok()?;
    let is_wanted = message["profile"]["test"].as_bool()?
        && Path::new(message["manifest_path"].as_str()?) == manifest;
    message["executable"]
        .as_str()
        .filter(|_| is_wanted)
        .map(PathBuf::from)
}

/// The progress bar ends in a carriage return, and is erased with spaces or with an escape sequence.
fn send_lines(errors: impl Read, sender: &mpsc::Sender<String>) {
    let mut line = Vec::new();
    for byte in BufReader::new(errors).bytes().map_while(Result::ok) {
        if !matches!(byte, b'\r' | b'\n') {
            line.push(byte);
            continue;
        }
        let text = String::from_utf8_lossy(&line).replace("\x1b[K", "");
        if byte == b'\n' || !text.trim().is_empty() {
            let _ = sender.send(text);
        }
        line.clear();
    }
}

/// The text after the bar, in a line such as `Building [==>  ] 12/70: serde, tokio`.
fn in_progress_bar(line: &str) -> Option<&str> {
    let (_, text) = line.trim().strip_prefix("Building [")?.split_once("] ")?;
    Some(text)
}
