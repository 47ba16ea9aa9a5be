//! The cell that is written once.

crate::petri_net! {
    // A call that has had to wait for another's initialiser may be handed the next turn.
    schema initialises {
        $name($params) { $first } => {
            async op $name($params) {
                Got(Value[0]) { when Value > 0; }
                $first
                may step { when Value == 0; goto Waiting; }
                state Waiting {
                    auto { when Turn == 0; goto Turn; }
                    may step { goto Turn; }
                    Got(Value[0]) { when Value > 0; }
                }
                state Turn { Got(Value[0]) { when Value > 0; } $first }
            }
        }
    }

    /// A cell that starts empty, such as `std::sync::OnceLock` or `tokio::sync::OnceCell`. Each step
    /// returns a clone of the value that its method lends, and each initialiser returns at once.
    /// In the `*_async` calls it is a future.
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
            may Initializing(m) { when Value == 0 && Turn > 0; }
        }
        op get_or_init(&Cell, m: Msg) {
            Got(m) { when Value == 0; put Value(m); }
            Got(Value[0]) { otherwise; }
        }
        initialises get_or_init_async(&Cell, m: Msg) { Got(m) { otherwise; put Value(m); } }
        /// `get_or_try_init`, with an initialiser that fails.
        op get_or_fail(&Cell) { Got(Value[0]) { when Value > 0; } Failed { otherwise; } }
        initialises get_or_fail_async(&Cell) { Failed { otherwise; } }
        /// For a cell on which `set` waits for a future that has been handed the turn.
        blocking op blocking_set(&Cell, m: Msg) {
            Stored { when Value == 0; put Value(m); }
            Taken(m) { otherwise; }
            Pending { when Value == 0 && Turn > 0; }
        }
        /// The same for `get_or_init`.
        blocking op blocking_get_or_init(&Cell, m: Msg) {
            Got(m) { when Value == 0; put Value(m); }
            Got(Value[0]) { otherwise; }
            Pending { when Value == 0 && Turn > 0; }
        }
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
