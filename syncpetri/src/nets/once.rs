//! The cell that is written once.

crate::petri_net! {
    /// A cell that starts empty, such as `std::sync::OnceLock` or `tokio::sync::OnceCell`. Each step
    /// returns a clone of the value that its method lends, and each initialiser returns `m` at once.
    pub net once {
        color Msg: fresh + Clone;

        handle Cell = 1;
        place Value: fifo<Msg>;

        op get(&Cell) { Got(Value[0]) { when Value > 0; } Empty { otherwise; } }
        op set(&Cell, m: Msg) {
            Stored { when Value == 0; put Value(m); }
            Taken(m) { otherwise; }
            // For a cell that does not wait for a rival, and says so.
            contended Initializing(m) {}
        }
        op get_or_init(&Cell, m: Msg) {
            Got(m) { when Value == 0; put Value(m); }
            Got(Value[0]) { otherwise; }
        }
        /// The same, with a future for an initialiser.
        async op get_or_init_async(&Cell, m: Msg) {
            Got(m) { when Value == 0; put Value(m); }
            Got(Value[0]) { otherwise; }
        }
        /// `get_or_try_init`, with an initialiser that fails.
        op get_or_fail(&Cell) { Got(Value[0]) { when Value > 0; } Failed { otherwise; } }
        /// The same, with a future for an initialiser.
        async op get_or_fail_async(&Cell) { Got(Value[0]) { when Value > 0; } Failed { otherwise; } }
        async op wait(&Cell) { Got(Value[0]) { when Value > 0; } }
        blocking op blocking_wait = wait;
        op take(&mut Cell) { Got(m) { take Value(m); } Empty { otherwise; } }

        probe is_initialized(&Cell) = Value > 0 in (Value > 0)..=(Value > 0);

        scenario one_initialiser_wins {
            par {
                { get_or_init(cell, m1) => Got(m1) | Got(m2); }
                { get_or_init(cell, m2) => Got(m1) | Got(m2); }
            }
        }
    }
}
