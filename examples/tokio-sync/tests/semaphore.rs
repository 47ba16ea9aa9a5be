//! tokio's semaphore.

#[syncpetri::scenarios(model = syncpetri::nets::semaphore<{0, 1, 2}>)]
mod tokio_semaphore {
    use std::sync::Arc;

    use tokio::sync::{self, TryAcquireError};

    type Sem = Arc<sync::Semaphore>;
    type Permit<'a> = sync::SemaphorePermit<'a>;
    type OwnedPermit = sync::OwnedSemaphorePermit;

    fn new(permits: usize) -> Sem {
        Arc::new(sync::Semaphore::new(permits))
    }
    fn try_acquire(sem: &Sem) -> TryAcquire<Permit<'_>> {
        match sem.try_acquire() {
            Ok(permit) => TryAcquire::Got(permit),
            Err(TryAcquireError::Closed) => TryAcquire::Closed,
            Err(TryAcquireError::NoPermits) => TryAcquire::NoPermits,
        }
    }
    fn try_acquire_many(sem: &Sem, n: u32) -> TryAcquireMany<Permit<'_>> {
        match sem.try_acquire_many(n) {
            Ok(permit) => TryAcquireMany::Got(permit),
            Err(TryAcquireError::Closed) => TryAcquireMany::Closed,
            Err(TryAcquireError::NoPermits) => TryAcquireMany::NoPermits,
        }
    }
    fn try_acquire_owned(sem: &Sem) -> TryAcquireOwned<OwnedPermit> {
        match Arc::clone(sem).try_acquire_owned() {
            Ok(permit) => TryAcquireOwned::Got(permit),
            Err(TryAcquireError::Closed) => TryAcquireOwned::Closed,
            Err(TryAcquireError::NoPermits) => TryAcquireOwned::NoPermits,
        }
    }
    fn try_acquire_many_owned(sem: &Sem, n: u32) -> TryAcquireManyOwned<OwnedPermit> {
        match Arc::clone(sem).try_acquire_many_owned(n) {
            Ok(permit) => TryAcquireManyOwned::Got(permit),
            Err(TryAcquireError::Closed) => TryAcquireManyOwned::Closed,
            Err(TryAcquireError::NoPermits) => TryAcquireManyOwned::NoPermits,
        }
    }
    fn acquire(sem: &Sem) -> impl Future<Output = Acquire<Permit<'_>>> {
        sem.acquire()
            .outcome(|permit| permit.map_or(Acquire::Closed, Acquire::Got))
    }
    fn acquire_many(sem: &Sem, n: u32) -> impl Future<Output = AcquireMany<Permit<'_>>> {
        sem.acquire_many(n)
            .outcome(|permit| permit.map_or(AcquireMany::Closed, AcquireMany::Got))
    }
    fn acquire_owned(sem: &Sem) -> impl Future<Output = AcquireOwned<OwnedPermit>> {
        let call = Arc::clone(sem).acquire_owned();
        call.outcome(|permit| permit.map_or(AcquireOwned::Closed, AcquireOwned::Got))
    }
    fn acquire_many_owned(
        sem: &Sem,
        n: u32,
    ) -> impl Future<Output = AcquireManyOwned<OwnedPermit>> {
        let call = Arc::clone(sem).acquire_many_owned(n);
        call.outcome(|permit| permit.map_or(AcquireManyOwned::Closed, AcquireManyOwned::Got))
    }
    fn blocking_acquire(sem: &Sem) -> BlockingAcquire<Permit<'_>> {
        let permit = sem.blocking_acquire();
        permit.map_or(BlockingAcquire::Closed, BlockingAcquire::Got)
    }
    fn blocking_acquire_many(sem: &Sem, n: u32) -> BlockingAcquireMany<Permit<'_>> {
        let permit = sem.blocking_acquire_many(n);
        permit.map_or(BlockingAcquireMany::Closed, BlockingAcquireMany::Got)
    }
    fn blocking_acquire_owned(sem: &Sem) -> BlockingAcquireOwned<OwnedPermit> {
        let permit = Arc::clone(sem).blocking_acquire_owned();
        permit.map_or(BlockingAcquireOwned::Closed, BlockingAcquireOwned::Got)
    }
    fn blocking_acquire_many_owned(sem: &Sem, n: u32) -> BlockingAcquireManyOwned<OwnedPermit> {
        use BlockingAcquireManyOwned::{Closed, Got};
        let permit = Arc::clone(sem).blocking_acquire_many_owned(n);
        permit.map_or(Closed, Got)
    }
    fn forget(permit: Permit<'_>) {
        permit.forget()
    }
    fn merge<'a>(permit: &mut Permit<'a>, other: Permit<'a>) {
        permit.merge(other)
    }
    fn split<'a>(permit: &mut Permit<'a>, n: usize) -> Split<Permit<'a>> {
        permit.split(n).map_or(Split::TooFew, Split::Part)
    }
    fn num_permits(permit: &Permit<'_>) -> usize {
        permit.num_permits()
    }
    fn semaphore(permit: &Permit<'_>) -> usize {
        permit.semaphore().available_permits()
    }
    fn owned_forget(permit: OwnedPermit) {
        permit.forget()
    }
    fn owned_merge(permit: &mut OwnedPermit, other: OwnedPermit) {
        permit.merge(other)
    }
    fn owned_split(permit: &mut OwnedPermit, n: usize) -> OwnedSplit<OwnedPermit> {
        permit.split(n).map_or(OwnedSplit::TooFew, OwnedSplit::Part)
    }
    fn owned_num_permits(permit: &OwnedPermit) -> usize {
        permit.num_permits()
    }
    fn owned_semaphore(permit: &OwnedPermit) -> usize {
        permit.semaphore().available_permits()
    }
    fn add_permits(sem: &Sem, n: usize) {
        sem.add_permits(n)
    }
    fn add_many_permits(sem: &Sem, n: usize) {
        sem.add_permits(n)
    }
    fn forget_permits(sem: &Sem, n: usize) -> usize {
        sem.forget_permits(n)
    }
    fn close(sem: &Sem) {
        sem.close()
    }
    fn available_permits(sem: &Sem) -> usize {
        sem.available_permits()
    }
    fn is_closed(sem: &Sem) -> bool {
        sem.is_closed()
    }
}
