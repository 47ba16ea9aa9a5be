//! The registers of a thread that a signal has interrupted.

use std::array;

use libc::{c_long, ucontext_t};

pub(crate) fn stack_pointer(context: &ucontext_t) -> usize {
    context.uc_mcontext.sp as usize
}

/// The address of the breakpoint that has caused the signal. The thread has not moved past it.
pub(crate) fn breakpoint_address(context: &ucontext_t) -> usize {
    context.uc_mcontext.pc as usize
}

pub(crate) fn resume_at(context: &mut ucontext_t, address: usize) {
    context.uc_mcontext.pc = address as _;
}

/// The number and the arguments of the system call that the thread was about to make.
pub(crate) fn system_call(context: &ucontext_t) -> (c_long, [usize; 6]) {
    let registers = &context.uc_mcontext.regs;
    let args = array::from_fn(|position| registers[position] as usize);
    (registers[8] as c_long, args)
}

pub(crate) fn set_call_result(context: &mut ucontext_t, result: c_long) {
    context.uc_mcontext.regs[0] = result as _;
}
