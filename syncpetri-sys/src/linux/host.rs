//! Real threads that sleep for ever, and lend their thread-locals to fibers.

use std::mem::MaybeUninit;
use std::ops::Range;
use std::sync::atomic::{AtomicU32, AtomicUsize, Ordering};
use std::{io, ptr, slice, thread};

use libc::c_void;

use super::arch::calls::bare_futex;
use super::arch::cpu::thread_pointer;
use super::backend::Pthread;
use super::kernel::real;
use super::{program, threads};

/// Nothing runs on it, but the C library puts the thread-locals there too. On aarch64 it takes no less.
const STACK_BYTES: usize = 128 << 10;

/// A sleeping thread.
pub struct Host {
    pthread: Pthread,
    pub(super) thread_pointer: usize,
    thread_locals: ThreadLocals,
}

/// Where a host has the program's thread-locals, and their bytes when it went to sleep.
#[derive(Clone, Copy)]
pub struct ThreadLocals {
    start: usize,
    initial: &'static [u8],
}

/// A thread that has been started, and has yet to become a [`Host`].
pub struct Sleeper(&'static Lease);

#[derive(Default)]
struct Lease {
    pthread: AtomicUsize,
    thread_pointer: AtomicUsize,
    thread_locals: [AtomicUsize; 2],
    is_lent: AtomicU32,
}

impl Sleeper {
    /// Starts a thread of std's, so that `thread::current()` has this name and needs no setting up.
    ///
    /// Its handle is on the heap, so this belongs in what a [`Snapshot`](super::snapshot::Snapshot) prepares.
    pub fn start_std(name: String) -> io::Result<Self> {
        Self::start(|lease| {
            let builder = thread::Builder::new().name(name);
            threads::learn_std_root(|| builder.spawn(|| lend(lease))).map(std::mem::forget)
        })
    }

    /// Starts a thread whose thread-locals are untouched. It takes no lock of std's, which a fiber might hold.
    pub fn start_bare() -> io::Result<Self> {
        extern "C" fn routine(lease: *mut c_void) -> *mut c_void {
            // SAFETY: the lease is never freed.
            lend(unsafe { &*lease.cast::<Lease>() });
            ptr::null_mut()
        }
        Self::start(|lease| {
            let mut attributes = MaybeUninit::uninit();
            let stack = STACK_BYTES + program::thread_locals().len();
            let argument = ptr::from_ref(lease).cast_mut().cast();
            // SAFETY: the attributes are initialised before they are used.
            let error = unsafe {
                libc::pthread_attr_init(attributes.as_mut_ptr());
                libc::pthread_attr_setstacksize(attributes.as_mut_ptr(), stack);
                let error = threads::create_real(&mut 0, attributes.as_ptr(), routine, argument);
                libc::pthread_attr_destroy(attributes.as_mut_ptr());
                error
            };
            match error {
                0 => Ok(()),
                _ => Err(io::Error::from_raw_os_error(error)),
            }
        })
    }

    fn start(spawn: impl FnOnce(&'static Lease) -> io::Result<()>) -> io::Result<Self> {
        let lease = &*Box::leak(Box::<Lease>::default());
        let mut all = MaybeUninit::uninit();
        let mut ours = MaybeUninit::uninit();
        // SAFETY: each set is initialised before it is read.
        unsafe {
            // The thread inherits the mask. A signal's handler would use the thread-locals that it has lent.
            libc::sigfillset(all.as_mut_ptr());
            libc::pthread_sigmask(libc::SIG_SETMASK, all.as_ptr(), ours.as_mut_ptr());
            let spawned = spawn(lease);
            libc::pthread_sigmask(libc::SIG_SETMASK, ours.as_ptr(), ptr::null_mut());
            spawned?;
        }
        while lease.is_lent.load(Ordering::Acquire) == 0 {
            let command = libc::FUTEX_WAIT | libc::FUTEX_PRIVATE_FLAG;
            let args = [lease.is_lent.as_ptr() as usize, command as usize];
            // SAFETY: a wait reads only the word, and a null timeout means none.
            unsafe { real(libc::SYS_futex, &args) };
        }
        Ok(Self(lease))
    }

    /// Copies its thread-locals, so that each fiber can start with them as they are now.
    pub fn into_host(self) -> Host {
        let [start, end] = self
            .0
            .thread_locals
            .each_ref()
            .map(|at| at.load(Ordering::Relaxed));
        // SAFETY: they are the thread's, which lives on and no longer touches them.
        let bytes = unsafe { slice::from_raw_parts(start as *const u8, end - start) };
        let initial = bytes.to_vec().leak();
        Host {
            pthread: self.0.pthread.load(Ordering::Relaxed) as Pthread,
            thread_pointer: self.0.thread_pointer.load(Ordering::Relaxed),
            thread_locals: ThreadLocals { start, initial },
        }
    }
}

impl Host {
    /// What `pthread_self` gives on it.
    pub fn pthread(&self) -> Pthread {
        self.pthread
    }

    /// Its thread-locals.
    pub fn thread_locals(&self) -> ThreadLocals {
        self.thread_locals
    }
}

impl ThreadLocals {
    /// Where they are.
    pub fn addresses(self) -> Range<usize> {
        self.start..self.start + self.initial.len()
    }

    /// Gives them the values that they had at first. No destructor runs.
    ///
    /// # Safety
    /// Nothing may hold a reference to one of them.
    pub unsafe fn renew(self) {
        // SAFETY: the copy has their length, and the caller vouches for the rest.
        unsafe { (self.start as *mut u8).copy_from(self.initial.as_ptr(), self.initial.len()) };
    }
}

fn lend(lease: &Lease) {
    let own = program::thread_locals();
    // SAFETY: it has no conditions.
    let pthread = unsafe { libc::pthread_self() };
    lease.pthread.store(pthread as usize, Ordering::Relaxed);
    (lease.thread_pointer).store(thread_pointer(), Ordering::Relaxed);
    lease.thread_locals[0].store(own.start, Ordering::Relaxed);
    lease.thread_locals[1].store(own.end, Ordering::Relaxed);
    // From here on, this thread touches no thread-local.
    lease.is_lent.store(1, Ordering::Release);
    bare_futex(
        &lease.is_lent,
        libc::FUTEX_WAKE | libc::FUTEX_PRIVATE_FLAG,
        1,
    );
    let never = AtomicU32::new(0);
    loop {
        bare_futex(&never, libc::FUTEX_WAIT | libc::FUTEX_PRIVATE_FLAG, 0);
    }
}
