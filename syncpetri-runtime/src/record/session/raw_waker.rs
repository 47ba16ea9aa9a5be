//! A [`Waker`] that notices each clone and drop, which one from std's `Wake` trait does not.

#![allow(unsafe_code)]

use std::mem::ManuallyDrop;
use std::sync::Arc;
use std::task::{RawWaker, RawWakerVTable, Waker};

use syncpetri_suite::WakerMethod;

use super::waker::CallWaker;

/// In each function, `data` stands for one count of an `Arc<CallWaker>`.
static VTABLE: RawWakerVTable = RawWakerVTable::new(clone, wake, wake_by_ref, release);

/// The waker that polls lend to the library. Dropping it does not count as a callback from the
/// library.
pub(crate) struct OwnWaker(ManuallyDrop<Waker>);

impl OwnWaker {
    pub(super) fn new(waker: Arc<CallWaker>) -> Self {
        // SAFETY: the pointer owns one count, and a `CallWaker` is `Send` and `Sync`.
        let waker = unsafe { Waker::new(Arc::into_raw(waker).cast(), &VTABLE) };
        Self(ManuallyDrop::new(waker))
    }

    pub(crate) fn get(&self) -> &Waker {
        &self.0
    }
}

impl Drop for OwnWaker {
    // If this were inlined into the user's instrumented crate, the engine would take the reference
    // count for one of the library's atomics.
    #[inline(never)]
    fn drop(&mut self) {
        // SAFETY: this gives up the count that `new` took, and the waker is not used again.
        drop(unsafe { Arc::from_raw(self.0.data().cast::<CallWaker>()) });
    }
}

unsafe fn clone(data: *const ()) -> RawWaker {
    let waker = data.cast::<CallWaker>();
    // SAFETY: the caller keeps its count meanwhile.
    unsafe {
        (*waker).call_back(WakerMethod::Clone);
        Arc::increment_strong_count(waker);
    }
    RawWaker::new(data, &VTABLE)
}

unsafe fn wake(data: *const ()) {
    // SAFETY: the caller gives up its count.
    unsafe { Arc::from_raw(data.cast::<CallWaker>()) }.wake();
}

unsafe fn wake_by_ref(data: *const ()) {
    // SAFETY: the caller keeps its count meanwhile.
    unsafe { &*data.cast::<CallWaker>() }.wake();
}

unsafe fn release(data: *const ()) {
    // SAFETY: the caller gives up its count.
    unsafe { Arc::from_raw(data.cast::<CallWaker>()) }.call_back(WakerMethod::Drop);
}
