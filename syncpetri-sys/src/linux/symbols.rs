//! The calls that LLVM's `tsan` pass puts in place of atomic instructions, and before other accesses.
//!
//! Each atomic hook does the real operation, since threads that are not hooked come here too.

use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{self, AtomicU8, AtomicU16, AtomicU32, AtomicU64};

use super::arch::cpu;
use super::hooked::is_hooked;
use super::{arcs, frames};
use crate::{Access, Atomic, Caller, Operation, Order, dispatch};

/// Stable Rust has no such type.
#[repr(C, align(16))]
struct AtomicU128(std::cell::UnsafeCell<u128>);

impl AtomicU128 {
    fn compare_exchange(
        &self,
        expected: u128,
        new: u128,
        _: atomic::Ordering,
        _: atomic::Ordering,
    ) -> Result<u128, u128> {
        // SAFETY: the cell is aligned, and the code that called the hook was compiled for such atomics.
        let old = unsafe { cpu::compare_exchange_128(self.0.get(), expected, new) };
        if old == expected { Ok(old) } else { Err(old) }
    }

    fn load(&self, order: atomic::Ordering) -> u128 {
        let (Ok(value) | Err(value)) = self.compare_exchange(0, 0, order, order);
        value
    }
}

macro_rules! export {
    ($bits:literal $name:ident($($param:tt)*) $(-> $result:ty)? $body:block) => {
        #[cfg_attr(syncpetri_twin, unsafe(export_name = concat!("__tsan_atomic", $bits, "_", stringify!($name))))]
        #[allow(improper_ctypes_definitions, private_interfaces)]
        pub(in crate::linux) extern "C" fn $name($($param)*) $(-> $result)? $body
    };
}

macro_rules! updates {
    ($bits:literal $atomic:ident $int:ident $passed:ident: $($name:ident $new:expr),*) => {$(
        export!($bits $name(cell: &$atomic, value: $passed, order: Order) -> $int {
            if $bits == "64" && value == 1 && matches!((stringify!($name), order), ("fetch_add", Order::Relaxed) | ("fetch_sub", Order::Release)) {
                arcs::note_count(std::ptr::from_ref(cell).addr(), order == Order::Relaxed);
            }
            write(cell, (Operation::Update, order), frames::caller(), value as $int, $new)
        });
    )*};
}

macro_rules! width {
    ($module:ident $bits:literal $atomic:ident $int:ident $passed:ident) => {
        pub(super) mod $module {
            use super::*;

            fn describe(cell: &$atomic, (operation, order): (Operation, Order), caller: Caller, operand: $int) -> Atomic {
                Atomic {
                    address: std::ptr::from_ref(cell).addr(),
                    size: size_of::<$int>() as u8,
                    operation,
                    order,
                    failure_order: order,
                    operand: operand.into(),
                    caller,
                }
            }

            // One copy for all the updates keeps this crate quick to build.
            #[inline(never)]
            fn write(cell: &$atomic, kind: (Operation, Order), caller: Caller, value: $int, new: fn($int, $int) -> $int) -> $int {
                dispatch::atomic(describe(cell, kind, caller, value), || loop {
                    let old = cell.load(SeqCst);
                    let new = new(old, value);
                    if cell.compare_exchange(old, new, SeqCst, SeqCst).is_ok() {
                        return (old.into(), new.into());
                    }
                }) as $int
            }

            #[inline(always)]
            fn read(cell: &$atomic, order: Order, caller: Caller) -> $int {
                dispatch::atomic(describe(cell, (Operation::Load, order), caller, 0), || {
                    let value = cell.load(SeqCst).into();
                    (value, value)
                }) as $int
            }

            /// The compiled code takes an exchange to have failed only if its hook gives another value.
            #[cold]
            fn fail_spuriously(cell: &$atomic, expected: $int, order: Order, caller: Caller) -> $int {
                let value = read(cell, order, caller);
                if value != expected {
                    return value;
                }
                // SAFETY: the machine has found the caller to be that function, whose last hook this is.
                unsafe { frames::divert_to_error(caller, expected as usize) };
                // The result may be a `bool`.
                expected ^ 1
            }

            export!($bits load(cell: &$atomic, order: Order) -> $int {
                read(cell, order, frames::caller())
            });
            export!($bits store(cell: &$atomic, value: $passed, order: Order) {
                write(cell, (Operation::Store, order), frames::caller(), value as $int, |_, value| value);
            });
            export!($bits compare_exchange_val(cell: &$atomic, expected: $passed, value: $passed, order: Order, failure_order: Order) -> $int {
                let [expected, value] = [expected as $int, value as $int];
                let exchange = describe(cell, (Operation::CompareExchange, order), frames::caller(), expected);
                let exchange = Atomic { failure_order, ..exchange };
                if size_of::<$int>() <= size_of::<usize>() && dispatch::fails_spuriously(&exchange) {
                    return fail_spuriously(cell, expected, failure_order, exchange.caller);
                }
                dispatch::atomic(exchange, || match cell.compare_exchange(expected, value, SeqCst, SeqCst) {
                    Ok(old) => (old.into(), value.into()),
                    Err(old) => (old.into(), old.into()),
                }) as $int
            });
            updates!($bits $atomic $int $passed:
                exchange |_, value| value,
                fetch_add $int::wrapping_add,
                fetch_sub $int::wrapping_sub,
                fetch_and |old, value| old & value,
                fetch_or |old, value| old | value,
                fetch_xor |old, value| old ^ value,
                fetch_nand |old, value| !(old & value)
            );
        }
    };
}

