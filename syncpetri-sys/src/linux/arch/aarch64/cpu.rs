//! Registers, and instructions that Rust has no function for.

use std::arch::asm;

use crate::{Caller, Order};

/// Whether a `SeqCst` read-modify-write is also a full fence. Here a later load may pass its store.
pub const UPDATE_IS_FENCE: bool = false;

/// The registers that a function must preserve: `x19` to `x29`, and `d8` to `d15`.
pub(crate) const CALLEE_SAVED: usize = 19;

/// A kernel is built for pages of 4, 16 or 64 KiB.
pub(crate) fn page_size() -> usize {
    // SAFETY: it only reads what the kernel passed to the process.
    unsafe { libc::getauxval(libc::AT_PAGESZ) as usize }
}

/// Where this thread's control block is. Its thread-locals lie at fixed distances from that.
#[inline(always)]
pub(crate) fn thread_pointer() -> usize {
    let pointer;
    // SAFETY: any program may read this register.
    unsafe {
        asm!("mrs {}, tpidr_el0", out(reg) pointer, options(nostack, readonly, preserves_flags));
    }
    pointer
}

/// Changes the thread pointer.
#[derive(Clone, Copy)]
pub(crate) struct ThreadPointerWriter;

impl ThreadPointerWriter {
    pub(crate) fn new() -> Self {
        Self
    }

    /// # Safety
    /// `pointer` must be that of a live thread whose thread-locals nothing else is using.
    #[inline]
    pub(crate) unsafe fn set(self, pointer: usize) {
        // SAFETY: any program may write this register, and the caller vouches for the pointer.
        unsafe { asm!("msr tpidr_el0, {}", in(reg) pointer, options(nostack, preserves_flags)) };
    }
}

/// The caller of the function that this is inlined into.
///
/// # Safety
/// That function must keep a frame pointer.
#[inline(always)]
pub(crate) unsafe fn caller() -> Caller {
    let (frame, code);
    // SAFETY: a frame pointer points to the caller's, which the return address follows. One output
    // is the link register, so the compiler must have set up the frame before this.
    unsafe {
        asm!("ldp {}, x30, [x29]", out(reg) frame, out("x30") code, options(preserves_flags));
    }
    Caller { code, frame }
}

/// Writes the stack pointer, and then each callee-saved register.
///
/// # Safety
/// `words` must have room for those.
#[inline(always)]
pub(crate) unsafe fn save_registers(words: *mut usize) {
    // SAFETY: it writes only those twenty words.
    unsafe {
        asm!(
            "mov x10, sp", "stp x10, x19, [x9]", "stp x20, x21, [x9, #16]", "stp x22, x23, [x9, #32]",
            "stp x24, x25, [x9, #48]", "stp x26, x27, [x9, #64]", "stp x28, x29, [x9, #80]",
            "stp d8, d9, [x9, #96]", "stp d10, d11, [x9, #112]",
            "stp d12, d13, [x9, #128]", "stp d14, d15, [x9, #144]",
            in("x9") words, out("x10") _,
            options(nostack, preserves_flags),
        );
    }
}

/// Makes so many bytes below the stack pointer zero, and the registers that a call may change.
///
/// # Safety
/// The stack must have that much room.
#[inline(always)]
pub(crate) unsafe fn scrub<const BYTES: usize>() {
    // The loop writes 32 bytes in each round, and an instruction holds the count in units of 4 KiB.
    const { assert!(BYTES.is_multiple_of(4096)) };
    // SAFETY: without `nostack`, all below the stack pointer is free. Each register that it changes is listed.
    unsafe {
        asm!(
            "mov x1, sp", "sub x0, x1, #{bytes}",
            "2:", "stp xzr, xzr, [x0, #16]", "stp xzr, xzr, [x0], #32", "cmp x0, x1", "b.lo 2b",
            ".irp number, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17", "mov x\\number, xzr", ".endr",
            bytes = const BYTES,
            // `clobber_abi` would also claim `d8` to `d15`, which each hook would then have to save.
            out("x0") _, out("x1") _, out("x2") _, out("x3") _, out("x4") _, out("x5") _,
            out("x6") _, out("x7") _, out("x8") _, out("x9") _, out("x10") _, out("x11") _,
            out("x12") _, out("x13") _, out("x14") _, out("x15") _, out("x16") _, out("x17") _,
        );
    }
}

/// A real fence. It is wider than the compiler's `dmb ish`, which the machine turns into a breakpoint.
#[inline(always)]
pub(crate) fn fence(_: Order) {
    // SAFETY: it only orders accesses.
    unsafe { asm!("dmb osh", options(nostack, preserves_flags)) };
}

/// A `SeqCst` compare-and-exchange. Gives the old value.
///
/// # Safety
/// `cell` must be aligned and writable.
#[inline]
pub(crate) unsafe fn compare_exchange_128(cell: *mut u128, expected: u128, new: u128) -> u128 {
    let (low, high): (u64, u64);
    // SAFETY: the caller vouches for the cell. The two words were read at one instant only if the
    // store succeeds, so a value that differs is written back.
    unsafe {
        asm!(
            "2:", "ldaxp {low}, {high}, [{cell}]",
            "cmp {low}, {expected_low}", "ccmp {high}, {expected_high}, #0, eq",
            "csel {next_low}, {new_low}, {low}, eq", "csel {next_high}, {new_high}, {high}, eq",
            "stlxp {has_failed:w}, {next_low}, {next_high}, [{cell}]", "cbnz {has_failed:w}, 2b",
            cell = in(reg) cell,
            expected_low = in(reg) expected as u64, expected_high = in(reg) (expected >> 64) as u64,
            new_low = in(reg) new as u64, new_high = in(reg) (new >> 64) as u64,
            low = out(reg) low, high = out(reg) high,
            next_low = out(reg) _, next_high = out(reg) _, has_failed = out(reg) _,
            options(nostack),
        );
    }
    u128::from(high) << 64 | u128::from(low)
}
