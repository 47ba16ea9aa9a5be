//! Finds out which of the program's instructions run, for the report's list of lines that none reaches.
//!
//! The command writes a table of instructions, which every worker maps. Each that has not been
//! reached gets a breakpoint, whose handler marks it in the table and puts the instruction back. So
//! the twin needs no other build, the cost is paid once, and a worker that dies loses nothing.

use std::fs::File;
use std::os::fd::AsRawFd;
use std::path::Path;
use std::sync::OnceLock;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;
use std::{io, ptr, slice};

use super::arch::code::{self, BREAKPOINT, Unit};
use super::program::{self, code_segments};

/// An entry of the table gets this bit once its instruction has run.
const REACHED: u32 = 1 << 31;

persistent! {
    static ARMED: OnceLock<Armed> = OnceLock::new();
}

struct Armed {
    program: usize,
    /// Offsets in the program, in order.
    table: &'static [AtomicU32],
    /// The start of each of those instructions.
    originals: Vec<Unit>,
}

/// Sets the breakpoints of the table in this file, which was made for this very program. The [traps](super::traps) must be installed.
pub fn mark_reached_in(file: &Path) -> io::Result<()> {
    let program = program::load_bias();
    let table = map(file)?;
    let code = Vec::from_iter(code_segments().map(<[u8]>::as_ptr_range));
    let address = |entry: &AtomicU32| (program + offset(entry)) as *const Unit;
    let is_code = |it| {
        code.iter()
            .any(|code| code.contains(&address(it).cast()) && address(it).is_aligned())
    };
    if !table.iter().all(is_code) {
        return Err(io::Error::other("it is not for this program"));
    }
    program::make_code_writable()?;
    // SAFETY: each address is in the program's code, as has just been checked.
    let originals = Vec::from_iter(table.iter().map(|it| unsafe { address(it).read() }));
    ARMED.get_or_init(|| Armed {
        program,
        table,
        originals,
    });
    for entry in table
        .iter()
        .filter(|entry| entry.load(Relaxed) & REACHED == 0)
    {
        // SAFETY: each address starts an instruction, which `mark` restores before it runs.
        unsafe { code::write(address(entry).addr(), BREAKPOINT) };
    }
    Ok(())
}

fn offset(entry: &AtomicU32) -> usize {
    (entry.load(Relaxed) & !REACHED) as usize
}

fn map(file: &Path) -> io::Result<&'static [AtomicU32]> {
    let file = File::options().read(true).write(true).open(file)?;
    let bytes = file.metadata()?.len() as usize;
    let access = libc::PROT_READ | libc::PROT_WRITE;
    // SAFETY: a new mapping disturbs nothing. It is never unmapped, and is only used atomically.
    unsafe {
        let fd = file.as_raw_fd();
        let start = libc::mmap(ptr::null_mut(), bytes, access, libc::MAP_SHARED, fd, 0);
        if start == libc::MAP_FAILED {
            return Err(io::Error::last_os_error());
        }
        Ok(slice::from_raw_parts(
            start.cast(),
            bytes / size_of::<u32>(),
        ))
    }
}

/// Notes that the instruction at this address has been reached. Tells whether it is one of the table's, and has been put back.
pub(super) fn mark(address: usize) -> bool {
    let found = ARMED.get().and_then(|armed| {
        let wanted = address.wrapping_sub(armed.program);
        let position = armed.table.binary_search_by_key(&wanted, offset).ok()?;
        Some((&armed.table[position], armed.originals[position]))
    });
    let Some((entry, original)) = found else {
        return false;
    };
    entry.fetch_or(REACHED, Relaxed);
    // SAFETY: the table has only addresses of writable code.
    unsafe { code::write(address, original) };
    original != BREAKPOINT
}
