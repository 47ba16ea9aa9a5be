//! The C library's mutexes, condition variables, read-write locks and semaphores, as waits of the machine.
//!
//! Each is written here on the hooks for atomics and futexes, in the first word of the C library's
//! own object. So it orders memory, and can be preempted, as the locks of std do. Those that shared
//! libraries use stay the C library's, since their state is not restored.

use std::sync::atomic::AtomicU32;

use libc::{EAGAIN, EBUSY, EDEADLK, EPERM, ETIMEDOUT, c_int, timespec};

use super::backend::{Timeout, Waited};
use super::dispatch::enter;
use super::hooked::is_hooked;
use super::kernel::{duration, with_errno};
use super::symbols::bits32::{compare_exchange_val, exchange, fetch_add, fetch_sub, load};
use crate::Order::{Acquire, Relaxed, Release};

const FREE: u32 = 0;
const LOCKED: u32 = 1;
const CONTENDED: u32 = 2;
/// A read-write lock holds this, or else the number of its readers.
const WRITTEN: u32 = u32::MAX;

/// The start of glibc's `pthread_mutex_t`.
#[repr(C)]
struct Mutex {
    word: AtomicU32,
    /// How often more than once its owner has locked it.
    depth: std::cell::Cell<u32>,
    /// The number of its thread, plus one.
    owner: std::cell::Cell<u32>,
    _users: u32,
    kind: c_int,
}

/// How long to wait.
#[derive(Clone, Copy)]
enum Wait {
    Never,
    Until(Timeout),
    Forever,
}

/// Waits while the word has this value. Gives an error number.
fn wait(word: &AtomicU32, value: u32, how_long: Wait) -> Result<(), c_int> {
    let timeout = match how_long {
        Wait::Never => return Err(EBUSY),
        Wait::Until(timeout) => Some(timeout),
        Wait::Forever => None,
    };
    match enter(|backend| backend.wait(word, value, u32::MAX, timeout)) {
        Some(Waited::TimedOut) => Err(ETIMEDOUT),
        _ => Ok(()),
    }
}

fn wake(word: &AtomicU32, count: usize) {
    enter(|backend| backend.wake(word.as_ptr().addr(), count, u32::MAX));
}

fn until(time: &timespec) -> Wait {
    Wait::Until(Timeout::At(duration(time)))
}

fn this_thread() -> u32 {
    enter(|backend| backend.thread_number()).unwrap_or_default() + 1
}

impl Mutex {
    fn lock(&self, how_long: Wait) -> Result<(), c_int> {
        match (self.kind & 3, how_long) {
            _ if self.owner.get() != this_thread() => {}
            (libc::PTHREAD_MUTEX_RECURSIVE, _) => {
                self.depth.set(self.depth.get() + 1);
                return Ok(());
            }
            (libc::PTHREAD_MUTEX_ERRORCHECK, Wait::Until(_) | Wait::Forever) => {
                return Err(EDEADLK);
            }
            _ => {}
        }
        if compare_exchange_val(&self.word, FREE, LOCKED, Acquire, Relaxed) != FREE {
            if matches!(how_long, Wait::Never) {
                return Err(EBUSY);
            }
            while exchange(&self.word, CONTENDED, Acquire) != FREE {
                wait(&self.word, CONTENDED, how_long)?;
            }
        }
        self.owner.set(this_thread());
        Ok(())
    }

    fn unlock(&self) -> Result<(), c_int> {
        let is_checked = matches!(
            self.kind & 3,
            libc::PTHREAD_MUTEX_RECURSIVE | libc::PTHREAD_MUTEX_ERRORCHECK
        );
        if is_checked && self.owner.get() != this_thread() {
            return Err(EPERM);
        }
        if let Some(depth) = self.depth.get().checked_sub(1) {
            self.depth.set(depth);
            return Ok(());
        }
        self.owner.set(0);
        if exchange(&self.word, FREE, Release) == CONTENDED {
            wake(&self.word, 1);
        }
        Ok(())
    }
}

/// A condition variable counts its notifications.
fn await_notification(count: &AtomicU32, mutex: &Mutex, how_long: Wait) -> Result<(), c_int> {
    let before = load(count, Relaxed);
    mutex.unlock()?;
    let waited = wait(count, before, how_long);
    mutex.lock(Wait::Forever).and(waited)
}

fn notify(count: &AtomicU32, threads: usize) -> Result<(), c_int> {
    fetch_add(count, 1, Relaxed);
    wake(count, threads);
    Ok(())
}

