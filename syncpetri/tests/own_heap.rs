//! A global allocator that never calls `malloc` costs no check. It needs a binary of its own.

#![cfg(all(target_os = "linux", target_env = "gnu"))]
#![allow(unsafe_code)]

use std::alloc::{GlobalAlloc, Layout};
use std::hint::black_box;

unsafe extern "C" {
    fn mmap(at: usize, size: usize, access: i32, flags: i32, file: i32, offset: i64) -> *mut u8;
    fn munmap(at: *mut u8, size: usize) -> i32;
}

struct PagePerBlock;

// SAFETY: each block is a private mapping, and nothing here asks for more alignment than a page has.
unsafe impl GlobalAlloc for PagePerBlock {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the kernel picks the address.
        unsafe { mmap(0, layout.size(), 3, 0x22, -1, 0) }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: `alloc` has mapped it.
        unsafe { munmap(block, layout.size()) };
    }
}

#[global_allocator]
static ALLOCATOR: PagePerBlock = PagePerBlock;

#[syncpetri::test]
#[should_panic(expected = "a use after free")]
fn a_use_after_free_is_found() {
    let first = black_box(black_box(vec![1_u32]).as_ptr());
    // SAFETY: none, but the machine stops before the read.
    black_box(unsafe { *first });
}
