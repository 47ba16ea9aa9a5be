//! The counting semaphore with a fair queue.

crate::petri_net! {
    schema exact { $name($params) = $value; => { probe $name($params) = $value in ($value)..=($value); } }

    schema try_acquire {
        $name($params) takes $n as $permit; => {
            op $name($params) {
                Got($permit($n)) { when Open > 0; take Free * $n; }
                Closed { when Open == 0; }
                NoPermits { otherwise; }
            }
        }
    }

    // A call that joins the queue if its first poll finds too few permits. They are handed over as
    // they come free, and it keeps them until it ends.
    schema acquire {
        $name($params) takes $n as $permit; => {
            async op $name($params) {
                Got($permit($n)) { when Open > 0; take Free * $n; }
                Closed { when Open == 0; }
                step { otherwise; goto Queue(0); }
                // A request for nothing need not overtake.
                Pending { when $n == 0 && Open > 0 && Queue > 0; }
                state Queue(got: usize): fifo {
                    auto { when Open > 0 && got < $n; take Free; got += 1; }
                    Got($permit($n)) { when Open > 0 && got == $n; }
                    Closed { when Open == 0; put Free * got; }
                    cancel { put Free * got; }
                }
            }
        }
    }

    schema permit {
        $permit { $forget, $merge, $split, $num_permits, $semaphore } => {
            op drop(p: $permit) { put Free * p.n; }
            op $forget($permit) {}
            op $merge(p: &mut $permit, other: $permit) { p.n += other.n; }
            op $split(p: &mut $permit, n: N) {
                Part($permit(n)) { when n <= p.n; p.n -= n; }
                TooFew { otherwise; }
            }
            exact $num_permits(p: &$permit) = p.n;
            /// `available_permits` of the semaphore that the permit's method `semaphore` returns.
            exact $semaphore(&$permit) = Free;
        }
    }

    /// `tokio::sync::Semaphore::new(PERMITS)`. `Sem` is that in an `Arc`, which the `*_owned` calls
    /// clone. `Permit` is `SemaphorePermit`, and `OwnedPermit` is `OwnedSemaphorePermit`. An operation
    /// is the method of that name on its first argument, less any prefix `owned_`.
    pub net semaphore<const PERMITS: usize> {
        color N: 0..=3;

        handle Sem = 1;
        handle Permit(n: usize) borrows Sem, max 3;
        handle OwnedPermit(n: usize) as owned, max 3;
        place Open = 1;
        place Free = PERMITS, ordered;

        try_acquire try_acquire(&Sem) takes 1 as Permit;
        try_acquire try_acquire_many(&Sem, n: N) takes n as Permit;
        try_acquire try_acquire_owned(&Sem) takes 1 as OwnedPermit;
        try_acquire try_acquire_many_owned(&Sem, n: N) takes n as OwnedPermit;
        acquire acquire(&Sem) takes 1 as Permit;
        acquire acquire_many(&Sem, n: N) takes n as Permit;
        acquire acquire_owned(&Sem) takes 1 as OwnedPermit;
        acquire acquire_many_owned(&Sem, n: N) takes n as OwnedPermit;
        blocking op blocking_acquire = acquire;
        blocking op blocking_acquire_many = acquire_many;
        blocking op blocking_acquire_owned = acquire_owned;
        blocking op blocking_acquire_many_owned = acquire_many_owned;
        permit Permit { forget, merge, split, num_permits, semaphore }
        permit OwnedPermit { owned_forget, owned_merge, owned_split, owned_num_permits, owned_semaphore }

        op add_permits(&Sem, n: N) { put Free * n; }
        /// `add_permits` again, with enough for a crowd of waiters.
        op add_many_permits(&Sem, n: 32..=200) requires Queue > 8 { put Free * n; }
        op forget_permits(&Sem, n: N) -> min(n, Free) { take Free * min(n, Free); }
        close close(&Sem) { Open }

        exact available_permits(&Sem) = Free;
        exact is_closed(&Sem) = Open == 0;

        scenario cancelling_serves_the_next for semaphore<2> {
            let big = acquire_many(sem, 3);
            poll big => Pending;
            let small = acquire(sem);
            poll small => Pending;
            forget_permits(sem, 1) => 0;
            drop big;
            woken small;
            poll small => Got(p);
            available_permits(sem) => 1;
        }
    }
}