/// Changes the word by `next`, and waits for as long as that gives none.
fn acquire(word: &AtomicU32, next: fn(u32) -> Option<u32>, how_long: Wait) -> Result<(), c_int> {
    // An update reads the latest value, where a load could read an old one.
    let mut value = fetch_add(word, 0, Relaxed);
    loop {
        value = match next(value) {
            Some(new) => match compare_exchange_val(word, value, new, Acquire, Relaxed) {
                old if old == value => return Ok(()),
                old => old,
            },
            None => wait(word, value, how_long).map(|()| fetch_add(word, 0, Relaxed))?,
        }
    }
}

fn read(lock: &AtomicU32, how_long: Wait) -> Result<(), c_int> {
    acquire(lock, |readers| readers.checked_add(1), how_long)
}

fn write(lock: &AtomicU32, how_long: Wait) -> Result<(), c_int> {
    acquire(
        lock,
        |readers| (readers == FREE).then_some(WRITTEN),
        how_long,
    )
}

fn unlock_either(lock: &AtomicU32) -> Result<(), c_int> {
    let held = if load(lock, Relaxed) == WRITTEN {
        WRITTEN
    } else {
        1
    };
    if fetch_sub(lock, held, Release) == held {
        wake(lock, usize::MAX);
    }
    Ok(())
}

fn take_permit(permits: &AtomicU32, how_long: Wait) -> Result<(), c_int> {
    let taken = acquire(permits, |permits| permits.checked_sub(1), how_long);
    taken.map_err(|error| if error == EBUSY { EAGAIN } else { error })
}

fn give_permit(permits: &AtomicU32) -> Result<(), c_int> {
    fetch_add(permits, 1, Release);
    wake(permits, 1);
    Ok(())
}

fn error_number(error: c_int) -> c_int {
    error
}

fn in_errno(error: c_int) -> c_int {
    with_errno((-error).into()) as c_int
}

/// Each function is the C library's on a thread that is not hooked. `$fail` makes its result from an error number.
macro_rules! stand_ins {
    ($fail:ident: $($name:ident($($parameter:ident: $type:ty),*) $body:expr;)*) => {$(
        #[cfg(syncpetri_twin)]
        std::arch::global_asm!(concat!(".hidden ", stringify!($name)));
        #[cfg_attr(syncpetri_twin, unsafe(no_mangle))]
        extern "C" fn $name($($parameter: $type),*) -> c_int {
            if !is_hooked() {
                // SAFETY: this is its type, and the arguments are passed on as they came.
                return unsafe { original!($name as unsafe extern "C" fn($($type),*) -> c_int)($($parameter),*) };
            }
            $body.map_or_else($fail, |()| 0)
        }
    )*};
}

stand_ins! { error_number:
    pthread_mutex_lock(mutex: &Mutex) mutex.lock(Wait::Forever);
    pthread_mutex_trylock(mutex: &Mutex) mutex.lock(Wait::Never);
    pthread_mutex_timedlock(mutex: &Mutex, time: &timespec) mutex.lock(until(time));
    pthread_mutex_unlock(mutex: &Mutex) mutex.unlock();
    pthread_cond_wait(count: &AtomicU32, mutex: &Mutex) await_notification(count, mutex, Wait::Forever);
    pthread_cond_timedwait(count: &AtomicU32, mutex: &Mutex, time: &timespec) await_notification(count, mutex, until(time));
    pthread_cond_signal(count: &AtomicU32) notify(count, 1);
    pthread_cond_broadcast(count: &AtomicU32) notify(count, usize::MAX);
    pthread_rwlock_rdlock(lock: &AtomicU32) read(lock, Wait::Forever);
    pthread_rwlock_tryrdlock(lock: &AtomicU32) read(lock, Wait::Never);
    pthread_rwlock_timedrdlock(lock: &AtomicU32, time: &timespec) read(lock, until(time));
    pthread_rwlock_wrlock(lock: &AtomicU32) write(lock, Wait::Forever);
    pthread_rwlock_trywrlock(lock: &AtomicU32) write(lock, Wait::Never);
    pthread_rwlock_timedwrlock(lock: &AtomicU32, time: &timespec) write(lock, until(time));
    pthread_rwlock_unlock(lock: &AtomicU32) unlock_either(lock);
}

stand_ins! { in_errno:
    sem_wait(permits: &AtomicU32) take_permit(permits, Wait::Forever);
    sem_trywait(permits: &AtomicU32) take_permit(permits, Wait::Never);
    sem_timedwait(permits: &AtomicU32, time: &timespec) take_permit(permits, until(time));
    sem_post(permits: &AtomicU32) give_permit(permits);
}
