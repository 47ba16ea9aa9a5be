//! Coroutines that each have the thread-locals of a real thread.
//!
//! Plain coroutines share thread-locals, which gives false alarms in any library that parks or
//! caches by thread. Real threads that pass a baton are exact and slow. So a [`Host`] lends its
//! thread pointer, and sleeps while a coroutine uses it.

use std::io;
use std::ops::Range;

use corosensei::stack::{DefaultStack, Stack};
use corosensei::{Coroutine, Yielder};

use super::arch::cpu::{ThreadPointerWriter, thread_pointer};
use super::host::Host;
use super::thread_exit;

/// A host with its stacks, which runs one body after another. Each starts with new thread-locals,
/// and at the same addresses as the last that had a stack of its size.
pub struct Fiber {
    host: Host,
    /// With the size that was asked for its stack.
    running: Option<(Coroutine<(), (), (), DefaultStack>, usize)>,
    spare_stacks: Vec<(DefaultStack, usize)>,
    writer: ThreadPointerWriter,
}

/// Lets a fiber's body return to whoever resumed it.
pub type Suspender = Yielder<(), ()>;

impl Fiber {
    /// One that runs nothing yet.
    pub fn new(host: Host) -> Self {
        Self {
            host,
            running: None,
            spare_stacks: Vec::new(),
            writer: ThreadPointerWriter::new(),
        }
    }

    /// Its host.
    pub fn host(&self) -> &Host {
        &self.host
    }

    /// Readies `body` in place of the last one, and gives the addresses of its stack.
    ///
    /// # Safety
    /// `body` must not unwind. Nothing may point into the stack or the thread-locals of the last
    /// one, which is abandoned where it stands, with nothing dropped.
    pub unsafe fn start(
        &mut self,
        stack_bytes: usize,
        body: impl FnOnce(&Suspender) + 'static,
    ) -> io::Result<Range<usize>> {
        self.abandon();
        // SAFETY: the caller has given them up.
        unsafe { self.host.thread_locals().renew() };
        let mut spare = self.spare_stacks.iter();
        let stack = match spare.position(|(_, bytes)| *bytes == stack_bytes) {
            Some(position) => self.spare_stacks.swap_remove(position).0,
            None => DefaultStack::new(stack_bytes)?,
        };
        let addresses = stack.limit().get()..stack.base().get();
        let coroutine = Coroutine::with_stack(stack, |suspender, ()| {
            thread_exit::begin_fiber();
            let mut body = Some(body);
            let mut run = || body.take().into_iter().for_each(|body| body(suspender));
            call_as_outermost(&mut (&mut run as &mut dyn FnMut()), call);
        });
        self.running = Some((coroutine, stack_bytes));
        Ok(addresses)
    }

    fn abandon(&mut self) {
        if let Some((mut coroutine, bytes)) = self.running.take() {
            // SAFETY: the caller of `start` has given up what is on the stack.
            unsafe { coroutine.force_reset() };
            self.spare_stacks.push((coroutine.into_stack(), bytes));
        }
    }

    /// Runs its body until that suspends or finishes.
    #[inline(never)]
    pub fn resume(&mut self) {
        let (coroutine, _) = self.running.as_mut().expect("it has been started");
        let ours = thread_pointer();
        // SAFETY: the host is asleep, and lent to this fiber alone. The coroutine always has this
        // thread pointer, and the caller always its own, so no address of a thread-local that
        // either has cached goes stale. This function uses none, and is not inlined into one that
        // does. The body does not unwind, so the second call is reached.
        unsafe {
            self.writer.set(self.host.thread_pointer);
            coroutine.resume(());
            self.writer.set(ours);
        }
    }
}

impl Drop for Fiber {
    /// A coroutine that is dropped would unwind, and with the wrong thread-locals.
    fn drop(&mut self) {
        std::mem::forget(self.running.take());
    }
}

extern "C" fn call(body: &mut &mut dyn FnMut()) {
    body();
}

/// Ends each backtrace here. Past this it would reach the C library, whose symbols take a tenth of a second to read.
// SAFETY: it calls its second argument with the first, as the calling convention asks.
#[unsafe(naked)]
extern "C" fn call_as_outermost(_: &mut &mut dyn FnMut(), _: extern "C" fn(&mut &mut dyn FnMut())) {
    call_in_outermost_frame!()
}

/// Whether the kernel would map a stack of this size.
pub(super) fn can_have_stack(bytes: usize) -> bool {
    // corosensei panics on a size that overflows when it is rounded up.
    bytes <= usize::MAX / 4 && DefaultStack::new(bytes).is_ok()
}
