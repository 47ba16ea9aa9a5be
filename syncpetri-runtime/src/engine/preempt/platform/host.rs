//! Real threads that sleep, and lend their thread-locals to a fiber.

use std::hash::RandomState;
use std::mem::MaybeUninit;
use std::sync::atomic::{AtomicU32, AtomicUsize, Ordering};
use std::{io, ptr};

use libc::{c_int, c_void};
use syncpetri_hooks::system::{bare_futex, real};
use syncpetri_hooks::threads::{ThreadId, create_real};

use super::fiber::thread_pointer;
use super::inspect::{THREAD_LOCAL_IMAGE, thread_locals};

/// Only destructors run on it.
const STACK_BYTES: usize = 256 << 10;

/// Dropping it ends the thread.
pub(super) struct Host {
    lease: Box<Lease>,
    pub(super) id: ThreadId,
}

struct Lease {
    prepare: Option<fn()>,
    thread_pointer: AtomicUsize,
    /// Where its two keys for std's hash maps are, if it is known.
    hash_keys: [AtomicUsize; 2],
    lent: AtomicU32,
    returned: AtomicU32,
}

impl Host {
    /// Starts a thread. With nothing to `prepare`, its thread-locals are untouched.
    ///
    /// It is no thread of std's, whose start takes a lock that a suspended fiber may hold.
    pub(super) fn start(prepare: Option<fn()>) -> io::Result<Self> {
        let lease = Box::new(Lease {
            prepare,
            thread_pointer: AtomicUsize::new(0),
            hash_keys: Default::default(),
            lent: AtomicU32::new(0),
            returned: AtomicU32::new(0),
        });
        let mut id = 0;
        let mut attributes = MaybeUninit::uninit();
        let mut all = MaybeUninit::uninit();
        let mut ours = MaybeUninit::uninit();
        // SAFETY: each value is initialised before it is read. The lease outlives the thread, which
        // `drop` joins.
        let error = unsafe {
            libc::pthread_attr_init(attributes.as_mut_ptr());
            let stack = STACK_BYTES + thread_locals().len();
            libc::pthread_attr_setstacksize(attributes.as_mut_ptr(), stack);
            // It inherits the mask. A signal's handler would use the thread-locals that it has lent.
            libc::sigfillset(all.as_mut_ptr());
            libc::pthread_sigmask(libc::SIG_SETMASK, all.as_ptr(), ours.as_mut_ptr());
            let argument = ptr::from_ref(&*lease).cast_mut().cast();
            let error = create_real(&mut id, attributes.as_ptr(), lend, argument);
            libc::pthread_sigmask(libc::SIG_SETMASK, ours.as_ptr(), ptr::null_mut());
            libc::pthread_attr_destroy(attributes.as_mut_ptr());
            error
        };
        if error != 0 {
            return Err(io::Error::from_raw_os_error(error));
        }
        await_flag(&lease.lent, real_futex);
        Ok(Self { lease, id })
    }

    pub(super) fn thread_pointer(&self) -> usize {
        self.lease.thread_pointer.load(Ordering::Relaxed)
    }

    /// Gives the program's thread-locals the values that they have in a new thread.
    ///
    /// Their destructors must have run.
    pub(super) fn renew(&mut self) {
        let (below, image, size) = *THREAD_LOCAL_IMAGE;
        let start = (self.thread_pointer() - below) as *mut u8;
        // SAFETY: each thread has that block at the same distance, and no fiber is using this one.
        unsafe {
            start.write_bytes(0, size);
            start.copy_from_nonoverlapping(image.as_ptr(), image.len());
        }
    }

    /// std changes a thread's keys for each new map, so no two executions would hash alike.
    pub(super) fn set_hash_keys(&mut self, keys: [u64; 2]) {
        for (place, key) in self.lease.hash_keys.iter().zip(keys) {
            // SAFETY: it is null, or a word among the thread-locals of this host. No fiber is using them.
            if let Some(place) = unsafe { (place.load(Ordering::Relaxed) as *mut u64).as_mut() } {
                *place = key;
            }
        }
    }
}

impl Drop for Host {
    fn drop(&mut self) {
        raise(&self.lease.returned, real_futex);
        // SAFETY: nothing else joins it. Its destructors must not overlap the next execution.
        unsafe { libc::pthread_join(self.id, ptr::null_mut()) };
    }
}

extern "C" fn lend(lease: *mut c_void) -> *mut c_void {
    // SAFETY: `start` passes a lease that outlives this thread.
    let lease = unsafe { &*lease.cast::<Lease>() };
    if let Some(prepare) = lease.prepare {
        prepare();
        for (place, found) in lease.hash_keys.iter().zip(find_hash_keys()) {
            place.store(found.unwrap_or(0), Ordering::Relaxed);
        }
    }
    let pointer = thread_pointer();
    lease.thread_pointer.store(pointer, Ordering::Relaxed);
    // From here until the lease is returned, this thread touches no thread-local.
    raise(&lease.lent, bare_futex);
    await_flag(&lease.returned, bare_futex);
    ptr::null_mut()
}

/// The keys are random, so no other word of this thread's has the value that the next map will get.
fn find_hash_keys() -> [Option<usize>; 2] {
    let draw = || {
        let state = RandomState::new();
        let is_pair = size_of::<RandomState>() == size_of::<[u64; 2]>();
        // SAFETY: it is two integers.
        is_pair.then(|| unsafe { std::mem::transmute_copy::<_, [u64; 2]>(&state) })
    };
    let Some((first, second)) = draw().zip(draw()) else {
        return [None; 2];
    };
    [0, 1].map(|key| {
        let next = second[key].wrapping_add(second[key].wrapping_sub(first[key]));
        let mut words = thread_locals().filter(|address| address % 8 == 0);
        // SAFETY: it is a word among this thread's thread-locals.
        words.find(|word| unsafe { ptr::read_volatile(*word as *const u64) } == next)
    })
}

/// Waits until `flag` is set. `futex` makes the call.
fn await_flag(flag: &AtomicU32, futex: fn(&AtomicU32, c_int, u32)) {
    while flag.load(Ordering::Acquire) == 0 {
        futex(flag, libc::FUTEX_WAIT | libc::FUTEX_PRIVATE_FLAG, 0);
    }
}

fn raise(flag: &AtomicU32, futex: fn(&AtomicU32, c_int, u32)) {
    flag.store(1, Ordering::Release);
    futex(flag, libc::FUTEX_WAKE | libc::FUTEX_PRIVATE_FLAG, 1);
}

/// For the thread that runs fibers, whose bare calls would come back to the hooks.
fn real_futex(word: &AtomicU32, command: c_int, value: u32) {
    let args = [word.as_ptr() as usize, command as usize, value as usize];
    // SAFETY: a wait or a wake reads only `word`, and a null timeout means none.
    unsafe { real(libc::SYS_futex, &args) };
}
