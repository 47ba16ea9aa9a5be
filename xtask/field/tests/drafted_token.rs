//! Drafted from the docs of `tokio_util::sync::CancellationToken`, by "claude".

syncpetri::petri_net! {
    /// `tokio_util::sync::CancellationToken::new()`, and the tree that grows from it. `Token` is
    /// `CancellationToken`, `Guard` is `DropGuard`, and `DropGuardRef` is the type of that name.
    /// An operation is the method of that name on its first argument, less any prefix `token_`,
    /// `guard_` or `ref_`.
    pub net cancellation_token extends syncpetri::nets::cancellation {
        handle DropGuardRef(node: usize) as guard_ref borrows Token, max 1;

        /// `PartialEq::eq` of the two tokens.
        /// "This is only true for cloned tokens and not for tokens in a parent-child relationship."
        op token_eq(a: &Token, b: &Token) -> a.node == b.node {}

        /// Awaits the future that `cancelled_owned` returns.
        async op cancelled_owned(t: Token) {
            /// "gets fulfilled when cancellation is requested"
            Done { when !Live.any(|n| n == t.node); }
            /// "This method is cancel safe."
            cancel {}
        }

        /// `DropGuard::token`. The result is a clone of the token that it lends.
        /// "Returns a reference to the cancellation token wrapped by this guard."
        op guard_token(g: &Guard) -> Token(g.node) {}

        /// "Returned guard will cancel this token (and all its children) on drop unless disarmed."
        op drop_guard_ref(t: &Token) -> DropGuardRef(t.node) {}

        /// `DropGuardRef::token`. The result is a clone of the token that it lends.
        /// "Returns a reference to the cancellation token wrapped by this guard."
        op ref_token(g: &DropGuardRef) -> Token(g.node) {}

        /// `DropGuardRef::disarm`. The result is a clone of the token that it lends.
        /// "Returns stored cancellation token and removes this drop guard instance (i.e. it will no longer cancel token)."
        op ref_disarm(g: DropGuardRef) -> Token(g.node) {}

        op drop(g: DropGuardRef) {
            /// "Returned guard will cancel this token (and all its children) on drop unless disarmed."
            /// "Be aware that cancellation is not an atomic operation."
            step {
                take Live(n);
                when n == g.node || n / BASE == g.node || n / BASE / BASE == g.node || n / BASE / BASE / BASE == g.node;
            }
            /// "once the call to `cancel` returns, all child nodes have been fully cancelled"
            Done { otherwise; }
        }

        /// `t.run_until_cancelled(other.cancelled()).await`, so the inner future completes when
        /// `other` is cancelled. `Some(())` is `Completed`, and `None` is `Cancelled`.
        async op run_until_cancelled(t: &Token, other: &Token) {
            /// "Runs a future to completion"
            step { when Live.any(|n| n == t.node); goto Running; }
            state Running {
                /// "in case of concurrent completion and cancellation, this is biased towards the future completion"
                Completed { when !Live.any(|n| n == other.node); }
                /// "In that case the function returns `None` and the future gets dropped."
                Cancelled { when !Live.any(|n| n == t.node); when Live.any(|n| n == other.node); }
                /// Guess: a bias cannot make a poll atomic. Another thread may complete the inner
                /// future and cancel the token just after this poll found that future pending.
                contended Cancelled { when !Live.any(|n| n == t.node); }
            }
            /// "Calling this on an already-cancelled token directly returns `None`."
            Cancelled { when !Live.any(|n| n == t.node); }
        }

        /// `t.run_until_cancelled_owned(other.cancelled()).await`, so the inner future completes
        /// when `other` is cancelled. `Some(())` is `Completed`, and `None` is `Cancelled`.
        async op run_until_cancelled_owned(t: Token, other: &Token) {
            /// "Runs a future to completion"
            step { when Live.any(|n| n == t.node); goto RunningOwned; }
            state RunningOwned {
                /// "in case of concurrent completion and cancellation, this is biased towards the future completion"
                Completed { when !Live.any(|n| n == other.node); }
                /// "In that case the function returns `None` and the future gets dropped."
                Cancelled { when !Live.any(|n| n == t.node); when Live.any(|n| n == other.node); }
                /// Guess: a bias cannot make a poll atomic. Another thread may complete the inner
                /// future and cancel the token just after this poll found that future pending.
                contended Cancelled { when !Live.any(|n| n == t.node); }
                /// "This method is only cancel safe if `fut` is cancel safe."
                cancel {}
            }
            /// "Calling this on an already-cancelled token directly returns `None`."
            Cancelled { when !Live.any(|n| n == t.node); }
            /// "This method is only cancel safe if `fut` is cancel safe."
            cancel {}
        }

        scenario only_clones_are_equal {
            let twin = clone(token);
            let child = child_token(token);
            token_eq(token, twin) => true;
            token_eq(token, child) => false;
        }

        scenario a_borrowed_guard_cancels_the_children {
            let child = child_token(token);
            let waiter = cancelled_owned(child);
            poll waiter => Pending;
            let armed = drop_guard_ref(token);
            drop armed;
            woken waiter;
            poll waiter => Done;
            is_cancelled(token) => true;
        }

        scenario a_disarmed_guard_cancels_nothing {
            let armed = drop_guard_ref(token);
            let twin = ref_disarm(armed);
            is_cancelled(twin) => false;
        }

        scenario completion_wins_only_after_the_first_poll {
            let child = child_token(token);
            let running = run_until_cancelled(token, child);
            poll running => Pending;
            cancel(token);
            woken running;
            poll running => Completed;
            run_until_cancelled(token, child).await => Cancelled;
        }

        scenario cancelling_stops_a_pending_future {
            let child = child_token(token);
            let running = run_until_cancelled(child, token);
            poll running => Pending;
            cancel(child);
            woken running;
            poll running => Cancelled;
        }
    }
}

#[syncpetri::scenarios(model = cancellation_token)]
mod drafted_token {}
