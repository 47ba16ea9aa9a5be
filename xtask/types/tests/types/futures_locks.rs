//! futures-locks' `Mutex` and `RwLock`.

#[syncpetri::scenarios]
mod mutex {
    type Mutex = futures_locks::Mutex<u8>;
    type Guard = futures_locks::MutexGuard<u8>;

    fn new() -> Mutex {
        Mutex::new(0)
    }
    async fn lock(mutex: &Mutex) -> Guard {
        mutex.lock().await
    }
    fn try_lock(mutex: &Mutex) -> Option<Guard> {
        mutex.try_lock().ok()
    }
    fn replace(guard: &mut Guard, value: u8) -> u8 {
        std::mem::replace(guard, value)
    }
}

#[syncpetri::scenarios(reference = queued_lock)]
mod rw_lock {
    type Lock = futures_locks::RwLock<u8>;
    type Reader = futures_locks::RwLockReadGuard<u8>;
    type Writer = futures_locks::RwLockWriteGuard<u8>;

    fn new() -> Lock {
        Lock::new(0)
    }
    async fn read(lock: &Lock) -> Reader {
        lock.read().await
    }
    async fn write(lock: &Lock) -> Writer {
        lock.write().await
    }
    fn try_read(lock: &Lock) -> Option<Reader> {
        lock.try_read().ok()
    }
    fn try_write(lock: &Lock) -> Option<Writer> {
        lock.try_write().ok()
    }
    fn get(reader: &Reader) -> u8 {
        **reader
    }
    fn replace(writer: &mut Writer, value: u8) -> u8 {
        std::mem::replace(writer, value)
    }

    syncpetri::accept! {
        "a `read` that was cancelled is counted as a reader";
        scenario then_try_write {
            let Some(writer) = try_write(lock); let f = read(lock); let reader = poll f; drop f?; drop writer?;
            let Some(writer2) = try_write(lock);
        }
        scenario then_write {
            let writer = write(lock).await; let f = read(lock); let reader = poll f; drop f?; drop writer;
            let writer2 = write(lock).await;
        }
        scenario behind_a_cancelled_write {
            let Some(reader) = try_read(lock); let f = write(lock); let writer = poll f; drop reader?;
            let f2 = read(lock); let reader2 = poll f2; drop f2?; drop f?; let writer2 = write(lock).await;
        }
        scenario read_joins_it {
            let Some(writer) = try_write(lock); let f = read(lock); let reader = poll f; drop f?; drop writer?;
            let f2 = write(lock); let reader2 = read(lock).await; let writer2 = poll f2; drop reader2;
            let reader3 = read(lock).await;
        }
        scenario try_read_joins_it {
            let Some(writer) = try_write(lock); let f = read(lock); let reader = poll f; drop f?; drop writer?;
            let Some(reader2) = try_read(lock); let f2 = write(lock); let writer2 = poll f2; drop reader2?;
            let Some(reader3) = try_read(lock);
        }
        scenario try_read_joins_it_past_an_early_write {
            let writer = write(lock).await; let f = read(lock); let reader = poll f; drop f?; let f2 = write(lock);
            drop writer; let Some(reader2) = try_read(lock); let writer2 = poll f2; drop reader2?;
            let Some(reader3) = try_read(lock);
        }
        scenario read_joins_it_after_a_waiting_read {
            let writer = write(lock).await; let f = read(lock); let reader = poll f; let f2 = write(lock); drop f?;
            let f3 = read(lock); let reader2 = poll f3; drop writer; let writer2 = poll f2; let reader3 = poll f3?;
            drop reader3?; let reader4 = read(lock).await;
        }
        scenario read_joins_it_after_a_try_read {
            let writer = write(lock).await; let f = read(lock); let reader = poll f; drop f?; drop writer;
            let f2 = write(lock); let Some(reader2) = try_read(lock); let writer2 = poll f2; drop reader2?;
            let reader3 = read(lock).await;
        }
        scenario try_read_joins_it_after_a_read {
            let writer = write(lock).await; let f = read(lock); let reader = poll f; drop f?; drop writer;
            let f2 = write(lock); let reader2 = read(lock).await; let writer2 = poll f2; drop reader2;
            let Some(reader3) = try_read(lock);
        }
    }
}

