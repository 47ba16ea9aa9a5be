//! Public nets: the lints see what is generated for them, and the tests use them from another crate.

syncpetri::petri_net! {
    schema flag {
        $set / $get ($handle) { $place } => {
            place $place;
            op $set(&$handle) { $place = 1; }
            probe $get(&$handle) = $place > 0;
        }
    }

    /// A pool of permits.
    pub net pool<const SIZE: u32> {
        handle Pool = 1;
        handle Permit borrows Pool;
        place Free = SIZE;

        /// Takes a permit, if one is free.
        reserve try_acquire(&Pool) -> Permit { from Free else Empty; }
        flag mark / is_marked (Pool) { Marked }
        invariant kept: Free + Permit == SIZE;

        scenario runs_dry for pool<1> {
            try_acquire(pool) => Reserved(p);
            try_acquire(pool) => Empty;
        }
    }

    /// Its names hide those of Rust's prelude, and each other's.
    pub net awkward {
        color Msg: fresh;
        color Result: enum { Ok, Err };
        color Small: 0..=2;
        color Entry: (Small, Result, Msg);
        handle Permit = 1;
        handle Box as boxed;
        place Log: fifo<Entry>;

        clone clone(Permit);
        op send(&Permit, entry: Entry) { put Log(entry); }
        op vec(&Permit) -> entries { let all = Log; take Log(entries) * all; }
        op option(&Permit) { Some(Box, Result::Err) { when Log > 0; } None { otherwise; } }
        op default(Permit) -> (Box, Permit, true) {}
        op permit(&Permit) { Ref(Permit) {} }
        op observe(&Permit) { Panics {} }
    }
}
