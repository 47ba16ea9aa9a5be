//! Pools that lend a bounded number of objects.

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

    /// A pool that lends at most `MAX` objects, which are messages, and promises no fairness. A `get`
    /// that finds none idle calls the manager, which awaits [`Supply::make`](crate::Supply::make).
    /// `Pool` is the pool together with that supply.
    pub net managed_pool<const MAX: u32> {
        color Msg: fresh + Clone;

        handle Pool = 1;
        handle Object(m: Msg) borrows Pool, max 4;
        place Free = MAX;
        place Idle: bag<Msg>;

        /// The method of that name of the supply.
        callback offer / refuse (&Pool) -> Msg { into Offers else Refusals; }

        async op get(&Pool) {
            step { goto Waiting; }
            state Waiting { auto { take Free; goto Served; } }
            state Served {
                Got(Object(m)) { take Idle(m); }
                step { otherwise; goto Making; }
                // Another waiter may overtake it.
                may auto { when Waiting > 0; put Free; goto Waiting; }
                cancel { put Free; }
            }
            state Making {
                step { take Refusals; goto Failing; }
                Got(Object(m)) { otherwise; take Offers(m); }
                cancel { put Free; }
            }
            state Failing { Failed { put Free; } cancel { put Free; } }
        }
        /// A clone of what the pool has lent.
        op peek(object: &Object) -> object.m {}
        op drop(object: Object) { put Idle(object.m); put Free; }
        /// Takes the object out of the pool for good, which makes room for another.
        op detach(object: Object) -> object.m { put Free; }

        invariant none_lost: Free + Object + Served + Making + Failing == MAX;

        scenario a_failure_leaves_room for managed_pool<1> {
            let first = get(pool);
            poll first => Pending;
            refuse(pool);
            woken first;
            poll first => Failed;
            offer(pool, m1);
            get(pool).await => Got(object);
            peek(object) => m1;
        }
    }
}
