//! The signal that carries no data.

crate::petri_net! {
    schema waiter {
        $name; => {
            async op $name(&Notify) {
                Done { take Stored; }
                step { otherwise; goto Queue(PinQueued > 0); }
                // `behind` says whether the pinned future joined the queue earlier.
                state Queue(behind: bool): fifo {}
                state First: ordered { Done {} cancel { choose_first; } }
                state Last: ordered { Done {} cancel { choose_last; } }
                state Released: ordered { Done {} }
            }
        }
    }

    // A future that is kept as a value. There is one at a time, so its state is in the places `Pin…`.
    schema pinned {
        $pin -> $handle { $enable, $wait } => {
            op $pin(&Notify) -> $handle requires Pinned + OwnedPinned == 0 { PinNew = 1; }
            /// `enable` on the pinned future.
            default op $enable(&mut $handle) -> PinQueued == 0 && PinNew <= Stored { advance; }
            /// Awaits the pinned future through `as_mut`, so that it outlives the call.
            default async op $wait(&mut $handle) {
                Done { when PinQueued == 0 && PinNew <= Stored; advance; }
                step { otherwise; when PinNew > 0; advance; }
            }
            op drop($handle) {
                PinNew = 0;
                PinQueued = 0;
                if PinFirst > 0 { PinFirst = 0; choose_first; }
                if PinLast > 0 { PinLast = 0; choose_last; }
            }
        }
    }

    /// `tokio::sync::Notify::new()`. `Notify` is that in an `Arc`, which the `*_owned` calls clone.
    /// `Pinned` is `Pin<Box<Notified>>` and `OwnedPinned` is `Pin<Box<OwnedNotified>>`, with the
    /// futures of `tokio::sync::futures`.
    pub net notify {
        handle Notify = 1;
        handle Pinned borrows Notify, max 1;
        handle OwnedPinned as owned, max 1;
        place Stored, ordered;
        place PinNew;
        place PinQueued;
        place PinFirst;
        place PinLast;

        invariant nobody_waits_for_a_stored_permit: Stored == 0 || Queue + PinQueued == 0;

        effect choose_first {
            if PinQueued > 0 && Queue.all(|w| w.behind) { take PinQueued; put PinFirst; }
            else if Queue > 0 { for w in first Queue { w.goto First; } }
            else { Stored = 1; }
        }
        effect choose_last {
            if PinQueued > 0 && Queue.all(|w| !w.behind) { take PinQueued; put PinLast; }
            else if Queue > 0 { for w in last Queue { w.goto Last; } }
            else { Stored = 1; }
        }
        // Enabling or polling the pinned future uses up its notification, or puts it in the queue.
        effect advance {
            if PinNew > Stored { put PinQueued; for w in Queue { w.behind = false; } }
            else { take Stored * PinNew; }
            PinNew = 0;
            PinFirst = 0;
            PinLast = 0;
        }

        op notify_one(&Notify) { choose_first; }
        op notify_last(&Notify) { choose_last; }
        op notify_waiters(&Notify) {
            for w in notified::New | notified_owned::New | Queue { w.goto Released; }
            PinNew = 0;
            PinQueued = 0;
        }
        waiter notified;
        waiter notified_owned;
        /// `Box::pin` of `notified`.
        pinned pin_notified -> Pinned { enable, wait }
        /// `wait` in a `std::future::poll_fn`. Each pending poll is followed by `enable`, and the call
        /// ends if that returns true.
        async op wait_and_enable(&mut Pinned) {
            Done { when PinQueued == 0 && PinNew <= Stored; advance; }
            step { otherwise; when PinNew > 0; advance; }
        }
        /// `Box::pin` of `notified_owned`.
        pinned pin_notified_owned -> OwnedPinned { owned_enable, owned_wait }

        scenario cancelling_passes_it_on {
            let a = notified(notify);
            poll a => Pending;
            let b = pin_notified(notify);
            enable(b) => false;
            notify_one(notify);
            enable(b) => false;
            drop a;
            enable(b) => true;
        }
    }
}
