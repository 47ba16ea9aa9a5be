//! Finds the instructions that [`patches`](crate::linux::patches) changes, and writes code.
//!
//! - `dmb ish` and `dmb sy` are fences. The barriers for only loads or only stores are left alone:
//!   each last drop of an `Arc` in SyncPetri's own code has one.
//! - `svc #0` is a system call that bypasses the C library.
//!
//! The linker may put constants in the same segment as code, so a match counts only within a function.

use std::arch::asm;

use crate::linux::patches::{Patch, Trap};
use crate::linux::program;

/// As much of an instruction as a breakpoint takes the place of: all of it.
pub(crate) type Unit = u32;

/// `brk #0`.
pub(crate) const BREAKPOINT: Unit = 0xd420_0000;
/// `brk #1`, with which compiled code aborts.
const ABORT: Unit = 0xd420_0020;
/// `udf #0`.
const ILLEGAL: Unit = 0;
const DMB_ISH: Unit = 0xd503_3bbf;
const DMB_SY: Unit = 0xd503_3fbf;
const SVC_0: Unit = 0xd400_0001;
/// `b`, whose low 26 bits are a signed distance in instructions, and how many bytes that reaches.
const BRANCH: Unit = 0x1400_0000;
const BRANCH_REACH: usize = 128 << 20;
/// `ldr x16, .+8` and `br x16`, which the address to jump to follows.
const JUMP: [Unit; 2] = [0x5800_0050, 0xd61f_0200];

/// The address of each instruction in this segment of the program that is to change, and how.
pub(crate) fn find_patches(code: &[u8]) -> Vec<(usize, Patch)> {
    // SAFETY: any four bytes are a valid `u32`.
    let (_, instructions, _) = unsafe { code.align_to::<Unit>() };
    let patch = |instruction: &Unit| {
        let trap = match *instruction {
            DMB_ISH | DMB_SY => Trap::Fence,
            SVC_0 => Trap::SystemCall,
            _ => return None,
        };
        let address = std::ptr::from_ref(instruction).addr();
        program::function_at(address)?;
        Some((address, Patch::Trap(trap, address + size_of::<Unit>())))
    };
    instructions.iter().filter_map(patch).collect()
}

/// What to put in the place of a breakpoint that the program was built with. One that stands for
/// an abort becomes an illegal instruction, as it is on x86-64, and so is reported as a crash.
pub(crate) fn replacement_for_abort(breakpoint: Unit) -> Option<Unit> {
    (breakpoint == ABORT).then_some(ILLEGAL)
}

/// # Safety
/// The address must be in writable code, which is to stay valid.
pub(crate) unsafe fn write(address: usize, unit: Unit) {
    // SAFETY: the caller vouches for it. Instructions have a cache of their own, so the new one is
    // pushed out of the data cache, and the old one is dropped. Linux lets any program do that.
    unsafe {
        (address as *mut Unit).write_volatile(unit);
        asm!(
            "dc cvau, {0}", "dsb ish", "ic ivau, {0}", "dsb ish", "isb",
            in(reg) address,
            options(nostack, preserves_flags),
        );
    }
}

/// How much of a function [`write_jump`] overwrites.
pub(super) const JUMP_BYTES: usize = size_of_val(&JUMP) + size_of::<usize>();

/// Makes one function jump to another.
///
/// # Safety
/// The first must be writable, not running, and at least [`JUMP_BYTES`] long.
pub(crate) unsafe fn write_jump(from: usize, to: usize) {
    let units = JUMP
        .into_iter()
        .chain([to as Unit, (to >> Unit::BITS) as Unit]);
    for (position, unit) in units.enumerate() {
        // SAFETY: the caller vouches for it. A call may change `x16`.
        unsafe { write(from + position * size_of::<Unit>(), unit) };
    }
}

/// How many bytes at the start of a function [`detour`] must move. None unless it starts as an
/// unoptimised one does, with an instruction that works at any address.
///
/// # Safety
/// It must be a function of the program.
pub(crate) unsafe fn movable_start(function: usize) -> Option<usize> {
    // SAFETY: the program's code is readable.
    let first = unsafe { (function as *const Unit).read() };
    // `sub sp, sp, #N`, or `stp x29, x30, [sp, #-N]!`.
    let makes_frame = first & 0xffc0_03ff == 0xd100_03ff || first & 0xffc0_7fff == 0xa980_7bfd;
    let is_in_reach = program::code_segments().all(|code| code.len() < BRANCH_REACH);
    (makes_frame && is_in_reach).then_some(size_of::<Unit>())
}

/// Makes `function` jump to `replacement`. A call of `trampoline` then does what the function did.
///
/// # Safety
/// All three must be writable code of the program that is not running. `length` must be the
/// function's [`movable_start`], and the trampoline must have room for 32 bytes.
pub(crate) unsafe fn detour(function: usize, length: usize, replacement: usize, trampoline: usize) {
    let distance = replacement.wrapping_sub(function) % (2 * BRANCH_REACH);
    // SAFETY: the caller vouches for these.
    unsafe {
        write(trampoline, (function as *const Unit).read());
        write_jump(trampoline + length, function + length);
        write(function, BRANCH | (distance / size_of::<Unit>()) as Unit);
    }
}
