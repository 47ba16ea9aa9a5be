//! The C library's functions through which a thread waits or reads the time.
//!
//! Defined in the binary, they take the place of the C library's for all Rust code, std included.

use std::arch::asm;
use std::sync::OnceLock;
use std::sync::atomic::AtomicU32;
use std::time::Duration;

use libc::{c_int, c_long, clockid_t, timespec};

static KERNEL: OnceLock<&'static dyn Kernel> = OnceLock::new();

/// Stands in for the operating system. A method gives none for a thread that it does not control.
pub trait Kernel: Sync {
    /// Blocks if `word` holds `expected`.
    fn wait(&self, word: &AtomicU32, expected: u32, timeout: Option<Timeout>) -> Option<Waited>;
    /// Wakes at most `count` of the threads that wait at `address`, and says how many.
    fn wake(&self, address: usize, count: usize) -> Option<usize>;
    /// Lets another thread run.
    fn yield_now(&self) -> Option<()>;
    /// Blocks until the timeout.
    fn sleep(&self, timeout: Timeout) -> Option<()>;
    /// The time, on every clock.
    fn now(&self) -> Option<Duration>;
}

/// When a wait gives up.
#[derive(Clone, Copy, Debug)]
pub enum Timeout {
    /// This long from now.
    After(Duration),
    /// At this time.
    At(Duration),
}

/// How a wait ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Waited {
    /// By a wake.
    Woken,
    /// At once, since the word held another value.
    Changed,
    /// By its timeout.
    TimedOut,
}

/// Sets the kernel of the whole process. Only the first call counts.
pub fn substitute(kernel: &'static dyn Kernel) {
    KERNEL.get_or_init(|| kernel);
}

/// Really blocks if `word` holds `expected`, and touches no thread-local, not even `errno`.
pub fn real_wait(word: &AtomicU32, expected: u32) {
    real_futex(word, libc::FUTEX_WAIT, expected);
}

/// Ends every [`real_wait`] on `word`, and touches no thread-local.
pub fn real_wake(word: &AtomicU32) {
    real_futex(word, libc::FUTEX_WAKE, c_int::MAX as u32);
}

fn real_futex(word: &AtomicU32, command: c_int, value: u32) {
    let command = command | libc::FUTEX_PRIVATE_FLAG;
    let args = [word.as_ptr() as usize, command as usize, value as usize];
    // SAFETY: these two commands read only `word`, and a null timeout means none.
    unsafe { real(libc::SYS_futex, &args) };
}

/// A system call. An error comes back negated.
///
/// # Safety
/// The arguments must be valid for that call.
pub unsafe fn real(number: c_long, args: &[usize]) -> c_long {
    let arg = |position: usize| args.get(position).copied().unwrap_or(0);
    let result;
    // SAFETY: this is Linux's calling convention on x86-64; the caller vouches for the rest.
    unsafe {
        asm!(
            "syscall",
            inlateout("rax") number => result,
            in("rdi") arg(0), in("rsi") arg(1), in("rdx") arg(2),
            in("r10") arg(3), in("r8") arg(4), in("r9") arg(5),
            lateout("rcx") _, lateout("r11") _,
            options(nostack),
        );
    }
    result
}

/// Turns a system call's result into the C library's.
fn with_errno(result: c_long) -> c_long {
    if !(-4095..0).contains(&result) {
        return result;
    }
    // SAFETY: it is this thread's `errno`.
    unsafe { *libc::__errno_location() = -result as c_int };
    -1
}

fn duration(time: &timespec) -> Duration {
    Duration::from_secs(time.tv_sec.max(0) as u64) + Duration::from_nanos(time.tv_nsec as u64)
}

/// # Safety
/// The arguments must be valid for the `futex` system call.
unsafe fn futex([word, command, value, timeout, ..]: [usize; 6]) -> Option<c_long> {
    let kernel = KERNEL.get()?;
    let command = command as c_int & !(libc::FUTEX_PRIVATE_FLAG | libc::FUTEX_CLOCK_REALTIME);
    let timeout_from = match command {
        libc::FUTEX_WAIT => Timeout::After,
        libc::FUTEX_WAIT_BITSET => Timeout::At,
        libc::FUTEX_WAKE | libc::FUTEX_WAKE_BITSET => {
            // With nobody of ours waiting, the real call may still have a thread to wake.
            let woken = kernel.wake(word, value as u32 as usize)?;
            return (woken > 0).then_some(woken as c_long);
        }
        _ => return None,
    };
    // SAFETY: a wait is given a live word, and a timeout that is null or valid.
    let (word, timeout) = unsafe { (&*(word as *const _), (timeout as *const timespec).as_ref()) };
    let timeout = timeout.map(duration).map(timeout_from);
    Some(match kernel.wait(word, value as u32, timeout)? {
        Waited::Woken => 0,
        Waited::Changed => (-libc::EAGAIN).into(),
        Waited::TimedOut => (-libc::ETIMEDOUT).into(),
    })
}

macro_rules! export {
    ($($function:item)*) => {$(
        #[cfg_attr(syncpetri_preempt, unsafe(no_mangle))]
        #[cfg_attr(not(syncpetri_preempt), allow(dead_code))]
        $function
    )*};
}

export! {
    // The real one is variadic, which on x86-64 passes integers in the same way.
    unsafe extern "C" fn syscall(number: c_long, a: usize, b: usize, c: usize, d: usize, e: usize, f: usize) -> c_long {
        let args = [a, b, c, d, e, f];
        // SAFETY: the caller vouches for the arguments, as it would to the C library.
        with_errno(unsafe {
            let ours = if number == libc::SYS_futex { futex(args) } else { None };
            ours.unwrap_or_else(|| real(number, &args))
        })
    }

    extern "C" fn sched_yield() -> c_int {
        if KERNEL.get().and_then(|kernel| kernel.yield_now()).is_none() {
            // SAFETY: it takes no arguments.
            unsafe { real(libc::SYS_sched_yield, &[]) };
        }
        0
    }

    unsafe extern "C" fn clock_gettime(clock: clockid_t, time: *mut timespec) -> c_int {
        let Some(now) = KERNEL.get().and_then(|kernel| kernel.now()) else {
            // SAFETY: the caller passes room for a time.
            return with_errno(unsafe { real(libc::SYS_clock_gettime, &[clock as usize, time as usize]) }) as c_int;
        };
        // SAFETY: the caller passes room for a time.
        unsafe { time.write(timespec { tv_sec: now.as_secs() as _, tv_nsec: now.subsec_nanos().into() }) };
        0
    }

    // Unlike the others, it returns its error.
    unsafe extern "C" fn clock_nanosleep(clock: clockid_t, flags: c_int, time: *const timespec, left: *mut timespec) -> c_int {
        // SAFETY: the caller passes a time.
        let length = duration(unsafe { &*time });
        let timeout = if flags & libc::TIMER_ABSTIME == 0 { Timeout::After } else { Timeout::At };
        if KERNEL.get().and_then(|kernel| kernel.sleep(timeout(length))).is_some() {
            return 0;
        }
        let args = [clock as usize, flags as usize, time as usize, left as usize];
        // SAFETY: the caller passes null, or room for the time that is left.
        -unsafe { real(libc::SYS_clock_nanosleep, &args) } as c_int
    }

    unsafe extern "C" fn nanosleep(time: *const timespec, left: *mut timespec) -> c_int {
        // SAFETY: it asks the same of its arguments.
        let error = unsafe { clock_nanosleep(libc::CLOCK_MONOTONIC, 0, time, left) };
        with_errno((-error).into()) as c_int
    }
}
