//! The lock with many readers or one writer.

crate::petri_net! {
    schema guard {
        $guard holds $share { $get } => {
            op drop($guard) { put Free * $share; }
            /// A clone of the guarded value.
            op $get(&$guard) -> Value[0] {}
        }
    }

    schema writing {
        $guard { $replace, $downgrade -> $reader } => {
            /// `mem::replace` of the guarded value.
            op $replace(&mut $guard, m: Msg) -> old { take Value(old); put Value(m); }
            op $downgrade($guard) -> $reader { put Free * (ALL - 1); }
        }
    }

    schema ways_to_lock {
        $try, $async, $blocking takes $share as $guard; => {
            op $try(&Lock) {
                Locked($guard) { take Free * $share; }
                WouldBlock { otherwise; }
                may WouldBlock { when upgrade::New + blocking_upgrade::New > 0; }
                contended WouldBlock {}
            }
            async op $async = $try waits WouldBlock;
            blocking op $blocking = $async;
        }
    }

    // Shares go to the call whose first poll came first, until it has all that it needs.
    schema queue_to_lock {
        $name takes $share as $guard; => {
            async op $name(&Lock) {
                Locked($guard) { take Free * $share; }
                step { otherwise; goto Queue(0); }
                // A release may serve a crowd of readers in batches. A call that overlaps it then
                // has to queue, and keeps its place.
                contended step { when Queue > CROWD; goto Queue(0); }
                state Queue(got: usize): fifo {
                    auto { let more = min(Free, $share - got); when more > 0; take Free * more; got += more; }
                    Locked($guard) { when got == $share; }
                    cancel { put Free * got; }
                }
            }
        }
    }

    /// A reader-writer lock that starts with the value `m0`. It promises no fairness, so a waiting
    /// writer may hold new readers back, or not. `Lock` is the lock in an `Arc`, which the `*_owned`
    /// calls clone. For a lock that waits on its thread, as std's does, `blocking_read` is its method `read`.
    pub net rwlock {
        /// A reader holds one share of the lock, and a writer all of them.
        const ALL = 1000;
        color Msg: fresh + Clone;

        handle Lock = 1;
        handle ReadGuard as reader borrows Lock;
        handle WriteGuard as writer borrows Lock;
        handle UpgradableGuard as upgradable borrows Lock;
        handle OwnedReadGuard as owned_reader;
        handle OwnedWriteGuard as owned_writer;
        place Free = ALL;
        /// The right to upgrade, which one reader has at a time.
        place Upgrader = 1;
        place Value: fifo<Msg> = [m0];

        ways_to_lock try_read, read, blocking_read takes 1 as ReadGuard;
        ways_to_lock try_write, write, blocking_write takes ALL as WriteGuard;
        ways_to_lock try_read_owned, read_owned, blocking_read_owned takes 1 as OwnedReadGuard;
        ways_to_lock try_write_owned, write_owned, blocking_write_owned takes ALL as OwnedWriteGuard;
        guard ReadGuard holds 1 { get }
        guard WriteGuard holds ALL { writer_get }
        guard OwnedReadGuard holds 1 { owned_get }
        guard OwnedWriteGuard holds ALL { owned_writer_get }
        writing WriteGuard { replace, downgrade -> ReadGuard }
        writing OwnedWriteGuard { owned_replace, owned_downgrade -> OwnedReadGuard }

        op try_upgradable_read(&Lock) {
            Locked(UpgradableGuard) { take Free; take Upgrader; }
            WouldBlock { otherwise; }
            contended WouldBlock {}
        }
        async op upgradable_read = try_upgradable_read waits WouldBlock;
        blocking op blocking_upgradable_read = upgradable_read;
        op drop(UpgradableGuard) { put Free; put Upgrader; }
        /// A clone of the guarded value.
        op upgradable_get(&UpgradableGuard) -> Value[0] {}
        op try_upgrade(UpgradableGuard) {
            Upgraded(WriteGuard) { take Free * (ALL - 1); put Upgrader; }
            WouldBlock(UpgradableGuard) { otherwise; }
            contended WouldBlock(UpgradableGuard) {}
        }
        async op upgrade(UpgradableGuard) {
            Upgraded(WriteGuard) { take Free * (ALL - 1); put Upgrader; }
            // A reader that was waiting may have been let in first.
            Pending { when read::New.any(|r| r.woken) || read_owned::New.any(|r| r.woken); }
            cancel { put Free; put Upgrader; }
        }
        blocking op blocking_upgrade(UpgradableGuard) {
            Upgraded(WriteGuard) { take Free * (ALL - 1); put Upgrader; }
            Pending { when read::New.any(|r| r.woken) || read_owned::New.any(|r| r.woken); }
        }
        op downgrade_to_upgradable(WriteGuard) -> UpgradableGuard { put Free * (ALL - 1); Upgrader = 0; }
        /// `downgrade` of an upgradable guard.
        op upgradable_downgrade(UpgradableGuard) -> ReadGuard { put Upgrader; }

        scenario a_downgrade_lets_readers_in {
            try_write(lock) => Locked(writer);
            let waiter = read(lock);
            poll waiter => Pending;
            replace(writer, m1) => m0;
            let reader = downgrade(writer);
            woken waiter;
            poll waiter => Locked(reader2);
            get(reader2) => m1;
        }
    }

    /// A reader-writer lock whose waiters get it in the order of their first polls, such as
    /// `tokio::sync::RwLock`. So no reader overtakes a writer that waits. Upgradable reads are not in that order.
    pub net fair_rwlock extends rwlock {
        /// A release is atomic while no more calls than this wait.
        const CROWD = 8;

        queue_to_lock read takes 1 as ReadGuard;
        queue_to_lock write takes ALL as WriteGuard;
        queue_to_lock read_owned takes 1 as OwnedReadGuard;
        queue_to_lock write_owned takes ALL as OwnedWriteGuard;

        scenario a_waiting_writer_holds_readers_back {
            try_read(lock) => Locked(reader);
            let waiter = write(lock);
            poll waiter => Pending;
            try_read(lock) => WouldBlock;
            drop waiter;
            try_read(lock) => Locked(reader2);
        }
    }
}
