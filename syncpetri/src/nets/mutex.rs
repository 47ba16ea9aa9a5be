//! The lock with one holder.

crate::petri_net! {
    schema guard {
        $guard { $get, $replace } => {
            op drop($guard) { put Free; }
            /// A clone of the guarded value.
            op $get(&$guard) -> Value[0] {}
            /// `mem::replace` of the guarded value.
            op $replace(&mut $guard, m: Msg) -> old { take Value(old); put Value(m); }
        }
    }

    schema ways_to_lock {
        $try, $async, $blocking -> $guard; => {
            op $try(&Mutex) {
                Locked($guard) { take Free; }
                WouldBlock { otherwise; }
                contended WouldBlock {}
            }
            async op $async = $try waits WouldBlock;
            blocking op $blocking = $async;
        }
    }

    // The lock is handed to the call whose first poll came first.
    schema queue_to_lock {
        $name -> $guard; => {
            async op $name(&Mutex) {
                Locked($guard) { take Free; }
                step { otherwise; goto Queue; }
                state Queue: fifo { auto { take Free; goto Granted; } }
                state Granted { Locked($guard) {} cancel { put Free; } }
            }
        }
    }

    /// A mutex that starts with the value `m0`, and promises no fairness. `Mutex` is the lock in an
    /// `Arc`, which the `*_owned` calls clone. For a lock that waits on its thread, as std's does,
    /// `blocking_lock` is its method `lock`.
    pub net mutex {
        color Msg: fresh + Clone;

        handle Mutex = 1;
        handle Guard borrows Mutex;
        handle OwnedGuard as owned;
        place Free = 1;
        place Value: fifo<Msg> = [m0];

        ways_to_lock try_lock, lock, blocking_lock -> Guard;
        ways_to_lock try_lock_owned, lock_owned, blocking_lock_owned -> OwnedGuard;
        guard Guard { get, replace }
        guard OwnedGuard { owned_get, owned_replace }

        probe is_locked(&Mutex) = Free == 0;

        invariant one_holder: Guard + OwnedGuard <= 1;

        scenario an_unlock_wakes_the_waiter {
            try_lock(mutex) => Locked(guard);
            let waiter = lock(mutex);
            poll waiter => Pending;
            replace(guard, m1) => m0;
            drop guard;
            woken waiter;
            poll waiter => Locked(guard2);
            get(guard2) => m1;
        }
    }

    /// A mutex whose waiters get it in the order of their first polls, such as `tokio::sync::Mutex`.
    pub net fair_mutex extends mutex {
        queue_to_lock lock -> Guard;
        queue_to_lock lock_owned -> OwnedGuard;

        scenario nobody_overtakes_a_waiter {
            try_lock(mutex) => Locked(guard);
            let waiter = lock(mutex);
            poll waiter => Pending;
            drop guard;
            try_lock(mutex) => WouldBlock;
        }
    }
}
