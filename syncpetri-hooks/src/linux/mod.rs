//! All that is tied to x86-64 Linux with glibc.

/// Defined in the binary, these take the place of the C library's functions, for std too.
macro_rules! interpose {
    ($($function:item)*) => {$(
        #[cfg_attr(syncpetri_twin, unsafe(no_mangle))]
        $function
    )*};
}

/// The C library's own function of this name and type.
macro_rules! original {
    ($name:literal as $type:ty) => {{
        static ADDRESS: std::sync::atomic::AtomicUsize = std::sync::atomic::AtomicUsize::new(0);
        std::mem::transmute::<usize, $type>($crate::linux::look_up($name, &ADDRESS))
    }};
}

pub mod dispatch;
pub mod engine;
mod futex;
pub mod heap;
mod malloc;
pub mod raw_calls;
pub mod sites;
mod symbols;
pub mod system;
pub mod threads;

use std::ffi::CStr;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

fn look_up(name: &CStr, known: &AtomicUsize) -> usize {
    if known.load(Relaxed) == 0 {
        let _unhooked = dispatch::Suspended::begin();
        // SAFETY: the name ends in a zero.
        let address = unsafe { libc::dlsym(libc::RTLD_NEXT, name.as_ptr()) };
        assert!(!address.is_null(), "the C library has no {name:?}");
        known.store(address as usize, Relaxed);
    }
    known.load(Relaxed)
}
