//! Holds the library's values side by side, although some borrow others.
//!
//! This is a borrow checker that runs with the program. Its soundness rests on neither the net nor
//! the scenario, only on the types through which a step reaches its arguments.
//!
//! A step is generic over three lifetimes, `'outer: 'keep: 'call`, and captures nothing. So all it
//! can do with a reference is to keep it somewhere whose type has that lifetime:
//!
//! - `'call` is only in the step's own future. Such a loan ends with the [`Claim`].
//! - `'keep` is in the results, and in the arguments that borrow and are not lent. They all join
//!   one *region*, and such a loan ends when nothing in the region is left.
//! - `'outer` is in the arguments that are lent for `'keep`. They join a second region.
//!
//! Each value has an allocation of its own, so it never moves while it is borrowed. No access is
//! given that a live loan forbids, and what cannot be dropped safely is leaked.
//!
//! Tasks may run in parallel. The table is behind a mutex that is never held while a step or a drop
//! runs, and it gives no thread an access that the value's own `Send` and `Sync` forbid.

#![allow(unsafe_code)]

use std::any::TypeId;
use std::marker::PhantomData;
use std::mem::ManuallyDrop;
use std::sync::Mutex;

use smallvec::SmallVec;
use syncpetri_model::{Value, VarId};

use super::erased::{Erased, Held, Invariant, Kind};
use super::future::{StepFuture, StoredFuture};
use super::loans::{Access, ClaimId, Table};
use super::thread_safety::{Denied, ThreadSafety};
use crate::record::Locked;
use crate::record::lock;
use crate::record::log::Exit;
use crate::record::message::Messages;
use crate::record::observe::FromValue;
use crate::record::panics::refuse;

/// A step of the adapter, with its signature made uniform.
#[derive(Clone, Copy)]
pub enum Step {
    /// A call, a probe or the constructor.
    Sync(for<'outer, 'keep, 'call> fn(&Args<'outer, 'keep, 'call>) -> Produced<'keep>),
    /// The creation of a future.
    Async(for<'outer, 'keep, 'call> fn(&Args<'outer, 'keep, 'call>) -> StepFuture<'keep, 'call>),
}

/// The arguments of one step.
pub struct Args<'outer, 'keep, 'call> {
    claim: &'call Claim<'call>,
    values: &'call [Value],
    messages: &'call Messages,
    nesting: PhantomData<&'call &'keep &'outer ()>,
    exact: Invariant<(&'outer (), &'keep (), &'call ())>,
}

/// The results of one step.
pub struct Produced<'keep> {
    exit: Exit,
    handles: SmallVec<[Held<'keep>; 1]>,
}

impl<'keep> Produced<'keep> {
    pub(super) fn new(exit: Exit) -> Self {
        Self {
            exit,
            handles: SmallVec::new(),
        }
    }

    /// Adds the next handle among the results.
    pub fn with(mut self, handle: Held<'keep>) -> Self {
        self.handles.push(handle);
        self
    }
}

impl<'outer, 'keep, 'call> Args<'outer, 'keep, 'call> {
    /// The value argument at `position`.
    pub fn value<T: FromValue>(&self, position: usize) -> T {
        T::from_value(&self.values[position], self.messages)
    }

    /// `&H`, for the length of the call.
    pub fn shared<K: Kind>(&self, position: usize) -> &'call K::Of<'keep> {
        // SAFETY: `borrow` has checked the kind, and holds a shared loan until the claim ends.
        unsafe { &*self.borrow::<K>(position, Access::SHARED).cast() }
    }

    /// `&mut H`, for the length of the call.
    pub fn exclusive<K: Kind>(&self, position: usize) -> &'call mut K::Of<'keep> {
        // SAFETY: `borrow` has checked the kind, and holds the only loan until the claim ends.
        unsafe { &mut *self.borrow::<K>(position, Access::EXCLUSIVE).cast() }
    }

    /// `&H`, for the results to keep.
    pub fn lent<K: Kind>(&self, position: usize) -> &'keep K::Of<'outer> {
        // SAFETY: `borrow` has checked the kind, and holds a shared loan until the region is empty.
        unsafe { &*self.borrow::<K>(position, Access::SHARED.kept()).cast() }
    }

    /// `&mut H`, for the results to keep.
    pub fn lent_exclusive<K: Kind>(&self, position: usize) -> &'keep mut K::Of<'outer> {
        // SAFETY: `borrow` has checked the kind, and holds the only loan until the region is empty.
        unsafe { &mut *self.borrow::<K>(position, Access::EXCLUSIVE.kept()).cast() }
    }

    /// `H`.
    pub fn moved<K: Kind>(&self, position: usize) -> K::Of<'keep> {
        let taken = ManuallyDrop::new(self.claim.take(self.var(position)));
        let pointer = taken
            .pointer(TypeId::of::<K>())
            .unwrap_or_else(|why| why.raise());
        // SAFETY: the kind and the thread are checked, nothing borrows the value, and what it borrows
        // is now kept alive by the claim's region. `ManuallyDrop` leaves the box to us.
        *unsafe { Box::from_raw(pointer.cast()) }
    }

    fn borrow<K: Kind>(&self, position: usize, access: Access) -> *mut () {
        self.claim
            .borrow(self.var(position), access, TypeId::of::<K>())
    }

    fn var(&self, position: usize) -> VarId {
        match self.values[position] {
            Value::Handle(var) => var,
            _ => refuse("a step takes a handle where the net has a value"),
        }
    }
}

