//! The bookkeeping behind the store: which value is where, and who borrows it.

use std::mem::ManuallyDrop;
use std::thread::ThreadId;

use syncpetri_model::VarId;

use super::erased::Erased;
use super::thread_safety::{Denied, ThreadSafety};

/// Names a step in progress.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct ClaimId(usize);

#[derive(Clone, Copy, PartialEq)]
struct Region(usize);

#[derive(Clone, Copy, PartialEq)]
struct SlotId(usize);

/// The terms of a loan.
#[derive(Clone, Copy)]
pub(super) struct Access {
    exclusive: bool,
    /// Whether the step's results may keep it.
    kept: bool,
}

impl Access {
    pub(super) const SHARED: Self = Self {
        exclusive: false,
        kept: false,
    };
    pub(super) const EXCLUSIVE: Self = Self {
        exclusive: true,
        kept: false,
    };

    pub(super) fn kept(self) -> Self {
        Self { kept: true, ..self }
    }
}

struct Slot {
    id: SlotId,
    /// None for a handle that the scenario did not expect.
    var: Option<VarId>,
    region: Option<Region>,
    /// The task's thread that has shared it during the race, if the value is not `Sync`.
    sharer_in_race: Option<ThreadId>,
    /// Leaked with the table, since only `take` knows when a drop is safe.
    value: ManuallyDrop<Erased>,
}

struct OpenClaim {
    id: ClaimId,
    keep: Region,
    outer: Region,
}

#[derive(Clone, Copy, PartialEq)]
enum Holder {
    Claim(ClaimId),
    Region(Region),
}

struct Loan {
    holder: Holder,
    lender: SlotId,
    exclusive: bool,
    /// The borrowing thread, if the loan is shared and the value is not `Sync`.
    thread: Option<ThreadId>,
}

#[derive(Default)]
pub(super) struct Table {
    slots: Vec<Slot>,
    claims: Vec<OpenClaim>,
    /// Only those that are live.
    loans: Vec<Loan>,
    last_id: usize,
    pub(super) is_racing: bool,
}

impl Table {
    pub(super) fn holds(&self, var: VarId) -> bool {
        self.slots.iter().any(|slot| slot.var == Some(var))
    }

    pub(super) fn open(&mut self) -> ClaimId {
        let claim = OpenClaim {
            id: ClaimId(self.fresh()),
            keep: Region(self.fresh()),
            outer: Region(self.fresh()),
        };
        let id = claim.id;
        self.claims.push(claim);
        id
    }

    pub(super) fn close(&mut self, claim: ClaimId) {
        let Self {
            slots,
            claims,
            loans,
            ..
        } = self;
        claims.retain(|open| open.id != claim);
        loans.retain(|loan| match loan.holder {
            Holder::Claim(holder) => holder != claim,
            Holder::Region(region) => {
                slots.iter().any(|slot| slot.region == Some(region))
                    || claims
                        .iter()
                        .any(|open| open.keep == region || open.outer == region)
            }
        });
    }

    pub(super) fn insert(&mut self, claim: ClaimId, var: Option<VarId>, value: Erased) {
        let value = ManuallyDrop::new(value);
        let region = value.borrows.then(|| self.claim(claim).keep);
        let id = SlotId(self.fresh());
        self.slots.push(Slot {
            id,
            var,
            region,
            sharer_in_race: None,
            value,
        });
    }

    pub(super) fn borrow(
        &mut self,
        claim: ClaimId,
        var: VarId,
        access: Access,
    ) -> Result<&Erased, Denied> {
        let position = self.available(var, access.exclusive)?;
        let thread = if access.exclusive {
            None
        } else {
            self.share(position)?
        };
        let &OpenClaim { keep, outer, .. } = self.claim(claim);
        let (region, holder) = if access.kept {
            (outer, Holder::Region(keep))
        } else {
            (keep, Holder::Claim(claim))
        };
        self.loans.push(Loan {
            holder,
            lender: self.slots[position].id,
            exclusive: access.exclusive,
            thread,
        });
        self.merge(self.slots[position].region, region);
        Ok(&self.slots[position].value)
    }

