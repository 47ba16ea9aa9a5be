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

#![allow(unsafe_code)]

use std::any::TypeId;
use std::cell::RefCell;
use std::marker::PhantomData;
use std::pin::Pin;
use std::rc::Rc;
use std::task::{Context, Poll, ready};

use smallvec::SmallVec;
use syncpetri_model::{Value, VarId};

use super::loans::{Access, ClaimId, Table};
use crate::engine::panics::refuse;
use crate::log::Exit;
use crate::message::Mint;
use crate::observe::FromValue;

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

/// A step of the adapter, with its signature made uniform.
#[derive(Clone, Copy)]
pub enum Step {
    /// A call, a probe or the constructor.
    Sync(for<'outer, 'keep, 'call> fn(&Args<'outer, 'keep, 'call>) -> Produced<'keep>),
    /// The creation of a future.
    Async(for<'outer, 'keep, 'call> fn(&Args<'outer, 'keep, 'call>) -> StepFuture<'keep, 'call>),
}

/// The future of an async step.
pub type StepFuture<'keep, 'call> = Pin<Box<dyn Future<Output = Produced<'keep>> + 'call>>;

type Invariant<T> = PhantomData<fn(T) -> T>;

/// The arguments of one step.
pub struct Args<'outer, 'keep, 'call> {
    claim: &'call Claim,
    values: &'call [Value],
    mint: &'call Mint,
    nesting: PhantomData<&'call &'keep &'outer ()>,
    exact: Invariant<(&'outer (), &'keep (), &'call ())>,
}

/// The results of one step.
pub struct Produced<'keep> {
    exit: Exit,
    handles: SmallVec<[Held<'keep>; 1]>,
}

/// A handle on its way into the store.
pub struct Held<'keep>(Erased, Invariant<&'keep ()>);

/// An owned value whose type and lifetime are forgotten.
pub(super) struct Erased {
    pointer: *mut (),
    kind: TypeId,
    pub(super) borrows: bool,
    free: unsafe fn(*mut ()),
}

impl Drop for Erased {
    fn drop(&mut self) {
        // SAFETY: `free` was made for this allocation's type. The table gives a value up only when
        // nothing borrows it, under a claim that keeps what it borrows alive; a `Held` is within
        // its lifetime.
        unsafe { (self.free)(self.pointer) }
    }
}

impl<'keep> Held<'keep> {
    /// A handle that borrows nothing.
    pub fn plain<T: 'static>(value: T) -> Self {
        let mut held = Self::borrowing::<Plain<T>>(value);
        held.0.borrows = false;
        held
    }

    /// A handle that may borrow.
    pub fn borrowing<K: Kind>(value: K::Of<'keep>) -> Self {
        unsafe fn free<K: Kind>(pointer: *mut ()) {
            // SAFETY: the caller passes a box of this kind, and lifetimes do not affect layout.
            drop(unsafe { Box::from_raw(pointer.cast::<K::Of<'_>>()) });
        }
        let pointer = Box::into_raw(Box::new(value)).cast();
        Self(
            Erased {
                pointer,
                kind: TypeId::of::<K>(),
                borrows: true,
                free: free::<K>,
            },
            PhantomData,
        )
    }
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
        T::from_value(&self.values[position], self.mint)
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
        let taken = self
            .claim
            .store
            .table
            .borrow_mut()
            .take(self.claim.id, self.var(position));
        let erased = std::mem::ManuallyDrop::new(taken.unwrap_or_else(|why| refuse(why)));
        // SAFETY: the kind is checked, nothing borrows the value, and what it borrows is now kept
        // alive by the claim's region. `ManuallyDrop` leaves the box to us.
        *unsafe { Box::from_raw(checked::<K>(&erased).cast()) }
    }

    fn borrow<K: Kind>(&self, position: usize, access: Access) -> *mut () {
        let mut table = self.claim.store.table.borrow_mut();
        checked::<K>(
            table
                .borrow(self.claim.id, self.var(position), access)
                .unwrap_or_else(|why| refuse(why)),
        )
    }

    fn var(&self, position: usize) -> VarId {
        match self.values[position] {
            Value::Handle(var) => var,
            _ => refuse("a step takes a handle where the net has a value"),
        }
    }
}

fn checked<K: Kind>(value: &Erased) -> *mut () {
    if value.kind != TypeId::of::<K>() {
        refuse("a step takes a handle of another type");
    }
    value.pointer
}

/// The values of one execution.
#[derive(Default)]
pub(super) struct Store {
    table: RefCell<Table>,
}

/// A step in progress, or its future. While it lives, so do its loans and its region.
struct Claim {
    store: Rc<Store>,
    id: ClaimId,
}

impl Drop for Claim {
    fn drop(&mut self) {
        self.store.table.borrow_mut().close(self.id);
    }
}

impl Claim {
    fn open(store: &Rc<Store>) -> Self {
        Self {
            store: Rc::clone(store),
            id: store.table.borrow_mut().open(),
        }
    }

    fn args<'a>(&'a self, values: &'a [Value], mint: &'a Mint) -> Args<'a, 'a, 'a> {
        Args {
            claim: self,
            values,
            mint,
            nesting: PhantomData,
            exact: PhantomData,
        }
    }

    /// Puts the results in the claim's region, under the variables that `bind` gives for them.
    fn keep(&self, produced: Produced<'_>, bind: impl FnOnce(&Exit) -> Vars) -> Exit {
        let mut vars = bind(&produced.exit).into_iter();
        for Held(value, _) in produced.handles {
            self.store
                .table
                .borrow_mut()
                .insert(self.id, vars.next(), value);
        }
        produced.exit
    }
}

