//! Reads and writes. Each of their forms is made a `recvmsg` or a `sendmsg`, or on a pipe a `readv` or a `writev`.

use std::time::Duration;
use std::{mem, ptr};

use libc::{c_int, c_long, c_short, iovec, msghdr, timeval};

use super::addresses::{self, Name};
use super::table::{File, Kind};
use super::waits::{interest, retry};
use super::{error, sockets};
use crate::backend::{Backend, Io};
use crate::linux::kernel::real;

/// The header and the flags of a call. `single` is room for its buffer, if it has just one.
unsafe fn message(
    number: c_long,
    [_, second, third, fourth, fifth, sixth]: [usize; 6],
    single: &mut iovec,
) -> (msghdr, c_int) {
    *single = iovec {
        iov_base: second as *mut _,
        iov_len: third,
    };
    // SAFETY: zeroes are an empty header. The caller passes the pointers that its call takes.
    unsafe {
        let mut header = msghdr {
            msg_iov: single,
            msg_iovlen: 1,
            ..mem::zeroed()
        };
        match number {
            libc::SYS_recvmsg | libc::SYS_sendmsg => {
                return (*(second as *const msghdr), third as c_int);
            }
            libc::SYS_readv | libc::SYS_writev => {
                (header.msg_iov, header.msg_iovlen) = (second as *mut _, third as u32 as usize)
            }
            libc::SYS_sendto => {
                (header.msg_name, header.msg_namelen) = (fifth as *mut _, sixth as u32)
            }
            libc::SYS_recvfrom if fifth != 0 => {
                (header.msg_name, header.msg_namelen) = (fifth as *mut _, *(sixth as *const u32))
            }
            _ => {}
        }
        let has_flags = matches!(number, libc::SYS_sendto | libc::SYS_recvfrom);
        (header, if has_flags { fourth as c_int } else { 0 })
    }
}

fn status_flags(file: File) -> c_long {
    // SAFETY: it touches no memory.
    unsafe {
        real(
            libc::SYS_fcntl,
            &[file.descriptor as usize, libc::F_GETFL as usize],
        )
    }
}

fn blocks(file: File, flags: c_int) -> bool {
    flags & libc::MSG_DONTWAIT == 0 && status_flags(file) as c_int & libc::O_NONBLOCK == 0
}

/// Makes a call that has no flag for it as if the file did not block.
pub(super) fn without_blocking(file: File, call: impl FnOnce() -> c_long) -> c_long {
    // SAFETY: it touches no memory.
    let set = |flags: c_long| unsafe {
        real(
            libc::SYS_fcntl,
            &[
                file.descriptor as usize,
                libc::F_SETFL as usize,
                flags as usize,
            ],
        )
    };
    let flags = status_flags(file);
    if flags as c_int & libc::O_NONBLOCK != 0 {
        return call();
    }
    set(flags | c_long::from(libc::O_NONBLOCK));
    let result = call();
    set(flags);
    result
}

/// Repeats a call for as long as it would block, if the file does. `events` is `POLLIN` or `POLLOUT`.
pub(super) fn complete(
    backend: &dyn Backend,
    file: File,
    (events, flags): (c_short, c_int),
    mut call: impl FnMut() -> c_long,
) -> c_long {
    let timeout = || {
        if !blocks(file, flags) {
            return Some(Duration::ZERO);
        }
        let option = if events == libc::POLLIN {
            libc::SO_RCVTIMEO
        } else {
            libc::SO_SNDTIMEO
        };
        let (mut time, mut size) = (
            timeval {
                tv_sec: 0,
                tv_usec: 0,
            },
            size_of::<timeval>() as u32,
        );
        let args = [
            file.descriptor as usize,
            libc::SOL_SOCKET as usize,
            option as usize,
            (&raw mut time).addr(),
            (&raw mut size).addr(),
        ];
        // SAFETY: it writes only to those two. On a pipe it fails, and leaves the time at zero.
        unsafe { real(libc::SYS_getsockopt, &args) };
        Some(Duration::new(
            time.tv_sec as u64,
            time.tv_usec as u32 * 1_000,
        ))
        .filter(|time| !time.is_zero())
    };
    let attempt = || Some(call()).filter(|result| *result != error(libc::EAGAIN));
    retry(backend, &interest(file, events), timeout, attempt).unwrap_or(error(libc::EAGAIN))
}

