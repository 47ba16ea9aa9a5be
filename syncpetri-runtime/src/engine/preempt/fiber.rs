//! Coroutines that each have the thread-locals of a real thread.
//!
//! Plain coroutines share thread-locals, which gives false alarms in any library that parks or
//! caches by thread. Real threads that pass a baton are exact and slow. So a *host* thread lends
//! its thread pointer, and sleeps for as long as a coroutine may be using it.

#![allow(unsafe_code)]

use std::arch::asm;
use std::cell::RefCell;
use std::mem::ManuallyDrop;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, AtomicUsize, Ordering};
use std::thread::JoinHandle;
use std::{io, thread};

use corosensei::stack::DefaultStack;
use corosensei::{Coroutine, Yielder};
use syncpetri_hooks::system::{real, real_wait, real_wake};

const STACK_BYTES: usize = 2 << 20;
const ARCH_SET_FS: usize = 0x1002;
const HWCAP2_FSGSBASE: libc::c_ulong = 1 << 1;

thread_local! {
    static SPARE_STACKS: RefCell<Vec<DefaultStack>> = const { RefCell::new(Vec::new()) };
}

/// A sleeping thread whose thread-locals are free to use. Dropping it ends the thread.
pub(super) struct Host {
    lease: Arc<Lease>,
    thread: Option<JoinHandle<()>>,
}

#[derive(Default)]
struct Lease {
    thread_pointer: AtomicUsize,
    lent: AtomicU32,
    returned: AtomicU32,
}

/// Dropping one that has not finished leaks it, since the library may point into its stack and its thread-locals.
pub(super) struct Fiber {
    coroutine: ManuallyDrop<Coroutine<(), (), (), DefaultStack>>,
    host: ManuallyDrop<Host>,
    /// Whether the processor lets a program set its own thread pointer.
    direct: bool,
}

impl Host {
    /// Starts a thread, which runs `prepare` first.
    pub(super) fn start(prepare: fn()) -> io::Result<Self> {
        let lease = Arc::new(Lease::default());
        let theirs = Arc::clone(&lease);
        let builder = thread::Builder::new().name("syncpetri".into());
        let thread = builder.stack_size(STACK_BYTES / 8).spawn(move || {
            prepare();
            theirs
                .thread_pointer
                .store(thread_pointer(), Ordering::Relaxed);
            // From here until the lease is returned, this thread touches no thread-local.
            raise(&theirs.lent);
            await_flag(&theirs.returned);
        })?;
        await_flag(&lease.lent);
        Ok(Self {
            lease,
            thread: Some(thread),
        })
    }
}

impl Drop for Host {
    fn drop(&mut self) {
        raise(&self.lease.returned);
        // The destructors of its thread-locals must not overlap the next execution.
        drop(self.thread.take().map(JoinHandle::join));
    }
}

fn raise(flag: &AtomicU32) {
    flag.store(1, Ordering::Release);
    real_wake(flag);
}

fn await_flag(flag: &AtomicU32) {
    while flag.load(Ordering::Acquire) == 0 {
        real_wait(flag, 0);
    }
}

impl Fiber {
    /// `body` must not unwind.
    pub(super) fn new(
        host: Host,
        body: impl FnOnce(&Yielder<(), ()>) + 'static,
    ) -> io::Result<Self> {
        let spare = SPARE_STACKS.with_borrow_mut(Vec::pop);
        let stack = spare.map_or_else(|| DefaultStack::new(STACK_BYTES), Ok)?;
        let coroutine = Coroutine::with_stack(stack, |yielder, ()| body(yielder));
        Ok(Self {
            coroutine: ManuallyDrop::new(coroutine),
            host: ManuallyDrop::new(host),
            // SAFETY: it only reads what the kernel passed to the process.
            direct: unsafe { libc::getauxval(libc::AT_HWCAP2) } & HWCAP2_FSGSBASE != 0,
        })
    }

    /// Runs it until it suspends or finishes.
    #[inline(never)]
    pub(super) fn resume(&mut self) {
        let ours = thread_pointer();
        let theirs = self.host.lease.thread_pointer.load(Ordering::Relaxed);
        // SAFETY: the host is alive, asleep, and lent to this fiber alone. The coroutine always has
        // this thread pointer, and the caller always its own, so no address of a thread-local that
        // either has cached goes stale. This function uses none, and is not inlined into one that
        // does. The body does not unwind, so the second call is reached.
        unsafe {
            set_thread_pointer(theirs, self.direct);
            self.coroutine.resume(());
            set_thread_pointer(ours, self.direct);
        }
    }

    pub(super) fn has_finished(&self) -> bool {
        self.coroutine.done()
    }

    /// Frees the host. If the fiber has not finished, it must be outside the library.
    pub(super) fn into_host(self) -> Host {
        if self.has_finished() {
            let stack = ManuallyDrop::into_inner(self.coroutine).into_stack();
            SPARE_STACKS.with_borrow_mut(|stacks| stacks.push(stack));
        }
        ManuallyDrop::into_inner(self.host)
    }
}

fn thread_pointer() -> usize {
    let pointer;
    // SAFETY: in the x86-64 ABI, a thread's control block starts with its own address.
    unsafe { asm!("mov {}, fs:0", out(reg) pointer, options(nostack, readonly, preserves_flags)) };
    pointer
}

/// # Safety
/// `pointer` must be that of a live thread whose thread-locals nothing else is using.
unsafe fn set_thread_pointer(pointer: usize, direct: bool) {
    // SAFETY: the kernel allows the instruction if `direct`; the caller vouches for the pointer.
    unsafe {
        if direct {
            asm!("wrfsbase {}", in(reg) pointer, options(nostack, preserves_flags));
        } else {
            real(libc::SYS_arch_prctl, &[ARCH_SET_FS, pointer]);
        }
    }
}
