#[syncpetri::scenarios]
mod rwlock {
    type Lock = spin::RwLock<usize>;
    type Reader<'a> = spin::RwLockReadGuard<'a, usize>;
    type Writer<'a> = spin::RwLockWriteGuard<'a, usize>;

    fn new() -> Lock { Lock::new(0) }
    // The lock may refuse while another call is under way.
    #[not_atomic]
    fn try_read(lock: &Lock) -> Option<Reader<'_>> { lock.try_read() }
    #[not_atomic]
    fn try_write(lock: &Lock) -> Option<Writer<'_>> { lock.try_write() }
    fn look(reader: &Reader<'_>) -> usize { **reader }
    fn bump(writer: &mut Writer<'_>) { **writer += 1 }
}
