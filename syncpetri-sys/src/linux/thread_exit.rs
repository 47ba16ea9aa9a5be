//! The destructors that run when a thread ends: of `thread_local!`s, and of the C library's keys.
//!
//! A fiber's host never ends, and an execution may stop anywhere. So the destructors are listed
//! here and not in the C library, where they would be left over for the next execution.

use std::cell::Cell;
use std::ptr;
use std::sync::{Mutex, MutexGuard, PoisonError};

use libc::{c_int, c_void, pthread_key_t};

use super::arch::cpu::thread_pointer;
use super::hooked::Suspended;
use super::program;

type Destructor = unsafe extern "C" fn(*mut c_void);

/// How often glibc goes through the keys, since a destructor may set one again.
const KEY_ROUNDS: usize = 4;

persistent! {
    static LISTS: Mutex<Lists> = Mutex::new(Lists {
        thread_locals: Vec::new(),
        keys: Vec::new(),
    });
}

thread_local! {
    static IS_FIBER: Cell<bool> = const { Cell::new(false) };
}

struct Lists {
    /// Oldest first, each with the thread pointer of its owner and the address of its value.
    thread_locals: Vec<(usize, Destructor, usize)>,
    /// Those that the program has made.
    keys: Vec<Key>,
}

#[derive(Clone, Copy)]
struct Key {
    key: pthread_key_t,
    destructor: Option<Destructor>,
    /// Whether the running execution has made it. The static that holds it is about to be restored.
    is_new: bool,
}

fn with_lists<T>(act: impl FnOnce(&mut Lists) -> T) -> T {
    let _unhooked = Suspended::begin();
    let mut lists: MutexGuard<'_, _> = LISTS.lock().unwrap_or_else(PoisonError::into_inner);
    act(&mut lists)
}

/// A fiber starts on this thread's thread-locals.
pub fn begin_fiber() {
    IS_FIBER.set(true);
    with_lists(|lists| {
        for Key { key, .. } in &lists.keys {
            // SAFETY: the key is valid, and any value is of a thread that has gone.
            unsafe { libc::pthread_setspecific(*key, ptr::null()) };
        }
    });
}

/// Runs the destructors that glibc would if this fiber's thread ended.
pub fn run_destructors() {
    let own = thread_pointer();
    let take_latest = |lists: &mut Lists| {
        let position = lists
            .thread_locals
            .iter()
            .rposition(|entry| entry.0 == own)?;
        Some(lists.thread_locals.remove(position))
    };
    while let Some((_, destructor, value)) = with_lists(take_latest) {
        // SAFETY: it was registered for this value, and is off the list.
        unsafe { destructor(value as *mut c_void) };
    }
    for _ in 0..KEY_ROUNDS {
        let mut next = 0;
        while let Some((destructor, value)) = with_lists(|lists| take_value(&lists.keys, &mut next))
        {
            // SAFETY: it is given the value as glibc would give it.
            unsafe { destructor(value) };
        }
        if next == 0 {
            break;
        }
    }
}

/// Takes this thread's first value that has a destructor, from position `next` on, and moves `next` past it.
fn take_value(keys: &[Key], next: &mut usize) -> Option<(Destructor, *mut c_void)> {
    for (position, key) in keys.iter().enumerate().skip(*next) {
        // SAFETY: the key is valid.
        unsafe {
            let value = libc::pthread_getspecific(key.key);
            if let Some(destructor) = key.destructor.filter(|_| !value.is_null()) {
                libc::pthread_setspecific(key.key, ptr::null());
                *next = position + 1;
                return Some((destructor, value));
            }
        }
    }
    None
}

/// Drops what the execution that has ended still had listed.
pub(super) fn forget_execution() {
    with_lists(|lists| {
        lists.thread_locals.clear();
        for Key { key, .. } in lists.keys.extract_if(.., |key| key.is_new) {
            // SAFETY: the key is valid, and nothing holds it any more.
            unsafe { delete_key(key) };
        }
    });
}

/// # Safety
/// As for `pthread_key_delete`.
unsafe fn delete_key(key: pthread_key_t) -> c_int {
    // SAFETY: this is its type, and the caller vouches for the key.
    unsafe { original!(pthread_key_delete as unsafe extern "C" fn(pthread_key_t) -> c_int)(key) }
}

interpose_with_caller! {
    pthread_key_create => create_key_for 2;
}

unsafe extern "C" fn create_key_for(
    key: *mut pthread_key_t,
    destructor: Option<Destructor>,
    caller: usize,
) -> c_int {
    type Original = unsafe extern "C" fn(*mut pthread_key_t, Option<Destructor>) -> c_int;
    // SAFETY: this is its type, and the caller passes room for the key.
    unsafe {
        let error = original!(pthread_key_create as Original)(key, destructor);
        // jemalloc makes a key within its first allocation.
        if error == 0 && program::contains(caller) && !super::allocator::is_probing() {
            let key = Key {
                key: *key,
                destructor,
                is_new: IS_FIBER.get(),
            };
            with_lists(|lists| lists.keys.push(key));
        }
        error
    }
}

interpose! {
    unsafe extern "C" fn pthread_key_delete(key: pthread_key_t) -> c_int {
        with_lists(|lists| lists.keys.retain(|listed| listed.key != key));
        // SAFETY: the caller vouches for the key.
        unsafe { delete_key(key) }
    }

    unsafe extern "C" fn __cxa_thread_atexit_impl(destructor: Destructor, value: usize, owner: usize) -> c_int {
        type Original = unsafe extern "C" fn(Destructor, usize, usize) -> c_int;
        if IS_FIBER.get() && program::contains(owner) {
            with_lists(|lists| lists.thread_locals.push((thread_pointer(), destructor, value)));
            return 0;
        }
        // SAFETY: this is its type, and the caller vouches for the arguments.
        unsafe { original!(__cxa_thread_atexit_impl as Original)(destructor, value, owner) }
    }
}
