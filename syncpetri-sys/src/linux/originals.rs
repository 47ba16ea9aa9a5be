//! Finds the C library's functions whose place the hooks have taken.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use super::hooked::Suspended;

/// The address of the function, which is kept in `known`. Its name must end in a zero.
pub(super) fn look_up(name: &str, known: &AtomicUsize) -> usize {
    if known.load(Relaxed) == 0 {
        let _unhooked = Suspended::begin();
        // SAFETY: the name ends in a zero.
        let address = unsafe { libc::dlsym(libc::RTLD_NEXT, name.as_ptr().cast()) };
        assert!(!address.is_null(), "the C library has no {name:?}");
        known.store(address as usize, Relaxed);
    }
    known.load(Relaxed)
}
