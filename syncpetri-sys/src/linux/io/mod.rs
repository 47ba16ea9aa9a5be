//! Pipes, sockets, eventfd, timerfd, poll and epoll, as parts of the machine.
//!
//! The kernel still holds the data and says what is ready, so all behaves as it does in a real
//! program. But no call ever blocks there. One that would is a wait of the machine, which asks the
//! kernel again whenever another thread has changed something. That is deterministic, since the
//! kernel finishes each of these calls before it returns.
//!
//! Only the descriptors that an execution opens for these are treated so. Files are left alone.

mod addresses;
mod functions;
mod sockets;
mod table;
mod timers;
mod transfers;
mod waits;

use libc::{c_int, c_long};

pub use self::sockets::OWN_SOCKET;
pub(super) use self::table::forget_execution;
use self::table::{Kind, table};
pub use self::waits::{await_children, is_ready};
use super::arch::calls;
use super::backend::{Backend, Io};
use super::kernel::real;

/// Stands in for a system call. None if it is not one of these, or is about another kind of file.
///
/// # Safety
/// The arguments must be valid for that call.
pub(super) unsafe fn call(
    backend: &dyn Backend,
    number: c_long,
    args: [usize; 6],
) -> Option<c_long> {
    let [first, second, _, fourth, ..] = args;
    // SAFETY: each pointer is used as the kernel would use it.
    unsafe {
        Some(match number {
            calls::SYS_pipe | libc::SYS_pipe2 => open_pair(real(number, &args), first, Kind::Plain),
            libc::SYS_socketpair => open_pair(real(number, &args), fourth, Kind::Unix),
            calls::SYS_eventfd | libc::SYS_eventfd2 => {
                table().open(real(number, &args), Kind::Plain)
            }
            calls::SYS_epoll_create | libc::SYS_epoll_create1 => {
                table().open(real(number, &args), Kind::Epoll)
            }
            libc::SYS_timerfd_create => timers::create(second as c_int),
            libc::SYS_socket => sockets::create(backend, args),
            calls::SYS_poll | libc::SYS_ppoll => waits::poll(backend, number, args),
            _ => return use_descriptor(backend, number, args),
        })
    }
}

/// `ends` is where a call with this result has put two descriptors.
unsafe fn open_pair(result: c_long, ends: usize, kind: Kind) -> c_long {
    if result == 0 {
        // SAFETY: the kernel has just written them.
        let [one, other] = unsafe { *(ends as *const [c_int; 2]) };
        let mut table = table();
        table.open(one.into(), kind);
        table.duplicate(one, other.into());
    }
    result
}

/// A call whose first argument is a descriptor.
unsafe fn use_descriptor(
    backend: &dyn Backend,
    number: c_long,
    args: [usize; 6],
) -> Option<c_long> {
    let descriptor = args[0] as c_int;
    let file = || table().file(descriptor);
    let is_duplicate = matches!(args[1] as c_int, libc::F_DUPFD | libc::F_DUPFD_CLOEXEC);
    // SAFETY: the caller vouches for the arguments.
    unsafe {
        Some(match number {
            libc::SYS_fcntl if !is_duplicate => return None,
            libc::SYS_fcntl | libc::SYS_dup | calls::SYS_dup2 | libc::SYS_dup3 => {
                table().duplicate(descriptor, real(number, &args))
            }
            libc::SYS_close | libc::SYS_shutdown | libc::SYS_epoll_ctl => {
                let file = file()?;
                backend.io(Io::Begin);
                let result = real(number, &args);
                match number {
                    libc::SYS_close => table().close(descriptor),
                    libc::SYS_shutdown => sockets::note_shutdown(file, args[1] as c_int),
                    _ if result == 0 => waits::note_interest(file, args),
                    _ => {}
                }
                backend.io(Io::Sent(file.channel));
                result
            }
            calls::SYS_epoll_wait | libc::SYS_epoll_pwait | libc::SYS_epoll_pwait2 => {
                waits::epoll(backend, file()?, number, args)
            }
            libc::SYS_timerfd_settime | libc::SYS_timerfd_gettime => {
                timers::call(backend, file()?, number, args)?
            }
            libc::SYS_read | libc::SYS_readv | libc::SYS_recvfrom | libc::SYS_recvmsg => {
                transfers::receive(backend, file()?, number, args)
            }
            libc::SYS_write | libc::SYS_writev | libc::SYS_sendto | libc::SYS_sendmsg => {
                transfers::send(backend, file()?, number, args)
            }
            libc::SYS_bind
            | libc::SYS_listen
            | libc::SYS_connect
            | libc::SYS_accept
            | libc::SYS_accept4
            | libc::SYS_getsockname
            | libc::SYS_getpeername
            | libc::SYS_setsockopt
            | libc::SYS_getsockopt => sockets::call(backend, file()?, number, args)?,
            // Their callers fall back on reads and writes.
            libc::SYS_splice => file()
                .or(table_file(args[2]))
                .map(|_| error(libc::EINVAL))?,
            calls::SYS_sendfile => file()
                .or(table_file(args[1]))
                .map(|_| error(libc::EINVAL))?,
            _ => return None,
        })
    }
}

fn table_file(descriptor: usize) -> Option<table::File> {
    table().file(descriptor as c_int)
}

/// The result of a system call that fails so.
fn error(number: c_int) -> c_long {
    (-number).into()
}
