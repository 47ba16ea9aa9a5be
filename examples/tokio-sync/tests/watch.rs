//! tokio's watch channel.

syncpetri::petri_net! {
    /// `tokio::sync::watch::channel(m0)`: the stock net, and the finding of `src/findings/watch.rs`.
    net watch extends syncpetri::nets::watch {
        /// The closure returns false the first `skip` times that it is called, and then true.
        /// `Matched` has the `Ref`, and `Closed` has how often the closure was called.
        async op wait_for(rx: &mut Receiver, skip: 0..=2) {
            step { goto Looking(0); }
            state Looking(calls: usize) {
                Matched(Value[0], rx.unseen) { when calls == skip; rx.unseen = false; }
                step { otherwise; rx.unseen = false; goto Waiting(calls + 1); }
            }
            state Waiting(calls: usize) {
                step { when rx.unseen; goto Looking(calls); }
                // The finding: it marks the change as seen before it makes the `Ref`.
                may step { when rx.unseen; rx.unseen = false; goto Looking(calls); }
                Closed(calls) { when !rx.unseen && Sender == 0; }
            }
        }
    }
}

#[syncpetri::scenarios(
    model = watch,
    reentrant_wakers = [wake, drop],
    panicking_wakers = [wake, clone, drop],
    panicking_messages = [clone, drop],
    steady_memory = true
)]
mod tokio_watch {}
