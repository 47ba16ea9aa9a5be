//! The work-stealing deque.

crate::petri_net! {
    /// An unbounded deque with one owner, such as `crossbeam_deque::Worker`. The owner pops the newest
    /// message if `LIFO` is 1, and the oldest if it is 0. Stealers take the oldest.
    pub net deque<const LIFO: usize> {
        color Msg: fresh;

        handle Worker = 1, !Sync;
        handle Stealer = 1;
        place Buf: fifo<Msg>;

        op stealer(&Worker) -> Stealer {}
        /// `Stealer::clone`.
        clone clone(Stealer);

        op push(&Worker, m: Msg) { put Buf(m); }
        op pop(&Worker) {
            Got(m) { when LIFO > 0; take last Buf(m); }
            Got(m) { when LIFO == 0; take Buf(m); }
            Empty { otherwise; }
        }
        op steal(&Stealer) {
            Got(m) { take Buf(m); }
            Empty { otherwise; }
            contended Retry {}
        }

        probe len(&Worker) = Buf;
        probe is_empty(&Worker) = Buf == 0;
        /// `Stealer::len`.
        probe stealer_len(&Stealer) = Buf;
        /// `Stealer::is_empty`.
        probe stealer_is_empty(&Stealer) = Buf == 0;

        scenario the_ends_differ for deque<1> {
            push(worker, m1);
            push(worker, m2);
            push(worker, m3);
            pop(worker) => Got(m3);
            steal(stealer) => Got(m1);
        }
    }
}
