//! Walks the frames of this thread's stack.

use libc::{c_int, c_void};

use super::{program, symbols};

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
