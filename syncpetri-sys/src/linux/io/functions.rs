//! The C library's functions for these calls, which pass their arguments on as they are.

use std::ffi::CStr;
use std::ptr;

use libc::{addrinfo, c_char, c_int, c_long};

use crate::linux::dispatch::enter;
use crate::linux::hooked::is_hooked;
use crate::linux::kernel::with_errno;
use crate::linux::system;

/// On x86-64, each integer and pointer is passed and returned in a register of its own.
macro_rules! system_calls {
    ($($name:ident($($argument:ident)*) $number:ident;)*) => {interpose! {$(
        unsafe extern "C" fn $name($($argument: usize),*) -> c_long {
            let mut args = [0; 6];
            let given = [$($argument),*];
            args[..given.len()].copy_from_slice(&given);
            // SAFETY: the caller vouches for the arguments, as it would to the C library.
            with_errno(unsafe { system::call(libc::$number, args) })
        }
    )*}};
}

system_calls! {
    accept(a b c) SYS_accept;
    accept4(a b c d) SYS_accept4;
    bind(a b c) SYS_bind;
    close(a) SYS_close;
    connect(a b c) SYS_connect;
    dup(a) SYS_dup;
    dup2(a b) SYS_dup2;
    dup3(a b c) SYS_dup3;
    epoll_create(a) SYS_epoll_create;
    epoll_create1(a) SYS_epoll_create1;
    epoll_ctl(a b c d) SYS_epoll_ctl;
    epoll_wait(a b c d) SYS_epoll_wait;
    eventfd(a b) SYS_eventfd2;
    fcntl(a b c) SYS_fcntl;
    fcntl64(a b c) SYS_fcntl;
    getpeername(a b c) SYS_getpeername;
    getsockname(a b c) SYS_getsockname;
    getsockopt(a b c d e) SYS_getsockopt;
    listen(a b) SYS_listen;
    pipe(a) SYS_pipe;
    pipe2(a b) SYS_pipe2;
    poll(a b c) SYS_poll;
    read(a b c) SYS_read;
    readv(a b c) SYS_readv;
    recv(a b c d) SYS_recvfrom;
    recvfrom(a b c d e f) SYS_recvfrom;
    recvmsg(a b c) SYS_recvmsg;
    send(a b c d) SYS_sendto;
    sendfile(a b c d) SYS_sendfile;
    sendfile64(a b c d) SYS_sendfile;
    sendmsg(a b c) SYS_sendmsg;
    sendto(a b c d e f) SYS_sendto;
    setsockopt(a b c d e) SYS_setsockopt;
    shutdown(a b) SYS_shutdown;
    socket(a b c) SYS_socket;
    socketpair(a b c d) SYS_socketpair;
    splice(a b c d e f) SYS_splice;
    timerfd_create(a b) SYS_timerfd_create;
    timerfd_gettime(a b) SYS_timerfd_gettime;
    timerfd_settime(a b c d) SYS_timerfd_settime;
    write(a b c) SYS_write;
    writev(a b c) SYS_writev;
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
