//! The C library's functions that start and join threads.

use std::cell::Cell;
use std::mem::MaybeUninit;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use libc::{c_int, c_void, pthread_attr_t, pthread_t};

use super::dispatch::enter;

/// A thread, as the C library names it.
pub type ThreadId = pthread_t;
/// What a thread of the C library's runs.
pub type Routine = extern "C" fn(*mut c_void) -> *mut c_void;

type Destructor = unsafe extern "C" fn(*mut c_void);
type Create =
    unsafe extern "C" fn(*mut pthread_t, *const pthread_attr_t, Routine, *mut c_void) -> c_int;

/// What glibc gives a thread that asks for no size.
const DEFAULT_STACK: usize = 8 << 20;

/// glibc's limits on keys, and on how often it goes through their destructors.
const MAX_KEYS: usize = 1_024;
const DESTRUCTOR_ROUNDS: usize = 4;

/// For each of the first `KEYS` keys of thread-specific data, the address of its destructor.
static DESTRUCTORS: [AtomicUsize; MAX_KEYS] = [const { AtomicUsize::new(0) }; MAX_KEYS];
static KEYS: AtomicUsize = AtomicUsize::new(0);
static UNCONTROLLED: AtomicUsize = AtomicUsize::new(0);

thread_local! {
    /// Whether the engine has started this thread, and it has yet to ask where its stack is.
    static IS_STARTING: Cell<bool> = const { Cell::new(false) };
}

unsafe extern "C" {
    fn pthread_attr_getdetachstate(attributes: *const pthread_attr_t, state: *mut c_int) -> c_int;
}

/// The code of a thread that the library starts.
pub struct Start {
    routine: Routine,
    argument: usize,
}

impl Start {
    /// Runs it and then the destructors of this thread's thread-locals. Gives its result.
    pub fn run(self) -> usize {
        IS_STARTING.set(true);
        let result = (self.routine)(self.argument as *mut c_void);
        destroy_thread_locals();
        result as usize
    }
}

/// Runs the destructors that glibc would when this thread ends.
pub fn destroy_thread_locals() {
    // SAFETY: this is its type. It takes each destructor off the list, so none runs twice.
    unsafe { original!(c"__call_tls_dtors" as unsafe extern "C" fn())() };
    let keys = &DESTRUCTORS[..KEYS.load(Relaxed)];
    for _ in 0..DESTRUCTOR_ROUNDS {
        for (key, destructor) in (0..).zip(keys) {
            // SAFETY: any number may be asked for as a key. What is stored is null or a destructor,
            // which is given the value as glibc would give it.
            unsafe {
                let value = libc::pthread_getspecific(key);
                let destructor: Option<Destructor> = std::mem::transmute(destructor.load(Relaxed));
                if !value.is_null() {
                    libc::pthread_setspecific(key, std::ptr::null());
                    destructor.inspect(|destructor| destructor(value));
                }
            }
        }
    }
}

/// How many threads have been started by threads that were not hooked.
pub fn uncontrolled() -> usize {
    UNCONTROLLED.load(Relaxed)
}

/// Starts a real thread that is not counted. Gives an error number.
///
/// # Safety
/// As for `pthread_create`.
pub unsafe fn create_real(
    thread: *mut pthread_t,
    attributes: *const pthread_attr_t,
    routine: Routine,
    argument: *mut c_void,
) -> c_int {
    // SAFETY: this is its type, and the caller vouches for the arguments.
    unsafe { original!(c"pthread_create" as Create)(thread, attributes, routine, argument) }
}

interpose! {
    unsafe extern "C" fn pthread_create(thread: *mut pthread_t, attributes: *const pthread_attr_t, routine: Routine, argument: *mut c_void) -> c_int {
        let mut stack = DEFAULT_STACK;
        let mut state = libc::PTHREAD_CREATE_JOINABLE;
        // SAFETY: the caller passes room for the thread, and attributes that are null or valid.
        unsafe {
            if !attributes.is_null() {
                libc::pthread_attr_getstacksize(attributes, &mut stack);
                pthread_attr_getdetachstate(attributes, &mut state);
            }
            let start = Start { routine, argument: argument as usize };
            let detached = state == libc::PTHREAD_CREATE_DETACHED;
            if let Some(id) = enter(|engine| engine.spawn(start, stack, detached)) {
                thread.write(id);
                return 0;
            }
            UNCONTROLLED.fetch_add(1, Relaxed);
            create_real(thread, attributes, routine, argument)
        }
    }

    // std asks this first in each thread, and files the answer under a global lock. That would order
    // the thread after all that have ended, and hide races. The answer is not the fiber's stack anyway.
    unsafe extern "C" fn pthread_getattr_np(thread: pthread_t, attributes: *mut pthread_attr_t) -> c_int {
        type Original = unsafe extern "C" fn(pthread_t, *mut pthread_attr_t) -> c_int;
        if IS_STARTING.replace(false) {
            return libc::ENOSYS;
        }
        // SAFETY: this is its type, and the caller vouches for the arguments.
        unsafe { original!(c"pthread_getattr_np" as Original)(thread, attributes) }
    }

    unsafe extern "C" fn pthread_key_create(key: *mut libc::pthread_key_t, destructor: usize) -> c_int {
        type Original = unsafe extern "C" fn(*mut libc::pthread_key_t, usize) -> c_int;
        // SAFETY: this is its type, and the caller passes room for the key.
        unsafe {
            let error = original!(c"pthread_key_create" as Original)(key, destructor);
            if error == 0 && let Some(slot) = DESTRUCTORS.get(*key as usize) {
                slot.store(destructor, Relaxed);
                KEYS.fetch_max(*key as usize + 1, Relaxed);
            }
            error
        }
    }

    unsafe extern "C" fn pthread_join(thread: pthread_t, result: *mut MaybeUninit<usize>) -> c_int {
        type Join = unsafe extern "C" fn(pthread_t, *mut MaybeUninit<usize>) -> c_int;
        // SAFETY: this is its type, and the caller passes null or room for the result.
        unsafe {
            let Some(value) = enter(|engine| engine.join(thread)).flatten() else {
                return original!(c"pthread_join" as Join)(thread, result);
            };
            if let Some(result) = result.as_mut() {
                result.write(value);
            }
        }
        0
    }

    unsafe extern "C" fn pthread_detach(thread: pthread_t) -> c_int {
        if enter(|engine| engine.detach(thread)) == Some(true) {
            return 0;
        }
        // SAFETY: this is its type, and the caller vouches for the thread.
        unsafe { original!(c"pthread_detach" as unsafe extern "C" fn(pthread_t) -> c_int)(thread) }
    }
}
