//! The C library's functions on memory and strings, as instrumented code calls them.
//!
//! The twin's build renames each call, as from `memcmp` to `__syncpetri_memcmp`. So SyncPetri's own
//! code, and C that is linked in, go straight to the C library.

use libc::{c_char, c_int, c_void};

use super::dispatch::plain;
use crate::Access;

fn reads<T>(start: *const T, length: usize, caller: usize) {
    if length > 0 {
        plain(start.addr(), length, Access::Read, caller);
    }
}

interpose_with_caller! {
    __syncpetri_memcmp => memcmp 3;
    __syncpetri_bcmp => memcmp 3;
    __syncpetri_memchr => memchr 3;
    __syncpetri_memrchr => memrchr 3;
    __syncpetri_strlen => strlen 1;
    __syncpetri_strnlen => strnlen 2;
    __syncpetri_strcmp => strcmp 2;
    __syncpetri_strncmp => strncmp 3;
}

// SAFETY, for each: the caller vouches for the arguments as it would to the C library. A freed
// block stays mapped, so it does no harm to measure a string in one before that is reported.

unsafe extern "C" fn memcmp(
    left: *const c_void,
    right: *const c_void,
    length: usize,
    caller: usize,
) -> c_int {
    reads(left, length, caller);
    reads(right, length, caller);
    // SAFETY: see above.
    unsafe { libc::memcmp(left, right, length) }
}

unsafe extern "C" fn memchr(
    start: *const c_void,
    byte: c_int,
    length: usize,
    caller: usize,
) -> *mut c_void {
    // SAFETY: see above.
    let found = unsafe { libc::memchr(start, byte, length) };
    let passed = found.addr().checked_sub(start.addr());
    reads(start, passed.map_or(length, |passed| passed + 1), caller);
    found
}

unsafe extern "C" fn memrchr(
    start: *const c_void,
    byte: c_int,
    length: usize,
    caller: usize,
) -> *mut c_void {
    // SAFETY: see above.
    let found = unsafe { libc::memrchr(start, byte, length) };
    let skipped = found.addr().saturating_sub(start.addr());
    reads(start.wrapping_byte_add(skipped), length - skipped, caller);
    found
}

unsafe extern "C" fn strlen(text: *const c_char, caller: usize) -> usize {
    // SAFETY: see above.
    let length = unsafe { libc::strlen(text) };
    reads(text, length + 1, caller);
    length
}

unsafe extern "C" fn strnlen(text: *const c_char, limit: usize, caller: usize) -> usize {
    // SAFETY: see above.
    let length = unsafe { libc::strnlen(text, limit) };
    reads(text, limit.min(length + 1), caller);
    length
}

unsafe extern "C" fn strcmp(left: *const c_char, right: *const c_char, caller: usize) -> c_int {
    // SAFETY: see above.
    unsafe { strncmp(left, right, usize::MAX, caller) }
}

unsafe extern "C" fn strncmp(
    left: *const c_char,
    right: *const c_char,
    limit: usize,
    caller: usize,
) -> c_int {
    // SAFETY: see above. No byte is read past the first that differs or ends a string.
    unsafe {
        let goes_on = |at: &usize| *left.add(*at) == *right.add(*at) && *left.add(*at) != 0;
        let length = limit.min((0..limit).take_while(goes_on).count() + 1);
        reads(left, length, caller);
        reads(right, length, caller);
        libc::strncmp(left, right, limit)
    }
}
