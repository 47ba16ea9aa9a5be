//! Gives a test a machine of its own, by running the test again in its instrumented twin.

use syncpetri as _;
use syncpetri_machine::Machine;

const HAS_RUN: &str = "the machine has run\n";

/// Runs `work` in the twin of the test with this name, and gives the lines that it returns.
#[cfg(not(syncpetri_twin))]
pub fn on_machine(test: &str, _work: fn(&mut Machine) -> Vec<String>) -> Vec<String> {
    let program = syncpetri_driver::twin::program(syncpetri_protocol::Package {
        name: env!("CARGO_PKG_NAME"),
        folder: env!("CARGO_MANIFEST_DIR"),
        cargo: env!("CARGO"),
        variables: &[],
    });
    assert_eq!(program.no_twin, None);
    let mut twin = syncpetri_protocol::emulator::command(&program.path);
    twin.args([test, "--exact", "--nocapture", "--test-threads=1"]);
    let printed = String::from_utf8(twin.output().unwrap().stderr).unwrap();
    let (_, lines) = printed
        .split_once(HAS_RUN)
        .unwrap_or_else(|| panic!("{printed}"));
    lines.lines().map(str::to_owned).collect()
}

#[cfg(syncpetri_twin)]
#[allow(unsafe_code)]
pub fn on_machine(test: &str, work: fn(&mut Machine) -> Vec<String>) -> Vec<String> {
    use std::hint::black_box;
    use std::sync::atomic::{AtomicU8, Ordering::SeqCst};

    let mut options = syncpetri_machine::Options::new([test]);
    options.canary = Some(|| {
        black_box(Box::leak(Box::new(AtomicU8::new(0)))).load(SeqCst);
        black_box(std::thread::panicking());
    });
    options.prepare = || std::panic::set_hook(Box::new(|_| {}));
    // SAFETY: the harness's thread only waits for this one, which ends the process.
    let mut machine = unsafe { Machine::boot(options) }.unwrap();
    let work = std::panic::AssertUnwindSafe(|| work(&mut machine));
    match std::panic::catch_unwind(work) {
        Ok(lines) => eprint!("{HAS_RUN}{}", lines.join("\n")),
        Err(payload) => eprint!("{:?}", payload.downcast::<String>()),
    }
    std::process::exit(0)
}
