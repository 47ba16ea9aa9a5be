//! Finds the emulator that runs this process, to start other programs under it and to give them more time.
//!
//! With `--target`, cargo's `runner` may be an emulator such as `qemu-aarch64`. A program that its
//! guest starts is not emulated, unless the kernel has been set up for that. cargo tells a test nothing
//! of its runner, but the kernel has the emulator's command line. qemu hides that in `/proc/self`,
//! and not in `/proc/thread-self`.

use std::env;
use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;
use std::time::Duration;

/// Where an ELF file names its processor.
const MACHINE_FIELD: std::ops::Range<usize> = 18..20;
/// A search of a tokio test takes 17 to 21 times as long under qemu 7.2 as on the same host without it.
const SLOWDOWN: u32 = 20;

/// The one that runs this process, if any.
static EMULATOR: LazyLock<Option<Emulator>> = LazyLock::new(Emulator::detect);

struct Emulator {
    program: PathBuf,
    /// None if the kernel starts it for each program that needs it.
    options: Option<Vec<String>>,
}

/// As `Command::new`, with this process's emulator in front if it has one.
pub fn command(program: impl AsRef<OsStr>) -> Command {
    let Some(Emulator {
        program: emulator,
        options: Some(options),
    }) = &*EMULATOR
    else {
        return Command::new(program);
    };
    let mut command = Command::new(emulator);
    command.args(options).arg(program);
    command
}

/// Lengthens a time limit that was chosen for hardware, if this process is emulated.
///
/// Otherwise the clock would end searches and executions that hardware finishes, and change their verdicts.
pub fn scale_limit(limit: Duration) -> Duration {
    match *EMULATOR {
        Some(_) => limit.saturating_mul(SLOWDOWN),
        None => limit,
    }
}

impl Emulator {
    fn detect() -> Option<Self> {
        let own = env::current_exe().ok()?;
        let program = fs::read_link("/proc/thread-self/exe").ok()?;
        // A tool for the same processor, such as valgrind, is no emulator.
        if program == own || processor_of(&program)? == processor_of(&own)? {
            return None;
        }
        let line = fs::read("/proc/thread-self/cmdline").ok()?;
        let line = String::from_utf8_lossy(&line);
        let words: Vec<_> = line.split_terminator('\0').collect();
        let options = options(&words, env::args_os().count(), &own);
        Some(Self { program, options })
    }
}

/// The words between the emulator's name and the program's, which has `count` with its arguments.
///
/// None if they have the program's path. Then the kernel has started the emulator, and will again.
fn options(words: &[&str], count: usize, program: &Path) -> Option<Vec<String>> {
    let options = words.get(1..words.len().checked_sub(count)?)?;
    let is_program = |word: &&str| fs::canonicalize(word).is_ok_and(|path| path == program);
    let owned = options.iter().map(|word| (*word).to_owned());
    (!options.iter().any(is_program)).then(|| owned.collect())
}

fn processor_of(program: &Path) -> Option<Vec<u8>> {
    let mut header = [0; MACHINE_FIELD.end];
    File::open(program).ok()?.read_exact(&mut header).ok()?;
    Some(header[MACHINE_FIELD].to_vec())
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use super::*;

    #[test]
    fn only_a_runners_options_are_kept() {
        let own = env::current_exe().unwrap();
        let path = own.to_str().unwrap();
        let by_runner = ["qemu-aarch64", "-L", "/libraries", path, "filter"];
        assert_eq!(options(&by_runner, 2, &own).unwrap(), ["-L", "/libraries"]);
        let by_kernel = ["aarch64-binfmt-P", path, "name", "filter"];
        assert_eq!(options(&by_kernel, 2, &own), None);
    }
}
