#[syncpetri::scenarios(reentrant_wakers = [wake, drop])]
mod semaphore {
    type Sem = tokio::sync::Semaphore;
    type Permit<'a> = tokio::sync::SemaphorePermit<'a>;

    fn new() -> Sem { Sem::new(1) }
    fn try_acquire(sem: &Sem) -> Result<Permit<'_>, tokio::sync::TryAcquireError> { sem.try_acquire() }
    async fn acquire_many(sem: &Sem, n: u32) -> Option<Permit<'_>> { sem.acquire_many(n).await.ok() }
    fn add_permits(sem: &Sem, n: usize) { sem.add_permits(n) }
    fn forget_permits(sem: &Sem, n: usize) -> usize { sem.forget_permits(n) }
    fn close(sem: &Sem) { sem.close() }
    fn is_closed(sem: &Sem) -> bool { sem.is_closed() }
    fn available_permits(sem: &Sem) -> usize { sem.available_permits() }
}
