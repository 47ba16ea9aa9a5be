//! The C library's functions through which a thread waits, reads the time, draws random bytes or asks for its id.

use std::time::Duration;

use libc::{c_int, c_long, c_uint, clockid_t, timespec, ucontext_t};

use super::arch::{emulation, signals};
use super::backend::Timeout;
use super::dispatch::enter;
use super::futex::futex;
use super::hooked::is_hooked;
use super::kernel::{duration, real, timespec_of, with_errno};
use super::{io, processors, resources};

/// Linux gives no real thread an id this high, so a call that is given one of ours reaches no other process.
const FIRST_THREAD_ID: c_long = 1 << 22;

/// The commands of `membarrier` that fence other threads. The rest ask, or register.
const MEMBARRIER_FENCES: c_int = libc::MEMBARRIER_CMD_GLOBAL
    | libc::MEMBARRIER_CMD_GLOBAL_EXPEDITED
    | libc::MEMBARRIER_CMD_PRIVATE_EXPEDITED
    | libc::MEMBARRIER_CMD_PRIVATE_EXPEDITED_SYNC_CORE;

/// Makes a system call, or has the machine stand in for it. An error comes back negated.
///
/// # Safety
/// The arguments must be valid for that call.
#[inline(never)]
pub(super) unsafe fn call(number: c_long, args: [usize; 6]) -> c_long {
    emulation::check_call(number, args);
    let [first, second, third, ..] = args;
    // SAFETY: each pointer is used as the kernel would use it.
    unsafe {
        let ours = match number {
            _ if !is_hooked() => None,
            libc::SYS_futex => enter(|backend| futex(backend, args)),
            libc::SYS_sched_yield => enter(|backend| backend.yield_now()).map(|()| 0),
            libc::SYS_clock_gettime => enter(|backend| backend.now()).map(|now| {
                (second as *mut timespec).write(timespec_of(now));
                0
            }),
            libc::SYS_nanosleep => sleep(Timeout::After(duration(&*(first as *const _)))),
            libc::SYS_clock_nanosleep if second as c_int & libc::TIMER_ABSTIME == 0 => {
                sleep(Timeout::After(duration(&*(third as *const _))))
            }
            libc::SYS_clock_nanosleep => sleep(Timeout::At(duration(&*(third as *const _)))),
            libc::SYS_getrandom if second > 0 => {
                let bytes = std::slice::from_raw_parts_mut(first as *mut u8, second);
                enter(|backend| backend.random(bytes)).map(|()| second as c_long)
            }
            libc::SYS_sched_getaffinity => Some(processors::affinity(second, third as *mut u8)),
            libc::SYS_gettid => {
                enter(|backend| FIRST_THREAD_ID + c_long::from(backend.thread_number()))
            }
            libc::SYS_mmap
            | libc::SYS_munmap
            | libc::SYS_mremap
            | libc::SYS_chdir
            | libc::SYS_fchdir => Some(resources::change(number, args)),
            libc::SYS_membarrier if first as c_int & MEMBARRIER_FENCES != 0 => {
                enter(|backend| backend.fence_all());
                None
            }
            _ => enter(|backend| io::call(backend, number, args)).flatten(),
        };
        ours.unwrap_or_else(|| real(number, &args))
    }
}

/// Does the same for a thread that a signal has stopped at a system call.
///
/// # Safety
/// Its registers must hold valid arguments for that call.
pub(super) unsafe fn call_for(context: &mut ucontext_t) {
    let (number, args) = signals::system_call(context);
    // SAFETY: the caller vouches for them.
    signals::set_call_result(context, unsafe { call(number, args) });
}

#[inline(always)]
fn sleep(timeout: Timeout) -> Option<c_long> {
    enter(|backend| backend.sleep(timeout)).map(|()| 0)
}

interpose! {
    // The real one is variadic, which on both processors passes integers in the same way.
    unsafe extern "C" fn syscall(number: c_long, a: usize, b: usize, c: usize, d: usize, e: usize, f: usize) -> c_long {
        // SAFETY: the caller vouches for the arguments, as it would to the C library.
        with_errno(unsafe { call(number, [a, b, c, d, e, f]) })
    }

    extern "C" fn sched_yield() -> c_int {
        // SAFETY: it takes no arguments.
        unsafe { call(libc::SYS_sched_yield, [0; 6]) as c_int }
    }

    extern "C" fn gettid() -> c_int {
        // SAFETY: it takes no arguments.
        unsafe { call(libc::SYS_gettid, [0; 6]) as c_int }
    }

    unsafe extern "C" fn clock_gettime(clock: clockid_t, time: *mut timespec) -> c_int {
        type Read = unsafe extern "C" fn(clockid_t, *mut timespec) -> c_int;
        // SAFETY: the caller passes room for a time. The original needs no system call.
        unsafe {
            if !is_hooked() {
                return original!(clock_gettime as Read)(clock, time);
            }
            syscall(libc::SYS_clock_gettime, clock as usize, time as usize, 0, 0, 0, 0) as c_int
        }
    }

    // Unlike the others, it returns its error.
    unsafe extern "C" fn clock_nanosleep(clock: clockid_t, flags: c_int, time: usize, left: usize) -> c_int {
        // SAFETY: the caller passes a time, and null or room for the time that is left.
        -unsafe { call(libc::SYS_clock_nanosleep, [clock as usize, flags as usize, time, left, 0, 0]) } as c_int
    }

    unsafe extern "C" fn nanosleep(time: usize, left: usize) -> c_int {
        // SAFETY: the caller passes a time, and null or room for the time that is left.
        unsafe { syscall(libc::SYS_nanosleep, time, left, 0, 0, 0, 0) as c_int }
    }

    unsafe extern "C" fn getrandom(bytes: usize, length: usize, flags: c_uint) -> c_long {
        // SAFETY: the caller passes room for so many bytes.
        unsafe { syscall(libc::SYS_getrandom, bytes, length, flags as usize, 0, 0, 0) }
    }

    unsafe extern "C" fn gettimeofday(time: Option<&mut libc::timeval>, _zone: usize) -> c_int {
        let now = time_of_day();
        if let Some(time) = time {
            (time.tv_sec, time.tv_usec) = (now.tv_sec, now.tv_nsec / 1_000);
        }
        0
    }

    unsafe extern "C" fn time(copy: Option<&mut libc::time_t>) -> libc::time_t {
        let seconds = time_of_day().tv_sec;
        if let Some(copy) = copy {
            *copy = seconds;
        }
        seconds
    }
}

fn time_of_day() -> timespec {
    let mut now = timespec_of(Duration::ZERO);
    // SAFETY: it writes only that.
    unsafe { clock_gettime(libc::CLOCK_REALTIME, &mut now) };
    now
}