/// A lock with the same policy: readers join readers, and a lock that comes free goes to a waiting writer first.
mod queued_lock {
    use std::cell::{Cell, RefCell};
    use std::future::poll_fn;
    use std::rc::{Rc, Weak};
    use std::task::Poll;

    #[derive(Default)]
    pub struct State {
        value: Cell<u8>,
        /// In the order of their arrival. A claim that has been dropped no longer counts.
        claims: RefCell<Vec<Weak<Claim>>>,
    }

    struct Claim {
        writes: bool,
        is_granted: Cell<bool>,
    }

    /// A claim, whether it waits or holds the lock.
    struct Ticket {
        lock: Lock,
        claim: Rc<Claim>,
    }

    pub type Lock = Rc<State>;
    pub struct Reader(Ticket);
    pub struct Writer(Ticket);

    impl State {
        fn claims(&self) -> Vec<Rc<Claim>> {
            self.claims
                .borrow()
                .iter()
                .filter_map(Weak::upgrade)
                .collect()
        }
    }

    impl Ticket {
        fn new(lock: &Lock, writes: bool) -> Self {
            let is_barred = lock
                .claims()
                .iter()
                .any(|other| other.is_granted.get() && (writes || other.writes));
            let claim = Rc::new(Claim {
                writes,
                is_granted: Cell::new(!is_barred),
            });
            lock.claims.borrow_mut().push(Rc::downgrade(&claim));
            Self {
                lock: lock.clone(),
                claim,
            }
        }

        fn if_granted(self) -> Option<Self> {
            self.claim.is_granted.get().then_some(self)
        }

        async fn granted(self) -> Self {
            poll_fn(|_| {
                if self.claim.is_granted.get() {
                    Poll::Ready(())
                } else {
                    Poll::Pending
                }
            })
            .await;
            self
        }
    }

    impl Drop for Ticket {
        fn drop(&mut self) {
            let mut others = self.lock.claims();
            others.retain(|other| !Rc::ptr_eq(other, &self.claim));
            if others.iter().any(|other| other.is_granted.get()) {
                return;
            }
            match others.iter().find(|other| other.writes) {
                Some(writer) => writer.is_granted.set(true),
                None => others.iter().for_each(|reader| reader.is_granted.set(true)),
            }
        }
    }

    pub fn new() -> Lock {
        Lock::default()
    }
    pub async fn read(lock: &Lock) -> Reader {
        Reader(Ticket::new(lock, false).granted().await)
    }
    pub async fn write(lock: &Lock) -> Writer {
        Writer(Ticket::new(lock, true).granted().await)
    }
    pub fn try_read(lock: &Lock) -> Option<Reader> {
        Ticket::new(lock, false).if_granted().map(Reader)
    }
    pub fn try_write(lock: &Lock) -> Option<Writer> {
        Ticket::new(lock, true).if_granted().map(Writer)
    }
    pub fn get(reader: &Reader) -> u8 {
        reader.0.lock.value.get()
    }
    pub fn replace(writer: &mut Writer, value: u8) -> u8 {
        writer.0.lock.value.replace(value)
    }
}

mod plain {
    #[test]
    #[ignore = "it fails, and shows a fault of futures-locks' without SyncPetri"]
    fn a_cancelled_read_holds_nothing() {
        let lock = futures_locks::RwLock::new(0);
        let writer = lock.try_write().unwrap();
        field::poll_pending(std::pin::pin!(lock.read()));
        drop(writer);
        assert!(lock.try_write().is_ok(), "it is locked for ever");
    }
}
