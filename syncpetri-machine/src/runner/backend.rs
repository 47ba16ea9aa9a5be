//! What a fiber does when the code under test reaches a hook.

use std::any::Any;
use std::backtrace::Backtrace;
use std::ops::Range;
use std::sync::atomic::AtomicU32;
use std::time::Duration;

use syncpetri_sys::backend::{Backend, Crash, Fate, Io, Pthread, Start, Timeout, Waited, Watched};
use syncpetri_sys::{Access, Atomic, Order, Origin, panic_message};

use super::context::{Body, Context, in_fiber};
use crate::choice::SwitchPoint;
use crate::ending::Ending;
use crate::execution::Execution;
use crate::places;
use crate::scheduler::MAX_THREADS;

/// Each call acts for the fiber that makes it.
pub(super) struct Hooks;

#[inline(always)]
fn hooked<T>(act: impl FnOnce(&Context<'_>) -> T) -> T {
    in_fiber(act).expect("only fibers are hooked")
}

/// Acts where the thread keeps its turn.
#[inline(always)]
fn note<T>(act: impl FnOnce(&mut Execution) -> T) -> T {
    hooked(|context| context.with(act))
}

#[inline(never)]
fn atomic(context: &Context<'_>, atomic: &Atomic, act: &mut dyn FnMut() -> (u128, u128)) -> u128 {
    let (point, class) = context.with(|execution| execution.before_atomic(atomic));
    context.await_turn(Some(point));
    let after = SwitchPoint::After(atomic.operation);
    context.act(after, |execution| execution.atomic(atomic, class, act))
}

#[inline(never)]
fn unusual_plain(context: &Context<'_>, range: Range<usize>, access: Access, caller: usize) {
    reach(context, |execution| {
        execution.before_plain(range.start, access)
    });
    context.check(|execution| execution.plain(range, access, caller));
}

/// Waits for the turn, if `before` gives a point at which the thread may have lost it.
#[inline(always)]
fn reach(context: &Context<'_>, before: impl FnOnce(&mut Execution) -> Option<SwitchPoint>) {
    if let Some(point) = context.with(before) {
        context.await_turn(Some(point));
    }
}

impl Backend for Hooks {
    fn atomic(&self, operation: &Atomic, act: &mut dyn FnMut() -> (u128, u128)) -> u128 {
        hooked(|context| {
            if context.with(|execution| execution.spins(operation)) {
                return act().0;
            }
            atomic(context, operation, act)
        })
    }

    fn fails_spuriously(&self, exchange: &Atomic) -> bool {
        note(|execution| execution.fails_spuriously(exchange))
    }

    fn fence(&self, order: Order) {
        hooked(|context| {
            reach(context, |execution| execution.before_fence(order));
            context.with(|execution| execution.fence(order));
        });
    }

    fn fence_all(&self) {
        hooked(|context| {
            reach(context, |execution| execution.before_fence(Order::SeqCst));
            context.with(Execution::fence_all);
        });
    }

    fn compiler_fence(&self, order: Order) {
        note(|execution| execution.compiler_fence(order));
    }

    fn plain(&self, address: usize, size: usize, access: Access, caller: usize) {
        hooked(|context| {
            let range = address..address.saturating_add(size);
            match context.with(|execution| execution.usual_plain(range.clone(), access, caller)) {
                Some(true) => {}
                Some(false) => context.suspend(),
                None => unusual_plain(context, range, access, caller),
            }
        });
    }

    fn allocated(&self, address: usize, size: usize) -> Origin {
        note(|execution| execution.allocated(address..address + size))
    }

    fn mapped(&self, address: usize, size: usize) {
        note(|execution| execution.mapped(address..address + size));
    }

    fn freeing(&self, address: usize, size: usize) -> Origin {
        hooked(|context| context.check(|execution| execution.freeing(address..address + size)))
    }

    fn wait(&self, word: &AtomicU32, expected: u32, bits: u32, timeout: Option<Timeout>) -> Waited {
        hooked(|context| {
            let address = word.as_ptr().addr();
            reach(context, |execution| {
                execution.before_futex(address, SwitchPoint::Waiting)
            });
            let wait = |execution: &mut Execution| execution.wait(word, expected, bits, timeout);
            let has_waited = context.act(SwitchPoint::Blocking, wait);
            context.with(Execution::note_hold_up);
            if !has_waited {
                Waited::Changed
            } else if context.with(|execution| execution.scheduler.has_timed_out()) {
                Waited::TimedOut
            } else {
                Waited::Woken
            }
        })
    }

    fn wake(&self, address: usize, count: usize, bits: u32) -> usize {
        hooked(|context| {
            reach(context, |execution| {
                execution.before_futex(address, SwitchPoint::Waking)
            });
            context.with(|execution| execution.wake(address, count, bits))
        })
    }

    fn requeue(&self, from: usize, to: usize, count: usize) -> usize {
        note(|execution| execution.scheduler.requeue(from, to, count))
    }

    fn yield_now(&self) {
        hooked(|context| context.act(SwitchPoint::Spinning, Execution::yield_now));
    }

    fn sleep(&self, timeout: Timeout) {
        hooked(|context| {
            context.act(SwitchPoint::Blocking, |execution| execution.sleep(timeout));
            context.with(Execution::note_hold_up);
        });
    }

    fn now(&self) -> Duration {
        hooked(|context| {
            reach(context, |execution| Some(execution.before_clock()));
            context.with(Execution::read_clock)
        })
    }

    fn random(&self, bytes: &mut [u8]) {
        note(|execution| execution.random(bytes));
    }

    fn spawn(&self, start: Start, stack: usize, detached: bool) -> Pthread {
        hooked(|context| {
            let Some(thread) = context.with(|execution| execution.vacancy()) else {
                let why = format!("over {MAX_THREADS} threads are alive, or wait to be joined");
                context.end(Ending::Unsupported(why))
            };
            if let Some(counter) = start.scope {
                context.with(|execution| execution.note_scope(counter));
            }
            context.spawn(thread, Body::Spawned(start, stack));
            if detached {
                context.with(|execution| execution.scheduler.detach(thread));
            }
            context.shared.pthread_of(thread)
        })
    }

    fn join(&self, pthread: Pthread) -> Option<usize> {
        hooked(|context| {
            let thread = context.shared.thread_of(pthread)?;
            context.act(SwitchPoint::Blocking, |execution| {
                execution.scheduler.await_end(thread)
            });
            Some(context.check(|execution| execution.join(thread)))
        })
    }

    fn detach(&self, pthread: Pthread) -> bool {
        hooked(|context| {
            let detach = |thread| context.with(|execution| execution.scheduler.detach(thread));
            context.shared.thread_of(pthread).map(detach).is_some()
        })
    }

    fn thread_number(&self) -> u32 {
        note(|execution| execution.thread_number())
    }

    fn named(&self, name: &str) {
        note(|execution| execution.note_name(name));
    }

    fn crashed(&self, crash: Crash) {
        hooked(|context| {
            if context.with(|execution| execution.survives_crashes) {
                context.end(Ending::Crashed(crash));
            }
        });
    }

    fn wants_payload(&self, fate: Fate) -> bool {
        note(|execution| execution.wants_panic(fate))
    }

    fn panicking(&self, payload: &(dyn Any + Send), fate: Fate) {
        note(|execution| execution.note_panic(panic_message(payload), fate));
    }

    fn io(&self, io: Io) {
        hooked(|context| reach(context, |execution| execution.io(io)));
    }

    fn await_io(&self, files: &[Watched], deadline: Option<Duration>) {
        let wait = |execution: &mut Execution| {
            execution
                .scheduler
                .await_files(files, deadline.map(Timeout::At))
        };
        hooked(|context| {
            context.act(SwitchPoint::Blocking, wait);
            context.with(Execution::note_hold_up);
        });
    }

    fn clock(&self) -> Duration {
        note(|execution| execution.scheduler.now())
    }

    fn refused(&self, address: String) {
        note(|execution| execution.note_refusal(address));
    }

    fn unsupported(&self, why: &str) -> ! {
        let why = why.to_owned() + &places::own_place(&Backtrace::force_capture());
        hooked(|context| context.end(Ending::Unsupported(why)))
    }
}
