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
use super::{frames, threads};

const SEARCH_PHASE: c_int = 1;
const HANDLER_FOUND: c_int = 6;
/// An exception starts with its class. Versions of Rust differ in the order of these bytes.
const RUST_CLASS: u64 = u64::from_be_bytes(*b"MOZ\0RUST");

thread_local! {
    static IS_RESUMING: Cell<bool> = const { Cell::new(false) };
}

unsafe extern "C" {
    fn rust_eh_personality(
        version: c_int,
        actions: c_int,
        class: u64,
        exception: *mut u64,
        frame: *mut c_void,
    ) -> c_int;
}

#[inline(never)]
fn fate(exception: *mut u64) -> Fate {
    let Some(root) = threads::std_root() else {
        return Fate::Caught;
    };
    let _unhooked = Suspended::begin();
    let mut handlers = 0;
    frames::walk(&mut |function, frame| {
        if function == root {
            return false;
        }
        // SAFETY: it is given the exception and a live frame, and a search changes nothing.
        let found = unsafe { rust_eh_personality(1, SEARCH_PHASE, *exception, exception, frame) };
        handlers += usize::from(found == HANDLER_FOUND);
        handlers < 2
    });
    match handlers {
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
            let original = original!(_Unwind_RaiseException as Original);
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
