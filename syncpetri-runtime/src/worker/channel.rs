//! A worker's two pipes to its driver.

use std::fs::File;
use std::io::{self, Write};
use std::sync::mpsc::{self, Receiver};
use std::sync::{Mutex, OnceLock};
use std::{process, thread};

use super::protocol::{REPLY_MARK, Reply};
use crate::platform;
use crate::record::lock;

static OUTPUT: OnceLock<Mutex<File>> = OnceLock::new();

/// Gives the driver's lines. The process ends when they do, so it cannot outlive its driver.
pub(super) fn connect() -> io::Result<Receiver<String>> {
    let output = platform::raw_stdout()?;
    OUTPUT.get_or_init(|| Mutex::new(output));
    let (sender, lines) = mpsc::channel();
    thread::Builder::new().spawn(move || {
        for line in io::stdin().lines().map_while(Result::ok) {
            let _ = sender.send(line);
        }
        platform::exit_now();
    })?;
    Ok(lines)
}

pub(super) fn send(reply: &Reply) {
    let mut line = vec![REPLY_MARK];
    serde_json::to_writer(&mut line, reply).expect("a reply is plain data");
    line.push(b'\n');
    let output = OUTPUT.get().expect("the worker is connected");
    if lock(output).write_all(&line).is_err() {
        platform::exit_now();
    }
}

/// Sends the last reply, and ends the process.
pub(super) fn finish(reply: &Reply) -> ! {
    send(reply);
    end()
}

pub(super) fn end() -> ! {
    send(&Reply::End);
    // Not `exit_now`: a tool that measures coverage writes its data on the way out.
    process::exit(0)
}
