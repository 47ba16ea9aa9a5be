//! The C library's functions for these calls, which pass their arguments on as they are.

use std::ffi::CStr;
use std::ptr;

use libc::{addrinfo, c_char, c_int, c_long};

use crate::linux::arch::calls;
use crate::linux::dispatch::enter;
use crate::linux::hooked::is_hooked;
use crate::linux::kernel::with_errno;
use crate::linux::system;

/// On both processors, each integer and pointer is passed and returned in a register of its own.
macro_rules! system_calls {
    ($($name:ident($($argument:ident)*) $number:expr;)*) => {interpose! {$(
        unsafe extern "C" fn $name($($argument: usize),*) -> c_long {
            let mut args = [0; 6];
            let given = [$($argument),*];
            args[..given.len()].copy_from_slice(&given);
            // SAFETY: the caller vouches for the arguments, as it would to the C library.
            with_errno(unsafe { system::call($number, args) })
        }
    )*}};
}

system_calls! {
    accept(a b c) libc::SYS_accept;
    accept4(a b c d) libc::SYS_accept4;
    bind(a b c) libc::SYS_bind;
    close(a) libc::SYS_close;
    connect(a b c) libc::SYS_connect;
    dup(a) libc::SYS_dup;
    dup2(a b) calls::SYS_dup2;
    dup3(a b c) libc::SYS_dup3;
    epoll_create(a) calls::SYS_epoll_create;
    epoll_create1(a) libc::SYS_epoll_create1;
    epoll_ctl(a b c d) libc::SYS_epoll_ctl;
    epoll_wait(a b c d) calls::SYS_epoll_wait;
    eventfd(a b) libc::SYS_eventfd2;
    fcntl(a b c) libc::SYS_fcntl;
    fcntl64(a b c) libc::SYS_fcntl;
    getpeername(a b c) libc::SYS_getpeername;
    getsockname(a b c) libc::SYS_getsockname;
    getsockopt(a b c d e) libc::SYS_getsockopt;
    listen(a b) libc::SYS_listen;
    pipe(a) calls::SYS_pipe;
    pipe2(a b) libc::SYS_pipe2;
    poll(a b c) calls::SYS_poll;
    read(a b c) libc::SYS_read;
    readv(a b c) libc::SYS_readv;
    recv(a b c d) libc::SYS_recvfrom;
    recvfrom(a b c d e f) libc::SYS_recvfrom;
    recvmsg(a b c) libc::SYS_recvmsg;
    send(a b c d) libc::SYS_sendto;
    sendfile(a b c d) calls::SYS_sendfile;
    sendfile64(a b c d) calls::SYS_sendfile;
    sendmsg(a b c) libc::SYS_sendmsg;
    sendto(a b c d e f) libc::SYS_sendto;
    setsockopt(a b c d e) libc::SYS_setsockopt;
    shutdown(a b) libc::SYS_shutdown;
    socket(a b c) libc::SYS_socket;
    socketpair(a b c d) libc::SYS_socketpair;
    splice(a b c d e f) libc::SYS_splice;
    timerfd_create(a b) libc::SYS_timerfd_create;
    timerfd_gettime(a b) libc::SYS_timerfd_gettime;
    timerfd_settime(a b c d) libc::SYS_timerfd_settime;
    write(a b c) libc::SYS_write;
    writev(a b c) libc::SYS_writev;
}

interpose! {
    // The C library would ask a name server, by calls that no hook sees.
    unsafe extern "C" fn getaddrinfo(host: *const c_char, service: *const c_char, hints: *const addrinfo, found: *mut *mut addrinfo) -> c_int {
        type Original = unsafe extern "C" fn(*const c_char, *const c_char, *const addrinfo, *mut *mut addrinfo) -> c_int;
        // SAFETY: this is its type. The caller passes null or a string, and null or hints, for which zeroes are the defaults.
        unsafe {
            let original = original!(getaddrinfo as Original);
            if !is_hooked() || host.is_null() {
                return original(host, service, hints, found);
            }
            let mut hints = hints.as_ref().copied().unwrap_or(std::mem::zeroed());
            hints.ai_flags = hints.ai_flags & !libc::AI_ADDRCONFIG | libc::AI_NUMERICHOST;
            let name = match CStr::from_ptr(host) {
                name if name != c"localhost" => name,
                _ if hints.ai_family == libc::AF_INET6 => c"::1",
                _ => c"127.0.0.1",
            };
            let result = original(name.as_ptr(), service, ptr::from_ref(&hints), found);
            if result == libc::EAI_NONAME {
                enter(|backend| backend.unsupported(&format!("it looks up the host {name:?}")));
            }
            result
        }
    }
}
