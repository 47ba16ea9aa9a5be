//! The pool that lends a bounded number of objects.

crate::petri_net! {
    /// A pool that lends at most `MAX` objects at a time, and promises no fairness. Its manager
    /// makes an object at once, and never fails.
    pub net pool<const MAX: u32> {
        handle Pool = 1;
        handle Object borrows Pool, max 4;
        place Open = 1;
        place Limit = MAX;
        place Free = MAX;
        // The objects that are out beyond a limit that has shrunk.
        place Excess;

        effect give_back { if Excess > 0 { take Excess; } else { put Free; } }

        /// A `get` that does not wait for an object to come back.
        op try_get(&Pool) {
            Got(Object) { when Open > 0; take Free; }
            Closed { when Open == 0; }
            Exhausted { otherwise; }
            contended Exhausted {}
        }
        async op get = try_get waits Exhausted;
        blocking op blocking_get = get;

        op drop(object: Object) { give_back; }
        /// Takes the object out of the pool for good, which makes room for another.
        op detach(object: Object) { give_back; }

        op resize(&Pool, size: 0..=MAX + 1) {
            if size < Limit {
                let unused = min(Limit - size, Free);
                take Free * unused;
                put Excess * (Limit - size - unused);
            } else {
                let forgiven = min(size - Limit, Excess);
                take Excess * forgiven;
                put Free * (size - Limit - forgiven);
            }
            Limit = size;
        }
        close close(&Pool) { Open }

        probe is_closed(&Pool) = Open == 0;

        invariant none_lost: Free + Object == Limit + Excess;

        scenario a_smaller_pool_lends_less for pool<2> {
            try_get(pool) => Got(object);
            resize(pool, 1);
            let waiter = get(pool);
            poll waiter => Pending;
            drop object;
            woken waiter;
            poll waiter => Got(object2);
        }
    }
}
