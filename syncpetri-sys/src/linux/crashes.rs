//! Turns a crash of the code under test into the end of one execution, so that its schedule can be told.

use std::cell::Cell;
use std::{mem, ptr};

use libc::{c_int, c_void, siginfo_t};

use super::arch::signals;
use super::backend::Crash;
use super::dispatch::enter;

const SIGNALS: [c_int; 4] = [libc::SIGSEGV, libc::SIGBUS, libc::SIGILL, libc::SIGFPE];
/// The handler's own stack, with room to take a backtrace.
const STACK_BYTES: usize = 256 << 10;
/// A fault this near to the stack pointer is in the guard page. Larger frames touch each page in turn.
const GUARD_DISTANCE: usize = 16 << 10;
const OVERFLOW: &str = "a thread has overflowed its stack\n";

thread_local! {
    static IS_ON: Cell<bool> = const { Cell::new(false) };
}

/// Sends the crashes of this real thread's fibers to the machine.
pub fn intercept() {
    if IS_ON.replace(true) || !crate::EXPORTED {
        return;
    }
    let stack = libc::stack_t {
        ss_sp: Vec::<u8>::with_capacity(STACK_BYTES)
            .leak()
            .as_mut_ptr()
            .cast(),
        ss_flags: 0,
        ss_size: STACK_BYTES,
    };
    // SAFETY: the stack is never freed. Zeroes are a valid action, and the handler has the type that `SA_SIGINFO` asks for.
    unsafe {
        libc::sigaltstack(&stack, ptr::null_mut());
        let mut action: libc::sigaction = mem::zeroed();
        action.sa_sigaction = serve as *const () as usize;
        // The handler may never return, so it must block nothing.
        action.sa_flags = libc::SA_SIGINFO | libc::SA_ONSTACK | libc::SA_NODEFER;
        for signal in SIGNALS {
            libc::sigaction(signal, &action, ptr::null_mut());
        }
    }
}

unsafe extern "C" fn serve(signal: c_int, info: *mut siginfo_t, context: *mut c_void) {
    // SAFETY: the kernel passes the signal's details and the thread's registers.
    unsafe {
        let top = signals::stack_pointer(&*context.cast());
        let is_overflow =
            signal == libc::SIGSEGV && top.abs_diff((*info).si_addr().addr()) < GUARD_DISTANCE;
        enter(|backend| {
            backend.crashed(Crash {
                signal,
                is_overflow,
            })
        });
        // The machine itself was running, or leaves crashes alone. So the process ends.
        if is_overflow {
            libc::write(
                libc::STDERR_FILENO,
                OVERFLOW.as_ptr().cast(),
                OVERFLOW.len(),
            );
        }
        libc::signal(signal, libc::SIG_DFL);
        libc::raise(signal);
    }
}

interpose! {
    // The C library's keeps state, and could not be left halfway.
    extern "C" fn abort() -> ! {
        enter(|backend| backend.crashed(Crash { signal: libc::SIGABRT, is_overflow: false }));
        // SAFETY: this is its type.
        unsafe { original!(abort as extern "C" fn() -> !)() }
    }
}
