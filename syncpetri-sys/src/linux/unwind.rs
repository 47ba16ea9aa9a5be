//! Tells a panic that ends its thread from one that is caught, whatever panic hook is set.
//!
//! std catches a panic at the root of each thread, to hand it to `join`. So a panic ends its thread
//! if that is the only frame on the stack that would catch it. Rust's personality routine says which
//! frames would, as it does in the first phase of unwinding.

use std::cell::Cell;
use std::panic::{self, AssertUnwindSafe};

use libc::{c_int, c_void};

use super::backend::Fate;
use super::dispatch::enter;
use super::hooked::{Suspended, is_hooked};
use super::threads;

const SEARCH_PHASE: c_int = 1;
const NO_REASON: c_int = 0;
const NORMAL_STOP: c_int = 4;
const HANDLER_FOUND: c_int = 6;
/// An exception starts with its class. Versions of Rust differ in the order of these bytes.
const RUST_CLASS: u64 = u64::from_be_bytes(*b"MOZ\0RUST");

thread_local! {
    static IS_RESUMING: Cell<bool> = const { Cell::new(false) };
}

unsafe extern "C" {
    fn _Unwind_Backtrace(
        visit: unsafe extern "C" fn(*mut c_void, *mut Walk) -> c_int,
        walk: *mut Walk,
    ) -> c_int;
    fn _Unwind_GetRegionStart(frame: *mut c_void) -> usize;
    fn rust_eh_personality(
        version: c_int,
        actions: c_int,
        class: u64,
        exception: *mut u64,
        frame: *mut c_void,
    ) -> c_int;
}

#[repr(C)]
struct Walk {
    exception: *mut u64,
    /// The function at which it stops.
    root: usize,
    handlers: usize,
}

unsafe extern "C" fn visit(frame: *mut c_void, walk: *mut Walk) -> c_int {
    // SAFETY: the unwinder passes a frame, and the walk that `fate` gave it. A search changes nothing.
    unsafe {
        let walk = &mut *walk;
        if _Unwind_GetRegionStart(frame) == walk.root {
            return NORMAL_STOP;
        }
        let found = rust_eh_personality(1, SEARCH_PHASE, *walk.exception, walk.exception, frame);
        walk.handlers += usize::from(found == HANDLER_FOUND);
        if walk.handlers > 1 {
            NORMAL_STOP
        } else {
            NO_REASON
        }
    }
}

#[inline(never)]
fn fate(exception: *mut u64) -> Fate {
    let Some(root) = threads::std_root() else {
        return Fate::Caught;
    };
    let _unhooked = Suspended::begin();
    let mut walk = Walk {
        exception,
        root,
        handlers: 0,
    };
    // SAFETY: `visit` takes this walk.
    unsafe { _Unwind_Backtrace(visit, &mut walk) };
    match walk.handlers {
        1 => Fate::EndsThread,
        _ => Fate::Caught,
    }
}

interpose! {
    // Each panic starts to unwind here.
    #[allow(non_snake_case)]
    unsafe extern "C-unwind" fn _Unwind_RaiseException(exception: *mut u64) -> c_int {
        type Original = unsafe extern "C-unwind" fn(*mut u64) -> c_int;
        // SAFETY: this is its type, and the caller passes an exception.
        let (raise, class) = unsafe {
            let original = original!(c"_Unwind_RaiseException" as Original);
            (move || original(exception), *exception)
        };
        let is_panic = class == RUST_CLASS || class == RUST_CLASS.swap_bytes();
        if !is_hooked() || !is_panic || IS_RESUMING.replace(false) {
            return raise();
        }
        let fate = fate(exception);
        if enter(|backend| backend.wants_payload(fate)) != Some(true) {
            return raise();
        }
        // Only a catch gives the payload, so it is caught here and thrown again.
        match panic::catch_unwind(AssertUnwindSafe(raise)) {
            Ok(error) => error,
            Err(payload) => {
                enter(|backend| backend.panicking(&*payload, fate));
                IS_RESUMING.set(true);
                panic::resume_unwind(payload)
            }
        }
    }
}
