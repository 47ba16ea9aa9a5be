//! The worker's machine.

#![allow(unsafe_code)]

use std::io;
use std::time::Duration;

pub use syncpetri_machine::Machine;
use syncpetri_machine::{Options, ThreadName, task};
use syncpetri_protocol::env;

use crate::{channel, panics, platform};

pub(crate) fn boot(tasks: Vec<String>, canary: fn(), hold_up: Duration) -> io::Result<Machine> {
    boot_with(tasks, canary, hold_up, panics::set_hook)
}

pub(crate) fn boot_with(
    tasks: Vec<String>,
    canary: fn(),
    hold_up: Duration,
    prepare: fn(),
) -> io::Result<Machine> {
    let options = Options {
        tasks,
        stack: platform::stack_bytes(),
        canary: Some(canary),
        prepare,
        hold_up,
    };
    // SAFETY: a worker's statics are persistent, and what it keeps of an execution it makes with
    // the hooks off. Its other threads only use files that are open by now. The test harness's
    // thread waits for this one, which never returns.
    let machine = unsafe { Machine::boot(options) }?;
    // The machine has decoded the code as it was built, so the breakpoints come after.
    if let Some(table) = std::env::var_os(env::LINES)
        && let Err(error) = syncpetri_sys::breakpoints::mark_reached_in(table.as_ref())
    {
        channel::fail(format!("cannot use {}: {error}", table.display()));
    }
    Ok(machine)
}

/// What the report of a test function calls a thread.
pub(crate) fn thread_name(thread: ThreadName) -> String {
    match thread {
        ThreadName::Task(_) => "the main thread".to_owned(),
        ThreadName::Spawned(number) => format!("thread {number}"),
        ThreadName::Startup => "code that ran before `main`".to_owned(),
    }
}

/// That of this thread, if it is the machine's.
pub(crate) fn current_thread() -> Option<String> {
    task::name().map(thread_name)
}

/// Has the driver say what the machine cannot check in this build.
pub fn note_unchecked(machine: &Machine) {
    for unchecked in machine.unchecked() {
        channel::note(unchecked.to_string());
    }
}
