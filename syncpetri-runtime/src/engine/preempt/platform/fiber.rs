//! Coroutines that each have the thread-locals of a real thread.
//!
//! Plain coroutines share thread-locals, which gives false alarms in any library that parks or
//! caches by thread. Real threads that pass a baton are exact and slow. So a [`Host`] lends its
//! thread pointer, and sleeps for as long as a coroutine may be using it.

use std::arch::asm;
use std::mem::ManuallyDrop;
use std::ops::Range;
use std::sync::LazyLock;

use corosensei::stack::{DefaultStack, Stack};
use corosensei::{Coroutine, Yielder};
use syncpetri_hooks::system::real;

use super::host::Host;

const ARCH_SET_FS: usize = 0x1002;
const HWCAP2_FSGSBASE: libc::c_ulong = 1 << 1;

/// Whether the processor lets a program set its own thread pointer.
static IS_DIRECT: LazyLock<bool> = LazyLock::new(|| {
    // SAFETY: it only reads what the kernel passed to the process.
    unsafe { libc::getauxval(libc::AT_HWCAP2) & HWCAP2_FSGSBASE != 0 }
});

/// Dropping one leaks it, since the library may point into its stack and its thread-locals.
pub(super) struct Fiber {
    coroutine: ManuallyDrop<Coroutine<(), (), (), DefaultStack>>,
    pub(super) host: ManuallyDrop<Host>,
    direct: bool,
}

pub(super) fn addresses(stack: &DefaultStack) -> Range<usize> {
    stack.limit().get()..stack.base().get()
}

impl Fiber {
    /// `body` must not unwind.
    pub(super) fn new(
        host: Host,
        stack: DefaultStack,
        body: impl FnOnce(&Yielder<(), ()>) + 'static,
    ) -> Self {
        let coroutine = Coroutine::with_stack(stack, |yielder, ()| body(yielder));
        Self {
            coroutine: ManuallyDrop::new(coroutine),
            host: ManuallyDrop::new(host),
            direct: *IS_DIRECT,
        }
    }

    /// Runs it until it suspends or finishes.
    #[inline(never)]
    pub(super) fn resume(&mut self) {
        let ours = thread_pointer();
        let theirs = self.host.thread_pointer();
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

    /// Takes apart one that has finished.
    pub(super) fn into_parts(self) -> (Host, DefaultStack) {
        let stack = ManuallyDrop::into_inner(self.coroutine).into_stack();
        (ManuallyDrop::into_inner(self.host), stack)
    }
}

pub(super) fn thread_pointer() -> usize {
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
