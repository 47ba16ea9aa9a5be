//! The C library's allocator, which is behind Rust's unless a program names another.
//!
//! Hooked threads get their blocks from the [heap](super::heap). Any thread may free any block.

use libc::{c_int, c_void};

use super::dispatch::{enter, is_hooked};
use super::{heap, sites};

const MIN_ALIGNMENT: usize = 16;

unsafe extern "C" {
    safe fn __libc_malloc(size: usize) -> *mut c_void;
    safe fn __libc_calloc(count: usize, size: usize) -> *mut c_void;
    safe fn __libc_memalign(alignment: usize, size: usize) -> *mut c_void;
    fn __libc_realloc(block: *mut c_void, size: usize) -> *mut c_void;
    fn __libc_free(block: *mut c_void);
}

#[inline(never)]
fn allocate(size: usize, alignment: usize) -> *mut c_void {
    sites::note_block(size);
    let Some(block) = heap::allocate(size, alignment) else {
        return announce(__libc_memalign(alignment, size), size);
    };
    let made = enter(|engine| engine.allocated(block as usize, size));
    // SAFETY: it has just come from there.
    unsafe { heap::set_maker(block, made.unwrap_or_default()) };
    block.cast()
}

/// Tells the engine of a block of the C library's.
fn announce(block: *mut c_void, size: usize) -> *mut c_void {
    if !block.is_null() {
        enter(|engine| engine.allocated(block as usize, size));
    }
    block
}

/// # Safety
/// `block` must have been allocated.
#[inline(never)]
unsafe fn release(block: *mut c_void) {
    // SAFETY: the caller vouches for the block.
    unsafe {
        let size = malloc_usable_size(block);
        // If the block is not live, the engine does not come back.
        let freed = enter(|engine| engine.freeing(block as usize, size));
        if !heap::contains(block as usize) {
            __libc_free(block);
        } else if heap::is_invalid(block as usize) {
            let message = "free(): double free detected\n";
            libc::write(libc::STDERR_FILENO, message.as_ptr().cast(), message.len());
            libc::abort();
        } else {
            heap::free(block.cast(), freed.unwrap_or_default());
        }
    }
}

interpose! {
    extern "C" fn malloc(size: usize) -> *mut c_void {
        if is_hooked() { allocate(size, MIN_ALIGNMENT) } else { __libc_malloc(size) }
    }

    extern "C" fn calloc(count: usize, size: usize) -> *mut c_void {
        // The C library has large blocks zeroed for nothing.
        let small = count.checked_mul(size).filter(|bytes| *bytes <= 1 << 20);
        let Some(bytes) = small.filter(|_| is_hooked()) else {
            return announce(__libc_calloc(count, size), count.saturating_mul(size));
        };
        let block = allocate(bytes, MIN_ALIGNMENT);
        if !block.is_null() {
            // SAFETY: it has this many bytes.
            unsafe { block.cast::<u8>().write_bytes(0, bytes) };
        }
        block
    }

    unsafe extern "C" fn posix_memalign(result: *mut *mut c_void, alignment: usize, size: usize) -> c_int {
        let block = if is_hooked() { allocate(size, alignment) } else { __libc_memalign(alignment, size) };
        if block.is_null() {
            return libc::ENOMEM;
        }
        // SAFETY: the caller passes room for the result.
        unsafe { result.write(block) };
        0
    }

    unsafe extern "C" fn realloc(block: *mut c_void, size: usize) -> *mut c_void {
        // SAFETY: the caller vouches for the block, and the copy fits both.
        unsafe {
            if !is_hooked() && !heap::contains(block as usize) {
                return __libc_realloc(block, size);
            }
            // It always moves, so that a pointer into the old block is found out.
            let new = malloc(size);
            if !block.is_null() && !new.is_null() {
                new.copy_from_nonoverlapping(block, malloc_usable_size(block).min(size));
                release(block);
            }
            new
        }
    }

    unsafe extern "C" fn free(block: *mut c_void) {
        // SAFETY: the caller vouches for the block.
        unsafe {
            if heap::contains(block as usize) || (is_hooked() && !block.is_null()) {
                release(block);
            } else {
                __libc_free(block);
            }
        }
    }

    unsafe extern "C" fn malloc_usable_size(block: *mut c_void) -> usize {
        // SAFETY: the caller vouches for the block, and the type is the C library's.
        unsafe {
            if heap::contains(block as usize) {
                return heap::size_of_block(block.cast());
            }
            original!(c"malloc_usable_size" as unsafe extern "C" fn(*mut c_void) -> usize)(block)
        }
    }
}
