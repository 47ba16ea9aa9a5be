//! Drafted from the docs of `crossbeam_deque::Worker`, by "claude".

syncpetri::petri_net! {
    /// `Worker` is `Worker::new_lifo()` if `NEWEST` is 1, and `Worker::new_fifo()` if it is 0.
    /// `Stealer` is its `stealer()`. `DestWorker` is a second `Worker`, with no stealer, which starts
    /// as `Worker::new_lifo()` and is the `dest` of every batch. An operation is the method of that
    /// name on its first argument, less any prefix `stealer_` or `dest_`. `Some(m)` and
    /// `Steal::Success(m)` are `Got(m)`, `Steal::Success(())` is `Stolen`, `None` and `Steal::Empty`
    /// are `Empty`, and `Steal::Retry` is `Retry`.
    pub net batching<const NEWEST: usize> extends syncpetri::nets::deque<NEWEST> {
        color Batch: 0..=7;
        color Entry: (Batch, Msg);

        handle DestWorker as dest = 1, !Sync;

        // The tasks in `DestWorker`, each with the number of its batch. Later batches have higher
        // numbers. The docs do not say in what order the tasks of one batch are pushed.
        place Moved: bag<Entry>;
        // 1 if `DestWorker` is a FIFO queue.
        place DestFifo;

        /// "Creates a FIFO worker queue."
        /// Drops the `DestWorker`, and returns `Worker::new_fifo()` as the new one.
        op dest_new_fifo(DestWorker) -> DestWorker requires Moved == 0 && DestFifo == 0 { DestFifo = 1; }

        /// `Stealer::steal_batch`, with the `DestWorker` as `dest`.
        op steal_batch(&Stealer, &DestWorker) {
            /// "Steals a batch of tasks and pushes them into another worker."
            /// "Tasks are stolen from the end opposite to where they get pushed."
            step { take Buf(x); let b = Moved.max(|e| e.0) + 1; put Moved((b, x)); goto Stealing; }
            /// "The queue was empty at the time of stealing."
            Empty { when Buf == 0; }
            /// Guess: "stealing can spuriously fail", but as for `steal` only while another call overlaps, or retrying might never help.
            contended Retry {}
            state Stealing {
                /// "How many tasks exactly will be stolen is not specified."
                may step { take Buf(x); let b = Moved.max(|e| e.0); put Moved((b, x)); }
                /// "At least one task was successfully stolen."
                Stolen {}
            }
        }

        /// `Stealer::steal_batch_with_limit`, with the `DestWorker` as `dest`. The docs do not say
        /// what a limit of 0 does, so it is not tried.
        op steal_batch_with_limit(&Stealer, &DestWorker, limit: 1..=2) {
            /// "Steals no more than `limit` of tasks and pushes them into another worker."
            /// "Tasks are stolen from the end opposite to where they get pushed."
            step { take Buf(x); let b = Moved.max(|e| e.0) + 1; put Moved((b, x)); goto Limited(1); }
            /// "The queue was empty at the time of stealing."
            Empty { when Buf == 0; }
            /// Guess: "stealing can spuriously fail", but as for `steal` only while another call overlaps, or retrying might never help.
            contended Retry {}
            state Limited(got: usize) {
                /// "How many tasks exactly will be stolen is not specified."
                /// "not more than the given limit"
                may step { when got < limit; take Buf(x); let b = Moved.max(|e| e.0); put Moved((b, x)); got += 1; }
                /// "At least one task was successfully stolen."
                Stolen {}
            }
        }

        /// `Stealer::steal_batch_and_pop`, with the `DestWorker` as `dest`.
        op steal_batch_and_pop(&Stealer, &DestWorker) {
            /// "Steals a batch of tasks, pushes them into another worker, and pops a task from that worker."
            /// "Tasks are stolen from the end opposite to where they get pushed."
            step { take Buf(x); let b = Moved.max(|e| e.0) + 1; put Moved((b, x)); goto StealingToPop; }
            /// "The queue was empty at the time of stealing."
            Empty { when Buf == 0; }
            /// Guess: "stealing can spuriously fail", but as for `steal` only while another call overlaps, or retrying might never help.
            contended Retry {}
            state StealingToPop {
                /// "How many tasks exactly will be stolen is not specified."
                may step { take Buf(x); let b = Moved.max(|e| e.0); put Moved((b, x)); }
                /// "pops a task from that worker"
                /// "Tasks are pushed and popped from the same end."
                Got(m) { when DestFifo == 0; take Moved((b, m)); when Moved.all(|e| e.0 <= b); }
                /// "pops a task from that worker"
                /// "Tasks are pushed and popped from opposite ends."
                Got(m) { when DestFifo > 0; take Moved((b, m)); when Moved.all(|e| e.0 >= b); }
            }
        }

        /// `Stealer::steal_batch_with_limit_and_pop`, with the `DestWorker` as `dest`. The docs do
        /// not say what a limit of 0 does, so it is not tried.
        op steal_batch_with_limit_and_pop(&Stealer, &DestWorker, limit: 1..=2) {
            /// "Steals no more than `limit` of tasks, pushes them into another worker, and pops a task from that worker."
            /// "Tasks are stolen from the end opposite to where they get pushed."
            step { take Buf(x); let b = Moved.max(|e| e.0) + 1; put Moved((b, x)); goto LimitedToPop(1); }
            /// "The queue was empty at the time of stealing."
            Empty { when Buf == 0; }
            /// Guess: "stealing can spuriously fail", but as for `steal` only while another call overlaps, or retrying might never help.
            contended Retry {}
            state LimitedToPop(got: usize) {
                /// "How many tasks exactly will be stolen is not specified."
                /// "not more than the given limit"
                may step { when got < limit; take Buf(x); let b = Moved.max(|e| e.0); put Moved((b, x)); got += 1; }
                /// "pops a task from that worker"
                /// "Tasks are pushed and popped from the same end."
                Got(m) { when DestFifo == 0; take Moved((b, m)); when Moved.all(|e| e.0 <= b); }
                /// "pops a task from that worker"
                /// "Tasks are pushed and popped from opposite ends."
                Got(m) { when DestFifo > 0; take Moved((b, m)); when Moved.all(|e| e.0 >= b); }
            }
        }

        /// `Worker::pop` on the `DestWorker`.
        op dest_pop(&DestWorker) {
            /// "Tasks are pushed and popped from the same end."
            Got(m) { when DestFifo == 0; take Moved((b, m)); when Moved.all(|e| e.0 <= b); }
            /// "Tasks are pushed and popped from opposite ends."
            Got(m) { when DestFifo > 0; take Moved((b, m)); when Moved.all(|e| e.0 >= b); }
            /// Guess: `None` means that the queue is empty, since only stealing is said to fail spuriously.
            Empty { when Moved == 0; }
        }

        /// "Returns the number of tasks in the deque."
        /// `Worker::len` on the `DestWorker`.
        probe dest_len(&DestWorker) = Moved;

        /// "Returns `true` if the queue is empty."
        /// `Worker::is_empty` on the `DestWorker`.
        probe dest_is_empty(&DestWorker) = Moved == 0;

        scenario a_batch_keeps_to_its_limit for batching<1> {
            push(worker, m1);
            push(worker, m2);
            push(worker, m3);
            steal_batch_with_limit(stealer, dest, 1) => Stolen;
            len(worker) => 2;
            dest_pop(dest) => Got(m1);
            dest_pop(dest) => Empty;
        }
    }

    /// The `Worker` is `Worker::new_lifo()`, and the `Stealer` is its `stealer()`. The `DestWorker`
    /// is another `Worker::new_lifo()`.
    pub net batching_lifo = batching<1>;
}

