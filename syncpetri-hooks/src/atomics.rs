//! The calls that LLVM's `tsan` pass puts in place of atomic instructions.
//!
//! Each does the real operation, since threads that no engine controls come here too. All are
//! sequentially consistent. This file is also compiled by itself, so it uses only `core`.

use core::ptr;
use core::sync::atomic::Ordering::{Acquire, Release, SeqCst};
use core::sync::atomic::{self, AtomicPtr, AtomicU8, AtomicU16, AtomicU32, AtomicU64};

static OBSERVER: AtomicPtr<Observer> = AtomicPtr::new(ptr::null_mut());

/// What is called around each atomic operation, on every thread.
pub struct Observer {
    /// Before it.
    pub before: fn(Access),
    /// After it, with whether it changed the value.
    pub after: fn(Access, bool),
}

/// One atomic operation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Access {
    /// Where it acts.
    pub address: usize,
    /// What it does.
    pub operation: Operation,
}

/// The sorts of atomic operation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Operation {
    /// It only reads.
    Load,
    /// It only writes.
    Store,
    /// It reads and writes.
    Update,
    /// It writes if it reads the expected value.
    CompareExchange,
}

/// Sets the observer of the whole process.
pub fn observe(observer: &'static Observer) {
    OBSERVER.store(ptr::from_ref(observer).cast_mut(), Release);
}

/// `act` gives the value before and after the operation.
#[inline(always)]
fn hooked<T: PartialEq>(address: usize, operation: Operation, act: impl FnOnce() -> (T, T)) -> T {
    // SAFETY: it is null, or comes from the `&'static` that `observe` was given.
    let Some(observer) = (unsafe { OBSERVER.load(Acquire).as_ref() }) else {
        return act().0;
    };
    let access = Access { address, operation };
    (observer.before)(access);
    let (old, new) = act();
    (observer.after)(access, old != new);
    old
}

macro_rules! export {
    ($bits:literal $name:ident($($param:tt)*) $(-> $result:ty)? $body:block) => {
        #[cfg_attr(syncpetri_preempt, unsafe(export_name = concat!("__tsan_atomic", $bits, "_", stringify!($name))))]
        #[cfg_attr(not(syncpetri_preempt), expect(dead_code))]
        extern "C" fn $name($($param)*) $(-> $result)? $body
    };
}

macro_rules! updates {
    ($bits:literal $atomic:ident $int:ident: $($name:ident $method:ident $new:expr),*) => {$(
        export!($bits $name(cell: &$atomic, value: $int) -> $int {
            hooked(cell.as_ptr().addr(), Operation::Update, || {
                let (old, new): ($int, fn($int, $int) -> $int) = (cell.$method(value, SeqCst), $new);
                (old, new(old, value))
            })
        });
    )*};
}

// LLVM also passes the memory orderings, last and in registers, where they can be ignored.
macro_rules! width {
    ($module:ident $bits:literal $atomic:ident $int:ident) => {
        mod $module {
            use super::*;

            export!($bits load(cell: &$atomic) -> $int {
                hooked(cell.as_ptr().addr(), Operation::Load, || {
                    let value = cell.load(SeqCst);
                    (value, value)
                })
            });
            export!($bits store(cell: &$atomic, value: $int) {
                hooked(cell.as_ptr().addr(), Operation::Store, || (cell.swap(value, SeqCst), value));
            });
            export!($bits compare_exchange_val(cell: &$atomic, expected: $int, value: $int) -> $int {
                hooked(cell.as_ptr().addr(), Operation::CompareExchange, || {
                    match cell.compare_exchange(expected, value, SeqCst, SeqCst) {
                        Ok(old) => (old, value),
                        Err(old) => (old, old),
                    }
                })
            });
            updates!($bits $atomic $int:
                exchange swap |_, value| value,
                fetch_add fetch_add $int::wrapping_add,
                fetch_sub fetch_sub $int::wrapping_sub,
                fetch_and fetch_and |old, value| old & value,
                fetch_or fetch_or |old, value| old | value,
                fetch_xor fetch_xor |old, value| old ^ value,
                fetch_nand fetch_nand |old, value| !(old & value)
            );
        }
    };
}

width!(bits8 "8" AtomicU8 u8);
width!(bits16 "16" AtomicU16 u16);
width!(bits32 "32" AtomicU32 u32);
width!(bits64 "64" AtomicU64 u64);

export!("" thread_fence() { atomic::fence(SeqCst) });
export!("" signal_fence() { atomic::compiler_fence(SeqCst) });
