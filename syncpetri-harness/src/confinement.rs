//! Keeps a worker from repeating a test's effects on other programs.
//!
//! A test runs thousands of times, and these tests were not written for that. So a seccomp filter
//! stops the worker at the first system call that would start a process, or open a socket that is
//! not the machine's, as a shared library may. It also stops `kill` and `setrlimit`, since signal
//! handlers and resource limits outlast an execution. The test is then not explored. The filter
//! guards against accidents, and is no sandbox.
//!
//! qemu has no seccomp, so there [`emulation`] stops the same calls.

#![allow(unsafe_code)]

use std::backtrace::Backtrace;
use std::sync::OnceLock;
use std::{io, mem, ptr};

use libc::{c_int, c_long, c_void, siginfo_t, sock_filter};
use syncpetri_protocol::function::Reply;
use syncpetri_protocol::{Report, Verdict};
use syncpetri_sys::io::OWN_SOCKET;
use syncpetri_sys::{FORKS, Unhooked, emulation};
use syncpetri_worker::channel;

/// The `si_code` of a `SIGSYS` that a filter has caused.
const SYS_SECCOMP: c_int = 1;

/// The start of the details of a `SIGSYS`, which the crate libc does not lay out.
#[repr(C)]
struct StoppedCall {
    _signal_error_and_code: [c_int; 3],
    _address: usize,
    number: c_int,
}

type Handler = unsafe extern "C" fn(c_int, *mut siginfo_t, *mut c_void);

syncpetri_sys::persistent! {
    /// The machine's handler of `SIGSYS`, by which it serves the calls that bypass the C library.
    static MACHINES_HANDLER: OnceLock<Option<Handler>> = OnceLock::new();
}

/// Confines this process, unless it is confined. The machine must be running, so that it has set its handler.
pub(crate) fn enter() {
    let _unhooked = Unhooked::begin();
    MACHINES_HANDLER.get_or_init(|| {
        let previous = set_handler();
        // SAFETY: no test has run yet, and the worker's other threads only watch and sleep.
        let emulate = || unsafe { emulation::forbid_effects(refuse) };
        if let Err(error) = install_filter()
            && !emulate()
        {
            channel::fail(format!(
                "a worker cannot keep a test off the network, as the system refuses its seccomp filter: {error}"
            ));
        }
        previous
    });
}

/// Gives the handler that it replaces.
fn set_handler() -> Option<Handler> {
    // SAFETY: zeroes are a valid action. Both handlers have the type that `SA_SIGINFO` asks for.
    unsafe {
        let [mut action, mut previous]: [libc::sigaction; 2] = mem::zeroed();
        action.sa_sigaction = on_signal as *const () as usize;
        // The machine's handler makes the real call, which the filter may then stop.
        action.sa_flags = libc::SA_SIGINFO | libc::SA_NODEFER;
        libc::sigaction(libc::SIGSYS, &action, &mut previous);
        let has_handler = previous.sa_flags & libc::SA_SIGINFO != 0;
        has_handler.then(|| mem::transmute::<usize, Handler>(previous.sa_sigaction))
    }
}

fn install_filter() -> io::Result<()> {
    let mut instructions = filter();
    let program = libc::sock_fprog {
        len: instructions.len() as u16,
        filter: instructions.as_mut_ptr(),
    };
    // SAFETY: the kernel copies the program, and the calls touch no other memory.
    let has_failed = unsafe {
        libc::prctl(
            libc::PR_SET_NO_NEW_PRIVS,
            1_usize,
            0_usize,
            0_usize,
            0_usize,
        ) != 0
            || libc::syscall(
                libc::SYS_seccomp,
                libc::SECCOMP_SET_MODE_FILTER as usize,
                libc::SECCOMP_FILTER_FLAG_TSYNC,
                ptr::from_ref(&program),
            ) != 0
    };
    match has_failed {
        true => Err(io::Error::last_os_error()),
        false => Ok(()),
    }
}

