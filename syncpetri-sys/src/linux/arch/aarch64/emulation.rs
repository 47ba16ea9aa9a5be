//! Makes up for what qemu's user mode lacks, which is how a program for Arm is run on another processor.
//!
//! qemu has no seccomp, with which a worker keeps a test from repeating its effects on other programs.
//! So the C library's functions for those effects are overwritten with jumps, which also stops the
//! library's own calls of them, and the system calls that the hooks see are checked.

use std::ffi::CStr;
use std::io;
use std::sync::OnceLock;

use libc::{c_int, c_long};

use super::code::{self, JUMP_BYTES};
use crate::linux::kernel::with_errno;
use crate::linux::{program, system};

persistent! {
    static REFUSE: OnceLock<fn(c_long) -> !> = OnceLock::new();
}

/// Whether this process runs under qemu. That refuses every call that is about seccomp, which would bind qemu too.
pub fn is_emulated() -> bool {
    // SAFETY: it only asks.
    unsafe { libc::prctl(libc::PR_GET_SECCOMP) < 0 }
}

/// Stands in for a seccomp filter, if this process is emulated, and tells whether it does.
///
/// From now on, `refuse` is called in place of each call that would start a process, send a signal,
/// change a limit, set up io_uring or open a socket that is not the machine's. It is given the
/// number of that system call.
///
/// # Safety
/// No other thread may be making such a call.
pub unsafe fn forbid_effects(refuse: fn(c_long) -> !) -> bool {
    let replacements = [
        (c"fork", refused::<{ libc::SYS_execve }> as *const ()),
        (c"vfork", refused::<{ libc::SYS_execve }> as _),
        (c"execve", refused::<{ libc::SYS_execve }> as _),
        (c"posix_spawn", refused::<{ libc::SYS_execve }> as _),
        (c"posix_spawnp", refused::<{ libc::SYS_execve }> as _),
        (c"kill", refused::<{ libc::SYS_kill }> as _),
        (c"setrlimit", refused::<{ libc::SYS_setrlimit }> as _),
        (c"prlimit", checked_prlimit as _),
        // The machine opens its own sockets with `syscall`.
        (c"socket", refused::<{ libc::SYS_socket }> as _),
    ];
    // SAFETY: each replacement takes its original's arguments, or never returns. The caller vouches for the rest.
    let replace = |(name, replacement)| unsafe { replace(name, replacement) }.is_ok();
    is_emulated() && REFUSE.set(refuse).is_ok() && replacements.into_iter().all(replace)
}

/// # Safety
/// The C library's function must not be running, and `replacement` must be able to take its calls.
unsafe fn replace(name: &CStr, replacement: *const ()) -> io::Result<()> {
    // SAFETY: it is a string.
    let original = unsafe { libc::dlsym(libc::RTLD_NEXT, name.as_ptr()) }.addr();
    // This fails for a null pointer too.
    program::make_writable(original..original + JUMP_BYTES)?;
    // SAFETY: each of these makes a call and looks at its result, which takes more than a jump does.
    unsafe { code::write_jump(original, replacement.addr()) };
    Ok(())
}

extern "C" fn refused<const NUMBER: c_long>() -> ! {
    REFUSE
        .get()
        .expect("it is set before any function is replaced")(NUMBER)
}

/// It may only be asking for a limit.
unsafe extern "C" fn checked_prlimit(
    process: usize,
    resource: usize,
    new: usize,
    old: usize,
) -> c_long {
    // SAFETY: the caller vouches for the arguments.
    with_errno(unsafe { system::call(libc::SYS_prlimit64, [process, resource, new, old, 0, 0]) })
}

/// This system call is about to be made.
#[inline]
pub(crate) fn check_call(number: c_long, [first, _, third, ..]: [usize; 6]) {
    let is_effect = match number {
        libc::SYS_clone => first as c_int & libc::CLONE_THREAD == 0,
        libc::SYS_prlimit64 => third != 0,
        libc::SYS_execve
        | libc::SYS_execveat
        | libc::SYS_io_uring_setup
        | libc::SYS_kill
        | libc::SYS_setrlimit => true,
        _ => false,
    };
    if is_effect && let Some(refuse) = REFUSE.get() {
        refuse(number)
    }
}
