//! Registers, and instructions that Rust has no function for.

use std::arch::asm;

use crate::linux::kernel::real;
use crate::{Caller, Order};

/// Whether a `SeqCst` read-modify-write is also a full fence. Each locked instruction is one, and
/// crossbeam-epoch and sdd rely on that when they are built for this processor.
pub const UPDATE_IS_FENCE: bool = true;

const ARCH_SET_FS: usize = 0x1002;
const HWCAP2_FSGSBASE: libc::c_ulong = 1 << 1;

/// The registers that a function must preserve.
pub(crate) const CALLEE_SAVED: usize = 6;

pub(crate) const fn page_size() -> usize {
    4096
}

/// Where this thread's control block is. Its thread-locals lie at fixed distances from that.
#[inline(always)]
pub(crate) fn thread_pointer() -> usize {
    let pointer;
    // SAFETY: in the x86-64 ABI, a thread's control block starts with its own address.
    unsafe { asm!("mov {}, fs:0", out(reg) pointer, options(nostack, readonly, preserves_flags)) };
    pointer
}

/// Changes the thread pointer.
#[derive(Clone, Copy)]
pub(crate) struct ThreadPointerWriter {
    /// Whether the kernel lets a program do that with an instruction.
    is_direct: bool,
}

impl ThreadPointerWriter {
    pub(crate) fn new() -> Self {
        // SAFETY: it only reads what the kernel passed to the process.
        let is_direct = unsafe { libc::getauxval(libc::AT_HWCAP2) } & HWCAP2_FSGSBASE != 0;
        Self { is_direct }
    }

    /// # Safety
    /// `pointer` must be that of a live thread whose thread-locals nothing else is using.
    #[inline]
    pub(crate) unsafe fn set(self, pointer: usize) {
        // SAFETY: the kernel allows the instruction if `is_direct`; the caller vouches for the pointer.
        unsafe {
            if self.is_direct {
                asm!("wrfsbase {}", in(reg) pointer, options(nostack, preserves_flags));
            } else {
                real(libc::SYS_arch_prctl, &[ARCH_SET_FS, pointer]);
            }
        }
    }
}

/// The caller of the function that this is inlined into.
///
/// # Safety
/// That function must keep a frame pointer.
#[inline(always)]
pub(crate) unsafe fn caller() -> Caller {
    let (frame, code);
    // SAFETY: a frame pointer points to the caller's, which the return address follows.
    unsafe {
        asm!("mov {}, [rbp]", "mov {}, [rbp + 8]", out(reg) frame, out(reg) code, options(preserves_flags));
    }
    Caller { code, frame }
}

/// Writes the stack pointer, and then each callee-saved register.
///
/// # Safety
/// `words` must have room for those.
#[inline(always)]
pub(crate) unsafe fn save_registers(words: *mut usize) {
    // SAFETY: it writes only those seven words.
    unsafe {
        asm!(
            "mov [rax], rsp", "mov [rax + 8], rbx", "mov [rax + 16], rbp", "mov [rax + 24], r12",
            "mov [rax + 32], r13", "mov [rax + 40], r14", "mov [rax + 48], r15",
            in("rax") words,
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
    // SAFETY: without `nostack`, all below the stack pointer is free.
    unsafe {
        asm!(
            "lea rdi, [rsp - {bytes}]", "mov ecx, {bytes}", "xor eax, eax", "rep stosb",
            "xor edx, edx", "xor esi, esi", "xor edi, edi",
            "xor r8d, r8d", "xor r9d, r9d", "xor r10d, r10d", "xor r11d, r11d",
            bytes = const BYTES,
            clobber_abi("C"),
        );
    }
}

/// A real fence. The processor orders all but a store and a later load by itself.
#[inline(always)]
pub(crate) fn fence(order: Order) {
    if order == Order::SeqCst {
        // SAFETY: it changes no bit. An older LLVM's own fence is `mfence`, which the machine turns into a breakpoint.
        unsafe { asm!("lock or dword ptr [rsp], 0", options(nostack)) };
    }
}

/// A `SeqCst` compare-and-exchange. Gives the old value.
///
/// # Safety
/// `cell` must be aligned and writable, and the processor must have 128-bit atomics.
#[inline]
pub(crate) unsafe fn compare_exchange_128(cell: *mut u128, expected: u128, new: u128) -> u128 {
    let mut low = expected as u64;
    let mut high = (expected >> 64) as u64;
    // SAFETY: the caller vouches for the cell. The compiler keeps `rbx` for itself, so it is put back.
    unsafe {
        asm!(
            "xchg rsi, rbx", "lock cmpxchg16b [rdi]", "mov rbx, rsi",
            in("rdi") cell, inout("rsi") new as u64 => _, in("rcx") (new >> 64) as u64,
            inout("rax") low, inout("rdx") high,
            options(nostack),
        );
    }
    u128::from(high) << 64 | u128::from(low)
}
