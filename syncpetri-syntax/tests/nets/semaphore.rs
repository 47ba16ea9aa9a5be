syncpetri::petri_net! {
    pub net semaphore<const INIT: u32> {
        color N: 0..=3;
        handle Sem = 1;
        handle Permit(n: u32) borrows Sem, max 3;
        place Open = 1;
        place Free = INIT;

        op try_acquire_many(&Sem, n: N) {
            Got(Permit(n)) { when Open > 0; take Free * n; }
            Closed         { when Open == 0; }
            NoPermits      { otherwise; }
        }
        async op acquire_many(&Sem, n: N) {
            state New { step { goto Queue(0); } }
            state Queue(got: u32): fifo {
                auto           { when Open > 0 && got < n; take Free; got += 1; }
                Got(Permit(n)) { when Open > 0 && got >= n; put Free * (got - n); }
                Closed         { when Open == 0; put Free * got; }
                cancel         { put Free * got; }
                // Allowed, not required:
                Pending { when Open > 0 && n == 0 && Queue.any(|w| w.got < w.n); }
                step    { when n <= got && got < 2 * n; take Free; got += 1; } // a racing poll overdraws
            }
        }
        close close(&Sem) { Open }
        op add_permits(&Sem, n: N)    { put Free * n; }
        op forget_permits(&Sem, n: N) { Forgot(min(n, Free)) { take Free * min(n, Free); } }

        op drop(p: Permit)                  { put Free * p.n; }
        op forget(Permit)                   {}
        op merge(p: &mut Permit, q: Permit) { p.n += q.n; }
        op split(p: &mut Permit, k: N) {
            Part(Permit(k)) { when k <= p.n; p.n -= k; }
            TooFew          { otherwise; }
        }
        probe available_permits(&Sem) = Free;
        probe num_permits(p: &Permit) = p.n;

        scenario cancel_serves_next for semaphore<2> {
            let big = acquire_many(sem, 3);    poll big => Pending;
            let small = acquire_many(sem, 1);  poll small => Pending;
            forget_permits(sem, 1) => Forgot(0);
            drop big;
            woken small;
            poll small => Got(p);
            available_permits(sem) => 1;
        }
        scenario grant_races_close for semaphore<0> {
            let f = acquire_many(sem, 1);  poll f => Pending;
            par {
                { f.await => Got(p) | Closed; }        // begins with a poll, woken or not
                { add_permits(sem, 2); close(sem); }
            }
            drop p?;                                   // skipped when p was never bound
            available_permits(sem) => 2;
        }
    }
}
