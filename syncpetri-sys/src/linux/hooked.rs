//! Whether this thread's operations go to the machine.

use std::cell::Cell;

thread_local! {
    static HOOKED: Cell<bool> = const { Cell::new(false) };
}

/// Turns the hooks on or off for this thread.
#[inline(always)]
pub fn set_hooked(hooked: bool) {
    HOOKED.set(hooked);
}

/// Turns the hooks off for this thread until it is dropped.
pub(crate) struct Suspended(bool, std::marker::PhantomData<*const ()>);

impl Suspended {
    #[inline]
    pub(crate) fn begin() -> Self {
        Self(HOOKED.replace(false), std::marker::PhantomData)
    }
}

impl Drop for Suspended {
    #[inline]
    fn drop(&mut self) {
        HOOKED.set(self.0);
    }
}

#[inline(always)]
pub(crate) fn is_hooked() -> bool {
    HOOKED.get()
}
