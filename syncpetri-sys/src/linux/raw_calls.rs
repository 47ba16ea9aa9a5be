//! System calls that the program makes by itself and not through the C library, as rustix does.
//!
//! Linux 5.11 can turn a thread's system calls outside some range of addresses into a signal. Shared
//! libraries lie above the program, so that range is all above it, and the handler serves the rest.

use std::cell::Cell;
use std::ptr;

use libc::{c_int, c_void, siginfo_t, ucontext_t};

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
    let start = super::program::addresses().end;
    if super::kernel::c_library_address() < start {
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
    use libc::{REG_R8, REG_R9, REG_R10, REG_RAX, REG_RDI, REG_RDX, REG_RSI};
    // SAFETY: the kernel passes the registers of the call, whose caller vouches for its arguments.
    unsafe {
        let registers = &mut (*context.cast::<ucontext_t>()).uc_mcontext.gregs;
        let args = [REG_RDI, REG_RSI, REG_RDX, REG_R10, REG_R8, REG_R9];
        let args = args.map(|register| registers[register as usize] as usize);
        let number = &mut registers[REG_RAX as usize];
        *number = super::system::call(*number, args);
    }
}
