//! The functions of a global allocator, over `malloc`. A `Layout` is passed as its size and its alignment.

use std::alloc::{GlobalAlloc, Layout, System};

pub(super) unsafe fn alloc(size: usize, align: usize) -> *mut u8 {
    // SAFETY: the caller keeps the contract of `GlobalAlloc`.
    unsafe { System.alloc(Layout::from_size_align_unchecked(size, align)) }
}

pub(super) unsafe fn alloc_zeroed(size: usize, align: usize) -> *mut u8 {
    // SAFETY: as above.
    unsafe { System.alloc_zeroed(Layout::from_size_align_unchecked(size, align)) }
}

pub(super) unsafe fn dealloc(block: *mut u8, size: usize, align: usize) {
    // SAFETY: as above.
    unsafe { System.dealloc(block, Layout::from_size_align_unchecked(size, align)) }
}

pub(super) unsafe fn realloc(
    block: *mut u8,
    size: usize,
    align: usize,
    new_size: usize,
) -> *mut u8 {
    // SAFETY: as above.
    unsafe {
        System.realloc(
            block,
            Layout::from_size_align_unchecked(size, align),
            new_size,
        )
    }
}
