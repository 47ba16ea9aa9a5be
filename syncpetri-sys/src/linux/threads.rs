//! The C library's functions that start, join and name threads.

use std::cell::Cell;
use std::ffi::CStr;
use std::mem::MaybeUninit;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use libc::{c_char, c_int, c_void, pthread_attr_t, pthread_t};

use super::backend::{Routine, Start};
use super::dispatch::enter;
use super::{arcs, fiber, thread_exit};

type Create =
    unsafe extern "C" fn(*mut pthread_t, *const pthread_attr_t, Routine, *mut c_void) -> c_int;

/// What glibc gives a thread that asks for no size.
const DEFAULT_STACK: usize = 8 << 20;

persistent! {
    static UNCONTROLLED: AtomicUsize = AtomicUsize::new(0);
    /// The routine with which std starts each of its threads.
    static STD_ROOT: AtomicUsize = AtomicUsize::new(0);
}

thread_local! {
    /// The routine that this fiber runs, if the program has started it as a thread.
    static ROOT: Cell<usize> = const { Cell::new(0) };
    static IS_STARTING_HOST: Cell<bool> = const { Cell::new(false) };
}

unsafe extern "C" {
    fn pthread_attr_getdetachstate(attributes: *const pthread_attr_t, state: *mut c_int) -> c_int;
}

/// Runs a thread that the program has started, and then its destructors. Gives its result.
pub fn run(start: Start) -> usize {
    ROOT.set(start.routine as usize);
    let result = (start.routine)(start.argument as *mut c_void);
    thread_exit::run_destructors();
    result as usize
}

/// The outermost function of this fiber, if the program has started it through std.
pub(super) fn std_root() -> Option<usize> {
    Some(ROOT.get()).filter(|root| *root != 0 && *root == STD_ROOT.load(Relaxed))
}

/// Runs `spawn`, which starts a host through std, and notes the routine that it does that with.
pub(super) fn learn_std_root<T>(spawn: impl FnOnce() -> T) -> T {
    IS_STARTING_HOST.set(true);
    let spawned = spawn();
    IS_STARTING_HOST.set(false);
    spawned
}

/// How many threads have been started by threads that were not hooked.
pub(crate) fn uncontrolled() -> usize {
    UNCONTROLLED.load(Relaxed)
}

/// Starts a real thread that is not counted. Gives an error number.
///
/// # Safety
/// As for `pthread_create`.
pub(super) unsafe fn create_real(
    thread: *mut pthread_t,
    attributes: *const pthread_attr_t,
    routine: Routine,
    argument: *mut c_void,
) -> c_int {
    // SAFETY: this is its type, and the caller vouches for the arguments.
    unsafe { original!(pthread_create as Create)(thread, attributes, routine, argument) }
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
            let is_stds = routine as usize == STD_ROOT.load(Relaxed);
            let scope = is_stds.then(arcs::note_spawn).flatten();
            let start = Start { routine, argument: argument as usize, scope };
            let detached = state == libc::PTHREAD_CREATE_DETACHED;
            let has_room = || stack <= DEFAULT_STACK || fiber::can_have_stack(stack);
            if let Some(id) = enter(|backend| has_room().then(|| backend.spawn(start, stack, detached))) {
                let Some(id) = id else { return libc::EAGAIN };
                thread.write(id);
                return 0;
            }
            if IS_STARTING_HOST.get() {
                STD_ROOT.store(routine as usize, Relaxed);
            } else {
                UNCONTROLLED.fetch_add(1, Relaxed);
            }
            create_real(thread, attributes, routine, argument)
        }
    }

    unsafe extern "C" fn pthread_join(thread: pthread_t, result: *mut MaybeUninit<usize>) -> c_int {
        type Join = unsafe extern "C" fn(pthread_t, *mut MaybeUninit<usize>) -> c_int;
        // SAFETY: this is its type, and the caller passes null or room for the result.
        unsafe {
            let Some(value) = enter(|backend| backend.join(thread)).flatten() else {
                return original!(pthread_join as Join)(thread, result);
            };
            if let Some(result) = result.as_mut() {
                result.write(value);
            }
        }
        0
    }

    unsafe extern "C" fn pthread_setname_np(thread: pthread_t, name: *const c_char) -> c_int {
        type Rename = unsafe extern "C" fn(pthread_t, *const c_char) -> c_int;
        // SAFETY: this is its type, and the caller passes a thread and a string.
        unsafe {
            let is_own = thread == libc::pthread_self();
            let named = enter(|backend| is_own.then(|| backend.named(&CStr::from_ptr(name).to_string_lossy())));
            // The real one would name the thread that runs all the fibers.
            named.map_or_else(|| original!(pthread_setname_np as Rename)(thread, name), |_| 0)
        }
    }

    unsafe extern "C" fn pthread_detach(thread: pthread_t) -> c_int {
        if enter(|backend| backend.detach(thread)) == Some(true) {
            return 0;
        }
        // SAFETY: this is its type, and the caller vouches for the thread.
        unsafe { original!(pthread_detach as unsafe extern "C" fn(pthread_t) -> c_int)(thread) }
    }
}
