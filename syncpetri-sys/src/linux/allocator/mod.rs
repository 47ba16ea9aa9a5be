//! Puts `malloc` in the place of a `#[global_allocator]` that keeps a heap of its own.
//!
//! Such a heap could be neither checked nor restored, and SyncPetri's own blocks would be in it. An
//! allocator that only wraps `malloc`, say to count blocks, stays in use [for the code under test](detour).

mod detour;
mod system;

use std::hint::black_box;
use std::io;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use super::arch::code;
use super::{heap, malloc, program};

/// An allocator may pass large blocks on and keep small ones, or the reverse.
const PROBED_SIZES: [usize; 3] = [8, 512, 64 << 10];

persistent! {
    static IS_PROBING: AtomicBool = AtomicBool::new(false);
    static IS_TRANSPARENT: AtomicBool = AtomicBool::new(false);
}

/// One of the functions of Rust's global allocator.
#[derive(Clone, Copy)]
enum Function {
    Alloc,
    Dealloc,
    Realloc,
    AllocZeroed,
}

/// Where an allocator's blocks come from.
#[derive(Clone, Copy, PartialEq)]
enum Source {
    OwnHeap,
    /// Each lies within one of `malloc`'s, as behind a header.
    WithinMalloc,
    Malloc,
}

macro_rules! address_of {
    ($symbol:literal) => {{
        unsafe extern "Rust" {
            #[cfg_attr(syncpetri_twin, link_name = concat!(env!("SYNCPETRI_ALLOCATOR"), $symbol))]
            fn original();
        }
        (original as *const ()).addr()
    }};
}

impl Function {
    const ALL: [Self; 4] = [Self::Alloc, Self::Dealloc, Self::Realloc, Self::AllocZeroed];

    fn address(self) -> usize {
        // Any other build does not know the symbols, and could not be linked.
        if !crate::EXPORTED {
            unreachable!("only a twin's hooks see `main` start");
        }
        match self {
            Self::Alloc => address_of!("12___rust_alloc"),
            Self::Dealloc => address_of!("14___rust_dealloc"),
            Self::Realloc => address_of!("14___rust_realloc"),
            Self::AllocZeroed => address_of!("19___rust_alloc_zeroed"),
        }
    }
}

/// True while the allocator is being tried. It may be setting itself up, so no hook may allocate.
pub(super) fn is_probing() -> bool {
    IS_PROBING.load(Relaxed)
}

/// Redirects the allocator, unless each of its blocks comes from `malloc`. Tells whether it has.
///
/// # Safety
/// No block may have come from it yet, and there must be no other thread.
pub(super) unsafe fn redirect_unless_malloc() -> bool {
    IS_PROBING.store(true, Relaxed);
    let sources = PROBED_SIZES.map(source_of);
    IS_PROBING.store(false, Relaxed);
    let is_transparent = sources.iter().all(|source| *source == Source::Malloc);
    IS_TRANSPARENT.store(is_transparent, Relaxed);
    if !sources.contains(&Source::OwnHeap) {
        return false;
    }
    program::make_code_writable().expect("the allocator's code can be changed");
    for function in Function::ALL {
        let replacement = match function {
            Function::Alloc => system::alloc as *const (),
            Function::Dealloc => system::dealloc as *const (),
            Function::Realloc => system::realloc as *const (),
            Function::AllocZeroed => system::alloc_zeroed as *const (),
        };
        // SAFETY: both are the program's, and take the same arguments. The twin's build leaves the
        // original unoptimised, so it is longer than the jump and no other code is merged with it.
        unsafe { code::write_jump(function.address(), replacement.addr()) };
    }
    true
}

/// From now on, the program's allocator does not see SyncPetri's own blocks. One that puts a
/// header before each block must see them all, since `free` could not take its earlier ones.
///
/// # Safety
/// No other thread may be running.
pub(super) unsafe fn hide_own_blocks() -> io::Result<()> {
    if !IS_TRANSPARENT.load(Relaxed) {
        return Ok(());
    }
    // SAFETY: the probe has shown that its blocks are `malloc`'s.
    unsafe { detour::install() }
}

/// A block comes from `malloc` if it is made by one call of that, and freed by one of `free`.
fn source_of(size: usize) -> Source {
    let before = malloc::boot_calls();
    let block = black_box(Vec::<u8>::with_capacity(size));
    let between = malloc::boot_calls();
    let is_whole = heap::blocks().any(|whole| whole.start == block.as_ptr().addr());
    drop(block);
    if between != before + 1 || malloc::boot_calls() != before + 2 {
        Source::OwnHeap
    } else if is_whole {
        Source::Malloc
    } else {
        Source::WithinMalloc
    }
}
