//! Finds the instructions that [`patches`](crate::linux::patches) changes, and writes code.
//!
//! - `mfence` is a fence, and so is the `lock not` with which event-listener and concurrent-queue fence.
//! - A `pause` becomes a `nop`. Only one thread runs, so to spin slowly helps nobody.
//!
//! The same bytes can occur inside another instruction, so each match is checked by decoding its
//! function from the start.

use super::instructions;
use crate::linux::patches::{Patch, Trap};
use crate::linux::program;

/// As much of an instruction as a breakpoint takes the place of.
pub(crate) type Unit = u8;

pub(crate) const BREAKPOINT: Unit = 0xcc;
/// The opcode of a jump, which a distance of 32 bits follows.
const JUMP: u8 = 0xe9;
const LOCK: u8 = 0xf0;
const PAUSE: [u8; 2] = [0xf3, 0x90];
/// With this prefix in place of the first byte, a `pause` is a `nop`.
const OPERAND_SIZE: u8 = 0x66;
const MFENCE: [u8; 3] = [0x0f, 0xae, LOCK];
/// `push rbp` and `mov rbp, rsp`, with which an unoptimised function starts.
const NEW_FRAME: [u8; 4] = [0x55, 0x48, 0x89, 0xe5];
const LONGEST_INSTRUCTION: usize = 15;

/// The address of each instruction in this segment of the program that is to change, and how.
pub(crate) fn find_patches(code: &[u8]) -> Vec<(usize, Patch)> {
    let start = code.as_ptr().addr();
    let is_instruction = |offset: usize| {
        let function = program::function_at(start + offset).map(|function| function - start);
        function
            .is_some_and(|function| instructions::starts_at(&code[function..], offset - function))
    };
    let mut patches = Vec::new();
    for offset in positions(code, LOCK) {
        // Without its prefix, the `not` still runs. `mfence` ends with the same byte.
        let fence = Patch::Trap(Trap::Fence, start + offset + 1);
        if is_locked_not(&code[offset + 1..]) && is_instruction(offset) {
            patches.push((start + offset, fence));
        } else if code[..=offset].ends_with(&MFENCE) && is_instruction(offset - 2) {
            patches.push((start + offset - 2, fence));
        }
    }
    for offset in positions(code, PAUSE[0]) {
        if code[offset..].starts_with(&PAUSE) && is_instruction(offset) {
            patches.push((start + offset, Patch::Replace(OPERAND_SIZE)));
        }
    }
    patches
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

/// What to put in the place of a breakpoint that the program was built with. Here those are all the user's own.
pub(crate) fn replacement_for_abort(_: Unit) -> Option<Unit> {
    None
}

/// # Safety
/// The address must be in writable code, which is to stay valid.
pub(crate) unsafe fn write(address: usize, unit: Unit) {
    // SAFETY: the caller vouches for it. The processor sees changes to code by itself.
    unsafe { (address as *mut Unit).write_volatile(unit) };
}

/// Makes one function of the program jump to another.
///
/// # Safety
/// The first must be writable, not running, and longer than five bytes.
pub(crate) unsafe fn write_jump(from: usize, to: usize) {
    let mut jump = [JUMP; 5];
    let distance = to.wrapping_sub(from + jump.len());
    jump[1..].copy_from_slice(&(distance as u32).to_le_bytes());
    // SAFETY: the caller vouches for it.
    unsafe { (from as *mut [u8; 5]).write_volatile(jump) };
}

/// How many bytes at the start of a function [`detour`] must move. None unless it starts as an
/// unoptimised one does, with instructions that can be moved.
///
/// # Safety
/// It must be a function of the program.
pub(crate) unsafe fn movable_start(function: usize) -> Option<usize> {
    // SAFETY: the program's code is readable, and goes on after any function of Rust's.
    let start = unsafe { (function as *const [u8; NEW_FRAME.len() + LONGEST_INSTRUCTION]).read() };
    let next = start.strip_prefix(&NEW_FRAME)?;
    // A `push`, a `sub rsp`, or a `mov` between registers.
    let works_anywhere = matches!(
        next,
        [0x50..=0x57, ..]
            | [0x41, 0x50..=0x57, ..]
            | [0x48, 0x81 | 0x83, 0xec, ..]
            | [0x48..=0x4d, 0x89, 0xc0..=0xff, ..]
    );
    let length = instructions::length(next)?;
    (works_anywhere || ends_with_distance(next)).then_some(NEW_FRAME.len() + length)
}

/// Whether this is a `call`, a `lea` or a load whose last four bytes are a distance from its own end.
fn ends_with_distance(instruction: &[u8]) -> bool {
    match instruction {
        [0xe8, ..] | [0xff, 0x15, ..] => true,
        [0x48 | 0x4c, 0x8b | 0x8d, modrm, ..] => modrm & 0xc7 == 5,
        _ => false,
    }
}

/// Makes `function` jump to `replacement`. A call of `trampoline` then does what the function did.
///
/// # Safety
/// All three must be writable code of the program that is not running. `length` must be the
/// function's [`movable_start`], and the trampoline must have room for 32 bytes.
pub(crate) unsafe fn detour(function: usize, length: usize, replacement: usize, trampoline: usize) {
    // SAFETY: the caller vouches for these.
    unsafe {
        let start = std::slice::from_raw_parts(function as *const u8, length);
        std::ptr::copy_nonoverlapping(start.as_ptr(), trampoline as *mut u8, length);
        if ends_with_distance(&start[NEW_FRAME.len()..]) {
            let distance = (trampoline + length - size_of::<u32>()) as *mut u32;
            let moved_by = trampoline.wrapping_sub(function) as u32;
            distance.write_unaligned(distance.read_unaligned().wrapping_sub(moved_by));
        }
        write_jump(trampoline + length, function + length);
        write_jump(function, replacement);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_moved_instruction_still_finds_what_it_refers_to() {
        // `lea rax, [rip]`, `pop rbp` and `ret`: it returns the address of its `pop`.
        let function = [&NEW_FRAME[..], &[0x48, 0x8d, 5, 0, 0, 0, 0, 0x5d, 0xc3]].concat();
        let access = libc::PROT_READ | libc::PROT_WRITE | libc::PROT_EXEC;
        let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS;
        // SAFETY: the page is new, and each call is of a whole copy of the function.
        unsafe {
            let page = libc::mmap(std::ptr::null_mut(), 4096, access, flags, -1, 0).cast::<u8>();
            let [original, replacement, trampoline] = [0, 64, 128].map(|offset| page.add(offset));
            original.copy_from(function.as_ptr(), function.len());
            replacement.copy_from(function.as_ptr(), function.len());
            let length = movable_start(original.addr()).unwrap();
            detour(
                original.addr(),
                length,
                replacement.addr(),
                trampoline.addr(),
            );
            let call = |code| std::mem::transmute::<*mut u8, extern "C" fn() -> *mut u8>(code)();
            assert_eq!(call(original), replacement.add(11));
            assert_eq!(call(trampoline), original.add(11));
        }
    }
}
