//! Drafted from the docs of `once_cell::sync::OnceCell`, by "claude".

// skip: get_or_init_async, get_or_fail_async, wait, is_initialized
syncpetri::petri_net! {
    /// `Cell` is `once_cell::sync::OnceCell::new()`. Each step returns a clone of the value that
    /// its method lends, and each initialiser returns at once. `blocking_wait` is the method `wait`.
    pub net sync_once_cell extends syncpetri::nets::once {
        /// `Ok(())` is `Stored`, and `Err(value)` is `Taken(value)`.
        op set(&Cell, m: Msg) {
            /// "Returns `Ok(())` if the cell was empty"
            Stored { when Value == 0; put Value(m); }
            /// "`Err(value)` if it was full"
            Taken(m) { otherwise; }
        }

        /// `Ok(v)` is `Stored` with a clone of `v`. `Err((v, value))` is `Taken` with a clone of
        /// `v`, and then `value`.
        op try_insert(&Cell, m: Msg) {
            /// "Like [`set`](Self::set), but also returns a reference to the final cell value."
            Stored(m) { when Value == 0; put Value(m); }
            /// "`Err(value)` if it was full", and it "also returns a reference to the final cell value"
            Taken(Value[0], m) { otherwise; }
        }

        /// The closure notes in a local flag that it ran, and returns `m`. The outcome is `Ran` if
        /// it ran and `Cached` if not, each with a clone of the value that the call returns.
        op get_or_init(&Cell, m: Msg) {
            /// "Gets the contents of the cell, initializing it with `f` if the cell was empty."
            Ran(m) { when Value == 0; put Value(m); }
            /// "it is guaranteed that only one function will be executed"
            Cached(Value[0]) { otherwise; }
        }

        /// The closure notes in a local flag that it ran, and returns `Ok(m)` if `succeeds`, and
        /// otherwise `Err(())`. A call that returns `Err` is `Failed`. One that returns `Ok(v)` is
        /// `Ran` if the closure ran and `Cached` if not, each with a clone of `v`.
        op get_or_try_init(&Cell, m: Msg, succeeds: bool) {
            /// "Gets the contents of the cell, initializing it with `f` if the cell was empty."
            Ran(m) { when Value == 0 && succeeds; put Value(m); }
            /// "If the cell was empty and `f` failed, an error is returned."
            Failed { when Value == 0 && !succeeds; }
            /// "Gets the contents of the cell"
            Cached(Value[0]) { otherwise; }
        }

        /// The method `wait`. `Got` has a clone of the value that it returns.
        blocking op blocking_wait(&Cell) {
            /// "Gets the reference to the underlying value, blocking the current thread until it is set."
            Got(Value[0]) { when Value > 0; }
        }

        /// `Clone::clone` of the cell. The outcome is what the new cell holds, as its `into_inner`
        /// gives it: `Some` is `Got`, and `None` is `Empty`.
        op clone(&Cell) {
            /// Guess: the docs are silent, but a clone of a full cell should hold the same value.
            Got(Value[0]) { when Value > 0; }
            /// Guess: the docs are silent, but a clone of an empty cell should be empty.
            Empty { otherwise; }
        }

        scenario one_initialiser_wins {
            par {
                { get_or_init(cell, m1) => Ran(m1) | Cached(m2); }
                { get_or_init(cell, m2) => Ran(m2) | Cached(m1); }
            }
        }

        scenario a_failure_leaves_the_cell_empty {
            get_or_try_init(cell, m1, false) => Failed;
            get(cell) => Empty;
            get_or_try_init(cell, m2, true) => Ran(m2);
            get_or_try_init(cell, m3, false) => Cached(m2);
            try_insert(cell, m4) => Taken(m2, m4);
        }

        scenario a_waiter_outlasts_a_failure {
            par {
                { blocking_wait(cell) => Got(m2); }
                { get_or_try_init(cell, m1, false) => Failed; set(cell, m2) => Stored; }
            }
        }
    }
}

#[syncpetri::scenarios(model = sync_once_cell)]
mod drafted_cell {}
