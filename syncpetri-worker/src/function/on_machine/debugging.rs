//! Runs one execution of a test function in this very process, with no driver, so that a debugger can follow it.

use std::{env, process};

use syncpetri_machine::Config;
use syncpetri_machine::search::Closure;
use syncpetri_protocol::env::SCHEDULE;

use crate::machine;

/// If a schedule is given, runs `body` in it and ends the process.
pub fn debug_function(name: &str, body: fn(), canary: fn()) {
    let Some(text) = env::var(SCHEDULE).ok().filter(|text| !text.is_empty()) else {
        return;
    };
    let fail = |why: String| -> ! {
        eprintln!("\n{why}");
        process::exit(101)
    };
    let (token, hold_up) = super::schedule::parse(&text).unwrap_or_else(|why| fail(why));
    // Panics print as they would in any program.
    let mut machine = machine::boot_with(vec![name.to_owned()], canary, hold_up, || {})
        .unwrap_or_else(|error| fail(format!("cannot run the machine: {error}")));
    let mut replay = token.replay(Config::default());
    match replay.run(&mut machine, &mut Closure(body)) {
        Err(failing) => fail(failing.failure),
        Ok(_) => fail("this schedule passes".to_owned()),
    }
}
