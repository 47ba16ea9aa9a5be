//! System calls that the program makes by itself and not through the C library, as rustix does.
//!
//! Linux 5.11 can turn a thread's system calls outside some range of addresses into a signal. Shared
//! libraries lie above the program, so that range is all above it, and the handler serves the rest.

use std::cell::Cell;
use std::ptr;

use libc::{c_int, c_void, siginfo_t};

use crate::linux::{kernel, program, system};

const PR_SET_SYSCALL_USER_DISPATCH: c_int = 59;
const PR_SYS_DISPATCH_ON: usize = 1;
const END_OF_USER_SPACE: usize = 1 << 57;

thread_local! {
    static IS_ON: Cell<bool> = const { Cell::new(false) };
}

/// Sends this real thread's calls from within the program to the hooks, if the kernel can.
pub fn intercept() {
    if IS_ON.replace(true) || !crate::EXPORTED {
        return;
    }
    let start = program::addresses().end;
    if (kernel::c_library() as usize) < start {
        return;
    }
    // SAFETY: zeroes are a valid action. The handler has the type that `SA_SIGINFO` asks for.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        action.sa_sigaction = serve as *const () as usize;
        // The machine may switch to another fiber inside the handler, which must get its signals too.
        action.sa_flags = libc::SA_SIGINFO | libc::SA_NODEFER;
        libc::sigaction(libc::SIGSYS, &action, ptr::null_mut());
        let length = END_OF_USER_SPACE - start;
        libc::prctl(
            PR_SET_SYSCALL_USER_DISPATCH,
            PR_SYS_DISPATCH_ON,
            start,
            length,
            0_usize,
        );
    }
}

unsafe extern "C" fn serve(_: c_int, _: *mut siginfo_t, context: *mut c_void) {
    // SAFETY: the kernel passes the registers of the call, whose caller vouches for its arguments.
    unsafe { system::call_for(&mut *context.cast()) };
}
