//! The state of a new process, to which the program goes back for each execution.
//!
//! To fork would take half a millisecond, and a short execution takes twenty microseconds. So state
//! is restored in place: the program's statics, its [heap](super::heap), and the
//! resources that the kernel and the C library keep for it.
//!
//! The first copy is made just before `main`, when the program's constructors have run and neither
//! std nor the test harness has set anything up. A [`Snapshot`] starts from that copy. Whatever its
//! statics point to is in the heap, and so is restored with them.
//!
//! SyncPetri's own code shares std's statics, and loses its changes to them as well. It keeps what it
//! needs in locals, in thread-locals, and in statics that are [`persistent`](crate::persistent).

use std::io;
use std::ops::Range;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Mutex, PoisonError};

use libc::{c_char, c_int};

use super::heap::{self, Checkpoint};
use super::resources::{self, Resources};
use super::statics::Statics;
use super::{allocator, malloc, program, thread_exit};

type Main = unsafe extern "C" fn(c_int, *mut *mut c_char, *mut *mut c_char) -> c_int;

persistent! {
    static MAIN: AtomicUsize = AtomicUsize::new(0);
    static BEFORE_MAIN: Mutex<Option<(Statics, Checkpoint)>> = Mutex::new(None);
}

/// What each execution starts from.
pub struct Snapshot {
    statics: Statics,
    heap: Checkpoint,
    resources: Resources,
}

impl Snapshot {
    /// Takes the program back to the start of `main`, runs `prepare`, and keeps the state after that.
    /// All that `prepare` allocates is part of the snapshot.
    ///
    /// It fails in a build without the hooks, and the second time.
    ///
    /// # Safety
    /// From now on, no code may rely on a static that it has changed outside an execution. No other
    /// thread may be running meanwhile.
    pub unsafe fn take(prepare: impl FnOnce() -> io::Result<()>) -> io::Result<Self> {
        let mut before_main = BEFORE_MAIN.lock().unwrap_or_else(PoisonError::into_inner);
        let Some((statics, heap)) = before_main.take() else {
            return Err(io::Error::other("the hooks did not see `main` start"));
        };
        if !heap::is_mapped() {
            let why = "there is no room for its heap; raise the limit of `ulimit -v`";
            return Err(io::Error::other(why));
        }
        // SAFETY: no other thread is running. The caller has given up the changes, and only those
        // point to later blocks.
        unsafe {
            allocator::hide_own_blocks()?;
            statics.restore();
            heap.restore();
        }
        malloc::set_booting(true);
        let prepared = prepare();
        malloc::set_booting(false);
        prepared?;
        Ok(Self {
            resources: Resources::note()?,
            heap: Checkpoint::take(),
            statics: Statics::copy(),
        })
    }

    /// Sets up the next execution.
    ///
    /// # Safety
    /// No block that an earlier execution has allocated may be used again.
    pub unsafe fn enter(&self) {
        // SAFETY: the callers of this and of `take` vouch for these.
        unsafe {
            self.statics.restore();
            self.heap.restore();
        }
    }

    /// Undoes an execution, but for its heap, which can be read until the next.
    ///
    /// # Safety
    /// None of its threads may run again.
    pub unsafe fn leave(&self) {
        // SAFETY: only those threads rely on what they have changed.
        unsafe {
            self.statics.restore();
            self.resources.restore();
        }
        thread_exit::forget_execution();
        super::io::forget_execution();
    }

    /// How many blocks each execution starts with.
    pub fn live_blocks(&self) -> usize {
        self.heap.live_blocks()
    }

    /// Where the running execution can keep pointers, besides its heap and its threads. The large
    /// statics take long to read.
    pub fn roots(&self, with_large_statics: bool) -> Vec<Range<usize>> {
        let large = self.statics.large().filter(|_| with_large_statics);
        let statics = self.statics.small().chain(large);
        statics.chain(resources::readable_mappings()).collect()
    }
}

interpose! {
    // The program's entry point calls this, which runs the constructors and then `main`.
    unsafe extern "C" fn __libc_start_main(main: Main, count: c_int, arguments: usize, init: usize, fini: usize, loader_fini: usize, stack_end: usize) -> c_int {
        type Original = unsafe extern "C" fn(Main, c_int, usize, usize, usize, usize, usize) -> c_int;
        MAIN.store(main as usize, Relaxed);
        program::locate();
        heap::prepare();
        malloc::set_booting(true);
        // SAFETY: none of the program's code has run yet. The arguments are passed on as they came.
        unsafe {
            if heap::is_mapped() {
                let empty = Checkpoint::take();
                if !allocator::redirect_unless_malloc() {
                    // The blocks that it has tried the allocator with would be copied for each execution.
                    empty.restore();
                }
            }
            original!(__libc_start_main as Original)(before_main, count, arguments, init, fini, loader_fini, stack_end)
        }
    }
}

unsafe extern "C" fn before_main(
    count: c_int,
    arguments: *mut *mut c_char,
    environment: *mut *mut c_char,
) -> c_int {
    malloc::set_booting(false);
    let copy = (Statics::copy(), Checkpoint::take());
    *BEFORE_MAIN.lock().unwrap_or_else(PoisonError::into_inner) = Some(copy);
    // SAFETY: it is the program's `main`, with the arguments that were meant for it.
    unsafe { std::mem::transmute::<usize, Main>(MAIN.load(Relaxed))(count, arguments, environment) }
}