/// The values of one execution.
#[derive(Default)]
pub(super) struct Store {
    table: Mutex<Table>,
}

/// A step in progress, or its future. While it lives, so do its loans and its region.
pub(super) struct Claim<'store> {
    store: &'store Store,
    id: ClaimId,
}

pub(super) type Vars = SmallVec<[VarId; 2]>;

impl Drop for Claim<'_> {
    fn drop(&mut self) {
        self.table().close(self.id);
    }
}

impl Claim<'_> {
    fn table(&self) -> Locked<'_, Table> {
        lock(&self.store.table)
    }

    fn args<'a>(&'a self, values: &'a [Value], messages: &'a Messages) -> Args<'a, 'a, 'a> {
        Args {
            claim: self,
            values,
            messages,
            nesting: PhantomData,
            exact: PhantomData,
        }
    }

    fn borrow(&self, var: VarId, access: Access, kind: TypeId) -> *mut () {
        let pointer = self
            .table()
            .borrow(self.id, var, access)
            .and_then(|value| value.pointer(kind));
        pointer.unwrap_or_else(|why| why.raise())
    }

    fn take(&self, var: VarId) -> Erased {
        let taken = self.table().take(self.id, var);
        taken.unwrap_or_else(|why| why.raise())
    }

    /// Puts the results in the claim's region, under the variables that `bind` gives for them.
    pub(super) fn keep(&self, produced: Produced<'_>, bind: impl FnOnce(&Exit) -> Vars) -> Exit {
        let mut vars = bind(&produced.exit).into_iter();
        for held in produced.handles {
            self.table().insert(self.id, vars.next(), held.0);
        }
        produced.exit
    }
}

impl Store {
    fn claim(&self) -> Claim<'_> {
        Claim {
            store: self,
            id: lock(&self.table).open(),
        }
    }

    /// Runs `race`, whose tasks are threads that do not synchronize with each other.
    pub(super) fn during_race<T>(&self, race: impl FnOnce() -> T) -> T {
        lock(&self.table).is_racing = true;
        let result = race();
        lock(&self.table).is_racing = false;
        result
    }

    pub(super) fn holds(&self, var: VarId) -> bool {
        lock(&self.table).holds(var)
    }

    pub(super) fn call(
        &self,
        step: Step,
        values: &[Value],
        messages: &Messages,
        bind: impl FnOnce(&Exit) -> Vars,
    ) -> Exit {
        let Step::Sync(step) = step else {
            refuse("an async step stands for a call that is not")
        };
        let claim = self.claim();
        let produced = step(&claim.args(values, messages));
        claim.keep(produced, bind)
    }

    pub(super) fn create(
        &self,
        step: Step,
        values: &[Value],
        messages: &Messages,
    ) -> StoredFuture<'_> {
        let Step::Async(step) = step else {
            refuse("a step that is not async stands for a call that is")
        };
        let claim = self.claim();
        let future = step(&claim.args(values, messages));
        // SAFETY: only lifetimes change. The step saw `Args` through a reference shorter than
        // `'call`, and `Args` hands out no reference but to stored values, so the future borrows
        // only what the claim has loans on. It is dropped before the claim, and its output goes
        // straight into the claim's region.
        let future = unsafe {
            std::mem::transmute::<StepFuture<'_, '_>, StepFuture<'static, 'static>>(future)
        };
        StoredFuture::new(future, claim)
    }

    pub(super) fn drop_handle(&self, var: VarId) {
        let claim = self.claim();
        drop(claim.take(var));
    }

    /// Drops every value that can be dropped, newest first and borrowers before their lenders.
    /// Refuses if a variable is left that only another thread could drop.
    pub(super) fn clear(&self) {
        self.clear_but(|_| false);
        let stranded = lock(&self.table).stranded();
        if let Some(handle) = stranded {
            Denied::NotSend(handle).raise()
        }
    }

    /// Drops what can be dropped while the variables that are `kept` stay.
    pub(super) fn clear_but(&self, kept: impl Fn(VarId) -> bool) {
        self.drop_all(&|var, thread_safety| thread_safety.may_own() && !var.is_some_and(&kept));
    }

    /// Drops the values that no thread but this one could.
    pub(super) fn clear_confined(&self) {
        self.drop_all(&|_, thread_safety| thread_safety.is_confined_here());
    }

    fn drop_all(&self, wanted: &dyn Fn(Option<VarId>, ThreadSafety) -> bool) {
        loop {
            let claim = self.claim();
            let Some(value) = claim.table().take_newest_free(claim.id, wanted) else {
                return;
            };
            drop(value);
        }
    }
}
