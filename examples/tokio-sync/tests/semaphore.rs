//! tokio's semaphore.

syncpetri::petri_net! {
    schema acquire_twice {
        $name($params) takes $n as $permit; => {
            async op $name($params) {
                Got($permit($n)) { when Open > 0; take Free * $n; }
                Closed { when Open == 0; }
                step { otherwise; goto Queue(0); }
                Pending { when $n == 0 && Open > 0 && Queue > 0; }
                state Queue(got: usize): fifo {
                    auto { when got < $n; take Batch; goto Refused(got); }
                    auto { when (Open > 0 || Closing > 0 && Batch == 0) && got < $n; take Free; got += 1; }
                    Got($permit($n)) { when Open > 0 && got >= $n; put Free * (got - $n); }
                    Closed { when Open == 0; put Free * got; }
                    cancel { put Free * got; }
                    // The finding: a poll that races with its grant takes the permits again, for a moment.
                    may step { when Open > 0 && got >= $n && got < 2 * $n; take Free; got += 1; }
                    may step { when Open == 0 && got > $n; put Free * (got - $n); got = $n; }
                }
                state Refused(got: usize) { Closed { put Free * got; } cancel { put Free * got; } }
            }
        }
    }

    /// `tokio::sync::Semaphore::new(PERMITS)`: the stock net, and the findings of `src/findings/semaphore.rs`.
    net semaphore<const PERMITS: usize> extends syncpetri::nets::semaphore<PERMITS> {
        acquire_twice acquire(&Sem) takes 1 as Permit;
        acquire_twice acquire_many(&Sem, n: N) takes n as Permit;
        acquire_twice acquire_owned(&Sem) takes 1 as OwnedPermit;
        acquire_twice acquire_many_owned(&Sem, n: N) takes n as OwnedPermit;

        /// How many more waiters a `close` in progress refuses before it lets go of the lock.
        place Batch;
        op close(&Sem) {
            Done { Open = 0; }
            // The finding: after each 32 waiters, those that are left can still be served.
            may step { when Open > 0 && Queue > 32; Open = 0; Batch = 32; goto Closing; }
            state Closing {
                Done { Batch = 0; }
                may step { when Batch == 0 && Queue > 32; Batch = 32; }
            }
        }
        /// `add_permits` again, with enough for a crowd of waiters.
        op add_many_permits(&Sem, n: 32..=200) requires Queue > 8 {
            Done { put Free * n; }
            // The finding: with 32 waiters or more, they can see it half done.
            may step { when Queue >= 32; put Free * 32; goto Adding(n - 32); }
            state Adding(left: usize) {
                Done { put Free * left; }
                may step { when left > 0 && Free == 0; put Free; left -= 1; }
            }
        }
    }
}

#[syncpetri::scenarios(
    model = semaphore<{0, 1, 2}>,
    reentrant_wakers = [wake, drop],
    panicking_wakers = [wake, clone, drop],
    steady_memory = true
)]
mod tokio_semaphore {}

syncpetri::petri_net! {
    /// A semaphore near `MAX_PERMITS`. Its numbers are too large for a net, so they count down from there.
    net at_the_limit {
        handle Sem = 1;
        place Room = 3;

        op add_permits(&Sem, n: 0..=3) { Done { take Room * n; } Panics { otherwise; } }
        op forget_permits(&Sem, n: 0..=3) -> n { put Room * n; }
        /// Makes another semaphore, with this many more than `MAX_PERMITS`.
        op construct(&Sem, excess: 0..=1) { Done { when excess == 0; } Panics { otherwise; } }
        probe room(&Sem) = Room;
    }
}

#[syncpetri::scenarios(model = at_the_limit, budget = 400)]
mod tokio_semaphore_limit {
    type Sem = tokio::sync::Semaphore;

    // Old versions have the limit, and no name for it.
    const MAX_PERMITS: usize = usize::MAX >> 3;

    fn new() -> Sem {
        Sem::new(MAX_PERMITS - 3)
    }
    fn add_permits(sem: &Sem, n: usize) {
        sem.add_permits(n)
    }
    fn forget_permits(sem: &Sem, n: usize) -> usize {
        sem.forget_permits(n)
    }
    fn construct(_: &Sem, excess: usize) {
        Sem::new(MAX_PERMITS + excess);
    }
    fn room(sem: &Sem) -> usize {
        MAX_PERMITS - sem.available_permits()
    }
}
