//! tokio's bounded channel.

syncpetri::petri_net! {
    // The finding: a poll that races with its grant takes the slots again, for a moment.
    schema queued_twice {
        $name($params) for $slots { $rules in Queue { $waiting } } => {
            queued $name($params) for $slots {
                $rules
                in Queue {
                    $waiting
                    may step { when Open > 0 && got >= $slots && got < 2 * $slots; take Cap; got += 1; }
                }
            }
        }
    }

    /// `tokio::sync::mpsc::channel(CAP)`: the stock net, and the findings of `src/findings/mpsc.rs`.
    net mpsc<const CAP: usize> extends syncpetri::nets::mpsc<CAP> {
        /// `Receiver::is_closed`. It is true while the last sender is still closing the channel.
        exact rx_is_closed(&Receiver) = Open == 0 || Strong == 0;

        queued_twice send(&Sender, m: Msg) for 1 {
            step { when Open > 0; take Cap; goto Admitted; }
            state Admitted { step { put Buf(m); goto Writing; } cancel { put Cap; } }
            state Writing { Sent {} }
            in Queue {
                step { when Open > 0 && got >= 1; put Cap * (got - 1); goto Admitted; }
                Closed(m) { when Open == 0; put Cap * got; }
                cancel { put Cap * got; }
            }
        }
        queued_twice reserve(&Sender) for 1 {
            Reserved(Permit) { when Open > 0; take Cap; }
            in Queue {
                Reserved(Permit) { when Open > 0 && got >= 1; put Cap * (got - 1); }
                Closed { when Open == 0; put Cap * got; }
                cancel { put Cap * got; }
            }
        }
        /// Any error is `Failed`.
        queued_twice reserve_many(&Sender, n: 0..=CAP + 1) for n {
            Reserved(PermitIterator(n)) { when Open > 0; take Cap * n; }
            Failed { when n > CAP; }
            in Queue {
                Reserved(PermitIterator(n)) { when Open > 0 && got >= n; put Cap * (got - n); }
                Failed { when Open == 0; put Cap * got; }
                cancel { put Cap * got; }
            }
        }
        queued_twice reserve_owned(Sender) for 1 {
            Reserved(OwnedPermit) { when Open > 0; take Cap; }
            cancel { take Strong; goto Leaving; }
            state Released { cancel { take Strong; goto Leaving; } }
            state Leaving { cancel {} }
            in Queue {
                Reserved(OwnedPermit) { when Open > 0 && got >= 1; put Cap * (got - 1); }
                Closed { when Open == 0; put Cap * got; take Strong; }
                cancel { put Cap * got; goto Released; }
            }
        }
    }
}

#[syncpetri::scenarios(
    model = mpsc<{1, 2, 3}>,
    frees_wakers = [Receiver],
    unwind_safe = [Receiver],
    reentrant_wakers = [wake, drop],
    panicking_wakers = [wake, clone, drop],
    panicking_messages = [drop],
    steady_memory = true
)]
mod tokio_mpsc {}

#[test]
fn the_papers_example_sees_both_orders_of_its_race() {
    let report = tokio_mpsc::SUITE.run("permit_survives_close");
    assert!(report.finding().is_none(), "{report}");
    assert!(report.is_complete());
    assert_eq!(report.events(), 7);
    assert_eq!(report.markers_per_execution(), 14..=14);
    let (commit, close) = (4, 5);
    assert!(report.saw_order(commit, close) && report.saw_order(close, commit));
    assert_eq!(report.fidelity(), 1.0);
}
