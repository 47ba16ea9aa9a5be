//! The handler of the breakpoints that stand for fences in assembly, and that mark [what has run](super::breakpoints).

use std::{io, ptr};

use libc::{c_int, c_void, siginfo_t, ucontext_t};

use super::{breakpoints, dispatch, patches};
use crate::Order;

/// Has the machine see fences in assembly. No other thread may be running.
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
    let next =
        unsafe { &mut (*context.cast::<ucontext_t>()).uc_mcontext.gregs[libc::REG_RIP as usize] };
    // A breakpoint is the byte before the next instruction.
    let address = *next as usize - 1;
    let is_restored = breakpoints::mark(address);
    if let Some(after) = patches::after_fence(address) {
        *next = after as _;
        return dispatch::fence(Order::SeqCst);
    }
    if !is_restored {
        // SAFETY: it is the program's own breakpoint, which ends the process when it runs again.
        unsafe { libc::signal(libc::SIGTRAP, libc::SIG_DFL) };
    }
    *next = address as _;
}
