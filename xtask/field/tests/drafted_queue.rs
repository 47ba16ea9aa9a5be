//! Drafted from the docs of `crossbeam_queue::ArrayQueue`, by "claude".

// skip: close, is_closed
syncpetri::petri_net! {
    /// `crossbeam_queue::ArrayQueue::new(N)`, with `N` at least 1. The handle `Queue` is the
    /// `ArrayQueue`, and each operation is its method of that name. It cannot be closed, so no call
    /// gives `Closed`. For `push`, `Ok` is `Pushed` and `Err(m)` is `Full(m)`. For `force_push`,
    /// `None` is `Pushed` and `Some(m)` is `Replaced(m)`. For `pop`, `Some(m)` is `Got(m)` and
    /// `None` is `Empty`.
    pub net array_queue<const N: usize> extends syncpetri::nets::queue<N> {
        /// `Ok` is `Pushed`, and `Err(m)` is `Full(m)`.
        op push_mut(&mut Queue, m: Msg) {
            /// "Attempts to push an element using an exclusive reference of the queue."
            Pushed { when Buf < N; put Buf(m); }
            /// "Attempting to push an element into a full queue will fail."
            Full(m) { otherwise; }
        }

        /// `Some(m)` is `Got(m)`, and `None` is `Empty`.
        op pop_mut(&mut Queue) {
            /// "Attempts to pop an element using an exclusive reference of the queue."
            Got(m) { take Buf(m); }
            /// Guess: it returns an `Option` as `pop` does, so an empty queue gives `None`.
            Empty { otherwise; }
        }

        /// "Returns the number of elements in the queue."
        /// "The queue cannot hold more elements than the buffer allows."
        probe len(&Queue) = Buf in 0..=N;

        /// "The queue cannot hold more elements than the buffer allows."
        invariant bounded: Buf <= N;
    }

    /// `crossbeam_queue::ArrayQueue::new(2)`.
    pub net array_queue_2 = array_queue<2>;
}

#[syncpetri::scenarios(model = array_queue_2)]
mod drafted_queue {}
