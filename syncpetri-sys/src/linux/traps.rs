//! The handler of the breakpoints that stand for instructions that no hook sees, and that mark [what has run](super::breakpoints).

use std::{io, ptr};

use libc::{c_int, c_void, siginfo_t, ucontext_t};

use super::arch::{code, signals};
use super::patches::{self, Trap};
use super::{breakpoints, dispatch, program, symbols, system};
use crate::Order;

/// Has the machine see those instructions. No other thread may be running.
pub fn install() -> io::Result<()> {
    // SAFETY: zeroes are a valid action, and the handler has the type that `SA_SIGINFO` asks for.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        action.sa_sigaction = serve as *const () as usize;
        // The machine's own code may meet a breakpoint while it serves one.
        action.sa_flags = libc::SA_SIGINFO | libc::SA_NODEFER;
        libc::sigaction(libc::SIGTRAP, &action, ptr::null_mut());
        libc::pthread_atfork(None, None, Some(leave_machine));
    }
    patches::apply()
}

/// A child of `fork` has only the thread that made it, and must never switch to another.
extern "C" fn leave_machine() {
    dispatch::set_hooked(false);
}

unsafe extern "C" fn serve(_: c_int, _: *mut siginfo_t, context: *mut c_void) {
    // SAFETY: the kernel passes the thread's registers.
    let context = unsafe { &mut *context.cast::<ucontext_t>() };
    let address = signals::breakpoint_address(context);
    let is_restored = breakpoints::mark(address);
    let Some((trap, next)) = patches::trap_at(address) else {
        if !is_restored {
            serve_programs_own(address);
        }
        return signals::resume_at(context, address);
    };
    signals::resume_at(context, next);
    match trap {
        Trap::Fence => symbols::thread_fence(Order::SeqCst),
        // SAFETY: the code that makes the call vouches for its arguments.
        Trap::SystemCall => unsafe { system::call_for(context) },
    }
}

/// The program was built with this breakpoint, which is about to run again.
fn serve_programs_own(address: usize) {
    // SAFETY: the instruction has just run, and the program's code is writable. A breakpoint
    // with no handler ends the process.
    unsafe {
        let breakpoint = program::contains(address).then(|| (address as *const code::Unit).read());
        match breakpoint.and_then(code::replacement_for_abort) {
            Some(replacement) => code::write(address, replacement),
            None => _ = libc::signal(libc::SIGTRAP, libc::SIG_DFL),
        }
    }
}