#[syncpetri::scenarios(model = batching_lifo)]
mod drafted_deque {
    syncpetri::accept! {
        "it gives a task of the batch, and not the one that the worker would pop";
        scenario pops_past_an_older_task {
            let dest2 = dest_new_fifo(dest); push(worker, m1); push(worker, m2);
            steal_batch_with_limit(stealer, dest2, 2); steal_batch_and_pop(stealer, dest2);
        }
        scenario pops_past_an_older_batch {
            push(worker, m1); push(worker, m2); push(worker, m3); push(worker, m4); let dest2 = dest_new_fifo(dest);
            steal_batch_and_pop(stealer, dest2); steal_batch_and_pop(stealer, dest2); steal_batch_and_pop(stealer, dest2);
        }
        scenario pops_past_it_with_a_limit {
            push(worker, m1); push(worker, m2); push(worker, m3); push(worker, m4); let dest2 = dest_new_fifo(dest);
            steal_batch_and_pop(stealer, dest2); steal_batch_with_limit_and_pop(stealer, dest2, 1);
            steal_batch_with_limit(stealer, dest2, 1);
        }
        scenario the_same_seen_by_len {
            push(worker, m1); push(worker, m2); push(worker, m3); push(worker, m4); let dest2 = dest_new_fifo(dest);
            steal_batch_and_pop(stealer, dest2); steal_batch_with_limit_and_pop(stealer, dest2, 1);
            len(worker);
        }
        scenario the_same_seen_by_stealer_len {
            push(worker, m1); push(worker, m2); push(worker, m3); push(worker, m4); let dest2 = dest_new_fifo(dest);
            steal_batch_and_pop(stealer, dest2); steal_batch_and_pop(stealer, dest2); stealer_len(stealer);
        }
        scenario the_same_seen_by_a_steal {
            let dest2 = dest_new_fifo(dest); push(worker, m1); push(worker, m2); push(worker, m3); push(worker, m4);
            steal_batch_and_pop(stealer, dest2); steal_batch_and_pop(stealer, dest2); steal(stealer);
        }
        scenario after_a_plain_batch {
            let dest2 = dest_new_fifo(dest); push(worker, m1); push(worker, m2); steal_batch(stealer, dest2); push(worker, m3);
            steal_batch_with_limit_and_pop(stealer, dest2, 1); len(worker);
        }
        scenario the_same_seen_by_dest_len {
            let dest2 = dest_new_fifo(dest); push(worker, m1); push(worker, m2); push(worker, m3); push(worker, m4);
            steal_batch(stealer, dest2); steal_batch_and_pop(stealer, dest2); dest_len(dest2);
        }
    }
}
