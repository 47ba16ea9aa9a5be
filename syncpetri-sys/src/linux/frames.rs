//! Walks the frames of this thread's stack.

use std::ops::Range;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use libc::{c_int, c_void};

use super::arch::cpu;
use super::dispatch::read_word;
use super::{program, symbols};
use crate::Caller;

const GO_ON: c_int = 0;
const STOP: c_int = 4;

/// Is given the start of each frame's function and the unwinder's view of the frame. Tells whether to go on.
type Visitor<'a> = &'a mut dyn FnMut(usize, *mut c_void) -> bool;

unsafe extern "C" {
    fn _Unwind_Backtrace(
        visit: unsafe extern "C" fn(*mut c_void, *mut c_void) -> c_int,
        visitor: *mut c_void,
    ) -> c_int;
    fn _Unwind_GetRegionStart(frame: *mut c_void) -> usize;
}

persistent! {
    /// Where [`return_expected`] goes on, and the value that it gives.
    static DIVERTED: [AtomicUsize; 2] = [const { AtomicUsize::new(0) }; 2];
}

/// The caller of the function that this is inlined into. Only a twin is sure to have frame pointers.
#[inline(always)]
pub fn caller() -> Caller {
    if !crate::EXPORTED {
        return Caller::default();
    }
    // SAFETY: a twin has frame pointers.
    unsafe { cpu::caller() }
}

/// The call of the function that has made `call`, on the running thread, which has this `stack`.
#[inline]
pub fn parent(call: Caller, stack: &Range<usize>) -> Option<Caller> {
    let is_frame =
        call.frame.is_multiple_of(8) && stack.start <= call.frame && call.frame <= stack.end - 16;
    is_frame.then(|| Caller {
        code: read_word(call.frame + 8) as usize,
        frame: read_word(call.frame) as usize,
    })
}

/// Makes the function that has made `call` return `Err(expected)`, where it would return another error.
///
/// # Safety
/// That must be an unoptimised instance of core's `atomic_compare_exchange_weak`, for at most 64
/// bits. It must be the next to return, with no switch of threads before that.
pub(super) unsafe fn divert_to_error(call: Caller, expected: usize) {
    let return_address = (call.frame + 8) as *mut usize;
    // SAFETY: the function's frame is live, and has its return address there.
    let original = unsafe { return_address.replace(return_expected as *const () as usize) };
    DIVERTED[0].store(original, Relaxed);
    DIVERTED[1].store(expected, Relaxed);
}

// SAFETY: it is only returned to. A `Result` of two integers is returned as a pair, with its payload second.
#[unsafe(naked)]
unsafe extern "C" fn return_expected() {
    return_with_payload!(DIVERTED)
}

/// Innermost first.
pub(super) fn walk(mut visitor: Visitor<'_>) {
    unsafe extern "C" fn visit(frame: *mut c_void, visitor: *mut c_void) -> c_int {
        // SAFETY: the unwinder passes a frame, and the visitor that it was given.
        let goes_on =
            unsafe { (*visitor.cast::<Visitor<'_>>())(_Unwind_GetRegionStart(frame), frame) };
        if goes_on { GO_ON } else { STOP }
    }
    // SAFETY: `visit` takes this visitor.
    unsafe { _Unwind_Backtrace(visit, (&raw mut visitor).cast()) };
}

/// Whether the instruction at `code` is in the same function as the compare-and-exchange whose hook is running.
pub fn exchange_is_beside(code: usize) -> bool {
    let mut is_caller = false;
    let mut caller = None;
    walk(&mut |function, _| {
        caller = is_caller.then_some(function);
        is_caller = symbols::is_exchange_hook(function);
        caller.is_none()
    });
    caller.is_some() && caller == program::function_at(code)
}
