syncpetri::cached! {
    format 1;
    by "claude";
    digest "6897a448cfa17541";
    adapter;
}

use std::sync::Arc;

type Mutex = Arc<async_lock::Mutex<Msg>>;
type Guard<'a> = async_lock::MutexGuard<'a, Msg>;
type OwnedGuard = async_lock::MutexGuardArc<Msg>;

fn new(m0: Msg) -> Mutex {
    Arc::new(async_lock::Mutex::from(m0))
}

fn try_lock<'a>(mutex: &'a Mutex) -> TryLock<Guard<'a>> {
    match mutex.try_lock() {
        Some(guard) => TryLock::Locked(guard),
        None => TryLock::WouldBlock,
    }
}

fn lock<'a>(mutex: &'a Mutex) -> impl Future<Output = Guard<'a>> {
    mutex.lock()
}

fn get(guard: &Guard<'_>) -> Msg {
    (**guard).clone()
}

fn replace(guard: &mut Guard<'_>, m: Msg) -> Msg {
    std::mem::replace(&mut **guard, m)
}

fn owned_get(owned: &OwnedGuard) -> Msg {
    (**owned).clone()
}

fn owned_replace(owned: &mut OwnedGuard, m: Msg) -> Msg {
    std::mem::replace(&mut **owned, m)
}

fn lock_blocking<'a>(mutex: &'a Mutex) -> Guard<'a> {
    mutex.lock_blocking()
}

fn try_lock_arc(mutex: &Mutex) -> TryLockArc<OwnedGuard> {
    match mutex.try_lock_arc() {
        Some(owned) => TryLockArc::Locked(owned),
        None => TryLockArc::WouldBlock,
    }
}

fn lock_arc(mutex: &Mutex) -> impl Future<Output = OwnedGuard> {
    mutex.lock_arc()
}

fn lock_arc_blocking(mutex: &Mutex) -> OwnedGuard {
    mutex.lock_arc_blocking()
}

fn source(guard: &Guard<'_>, mutex: &Mutex) -> bool {
    Arc::as_ptr(mutex) == (async_lock::MutexGuard::source(guard) as *const async_lock::Mutex<Msg>)
}

fn owned_source(owned: &OwnedGuard, mutex: &Mutex) -> bool {
    Arc::ptr_eq(async_lock::MutexGuardArc::source(owned), mutex)
}
