//! The C library's allocator, which is behind Rust's.
//!
//! A block belongs where the pointers to it are. The program's statics go back to the snapshot, so
//! what it allocates in an execution comes from the [heap](super::heap), which goes back with them.
//! The statics of shared libraries do not, so their blocks are the C library's, and so are those
//! that SyncPetri makes with the hooks off. Any thread may free any block.

use std::ptr;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicUsize};

use libc::{c_int, c_void};

use super::dispatch::enter;
use super::hooked::is_hooked;
use super::{heap, pages, program, sites};

const MIN_ALIGNMENT: usize = 16;

persistent! {
    static IS_BOOTING: AtomicBool = AtomicBool::new(false);
    /// Counts calls while the machine boots, to show whether Rust's allocator comes here.
    static BOOT_CALLS: AtomicUsize = AtomicUsize::new(0);
}

unsafe extern "C" {
    safe fn __libc_malloc(size: usize) -> *mut c_void;
    safe fn __libc_calloc(count: usize, size: usize) -> *mut c_void;
    safe fn __libc_memalign(alignment: usize, size: usize) -> *mut c_void;
    fn __libc_realloc(block: *mut c_void, size: usize) -> *mut c_void;
    fn __libc_free(block: *mut c_void);
}

/// While this is on, all of the program's threads allocate from the heap, for the snapshot to take in.
pub(super) fn set_booting(is_booting: bool) {
    IS_BOOTING.store(is_booting && heap::is_mapped(), Relaxed);
}

/// How many blocks of the heap have been made or freed outside executions.
pub(super) fn boot_calls() -> usize {
    BOOT_CALLS.load(Relaxed)
}

/// Whether a new block comes straight from the C library, with nothing to tell the machine.
#[inline(always)]
pub(super) fn is_bypassed() -> bool {
    !is_hooked() && !IS_BOOTING.load(Relaxed)
}

#[inline(never)]
fn allocate(size: usize, alignment: usize, caller: usize) -> *mut c_void {
    if !program::contains(caller) {
        return announce(__libc_memalign(alignment, size), size);
    }
    sites::note_block(size);
    let Some(block) = heap::allocate(size, alignment) else {
        return ptr::null_mut();
    };
    let made = enter(|backend| backend.allocated(block as usize, size));
    // SAFETY: it has just come from there.
    unsafe { heap::set_maker(block, made.unwrap_or_else(count_boot_call)) };
    block.cast()
}

#[cold]
fn count_boot_call() -> crate::Origin {
    BOOT_CALLS.fetch_add(1, Relaxed);
    crate::Origin::default()
}

/// Tells the machine of a block of the C library's.
fn announce(block: *mut c_void, size: usize) -> *mut c_void {
    if !block.is_null() {
        enter(|backend| backend.allocated(block as usize, size));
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
        // If the block is not live, the machine does not come back.
        let freed = enter(|backend| backend.freeing(block as usize, size));
        if !heap::contains(block as usize) {
            __libc_free(block);
        } else if heap::is_freed(block as usize) {
            let message = "free(): double free detected\n";
            libc::write(libc::STDERR_FILENO, message.as_ptr().cast(), message.len());
            libc::abort();
        } else {
            heap::free(block.cast(), freed.unwrap_or_else(count_boot_call));
        }
    }
}

interpose_with_caller! {
    malloc => malloc_for 1;
    calloc => calloc_for 2;
    realloc => realloc_for 2;
    posix_memalign => posix_memalign_for 3;
}

extern "C" fn malloc_for(size: usize, caller: usize) -> *mut c_void {
    if is_bypassed() {
        return __libc_malloc(size);
    }
    allocate(size, MIN_ALIGNMENT, caller)
}

extern "C" fn calloc_for(count: usize, size: usize, caller: usize) -> *mut c_void {
    let bytes = count.saturating_mul(size);
    if is_bypassed() || !program::contains(caller) {
        return announce(__libc_calloc(count, size), bytes);
    }
    let block = allocate(bytes, MIN_ALIGNMENT, caller);
    if !block.is_null() {
        // SAFETY: it is a new block of the heap, with this many bytes.
        unsafe { pages::zero(block as usize..block as usize + bytes) };
    }
    block
}

unsafe extern "C" fn posix_memalign_for(
    result: *mut *mut c_void,
    alignment: usize,
    size: usize,
    caller: usize,
) -> c_int {
    let block = if is_bypassed() {
        __libc_memalign(alignment, size)
    } else {
        allocate(size, alignment, caller)
    };
    if block.is_null() {
        return libc::ENOMEM;
    }
    // SAFETY: the caller passes room for the result.
    unsafe { result.write(block) };
    0
}

unsafe extern "C" fn realloc_for(block: *mut c_void, size: usize, caller: usize) -> *mut c_void {
    let is_c_librarys = !block.is_null() && !heap::contains(block as usize);
    // SAFETY: the caller vouches for the block, and the copy fits both.
    unsafe {
        if is_c_librarys && !is_hooked() {
            return __libc_realloc(block, size);
        }
        // It always moves, so that a pointer into the old block is found out. One that was to
        // outlive the execution still does.
        let new = if is_c_librarys {
            announce(__libc_malloc(size), size)
        } else {
            malloc_for(size, caller)
        };
        if !block.is_null() && !new.is_null() {
            new.copy_from_nonoverlapping(block, malloc_usable_size(block).min(size));
            release(block);
        }
        new
    }
}

interpose! {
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
            original!(malloc_usable_size as unsafe extern "C" fn(*mut c_void) -> usize)(block)
        }
    }
}
