//! Drafted from the docs of `async_lock::Mutex`, by "claude".

// skip: blocking_lock, try_lock_owned, lock_owned, blocking_lock_owned, is_locked
syncpetri::petri_net! {
    /// `async_lock::Mutex`, made with `Mutex::from(m0)`. `Mutex` is the lock in an `Arc`, `Guard` is
    /// `MutexGuard`, and `OwnedGuard` is `MutexGuardArc`. `get` and `owned_get` clone the value
    /// through `Deref`; `replace` and `owned_replace` are `mem::replace` through `DerefMut`.
    ///
    /// Locking is only "fair on average", so no order among waiters is promised. The lock may be set
    /// aside for a pending call that is starved, which `waits` allows.
    pub net async_lock_mutex extends syncpetri::nets::mutex {
        /// "Acquires the mutex using the blocking strategy."
        /// "this method will block the current thread until the lock is acquired"
        blocking op lock_blocking = lock;

        /// `Mutex::try_lock_arc`, on the `Arc`. `Some` is `Locked`, and `None` is `WouldBlock`.
        op try_lock_arc(&Mutex) {
            /// "Otherwise, an owned guard is returned that releases the mutex when dropped."
            Locked(OwnedGuard) { take Free; }
            /// "If the mutex could not be acquired at this time, then [`None`] is returned."
            WouldBlock { otherwise; }
            /// Guess: the docs do not say when the mutex cannot be acquired, and an overlapping call
            /// may be part way through taking it, releasing it, or forcing a fair lock.
            contended WouldBlock {}
        }

        /// "Acquires the mutex and clones a reference to it."
        /// "Returns an owned guard that releases the mutex when dropped."
        async op lock_arc = try_lock_arc waits WouldBlock;

        /// "Acquires the mutex and clones a reference to it using the blocking strategy."
        /// "this method will block the current thread until the lock is acquired"
        blocking op lock_arc_blocking = lock_arc;

        /// "Returns a reference to the mutex a guard came from."
        /// Gives whether `MutexGuard::source(guard)` is the mutex in the `Arc`, by `std::ptr::eq`.
        probe source(&Guard, &Mutex) = true in (true)..=(true);

        /// "Returns a reference to the mutex a guard came from."
        /// Gives whether `MutexGuardArc::source(guard)` is the same `Arc`, by `Arc::ptr_eq`.
        probe owned_source(&OwnedGuard, &Mutex) = true in (true)..=(true);

        scenario both_kinds_of_guard_exclude {
            try_lock_arc(mutex) => Locked(owned);
            try_lock(mutex) => WouldBlock;
            try_lock_arc(mutex) => WouldBlock;
            drop owned;
            try_lock(mutex) => Locked(guard);
            try_lock_arc(mutex) => WouldBlock;
        }

        scenario an_unlock_wakes_an_arc_waiter {
            try_lock(mutex) => Locked(guard);
            let waiter = lock_arc(mutex);
            poll waiter => Pending;
            replace(guard, m1) => m0;
            drop guard;
            woken waiter;
            poll waiter => Locked(owned);
            owned_get(owned) => m1;
        }

        scenario a_cancelled_waiter_leaves_the_mutex_free {
            try_lock(mutex) => Locked(guard);
            let waiter = lock_arc(mutex);
            poll waiter => Pending;
            drop guard;
            drop waiter;
            try_lock_arc(mutex) => Locked(owned);
        }
    }
}

#[syncpetri::scenarios(model = async_lock_mutex)]
mod drafted_mutex {}
