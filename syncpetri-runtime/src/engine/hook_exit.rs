//! Leaves std's panic hook for good, without returning to the abort that would follow.
//!
//! std holds a lock while a hook runs, and the test harness takes that lock before it exits. So a
//! thread that slept in the hook would hang the binary. Instead we unwind just the frame that holds
//! the lock, and sleep above it.

#![allow(unsafe_code)]

use std::ffi::{c_int, c_void};
use std::panic::PanicHookInfo;

/// `_Unwind_Exception` of the Itanium ABI, with room for the private words of any unwinder.
#[repr(C, align(16))]
struct Exception([usize; 16]);

type StopFn = extern "C" fn(c_int, c_int, u64, *mut Exception, *mut c_void, usize) -> c_int;

/// `_URC_NO_REASON`
const GO_ON: c_int = 0;

unsafe extern "C-unwind" {
    fn _Unwind_ForcedUnwind(exception: *mut Exception, stop: StopFn, limit: usize) -> c_int;
    fn _Unwind_GetCFA(context: *mut c_void) -> usize;
}

/// Sleeps for ever, outside the hook that was given `info`. It returns only if it cannot unwind.
pub(super) fn sleep_outside(info: &PanicHookInfo<'_>) {
    let exception = Box::leak(Box::new(Exception([0; 16])));
    // `info` is a local of the function that holds the lock.
    let limit = std::ptr::from_ref(info).addr();
    // SAFETY: the exception outlives the unwinding. Only the hooks' frames and their caller's are
    // unwound, running their destructors as a panic would. The thread then never runs again.
    unsafe { _Unwind_ForcedUnwind(exception, sleep_above, limit) };
}

/// The unwinder calls this before it unwinds each frame.
extern "C" fn sleep_above(
    _version: c_int,
    _actions: c_int,
    _class: u64,
    _exception: *mut Exception,
    context: *mut c_void,
    limit: usize,
) -> c_int {
    // SAFETY: `context` is the unwinder's own, and is valid during this call.
    let stack_pointer = unsafe { _Unwind_GetCFA(context) };
    if stack_pointer <= limit {
        return GO_ON;
    }
    loop {
        std::thread::park();
    }
}
