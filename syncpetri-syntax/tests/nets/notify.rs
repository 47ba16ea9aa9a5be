syncpetri::petri_net! {
    pub net notify {
        handle Notify = 1;
        place Stored = 0;

        op notify_one(&Notify)     { Stored = 1; }
        op notify_waiters(&Notify) { for w in New | Queue { w.goto Released; } }
        async op notified(&Notify) {
            state New         { step { goto Queue; } }
            state Queue: fifo { auto { take Stored; goto Chosen; } }
            state Chosen      { Done {}  cancel { Stored = 1; } }
            state Released    { Done {} }
        }

        scenario cancelling_passes_it_on {
            let a = notified(notify);  poll a => Pending;
            let b = notified(notify);  poll b => Pending;
            notify_one(notify);
            drop a;
            woken b;
            poll b => Done;
        }
    }
}
