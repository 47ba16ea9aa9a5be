//! Puts `malloc` in the place of a `#[global_allocator]` that keeps a heap of its own.
//!
//! Such a heap could be neither checked nor restored, and SyncPetri's own blocks would be in it. An
//! allocator that only wraps `malloc`, say to count blocks, stays in use.

use std::alloc::{GlobalAlloc, Layout, System};
use std::hint::black_box;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use super::arch::code;
use super::{malloc, program};

/// An allocator may pass large blocks on and keep small ones, or the reverse.
const PROBED_SIZES: [usize; 3] = [8, 512, 64 << 10];

persistent! {
    static IS_PROBING: AtomicBool = AtomicBool::new(false);
}

/// True while the allocator is being tried. It may be setting itself up, so no hook may allocate.
pub(super) fn is_probing() -> bool {
    IS_PROBING.load(Relaxed)
}

/// Declares the functions of Rust's global allocator, and gives each one's address with that of its replacement.
macro_rules! redirections {
    ($($symbol:literal => $replacement:ident,)*) => {[$({
        unsafe extern "Rust" {
            #[cfg_attr(syncpetri_twin, link_name = concat!(env!("SYNCPETRI_ALLOCATOR"), $symbol))]
            fn original();
        }
        (original as *const (), $replacement as *const ())
    }),*]};
}

/// Redirects the allocator, unless each of its blocks is one of `malloc`'s. Tells whether it has.
///
/// # Safety
/// No block may have come from it yet, and there must be no other thread.
pub(super) unsafe fn redirect_unless_malloc() -> bool {
    IS_PROBING.store(true, Relaxed);
    let wraps_malloc = PROBED_SIZES.into_iter().all(is_passed_on);
    IS_PROBING.store(false, Relaxed);
    if wraps_malloc {
        return false;
    }
    program::make_code_writable().expect("the allocator's code can be changed");
    for (original, replacement) in redirections! {
        "12___rust_alloc" => alloc,
        "14___rust_dealloc" => dealloc,
        "14___rust_realloc" => realloc,
        "19___rust_alloc_zeroed" => alloc_zeroed,
    } {
        // SAFETY: both are the program's, and take the same arguments. The twin's build leaves the
        // original unoptimised, so it is longer than the jump and no other code is merged with it.
        unsafe { code::write_jump(original.addr(), replacement.addr()) };
    }
    true
}

/// Whether a block of this size is made by one call of `malloc`, and freed by one of `free`.
fn is_passed_on(size: usize) -> bool {
    let before = malloc::boot_calls();
    let block = black_box(Vec::<u8>::with_capacity(size));
    let between = malloc::boot_calls();
    drop(block);
    between == before + 1 && malloc::boot_calls() == before + 2
}

// A `Layout` is passed as its size and its alignment.

unsafe fn alloc(size: usize, align: usize) -> *mut u8 {
    // SAFETY: the caller keeps the contract of `GlobalAlloc`.
    unsafe { System.alloc(Layout::from_size_align_unchecked(size, align)) }
}

unsafe fn alloc_zeroed(size: usize, align: usize) -> *mut u8 {
    // SAFETY: as above.
    unsafe { System.alloc_zeroed(Layout::from_size_align_unchecked(size, align)) }
}

unsafe fn dealloc(block: *mut u8, size: usize, align: usize) {
    // SAFETY: as above.
    unsafe { System.dealloc(block, Layout::from_size_align_unchecked(size, align)) }
}

unsafe fn realloc(block: *mut u8, size: usize, align: usize, new_size: usize) -> *mut u8 {
    // SAFETY: as above.
    unsafe {
        System.realloc(
            block,
            Layout::from_size_align_unchecked(size, align),
            new_size,
        )
    }
}