pub(super) type Vars = SmallVec<[VarId; 2]>;

/// The future of an async step, free of lifetimes.
pub(super) struct StoredFuture {
    // Declared first, so dropped before the claim.
    future: StepFuture<'static, 'static>,
    claim: Claim,
}

impl StoredFuture {
    pub(super) fn poll(
        &mut self,
        cx: &mut Context<'_>,
        bind: impl FnOnce(&Exit) -> Vars,
    ) -> Poll<Exit> {
        let produced = ready!(self.future.as_mut().poll(cx));
        Poll::Ready(self.claim.keep(produced, bind))
    }
}

impl Store {
    pub(super) fn holds(&self, var: VarId) -> bool {
        self.table.borrow().holds(var)
    }

    pub(super) fn call(
        self: &Rc<Self>,
        step: Step,
        values: &[Value],
        mint: &Mint,
        bind: impl FnOnce(&Exit) -> Vars,
    ) -> Exit {
        let Step::Sync(step) = step else {
            refuse("an async step stands for a call that is not")
        };
        let claim = Claim::open(self);
        let produced = step(&claim.args(values, mint));
        claim.keep(produced, bind)
    }

    pub(super) fn create(
        self: &Rc<Self>,
        step: Step,
        values: &[Value],
        mint: &Mint,
    ) -> StoredFuture {
        let Step::Async(step) = step else {
            refuse("a step that is not async stands for a call that is")
        };
        let claim = Claim::open(self);
        let future = step(&claim.args(values, mint));
        // SAFETY: only lifetimes change. The step saw `Args` through a reference shorter than
        // `'call`, and `Args` hands out no reference but to stored values, so the future borrows
        // only what the claim has loans on. It is dropped before the claim, and its output goes
        // straight into the claim's region.
        let future = unsafe {
            std::mem::transmute::<StepFuture<'_, '_>, StepFuture<'static, 'static>>(future)
        };
        StoredFuture { future, claim }
    }

    pub(super) fn drop_handle(self: &Rc<Self>, var: VarId) {
        let claim = Claim::open(self);
        let taken = self.table.borrow_mut().take(claim.id, var);
        drop(taken.unwrap_or_else(|why| refuse(why)));
    }

    /// Drops every value that can be dropped, newest first and borrowers before their lenders.
    pub(super) fn clear(self: &Rc<Self>) {
        loop {
            let claim = Claim::open(self);
            let Some(value) = self.table.borrow_mut().take_newest_free(claim.id) else {
                return;
            };
            drop(value);
        }
    }
}