    pub(super) fn take(&mut self, claim: ClaimId, var: VarId) -> Result<Erased, Denied> {
        let position = self.available(var, true)?;
        Ok(self.remove(claim, position))
    }

    pub(super) fn take_newest_free(
        &mut self,
        claim: ClaimId,
        wanted: &dyn Fn(Option<VarId>, ThreadSafety) -> bool,
    ) -> Option<Erased> {
        let position = self.slots.iter().rposition(|slot| {
            wanted(slot.var, slot.value.thread_safety) && !self.is_borrowed(slot, true)
        })?;
        Some(self.remove(claim, position))
    }

    /// The handle of a variable that this thread may not drop.
    pub(super) fn stranded(&self) -> Option<&'static str> {
        let named = self.slots.iter().filter(|slot| slot.var.is_some());
        let foreign = named
            .map(|slot| slot.value.thread_safety)
            .find(|safety| !safety.may_own());
        foreign.map(|thread_safety| thread_safety.name)
    }

    fn remove(&mut self, claim: ClaimId, position: usize) -> Erased {
        self.merge(self.slots[position].region, self.claim(claim).keep);
        ManuallyDrop::into_inner(self.slots.remove(position).value)
    }

    fn available(&self, var: VarId, exclusive: bool) -> Result<usize, Denied> {
        let position = self
            .slots
            .iter()
            .position(|slot| slot.var == Some(var))
            .ok_or(Denied::Gone)?;
        let slot = &self.slots[position];
        if self.is_borrowed(slot, exclusive) {
            Err(Denied::Borrowed)
        } else if exclusive && !slot.value.thread_safety.may_own() {
            Err(Denied::NotSend(slot.value.thread_safety.name))
        } else {
            Ok(position)
        }
    }

    /// Gives the thread to note on a new shared loan.
    ///
    /// What is not `Sync` is lent to one thread at a time, and to one task in a whole race. Nothing
    /// synchronizes two tasks, so their accesses would be a data race even if their loans do not overlap.
    fn share(&mut self, position: usize) -> Result<Option<ThreadId>, Denied> {
        let slot = &mut self.slots[position];
        let Some(thread) = slot.value.thread_safety.share()? else {
            return Ok(None);
        };
        let has_rival = self.is_racing && *slot.sharer_in_race.get_or_insert(thread) != thread;
        let elsewhere = |loan: &Loan| loan.lender == slot.id && loan.thread != Some(thread);
        if has_rival || self.loans.iter().any(elsewhere) {
            return Err(Denied::NotSync(slot.value.thread_safety.name));
        }
        Ok(Some(thread))
    }

    fn is_borrowed(&self, slot: &Slot, exclusive: bool) -> bool {
        self.loans
            .iter()
            .any(|loan| loan.lender == slot.id && (exclusive || loan.exclusive))
    }

    /// Makes everything in `from` part of `into`.
    fn merge(&mut self, from: Option<Region>, into: Region) {
        let Some(from) = from else { return };
        let in_slots = self
            .slots
            .iter_mut()
            .filter_map(|slot| slot.region.as_mut());
        let in_claims = self
            .claims
            .iter_mut()
            .flat_map(|claim| [&mut claim.keep, &mut claim.outer]);
        let in_loans = self
            .loans
            .iter_mut()
            .filter_map(|loan| match &mut loan.holder {
                Holder::Region(region) => Some(region),
                Holder::Claim(_) => None,
            });
        in_slots
            .chain(in_claims)
            .chain(in_loans)
            .filter(|region| **region == from)
            .for_each(|region| *region = into);
    }

    fn claim(&self, id: ClaimId) -> &OpenClaim {
        self.claims
            .iter()
            .find(|claim| claim.id == id)
            .expect("a claim is open until it is dropped")
    }

    fn fresh(&mut self) -> usize {
        self.last_id += 1;
        self.last_id
    }
}
