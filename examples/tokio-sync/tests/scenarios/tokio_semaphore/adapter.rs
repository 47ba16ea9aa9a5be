syncpetri::cached! {
    format 1;
    by "claude";
    digest "03617fc21e3c3c7a";
    adapter;
}

use std::sync::Arc;
use tokio::sync::TryAcquireError;

type Sem = Arc<tokio::sync::Semaphore>;
type Permit<'a> = tokio::sync::SemaphorePermit<'a>;
type OwnedPermit = tokio::sync::OwnedSemaphorePermit;

fn new(permits: usize) -> Sem {
    Arc::new(tokio::sync::Semaphore::new(permits))
}

fn try_acquire<'a>(sem: &'a Sem) -> TryAcquire<Permit<'a>> {
    match sem.try_acquire() {
        Ok(permit) => TryAcquire::Got(permit),
        Err(TryAcquireError::Closed) => TryAcquire::Closed,
        Err(TryAcquireError::NoPermits) => TryAcquire::NoPermits,
    }
}

fn try_acquire_many<'a>(sem: &'a Sem, n: usize) -> TryAcquireMany<Permit<'a>> {
    match sem.try_acquire_many(n as u32) {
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

fn try_acquire_many_owned(sem: &Sem, n: usize) -> TryAcquireManyOwned<OwnedPermit> {
    match Arc::clone(sem).try_acquire_many_owned(n as u32) {
        Ok(permit) => TryAcquireManyOwned::Got(permit),
        Err(TryAcquireError::Closed) => TryAcquireManyOwned::Closed,
        Err(TryAcquireError::NoPermits) => TryAcquireManyOwned::NoPermits,
    }
}

fn acquire<'a>(sem: &'a Sem) -> impl Future<Output = Acquire<Permit<'a>>> {
    sem.acquire()
        .outcome(|result| result.map_or(Acquire::Closed, Acquire::Got))
}

fn acquire_many<'a>(sem: &'a Sem, n: usize) -> impl Future<Output = AcquireMany<Permit<'a>>> {
    sem.acquire_many(n as u32)
        .outcome(|result| result.map_or(AcquireMany::Closed, AcquireMany::Got))
}

fn acquire_owned(sem: &Sem) -> impl Future<Output = AcquireOwned<OwnedPermit>> {
    Arc::clone(sem)
        .acquire_owned()
        .outcome(|result| result.map_or(AcquireOwned::Closed, AcquireOwned::Got))
}

fn acquire_many_owned(sem: &Sem, n: usize) -> impl Future<Output = AcquireManyOwned<OwnedPermit>> {
    Arc::clone(sem)
        .acquire_many_owned(n as u32)
        .outcome(|result| result.map_or(AcquireManyOwned::Closed, AcquireManyOwned::Got))
}

fn blocking_acquire<'a>(sem: &'a Sem) -> BlockingAcquire<Permit<'a>> {
    match sem.blocking_acquire() {
        Ok(permit) => BlockingAcquire::Got(permit),
        Err(_) => BlockingAcquire::Closed,
    }
}

fn blocking_acquire_many<'a>(sem: &'a Sem, n: usize) -> BlockingAcquireMany<Permit<'a>> {
    match sem.blocking_acquire_many(n as u32) {
        Ok(permit) => BlockingAcquireMany::Got(permit),
        Err(_) => BlockingAcquireMany::Closed,
    }
}

fn blocking_acquire_owned(sem: &Sem) -> BlockingAcquireOwned<OwnedPermit> {
    match Arc::clone(sem).blocking_acquire_owned() {
        Ok(permit) => BlockingAcquireOwned::Got(permit),
        Err(_) => BlockingAcquireOwned::Closed,
    }
}

fn blocking_acquire_many_owned(sem: &Sem, n: usize) -> BlockingAcquireManyOwned<OwnedPermit> {
    match Arc::clone(sem).blocking_acquire_many_owned(n as u32) {
        Ok(permit) => BlockingAcquireManyOwned::Got(permit),
        Err(_) => BlockingAcquireManyOwned::Closed,
    }
}

fn forget(permit: Permit<'_>) {
    permit.forget()
}

fn merge<'a>(p: &mut Permit<'a>, other: Permit<'a>) {
    p.merge(other)
}

fn split<'a>(p: &mut Permit<'a>, n: usize) -> Split<Permit<'a>> {
    match p.split(n) {
        Some(part) => Split::Part(part),
        None => Split::TooFew,
    }
}

fn num_permits(p: &Permit<'_>) -> usize {
    p.num_permits()
}

fn semaphore(permit: &Permit<'_>) -> usize {
    permit.semaphore().available_permits()
}

fn owned_forget(owned: OwnedPermit) {
    owned.forget()
}

fn owned_merge(p: &mut OwnedPermit, other: OwnedPermit) {
    p.merge(other)
}

fn owned_split(p: &mut OwnedPermit, n: usize) -> OwnedSplit<OwnedPermit> {
    match p.split(n) {
        Some(part) => OwnedSplit::Part(part),
        None => OwnedSplit::TooFew,
    }
}

fn owned_num_permits(p: &OwnedPermit) -> usize {
    p.num_permits()
}

fn owned_semaphore(owned: &OwnedPermit) -> usize {
    owned.semaphore().available_permits()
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
