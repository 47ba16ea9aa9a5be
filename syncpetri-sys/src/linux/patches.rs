//! Changes the instructions of the program that matter to the machine, and that no compiler pass hooks.
//!
//! - A fence in assembly becomes a breakpoint, whose [handler](super::traps) tells the machine of it.
//!   Those are `mfence`, and the `lock not` with which event-listener and concurrent-queue fence.
//! - A `pause` becomes a `nop`. Only one thread runs, so to spin slowly helps nobody.
//!
//! The same bytes can occur inside another instruction, so each match is checked by decoding its
//! function from the start.

use std::io;
use std::sync::OnceLock;

use super::{instructions, program};

pub(super) const BREAKPOINT: u8 = 0xcc;
const LOCK: u8 = 0xf0;
const PAUSE: [u8; 2] = [0xf3, 0x90];
/// With this prefix in place of the first byte, a `pause` is a `nop`.
const OPERAND_SIZE: u8 = 0x66;
const MFENCE: [u8; 3] = [0x0f, 0xae, LOCK];

persistent! {
    /// The address of each fence, with that of the instruction at which the thread goes on.
    static FENCES: OnceLock<Vec<(usize, usize)>> = OnceLock::new();
}

/// Makes the changes. No other thread may be running.
pub(super) fn apply() -> io::Result<()> {
    let mut fences = Vec::new();
    let mut pauses = Vec::new();
    for code in program::code_segments() {
        let start = code.as_ptr().addr();
        let is_instruction = |offset: usize| {
            let function = program::function_at(start + offset).map(|function| function - start);
            function.is_some_and(|function| {
                instructions::starts_at(&code[function..], offset - function)
            })
        };
        for offset in positions(code, LOCK) {
            if is_locked_not(&code[offset + 1..]) && is_instruction(offset) {
                // Without its prefix, the `not` still runs.
                fences.push((start + offset, start + offset + 1));
            } else if code[..=offset].ends_with(&MFENCE) && is_instruction(offset - 2) {
                fences.push((start + offset - 2, start + offset + 1));
            }
        }
        let found = positions(code, PAUSE[0]).filter(|offset| code[*offset..].starts_with(&PAUSE));
        pauses.extend(
            found
                .filter(|offset| is_instruction(*offset))
                .map(|offset| start + offset),
        );
    }
    program::make_code_writable()?;
    let changes = fences.iter().map(|(address, _)| (*address, BREAKPOINT));
    for (address, byte) in changes.chain(pauses.into_iter().map(|address| (address, OPERAND_SIZE)))
    {
        // SAFETY: it is the first byte of an instruction, which does the same after the change.
        unsafe { (address as *mut u8).write_volatile(byte) };
    }
    FENCES.get_or_init(|| fences);
    Ok(())
}

/// If a fence was at this address, where its thread goes on.
pub(super) fn after_fence(address: usize) -> Option<usize> {
    let fence = FENCES.get()?.iter().find(|(own, _)| *own == address);
    fence.map(|(_, next)| *next)
}

/// Whether these bytes, after the prefix, are a `not` of 32 or 64 bits of memory.
fn is_locked_not(code: &[u8]) -> bool {
    let ([0x40..=0x4f, 0xf7, modrm, ..] | [0xf7, modrm, ..]) = code else {
        return false;
    };
    modrm >> 3 & 7 == 2 && modrm >> 6 != 3
}

fn positions(code: &[u8], byte: u8) -> impl Iterator<Item = usize> {
    let mut next = 0;
    std::iter::from_fn(move || {
        let rest = &code[next..];
        // SAFETY: it reads only the slice.
        let found = unsafe { libc::memchr(rest.as_ptr().cast(), byte.into(), rest.len()) };
        next = found.addr().checked_sub(code.as_ptr().addr())? + 1;
        Some(next - 1)
    })
}
