//! The queue that never waits.

crate::petri_net! {
    /// A first-in, first-out queue that any thread may push to, pop from or close, such as
    /// `concurrent_queue::ConcurrentQueue`. It holds `CAP` messages, or has no bound if `CAP` is 0.
    pub net queue<const CAP: usize> {
        color Msg: fresh;

        handle Queue as q = 1;
        place Open = 1;
        place Buf: fifo<Msg>;

        op push(&Queue, m: Msg) {
            Pushed { when Open > 0; when CAP == 0 || Buf < CAP; put Buf(m); }
            Closed(m) { when Open == 0; }
            Full(m) { otherwise; }
        }
        /// Makes room in a full queue by returning its oldest message.
        op force_push(&Queue, m: Msg) {
            Pushed { when Open > 0; when CAP == 0 || Buf < CAP; put Buf(m); }
            Closed(m) { when Open == 0; }
            Replaced(oldest) { otherwise; take Buf(oldest); put Buf(m); }
        }
        op pop(&Queue) {
            Got(m) { take Buf(m); }
            Empty { when Buf == 0 && Open > 0; }
            Closed { otherwise; }
        }
        /// Gives whether the queue was open.
        op close(&Queue) -> Open > 0 { Open = 0; }

        probe len(&Queue) = Buf;
        probe is_empty(&Queue) = Buf == 0;
        probe is_full(&Queue) = CAP > 0 && Buf == CAP;
        probe is_closed(&Queue) = Open == 0 in (Open == 0)..=(Open == 0);
        /// `None` is 0.
        probe capacity(&Queue) = CAP in CAP..=CAP;
    }
}
