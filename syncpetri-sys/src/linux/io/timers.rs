//! A timerfd on the machine's clock. To the kernel it is an eventfd, to which each expiry adds one.

use std::time::Duration;

use libc::{c_int, c_long, itimerspec};

use super::table::{File, Kind, table};
use super::waits::{interest, is_ready};
use crate::backend::{Backend, Io};
use crate::linux::kernel::{duration, real, timespec_of};

#[derive(Clone, Copy, Default)]
pub(super) struct Timer {
    deadline: Option<Duration>,
    interval: Duration,
}

/// The flags of the two calls are the same.
pub(super) fn create(flags: c_int) -> c_long {
    let mut table = table();
    table.timers.push(Timer::default());
    let kind = Kind::Timer(table.timers.len() - 1);
    // SAFETY: it touches no memory.
    table.open(
        unsafe { real(libc::SYS_eventfd2, &[0, flags as usize]) },
        kind,
    )
}

pub(super) fn next_deadline() -> Option<Duration> {
    table()
        .timers
        .iter()
        .filter_map(|timer| timer.deadline)
        .min()
}

/// Makes each timer ready whose time has come.
pub(super) fn fire(backend: &dyn Backend) {
    let now = backend.clock();
    let mut table = table();
    let mut has_fired = false;
    for position in 0..table.timers.len() {
        let Timer { deadline, interval } = table.timers[position];
        let Some(late) = deadline.and_then(|deadline| now.checked_sub(deadline)) else {
            continue;
        };
        let file = table.find(Kind::Timer(position));
        let more = late
            .as_nanos()
            .checked_div(interval.as_nanos())
            .filter(|_| file.is_some());
        let until_next = |more: u128| {
            Duration::from_nanos(((more + 1) * interval.as_nanos() - late.as_nanos()) as u64)
        };
        table.timers[position].deadline = more.map(|more| now + until_next(more));
        if let Some(file) = file {
            let expiries = more.unwrap_or(0) as u64 + 1;
            // SAFETY: it reads those eight bytes.
            unsafe {
                real(
                    libc::SYS_write,
                    &[file.descriptor as usize, (&raw const expiries).addr(), 8],
                )
            };
            has_fired = true;
        }
    }
    drop(table);
    if has_fired {
        backend.io(Io::Changed);
    }
}

/// `timerfd_settime` or `timerfd_gettime`.
pub(super) unsafe fn call(
    backend: &dyn Backend,
    file: File,
    number: c_long,
    [_, second, new, old, ..]: [usize; 6],
) -> Option<c_long> {
    let Kind::Timer(position) = file.kind else {
        return None;
    };
    backend.io(Io::Begin);
    fire(backend);
    let (now, timer) = (backend.clock(), table().timers[position]);
    let sets = number == libc::SYS_timerfd_settime;
    let old = if sets { old } else { second } as *mut itimerspec;
    // SAFETY: the caller passes the new setting, and null or room for the old one.
    let (new, old) = unsafe { (sets.then(|| *(new as *const itimerspec)), old.as_mut()) };
    if let Some(old) = old {
        old.it_interval = timespec_of(timer.interval);
        old.it_value = timespec_of(timer.deadline.unwrap_or(now) - now);
    }
    let Some(new) = new else {
        backend.io(Io::Looked);
        return Some(0);
    };
    if is_ready(&mut interest(file, libc::POLLIN)) {
        let mut expiries = 0_u64;
        // SAFETY: it writes those eight bytes.
        unsafe {
            real(
                libc::SYS_read,
                &[file.descriptor as usize, (&raw mut expiries).addr(), 8],
            )
        };
    }
    let start = if second as c_int & libc::TFD_TIMER_ABSTIME == 0 {
        now
    } else {
        Duration::ZERO
    };
    let value = Some(duration(&new.it_value)).filter(|value| !value.is_zero());
    let deadline = value.map(|value| start.saturating_add(value));
    table().timers[position] = Timer {
        deadline,
        interval: duration(&new.it_interval),
    };
    backend.io(if deadline == timer.deadline {
        Io::Changed
    } else {
        Io::Rearmed
    });
    Some(0)
}
