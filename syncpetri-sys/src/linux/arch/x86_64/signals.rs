//! The registers of a thread that a signal has interrupted.

use libc::{REG_R8, REG_R9, REG_R10, REG_RAX, REG_RDI, REG_RDX, REG_RIP, REG_RSI, REG_RSP};
use libc::{c_long, ucontext_t};

pub(crate) fn stack_pointer(context: &ucontext_t) -> usize {
    context.uc_mcontext.gregs[REG_RSP as usize] as usize
}

/// The address of the breakpoint that has caused the signal. It is the byte before the next instruction.
pub(crate) fn breakpoint_address(context: &ucontext_t) -> usize {
    context.uc_mcontext.gregs[REG_RIP as usize] as usize - 1
}

pub(crate) fn resume_at(context: &mut ucontext_t, address: usize) {
    context.uc_mcontext.gregs[REG_RIP as usize] = address as _;
}

/// The number and the arguments of the system call that the thread was about to make.
pub(crate) fn system_call(context: &ucontext_t) -> (c_long, [usize; 6]) {
    let registers = &context.uc_mcontext.gregs;
    let args = [REG_RDI, REG_RSI, REG_RDX, REG_R10, REG_R8, REG_R9];
    let args = args.map(|register| registers[register as usize] as usize);
    (registers[REG_RAX as usize], args)
}

pub(crate) fn set_call_result(context: &mut ucontext_t, result: c_long) {
    context.uc_mcontext.gregs[REG_RAX as usize] = result;
}