/// One attempt. `numbers` are the calls for a socket, and for any other file.
unsafe fn transfer(
    file: File,
    [of_socket, of_other]: [c_long; 2],
    header: &mut msghdr,
    flags: c_int,
) -> c_long {
    let descriptor = file.descriptor as usize;
    // SAFETY: the caller vouches for the header.
    unsafe {
        if let Kind::Unix | Kind::Internet(_) = file.kind {
            return real(
                of_socket,
                &[
                    descriptor,
                    ptr::from_mut(header).addr(),
                    (flags | libc::MSG_DONTWAIT) as usize,
                ],
            );
        }
        without_blocking(file, || {
            real(
                of_other,
                &[descriptor, header.msg_iov.addr(), header.msg_iovlen],
            )
        })
    }
}

/// Goes on with a single buffer until it is full, as a call that blocks does. `part` gives each result.
fn whole(
    single: *mut iovec,
    mut part: impl FnMut() -> c_long,
    mut goes_on: impl FnMut() -> bool,
) -> c_long {
    let mut total = 0;
    loop {
        let result = part();
        if result <= 0 {
            return if total > 0 { total } else { result };
        }
        total += result;
        // SAFETY: it is the caller's local, and the kernel is not using it now.
        let single = unsafe { &mut *single };
        if result as usize >= single.iov_len || !goes_on() {
            return total;
        }
        single.iov_base = single.iov_base.wrapping_byte_add(result as usize);
        single.iov_len -= result as usize;
    }
}

pub(super) unsafe fn receive(
    backend: &dyn Backend,
    file: File,
    number: c_long,
    args: [usize; 6],
) -> c_long {
    // SAFETY: zeroes are an empty buffer. The caller vouches for the arguments.
    unsafe {
        let mut single = mem::zeroed();
        let (mut header, flags) = message(number, args, &mut single);
        let (buffers, wanted_name, mut room) =
            (header.msg_iov, header.msg_name, header.msg_namelen);
        let mut sender = Name::EMPTY;
        if let Kind::Internet(_) = file.kind {
            (header.msg_name, header.msg_namelen) = (sender.as_mut_ptr().cast(), Name::ROOM);
        }
        let part = || {
            let result = complete(backend, file, (libc::POLLIN, flags), || {
                transfer(
                    file,
                    [libc::SYS_recvmsg, libc::SYS_readv],
                    &mut header,
                    flags,
                )
            });
            if result != error(libc::EAGAIN) {
                backend.io(Io::Received(file.channel));
            }
            result
        };
        let waits_for_all = number == libc::SYS_recvfrom
            && flags & (libc::MSG_WAITALL | libc::MSG_PEEK) == libc::MSG_WAITALL;
        let result = whole(
            if waits_for_all {
                buffers
            } else {
                &raw mut single
            },
            part,
            || waits_for_all && blocks(file, flags),
        );
        if result < 0 {
            return result;
        }
        if let Kind::Internet(_) = file.kind {
            addresses::write(
                sockets::address_of(&sender),
                wanted_name.addr(),
                &raw mut room,
            );
            (header.msg_name, header.msg_namelen) = (wanted_name, room);
        }
        match number {
            libc::SYS_recvmsg => *(args[1] as *mut msghdr) = header,
            libc::SYS_recvfrom if args[4] != 0 => *(args[5] as *mut u32) = header.msg_namelen,
            _ => {}
        }
        result
    }
}

pub(super) unsafe fn send(
    backend: &dyn Backend,
    file: File,
    number: c_long,
    args: [usize; 6],
) -> c_long {
    // SAFETY: zeroes are an empty buffer. The caller vouches for the arguments.
    unsafe {
        let mut single = mem::zeroed();
        let (header, flags) = message(number, args, &mut single);
        let is_single = matches!(number, libc::SYS_write | libc::SYS_sendto);
        let attempt = |header: &mut msghdr| {
            transfer(file, [libc::SYS_sendmsg, libc::SYS_writev], header, flags)
        };
        let part = || {
            let result = complete(backend, file, (libc::POLLOUT, flags), || {
                sockets::send(backend, file, (header, flags), attempt)
            });
            if result != error(libc::EAGAIN) {
                backend.io(Io::Sent(file.channel));
            }
            result
        };
        whole(
            if is_single {
                header.msg_iov
            } else {
                &raw mut single
            },
            part,
            || is_single && blocks(file, flags),
        )
    }
}
