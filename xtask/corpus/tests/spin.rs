//! A reader-writer lock around a counter.
syncpetri::petri_net! {
    net rw {
        handle Lock = 1;
        handle Reader borrows Lock, !Send, !Sync;
        handle Writer borrows Lock, !Send, !Sync;
        place Value;

        // The lock may refuse while another call is under way.
        op try_read(&Lock) { Got(Reader) { when Writer == 0; } Busy { otherwise; } may Busy {} }
        op try_write(&Lock) { Got(Writer) { when Writer == 0 && Reader == 0; } Busy { otherwise; } may Busy {} }
        op look(&Reader) -> Value {}
        op bump(&mut Writer) -> Value + 1 { put Value; }
    }
}

#[syncpetri::scenarios(model = rw)]
mod rwlock {
    type Lock = spin::RwLock<usize>;
    type Reader<'a> = spin::RwLockReadGuard<'a, usize>;
    type Writer<'a> = spin::RwLockWriteGuard<'a, usize>;

    fn new() -> Lock {
        Lock::new(0)
    }
    fn try_read(l: &Lock) -> TryRead<Reader<'_>> {
        l.try_read().map_or(TryRead::Busy, TryRead::Got)
    }
    fn try_write(l: &Lock) -> TryWrite<Writer<'_>> {
        l.try_write().map_or(TryWrite::Busy, TryWrite::Got)
    }
    fn look(r: &Reader<'_>) -> usize {
        **r
    }
    fn bump(w: &mut Writer<'_>) -> usize {
        **w += 1;
        **w
    }
}
