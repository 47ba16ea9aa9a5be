//! Keeps SyncPetri's own blocks away from a `#[global_allocator]` that wraps `malloc`.
//!
//! Such an allocator has a reason to exist: it counts blocks, or keeps a table of them. Its statics
//! are restored for each execution, and SyncPetri's blocks outlive that. They would also be counted
//! against the test. So only the calls of the code under test reach it.

use std::arch::naked_asm;
use std::io;
use std::mem::transmute;

use super::super::arch::code;
use super::super::{heap, malloc, program};
use super::{Function, system};

const TRAMPOLINE_BYTES: usize = 32;

/// Room for a trampoline to each [`Function`] of the program's allocator.
// SAFETY: it is only called once its code has been written.
#[unsafe(naked)]
unsafe extern "C" fn trampolines() {
    naked_asm!(".zero {}", const Function::ALL.len() * TRAMPOLINE_BYTES)
}

fn trampoline(function: Function) -> *const () {
    (trampolines as *const ()).wrapping_byte_add(function as usize * TRAMPOLINE_BYTES)
}

/// It does nothing if a function's start cannot be moved, as with the one that only forwards to std's own allocator.
///
/// # Safety
/// The allocator must give out the blocks of `malloc` unchanged, and no other thread may be running.
pub(super) unsafe fn install() -> io::Result<()> {
    // SAFETY: they are functions of the program.
    let lengths = Function::ALL.map(|function| unsafe { code::movable_start(function.address()) });
    if lengths.contains(&None) {
        return Ok(());
    }
    program::make_code_writable()?;
    for (function, length) in Function::ALL.into_iter().zip(lengths.into_iter().flatten()) {
        let replacement = match function {
            Function::Alloc => alloc as *const (),
            Function::Dealloc => dealloc as *const (),
            Function::Realloc => realloc as *const (),
            Function::AllocZeroed => alloc_zeroed as *const (),
        };
        let trampoline = trampoline(function).addr();
        // SAFETY: the replacement takes the same arguments, and nothing here allocates.
        unsafe { code::detour(function.address(), length, replacement.addr(), trampoline) };
    }
    Ok(())
}

/// Whether the program's allocator has made this block, and is there to be told of its end.
fn is_programs(block: *mut u8) -> bool {
    !malloc::is_bypassed() && heap::contains(block.addr())
}

type Allocate = unsafe fn(usize, usize) -> *mut u8;
type Deallocate = unsafe fn(*mut u8, usize, usize);
type Reallocate = unsafe fn(*mut u8, usize, usize, usize) -> *mut u8;

unsafe fn alloc(size: usize, align: usize) -> *mut u8 {
    // SAFETY: the caller keeps the contract of `GlobalAlloc`, and the trampoline has this signature.
    unsafe {
        if malloc::is_bypassed() {
            return system::alloc(size, align);
        }
        transmute::<*const (), Allocate>(trampoline(Function::Alloc))(size, align)
    }
}

unsafe fn alloc_zeroed(size: usize, align: usize) -> *mut u8 {
    // SAFETY: as above.
    unsafe {
        if malloc::is_bypassed() {
            return system::alloc_zeroed(size, align);
        }
        transmute::<*const (), Allocate>(trampoline(Function::AllocZeroed))(size, align)
    }
}

unsafe fn dealloc(block: *mut u8, size: usize, align: usize) {
    // SAFETY: as above. Whoever has made the block, it is one of `malloc`'s.
    unsafe {
        if !is_programs(block) {
            return system::dealloc(block, size, align);
        }
        transmute::<*const (), Deallocate>(trampoline(Function::Dealloc))(block, size, align)
    }
}

unsafe fn realloc(block: *mut u8, size: usize, align: usize, new_size: usize) -> *mut u8 {
    // SAFETY: as for `dealloc`.
    unsafe {
        if !is_programs(block) {
            return system::realloc(block, size, align, new_size);
        }
        let original = transmute::<*const (), Reallocate>(trampoline(Function::Realloc));
        original(block, size, align, new_size)
    }
}
