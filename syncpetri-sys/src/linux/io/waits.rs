//! Waits until descriptors are ready.

use std::time::Duration;
use std::{mem, slice};

use libc::{c_int, c_long, c_short, epoll_event, pollfd, timespec};

use super::table::{File, table};
use super::timers;
use crate::backend::{Backend, Io};
use crate::linux::arch::calls;
use crate::linux::kernel::{duration, real};

pub(super) fn interest(file: File, events: c_short) -> [pollfd; 1] {
    [pollfd {
        fd: file.descriptor,
        events,
        revents: 0,
    }]
}

/// Whether any of these has one of its events now.
pub fn is_ready(files: &mut [pollfd]) -> bool {
    poll_for(files, 0)
}

fn poll_for(files: &mut [pollfd], milliseconds: c_int) -> bool {
    // SAFETY: it writes only to these entries.
    unsafe {
        real(
            calls::SYS_poll,
            &[
                files.as_mut_ptr().addr(),
                files.len(),
                milliseconds as usize,
            ],
        ) > 0
    }
}

/// If this process has children, waits in real time for them to make one of these ready.
pub fn await_children(files: &mut [pollfd], timeout: Option<Duration>) {
    let flags = libc::WEXITED | libc::WNOHANG | libc::WNOWAIT;
    // SAFETY: zeroes are a valid answer, which the call only fills in. It reaps no child.
    if unsafe { libc::waitid(libc::P_ALL, 0, &mut mem::zeroed(), flags) } == 0 {
        let milliseconds = timeout.and_then(|timeout| timeout.as_millis().try_into().ok());
        poll_for(files, milliseconds.unwrap_or(-1));
    }
}

/// Makes attempts until one gives a result, and waits for `files` between them. None after the timeout.
///
/// `timeout` is asked only if the first attempt fails. Without a limit, it gives none.
pub(super) fn retry(
    backend: &dyn Backend,
    files: &[pollfd],
    timeout: impl FnOnce() -> Option<Duration>,
    mut attempt: impl FnMut() -> Option<c_long>,
) -> Option<c_long> {
    let mut attempt = || {
        backend.io(Io::Begin);
        timers::fire(backend);
        attempt().or_else(|| {
            backend.io(Io::Looked);
            None
        })
    };
    if let Some(result) = attempt() {
        return Some(result);
    }
    let deadline = timeout().map(|timeout| backend.clock().saturating_add(timeout));
    while deadline.is_none_or(|deadline| backend.clock() < deadline) {
        let earliest = deadline.into_iter().chain(timers::next_deadline()).min();
        backend.await_io(files, earliest);
        if let Some(result) = attempt() {
            return Some(result);
        }
    }
    None
}

/// The limit that a call gives in milliseconds, or as a pointer if it is `precise`.
unsafe fn limit(argument: usize, is_precise: bool) -> Option<Duration> {
    if is_precise {
        // SAFETY: the caller passes null or a time.
        return unsafe { (argument as *const timespec).as_ref() }.map(duration);
    }
    u64::try_from(argument as c_int)
        .ok()
        .map(Duration::from_millis)
}

pub(super) unsafe fn poll(
    backend: &dyn Backend,
    number: c_long,
    [start, count, timeout, ..]: [usize; 6],
) -> c_long {
    let files = || match count {
        0 => &[][..],
        // SAFETY: the caller passes so many entries, and a limit.
        _ => unsafe { slice::from_raw_parts(start as *const pollfd, count) },
    };
    // SAFETY: as above.
    let timeout = || unsafe { limit(timeout, number == libc::SYS_ppoll) };
    // SAFETY: as above.
    let attempt =
        || Some(unsafe { real(calls::SYS_poll, &[start, count]) }).filter(|ready| *ready != 0);
    let wanted = files().to_vec();
    let result = retry(backend, &wanted, timeout, attempt).unwrap_or(0);
    for ready in files()
        .iter()
        .filter(|file| result > 0 && file.revents != 0)
    {
        let file = table().file(ready.fd);
        backend.io(file.map_or(Io::Looked, |file| Io::Received(file.channel)));
    }
    result
}

/// `epoll_ctl` has succeeded.
pub(super) unsafe fn note_interest(epoll: File, [_, operation, target, event, ..]: [usize; 6]) {
    let mut table = table();
    let Some(target) = table
        .file(target as c_int)
        .filter(|_| operation as c_int != libc::EPOLL_CTL_DEL)
    else {
        return;
    };
    // SAFETY: the kernel has just read it.
    let interest = (
        epoll.channel,
        unsafe { (event as *const epoll_event).read_unaligned() }.u64,
        target.channel,
    );
    if !table.interests.contains(&interest) {
        table.interests.push(interest);
    }
}

pub(super) unsafe fn epoll(
    backend: &dyn Backend,
    epoll: File,
    number: c_long,
    args: [usize; 6],
) -> c_long {
    // SAFETY: the caller passes room for the events, and a limit.
    let timeout = || unsafe { limit(args[3], number == libc::SYS_epoll_pwait2) };
    // SAFETY: as above.
    let attempt =
        || Some(unsafe { real(calls::SYS_epoll_wait, &args[..3]) }).filter(|ready| *ready != 0);
    let result = retry(backend, &interest(epoll, libc::POLLIN), timeout, attempt).unwrap_or(0);
    for position in 0..result.max(0) as usize {
        // SAFETY: the kernel has just written it.
        let data = unsafe {
            (args[1] as *const epoll_event)
                .add(position)
                .read_unaligned()
        }
        .u64;
        let table = table();
        let matching = table
            .interests
            .iter()
            .filter(|(own, own_data, _)| (*own, *own_data) == (epoll.channel, data));
        let channels: Vec<_> = matching
            .map(|(.., channel)| *channel)
            .chain([epoll.channel])
            .collect();
        drop(table);
        channels
            .into_iter()
            .for_each(|channel| backend.io(Io::Received(channel)));
    }
    result
}