/// The filter, in classic BPF.
fn filter() -> Vec<sock_filter> {
    let statement = |code: u32, k: u32| sock_filter {
        code: code as u16,
        jt: 0,
        jf: 0,
        k,
    };
    let load = |offset: usize| statement(libc::BPF_LD | libc::BPF_W | libc::BPF_ABS, offset as u32);
    let give = |action: u32| statement(libc::BPF_RET, action);
    let skip_unless = |value: u32, instructions: u8| sock_filter {
        jf: instructions,
        ..statement(libc::BPF_JMP | libc::BPF_JEQ, value)
    };
    let always = |call: c_long, action: u32| [skip_unless(call as u32, 1), give(action)];
    let either =
        |call: c_long, (argument, mask, value): (usize, u32, u32), then: u32, otherwise: u32| {
            [
                skip_unless(call as u32, 5),
                load(mem::offset_of!(libc::seccomp_data, args) + argument * size_of::<u64>()),
                statement(libc::BPF_ALU | libc::BPF_AND, mask),
                skip_unless(value, 1),
                give(then),
                give(otherwise),
            ]
        };
    let mut program = vec![load(mem::offset_of!(libc::seccomp_data, nr))];
    program.extend(always(libc::SYS_io_uring_setup, libc::SECCOMP_RET_TRAP));
    let (allow, kill) = (libc::SECCOMP_RET_ALLOW, libc::SECCOMP_RET_KILL_PROCESS);
    let trap = libc::SECCOMP_RET_TRAP;
    // `tgkill` is allowed, since `raise` uses it to end the process after a crash.
    program.extend(always(libc::SYS_kill, trap));
    let has_no_new_limit = (2, u32::MAX, 0);
    program.extend(either(libc::SYS_prlimit64, has_no_new_limit, allow, trap));
    let is_machines = (3, u32::MAX, OWN_SOCKET);
    program.extend(either(libc::SYS_socket, is_machines, allow, trap));
    // No handler could report these: `fork` holds the locks of `malloc`, and `posix_spawn` blocks all signals.
    for call in FORKS.iter().chain(&[libc::SYS_execve, libc::SYS_execveat]) {
        program.extend(always(*call, kill));
    }
    program.extend(either(
        libc::SYS_clone,
        (0, libc::CLONE_THREAD as u32, 0),
        kill,
        allow,
    ));
    // A filter cannot read this call's flags. Without it, the C library falls back on `clone`.
    program.extend(always(
        libc::SYS_clone3,
        libc::SECCOMP_RET_ERRNO | libc::ENOSYS as u32,
    ));
    program.push(give(libc::SECCOMP_RET_ALLOW));
    program
}

unsafe extern "C" fn on_signal(signal: c_int, info: *mut siginfo_t, context: *mut c_void) {
    // SAFETY: the kernel passes the signal's details and the thread's registers, as the machine's handler expects them.
    unsafe {
        if (*info).si_code == SYS_SECCOMP {
            refuse((*info.cast::<StoppedCall>()).number.into());
        }
        if let Some(Some(handler)) = MACHINES_HANDLER.get() {
            handler(signal, info, context);
        }
    }
}

/// Tells the driver why the test cannot be explored, and ends the process.
fn refuse(call: c_long) -> ! {
    let _unhooked = Unhooked::begin();
    let mut why = match call {
        libc::SYS_io_uring_setup => "it uses io_uring",
        libc::SYS_kill => "it sends a signal",
        libc::SYS_prlimit64 | libc::SYS_setrlimit => "it changes a limit of its process",
        libc::SYS_clone | libc::SYS_execve | libc::SYS_execveat => "it starts a process",
        _ => "a C library opens a socket for it",
    }
    .to_owned();
    // A backtrace gives the files below the working folder, which is the package's, as `./src/lib.rs`.
    let backtrace = Backtrace::force_capture().to_string();
    let mut places = backtrace.lines().filter(|line| line.contains(".rs:"));
    if let Some(place) = places.find_map(|line| line.trim().strip_prefix("at ./")) {
        why += &format!(" (at {place})");
    }
    channel::finish(&Reply {
        executions: 0,
        result: Err(Report::new(Verdict::Inconclusive, why)),
    })
}
