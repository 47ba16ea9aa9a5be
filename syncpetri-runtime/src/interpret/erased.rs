//! A handle whose type and lifetime are forgotten, so that one table can hold them all.

#![allow(unsafe_code)]

use std::any::TypeId;
use std::marker::PhantomData;

use super::thread_safety::{Denied, Probed, ThreadSafety};

/// A family of types that differ only in a lifetime.
pub trait Kind: 'static {
    /// The member with this lifetime.
    type Of<'a>: 'a;
}

/// The kind of a type that borrows nothing.
pub struct Plain<T>(PhantomData<T>);

impl<T: 'static> Kind for Plain<T> {
    type Of<'a> = T;
}

pub(super) type Invariant<T> = PhantomData<fn(T) -> T>;

/// A handle on its way into the store.
pub struct Held<'keep>(pub(super) Erased, Invariant<&'keep ()>);

/// An owned value of some [`Kind`].
pub(super) struct Erased {
    pointer: *mut (),
    kind: TypeId,
    pub(super) borrows: bool,
    pub(super) thread_safety: ThreadSafety,
    free: unsafe fn(*mut ()),
}

// SAFETY: moving this moves a pointer, and the value is reached in two ways only. `drop` checks the
// thread. `pointer` is followed only for a loan or a move that the table has granted, and the table
// grants none that `thread_safety` forbids, which `Probed` has taken from the real type.
unsafe impl Send for Erased {}

impl Erased {
    /// Where the value is, if it is of this kind.
    pub(super) fn pointer(&self, kind: TypeId) -> Result<*mut (), Denied> {
        let fits = self.kind == kind;
        fits.then_some(self.pointer).ok_or(Denied::WrongKind)
    }
}

impl Drop for Erased {
    fn drop(&mut self) {
        if self.thread_safety.may_own() {
            // SAFETY: `free` was made for this allocation's type, and this thread may drop it. The
            // table gives a value up only when nothing borrows it, under a claim that keeps what it
            // borrows alive; a `Held` is within its lifetime.
            unsafe { (self.free)(self.pointer) }
        }
    }
}

impl<'keep> Held<'keep> {
    /// A handle that borrows nothing.
    pub fn plain<T: 'static>(value: Probed<T>) -> Self {
        let mut held = Self::borrowing::<Plain<T>>(value);
        held.0.borrows = false;
        held
    }

    /// A handle that may borrow.
    pub fn borrowing<K: Kind>(value: Probed<K::Of<'keep>>) -> Self {
        unsafe fn free<K: Kind>(pointer: *mut ()) {
            // SAFETY: the caller passes a box of this kind, and lifetimes do not affect layout.
            drop(unsafe { Box::from_raw(pointer.cast::<K::Of<'_>>()) });
        }
        let (value, thread_safety) = value.settle();
        let erased = Erased {
            pointer: Box::into_raw(Box::new(value)).cast(),
            kind: TypeId::of::<K>(),
            borrows: true,
            thread_safety,
            free: free::<K>,
        };
        Self(erased, PhantomData)
    }
}