// LLVM does not extend a narrow value, as a parameter of that type would take for granted.
width!(bits8 "8" AtomicU8 u8 u32);
width!(bits16 "16" AtomicU16 u16 u32);
width!(bits32 "32" AtomicU32 u32 u32);
width!(bits64 "64" AtomicU64 u64 u64);
width!(bits128 "128" AtomicU128 u128 u128);

/// Whether this is the start of one of the hooks for a compare-and-exchange.
pub(super) fn is_exchange_hook(function: usize) -> bool {
    let hooks = [
        bits8::compare_exchange_val as *const (),
        bits16::compare_exchange_val as *const (),
        bits32::compare_exchange_val as *const (),
        bits64::compare_exchange_val as *const (),
        bits128::compare_exchange_val as *const (),
    ];
    hooks.iter().any(|hook| hook.addr() == function)
}

export!("" thread_fence(order: Order) {
    // Only one hooked thread runs at a time.
    if !is_hooked() {
        cpu::fence(order);
    }
    dispatch::fence(order);
});
export!("" signal_fence(order: Order) { dispatch::compiler_fence(order) });

/// Most accesses are ignored, and return at once. For the others a hook adds its size, its sort and its return address to the arguments.
macro_rules! accesses {
    ($($name:literal $access:ident),*) => {$(
        accesses!($name $access: 1 2 4 8 16);
    )*};
    ($name:literal $access:ident: $($size:literal)*) => {$(
        const _: () = {
            // SAFETY: it reads two atomic words. Then it returns, or sets the argument registers of
            // `plain_outside`, which returns to the caller.
            #[unsafe(naked)]
            #[cfg_attr(syncpetri_twin, unsafe(export_name = concat!("__tsan_", $name, $size)))]
            extern "C" fn hook(_address: usize) {
                filter_access!($size, Access::$access as u8)
            }
        };
    )*};
}

accesses!(
    "read" Read, "unaligned_read" Read,
    "write" Write, "unaligned_write" Write,
    "volatile_read" VolatileRead, "unaligned_volatile_read" VolatileRead,
    "volatile_write" VolatileWrite, "unaligned_volatile_write" VolatileWrite
);

unsafe extern "C" fn copy(to: *mut u8, from: *const u8, size: usize, caller: usize) -> *mut u8 {
    if size > 0 {
        dispatch::plain(from.addr(), size, Access::Read, caller);
        dispatch::plain(to.addr(), size, Access::Write, caller);
        // SAFETY: the caller vouches for both ranges, as it would to `memmove`.
        unsafe { std::ptr::copy(from, to, size) };
    }
    to
}

unsafe extern "C" fn fill(to: *mut u8, byte: i32, size: usize, caller: usize) -> *mut u8 {
    if size > 0 {
        dispatch::plain(to.addr(), size, Access::Write, caller);
        // SAFETY: the caller vouches for the range, as it would to `memset`.
        unsafe { to.write_bytes(byte as u8, size) };
    }
    to
}

/// If the range at each of these arguments is ignored, a hook is only the C library's function.
macro_rules! ranges {
    ($($name:ident $target:ident $real:ident [$($pointer:tt)*]),*) => {$(
        // SAFETY: it reads two atomic words, and goes on to the function that has its arguments, or
        // else sets the last argument register of its target. Either returns to the caller.
        #[unsafe(naked)]
        #[cfg_attr(syncpetri_twin, unsafe(no_mangle))]
        unsafe extern "C" fn $name() {
            filter_ranges!($target, libc::$real, $($pointer)*)
        }
    )*};
}

ranges!(
    __tsan_memcpy copy memmove [1 0],
    __tsan_memmove copy memmove [1 0],
    __tsan_memset fill memset [0],
    // The calls that the program makes by name. See `strings`.
    __syncpetri_memcpy copy memmove [1 0],
    __syncpetri_memmove copy memmove [1 0],
    __syncpetri_memset fill memset [0]
);
